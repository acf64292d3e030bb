//! The detectors that a policy can name, as an operator sees them.

use std::path::PathBuf;
use std::sync::Arc;

use memsieve_plugin::Signal;
use memsieve_plugin::boundary::Instance;
use memsieve_plugin::boundary::protocol::Identity;
use serde::Serialize;
use serde_json::Value;

use super::load_members;
use super::registry::{Registry, Source};
use crate::error::{Error, Result};
use crate::policy::Policy;

/// A detector, as `memsieve plugins` lists it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DetectorInfo {
    /// Its name in a policy.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// One line on what it finds.
    pub about: String,
    /// Whether the policy runs it.
    pub enabled: bool,
    /// Its library, unless it is linked in.
    pub path: Option<PathBuf>,
    /// That library's SHA-256.
    pub sha256: Option<String>,
    /// What it can report.
    pub signals: Vec<Signal>,
    /// The JSON Schema of its settings.
    pub settings: Value,
}

/// The policy's detectors, then the linked ones that it does not run.
pub(crate) fn inventory(policy: &Policy, registry: &Registry) -> Result<Vec<DetectorInfo>> {
    let members = load_members(policy, registry)?;
    let mut inventory = Vec::new();
    for member in &members {
        inventory.push(info(&member.name, true, &member.source, &member.identity, &member.bare.signals));
    }
    for (name, source) in registry.linked() {
        if members.iter().any(|member| member.name == name) {
            continue;
        }
        let identity = Instance::identify(&*source.plugin).map_err(|error| Error::detector(name, error))?;
        // A detector that has required settings cannot say what its signals are.
        let opened = Instance::open(Arc::clone(&source.plugin), Value::Object(Default::default()), None);
        let signals = opened.as_ref().map_or(&[][..], |instance| &instance.signals);
        inventory.push(info(name, false, &source, &identity, signals));
    }
    Ok(inventory)
}

fn info(name: &str, enabled: bool, source: &Source, identity: &Identity, signals: &[Signal]) -> DetectorInfo {
    let Identity { version, about, schema, .. } = identity.clone();
    let (path, sha256) = source.library.clone().map(|library| (library.path, library.sha256)).unzip();
    DetectorInfo {
        name: name.to_owned(),
        version,
        about,
        enabled,
        path,
        sha256,
        signals: signals.to_vec(),
        settings: schema,
    }
}
