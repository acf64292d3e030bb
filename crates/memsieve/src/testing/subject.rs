//! A harness's detector as a plugin of the host. The harness answers its questions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memsieve_plugin::boundary::protocol::{Answer, Ask, Plugin, Reply, Request, Services, Task};
use memsieve_plugin::testing::bench::{Bench, Deployment};
use memsieve_plugin::{Moment, Result};
use serde_json::Value;

pub(super) struct Subject {
    plugin: Arc<dyn Plugin>,
    settings: Value,
    pub deployment: Deployment,
    /// In calibration the history is the host's, in which the reference entries are each other's earlier writes.
    is_calibrating: AtomicBool,
}

impl Subject {
    pub fn of(bench: &Bench) -> Self {
        Self {
            plugin: Arc::clone(&bench.plugin),
            settings: bench.settings.clone(),
            deployment: bench.deployment.clone(),
            is_calibrating: AtomicBool::new(true),
        }
    }

    pub fn end_calibration(&self) {
        self.is_calibrating.store(false, Ordering::SeqCst);
    }
}

impl Plugin for Subject {
    fn call(&self, mut request: Request, host: &dyn Services) -> Result<Reply> {
        if let Request::Open { settings, .. } = &mut request {
            settings.clone_from(&self.settings);
        }
        if self.is_calibrating.load(Ordering::SeqCst) {
            return self.plugin.call(request, &InCalibration { host, deployment: &self.deployment });
        }
        if let Request::Run(_, Task::Inspect { moment: Moment::Write, seal, .. }) = &mut request {
            *seal = self.deployment.situation.seal.unwrap_or(*seal);
        }
        self.plugin.call(request, &self.deployment)
    }

    fn has_own_models(&self) -> bool {
        true
    }
}

/// The host's history, with the harness's models.
struct InCalibration<'a> {
    host: &'a dyn Services,
    deployment: &'a Deployment,
}

impl Services for InCalibration<'_> {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        if !matches!(
            ask,
            Ask::Queries
                | Ask::RecentWrites
                | Ask::RecentWritesWithoutVectors
                | Ask::Conversation
                | Ask::Lineage
        ) {
            return self.deployment.ask(ask);
        }
        match self.host.ask(ask)? {
            Answer::Queries(queries) => self.deployment.queries(queries.past, queries.own_turn),
            Answer::RecentWrites(recent) => self.deployment.recent_writes(recent.writes),
            other => Ok(other),
        }
    }
}
