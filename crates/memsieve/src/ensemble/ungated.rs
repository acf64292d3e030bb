//! A costly detector, freed from waiting for the cheap ones.

use std::sync::Arc;

use super::{Member, Runner, Source, failed};
use crate::Result;
use crate::policy::schema;

impl Member {
    /// The same detector on every entry. With no other beside it, it could never reach its `run_above`.
    pub fn ungated(self: &Arc<Self>) -> Result<Arc<Self>> {
        if !self.config.is_costly() {
            return Ok(Arc::clone(self));
        }
        Ok(Arc::new(Self {
            name: self.name.clone(),
            config: schema::Detector { run_above: None, sample: None, ..self.config.clone() },
            bare: Arc::clone(&self.bare),
            source: Source { plugin: Arc::clone(&self.source.plugin), library: self.source.library.clone() },
            identity: self.identity.clone(),
            settings: self.settings.clone(),
            reads_recent_writes: Arc::default(),
            runner: Runner::new(&self.name).map_err(|error| failed(&self.name, error))?,
        }))
    }
}
