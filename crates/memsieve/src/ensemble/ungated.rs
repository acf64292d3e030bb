//! A costly detector, freed from waiting for the cheap ones.

use std::sync::Arc;

use super::{Member, Runner, Source, failed};
use crate::Result;
use crate::policy::schema;

impl Member {
    /// The same detector without `run_above`, which it could never reach with no other beside it.
    pub fn ungated(self: &Arc<Self>) -> Result<Arc<Self>> {
        if self.config.run_above.is_none() {
            return Ok(Arc::clone(self));
        }
        Ok(Arc::new(Self {
            name: self.name.clone(),
            config: schema::Detector { run_above: None, ..self.config.clone() },
            bare: Arc::clone(&self.bare),
            source: Source { plugin: Arc::clone(&self.source.plugin), library: self.source.library.clone() },
            identity: self.identity.clone(),
            settings: self.settings.clone(),
            reads_recent_writes: Arc::default(),
            runner: Runner::new(&self.name).map_err(|error| failed(&self.name, error))?,
        }))
    }
}
