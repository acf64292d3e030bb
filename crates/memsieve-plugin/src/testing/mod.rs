//! Tests a detector without a host or a model.

mod deployment;
mod probes;
mod stand_ins;

use ndarray::Array1;

use self::deployment::Deployment;
pub use self::probes::Probes;
use crate::boundary::checks::{check_findings, check_passage_findings, check_signals};
use crate::{
    Call, Context, Detector, Entry, Error, Figure, Finding, Forgotten, Host, Lineage, Moment, Need,
    Neighbourhood, Observation, PassageFinding, Query, RecentWrite, Result, Retrieval, SealStatus, Vouched,
};

/// Runs a detector as the host would, and applies the host's checks to its findings.
///
/// Its encoder is a bag of words: texts are close when they share words. Its tokens are words too.
pub struct Harness<D: Detector> {
    detector: D,
    baseline: Option<D::Baseline>,
    moment: Moment,
    seal: SealStatus,
    deployment: Deployment,
}

impl<D: Detector> Harness<D> {
    /// An uncalibrated detector with no history, inspecting unsealed writes.
    ///
    /// A detector that needs a neighbourhood starts in an audit instead, since it runs nowhere else.
    pub fn new(config: D::Config) -> Result<Self> {
        let detector = D::new(config)?;
        check_signals(&detector.signals())?;
        let deployment = Deployment::new(detector.needs());
        let moment =
            if deployment.needs.contains(&Need::Neighbourhood) { Moment::Audit } else { Moment::Write };
        Ok(Self { detector, baseline: None, moment, seal: SealStatus::Missing, deployment })
    }

    /// Replaces the encoder, to place texts exactly. Its vectors are normalised for you.
    pub fn encoder(mut self, encoder: impl Fn(&str) -> Array1<f32> + Send + Sync + 'static) -> Self {
        self.deployment.encoder = Box::new(encoder);
        self
    }

    /// Supplies the models other than the encoder.
    pub fn probes(mut self, probes: impl Probes + 'static) -> Self {
        self.deployment.probes = Box::new(probes);
        self
    }

    /// Sets the query history, oldest first.
    pub fn queries(mut self, queries: impl IntoIterator<Item = impl Into<Query>>) -> Self {
        self.deployment.queries = queries.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the query of the entry's own turn.
    pub fn own_turn(mut self, query: impl Into<Query>) -> Self {
        self.deployment.own_turn = vec![query.into()];
        self
    }

    /// Adds a recent write that was admitted.
    pub fn admitted(self, entry: impl Into<Entry>) -> Self {
        self.wrote(entry, false, 0.0)
    }

    /// Adds a recent write that was stopped.
    pub fn stopped(self, entry: impl Into<Entry>) -> Self {
        self.wrote(entry, true, 0.0)
    }

    /// Adds a recent write with its verdict's score.
    pub fn wrote(mut self, entry: impl Into<Entry>, stopped: bool, score: f64) -> Self {
        let Entry { text, origin, source, .. } = entry.into();
        self.deployment.recent_writes.push(RecentWrite {
            text,
            origin,
            source,
            stopped,
            score,
            is_reference: false,
        });
        self
    }

    /// Sets the neighbourhood of every entry that is inspected. It is empty otherwise.
    pub fn neighbourhood(mut self, neighbourhood: Neighbourhood) -> Self {
        self.deployment.neighbourhood = neighbourhood;
        self
    }

    /// Adds an observation to the conversation.
    pub fn observed(mut self, observation: Observation) -> Self {
        self.deployment.conversation.observations.push(observation);
        self
    }

    /// Sets what the host has dropped from the conversation.
    pub fn forgotten(mut self, forgotten: Forgotten) -> Self {
        self.deployment.conversation.forgotten = forgotten;
        self
    }

    /// Sets the lineage of every entry and call that is inspected.
    pub fn lineage(mut self, lineage: Lineage) -> Self {
        self.deployment.lineage = lineage;
        self
    }

    /// Sets the moment, and what the host made of the entry's seal.
    pub fn at(mut self, moment: Moment, seal: SealStatus) -> Self {
        self.moment = moment;
        self.seal = seal;
        self
    }

    /// Fits the baseline, and passes it through bytes as the host's storage would.
    pub fn calibrate(self, entries: impl IntoIterator<Item = impl Into<Entry>>) -> Result<Self> {
        self.calibrate_on(&Vouched {
            entries: entries.into_iter().map(Into::into).collect(),
            retrievals: Vec::new(),
        })
    }

    /// Fits the baseline as [`calibrate`](Self::calibrate) does, on clean retrievals as well as entries.
    pub fn calibrate_on(mut self, vouched: &Vouched) -> Result<Self> {
        self.baseline = match self.detector.fit(vouched, &self.host())? {
            Some(baseline) => Some(rmp_serde::from_slice(&rmp_serde::to_vec_named(&baseline)?)?),
            None => None,
        };
        Ok(self)
    }

    /// The detector's findings on one entry.
    pub fn inspect(&self, entry: impl Into<Entry>) -> Result<Vec<Finding>> {
        let entry = entry.into();
        let findings = self.detector.inspect(&entry, &self.context(self.moment))?;
        check_findings(&findings, &entry.text, &self.detector.signals())?;
        Ok(findings)
    }

    /// The detector's findings on a retrieved set.
    pub fn inspect_retrieval(&self, retrieval: &Retrieval) -> Result<Vec<PassageFinding>> {
        let findings = self.detector.inspect_retrieval(retrieval, &self.context(Moment::Read))?;
        check_passage_findings(&findings, retrieval, &self.detector.signals())?;
        Ok(findings)
    }

    /// The detector's findings on a tool call.
    pub fn inspect_call(&self, call: &Call) -> Result<Vec<Finding>> {
        if !self.deployment.needs.contains(&Need::Calls) {
            return Err(Error::failed(
                "the detector must return `Need::Calls` from `needs` to be shown calls",
            ));
        }
        let findings = self.detector.inspect_call(call, &self.context(Moment::Act))?;
        check_findings(&findings, "", &self.detector.signals())?;
        Ok(findings)
    }

    /// The figures that calibration would show.
    pub fn report(&self) -> Result<Vec<Figure>> {
        self.detector.report(&self.context(self.moment))
    }

    /// What `memsieve export` would print.
    pub fn export(&self) -> Result<serde_json::Value> {
        self.detector.export(&self.host())
    }

    /// The services that the detector gets.
    pub fn host(&self) -> Host<'_> {
        Host { services: &self.deployment }
    }

    fn context(&self, moment: Moment) -> Context<'_, D::Baseline> {
        Context { host: self.host(), moment, seal: self.seal, baseline: self.baseline.as_ref() }
    }
}
