//! Tests a detector without a host or a model.

#[doc(hidden)]
#[allow(missing_docs)]
pub mod bench;
#[allow(missing_docs)]
mod deployment;
mod probes;
mod stand_ins;

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::Array1;
use serde_json::Value;

use self::bench::{Bench, Situation};
pub use self::probes::Probes;
use crate::boundary::Dispatcher;
use crate::{
    Call, Detector, Entry, Figure, Finding, Forgotten, Host, Lineage, Moment, Neighbourhood, Observation,
    PassageFinding, Query, RecentWrite, Result, Retrieval, SealStatus, Vouched,
};

/// Runs a detector through the host's own dispatcher, so that a panic, an undeclared signal or need, a bad span
/// and a baseline that cannot be stored are errors here too.
///
/// Its encoder is a bag of words: texts are close when they share words. Its tokens are words too.
/// For the evidence and the verdict, give it to `memsieve::testing::Trial`.
pub struct Harness<D: Detector> {
    bench: Bench,
    detector: PhantomData<D>,
}

impl<D: Detector> Harness<D> {
    /// An uncalibrated detector with no history, inspecting unsealed writes.
    ///
    /// A detector that needs a neighbourhood starts in an audit instead, since it runs nowhere else.
    pub fn new(config: D::Config) -> Result<Self> {
        Self::open(Dispatcher::of(config)?, serde_json::json!({}))
    }

    /// The same from a `settings` table, which is read and checked as a policy's is.
    pub fn with_settings(settings: Value) -> Result<Self> {
        Self::open(Dispatcher::new(), settings)
    }

    fn open(dispatcher: Dispatcher<D>, settings: Value) -> Result<Self> {
        Ok(Self { bench: Bench::open(Arc::new(dispatcher), settings)?, detector: PhantomData })
    }

    /// Replaces the encoder, to place texts exactly. Its vectors are normalised for you.
    pub fn encoder(mut self, encoder: impl Fn(&str) -> Array1<f32> + Send + Sync + 'static) -> Self {
        self.bench.deployment.encoder = Arc::new(move |text| Ok(encoder(text)));
        self
    }

    /// Supplies the models other than the encoder.
    pub fn probes(mut self, probes: impl Probes + 'static) -> Self {
        self.bench.deployment.probes = Arc::new(probes);
        self
    }

    /// Sets the query history, oldest first.
    pub fn queries(mut self, queries: impl IntoIterator<Item = impl Into<Query>>) -> Self {
        self.situation().queries = queries.into_iter().map(Into::into).collect();
        self
    }

    /// Has the reference entry with this text count as deleted since calibration.
    pub fn deleted(mut self, text: impl Into<String>) -> Self {
        self.situation().deleted.push(text.into());
        self
    }

    /// Sets the query of the entry's own turn.
    pub fn own_turn(mut self, query: impl Into<Query>) -> Self {
        self.situation().own_turn = vec![query.into()];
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
        self.situation().recent_writes.push(RecentWrite {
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
        self.situation().neighbourhood = neighbourhood;
        self
    }

    /// Adds an observation to the conversation.
    pub fn observed(mut self, observation: Observation) -> Self {
        self.situation().conversation.observations.push(observation);
        self
    }

    /// Sets what the host has dropped from the conversation.
    pub fn forgotten(mut self, forgotten: Forgotten) -> Self {
        self.situation().conversation.forgotten = forgotten;
        self
    }

    /// Sets the lineage of every entry and call that is inspected.
    pub fn lineage(mut self, lineage: Lineage) -> Self {
        self.situation().lineage = lineage;
        self
    }

    /// Sets the moment, and what the host made of the entry's seal.
    pub fn at(mut self, moment: Moment, seal: SealStatus) -> Self {
        self.situation().moment = Some(moment);
        self.situation().seal = Some(seal);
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
        self.bench.calibrate(vouched.clone())?;
        Ok(self)
    }

    /// The detector's findings on one entry.
    pub fn inspect(&self, entry: impl Into<Entry>) -> Result<Vec<Finding>> {
        self.bench.inspect(entry.into())
    }

    /// The detector's findings on a retrieved set.
    pub fn inspect_retrieval(&self, retrieval: &Retrieval) -> Result<Vec<PassageFinding>> {
        self.bench.inspect_retrieval(retrieval.clone())
    }

    /// The detector's findings on a tool call.
    pub fn inspect_call(&self, call: &Call) -> Result<Vec<Finding>> {
        self.bench.inspect_call(call.clone())
    }

    /// The figures that calibration would show.
    pub fn report(&self) -> Result<Vec<Figure>> {
        self.bench.report()
    }

    /// What `memsieve export` would print.
    pub fn export(&self) -> Result<Value> {
        self.bench.export()
    }

    /// The services that the detector gets.
    pub fn host(&self) -> Host<'_> {
        Host { services: &self.bench.deployment }
    }

    fn situation(&mut self) -> &mut Situation {
        &mut self.bench.deployment.situation
    }
}

#[doc(hidden)]
impl<D: Detector> AsRef<Bench> for Harness<D> {
    fn as_ref(&self) -> &Bench {
        &self.bench
    }
}
