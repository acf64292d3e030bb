//! A folder's reads, timed with the seals of their passages and without.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deployment::{Deployment, records};
use crate::table::median;

/// More reads would add little to a median.
const MAX_READS: usize = 40;

/// The reads whose passages a deployment has all admitted.
pub struct Reads {
    deployment: Deployment,
    sealed: Vec<Value>,
    unsealed: Vec<Value>,
}

impl Reads {
    pub fn admitted_by(deployment: Deployment, folder: &Path) -> Result<Self> {
        let mut sealed = Vec::new();
        let mut unsealed = Vec::new();
        let mut pipe = deployment.start("check")?;
        for read in records(folder, "reads")? {
            let mut passages: Vec<Value> = Vec::deserialize(&read["passages"])?;
            let (verdicts, _) = pipe.at_once(&passages)?;
            // A query that came before would be answered from the caches.
            let is_new = unsealed.iter().all(|earlier: &Value| earlier["query"] != read["query"]);
            if is_new && verdicts.iter().all(|verdict| verdict["seal"].is_string()) {
                for (passage, mut verdict) in passages.iter_mut().zip(verdicts) {
                    passage["seal"] = verdict["seal"].take();
                }
                sealed.push(json!({ "query": read["query"], "passages": passages }));
                unsealed.push(read);
            }
            if sealed.len() == MAX_READS {
                break;
            }
        }
        pipe.close()?;
        ensure!(!sealed.is_empty(), "`{}` admits the passages of no read in full", deployment.policy);
        Ok(Self { deployment, sealed, unsealed })
    }

    pub fn time_sealed(&self) -> Result<f64> {
        self.time(&self.sealed)
    }

    pub fn time_unsealed(&self) -> Result<f64> {
        self.time(&self.unsealed)
    }

    /// The median milliseconds, in a new process.
    fn time(&self, reads: &[Value]) -> Result<f64> {
        let deployment = self.deployment.copy()?;
        let mut pipe = deployment.start("filter")?;
        let times = pipe.one_by_one(reads)?;
        pipe.close()?;
        Ok(median(times))
    }
}
