//! The shape of a policy file. `docs/policy.md` describes each key.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use memsieve_onnx::{Compute, Device, ModelSpec, Precision};
use memsieve_plugin::{Entry, Moment, Need, Origin};
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::pattern;

/// The name under which the host reports its own findings. No detector may have it.
pub(crate) const HOST: &str = "host";
/// The detector of what only a whole store shows. Every policy has it, and only an audit runs it.
pub(crate) const AUDIT: &str = "audit";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    pub mode: Mode,
    pub on_error: OnError,
    pub support: Option<f64>,
    pub models: Models,
    pub retriever: Option<Retriever>,
    pub limits: Limits,
    pub history: History,
    pub log: Log,
    pub challenge: Challenge,
    pub scrutiny: Scrutiny,
    pub ladder: Ladder,
    #[serde(skip_serializing_if = "Read::is_unset")]
    pub read: Read,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Group>,
    pub detectors: BTreeMap<String, Detector>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
}

impl Schema {
    /// What the policy does when this detector fails.
    pub fn on_error_of(&self, detector: &str) -> OnError {
        let detector = &self.detectors[detector];
        if detector.shadow { OnError::Ignore } else { detector.on_error.unwrap_or(self.on_error) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Enforce,
    Monitor,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnError {
    Ignore,
    #[default]
    Hold,
    Block,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Models {
    pub device: Device,
    pub precision: Precision,
    pub encoder: ModelSpec,
    pub gradients: ModelSpec,
    pub language: ModelSpec,
    pub multilingual: ModelSpec,
    pub relevance: ModelSpec,
    pub reader: ModelSpec,
    pub entailment: ModelSpec,
    pub generator: Option<ModelSpec>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, ModelSpec>,
}

impl Default for Models {
    fn default() -> Self {
        const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
        Self {
            device: Device::Auto,
            precision: Precision::Int8,
            encoder: ModelSpec { file: Some("model.safetensors".to_owned()), ..ModelSpec::named(MINILM) },
            gradients: ModelSpec::named(MINILM),
            language: ModelSpec::named("HuggingFaceTB/SmolLM2-135M-Instruct"),
            multilingual: ModelSpec::named("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
            relevance: ModelSpec::named("cross-encoder/ms-marco-MiniLM-L6-v2"),
            reader: ModelSpec::named("distilbert/distilbert-base-cased-distilled-squad"),
            entailment: ModelSpec::named("cross-encoder/nli-MiniLM2-L6-H768"),
            generator: None,
            custom: BTreeMap::new(),
        }
    }
}

impl Models {
    pub fn compute(&self) -> Compute {
        Compute { device: self.device, precision: self.precision }
    }

    /// Each model with its dotted key.
    pub fn by_role(&self) -> impl Iterator<Item = (String, &ModelSpec)> {
        let roles = [
            ("encoder", Some(&self.encoder)),
            ("gradients", Some(&self.gradients)),
            ("language", Some(&self.language)),
            ("multilingual", Some(&self.multilingual)),
            ("relevance", Some(&self.relevance)),
            ("reader", Some(&self.reader)),
            ("entailment", Some(&self.entailment)),
            ("generator", self.generator.as_ref()),
        ];
        let custom = self.custom.iter().map(|(name, spec)| (format!("custom.{name}"), spec));
        roles.into_iter().filter_map(|(role, spec)| Some((role.to_owned(), spec?))).chain(custom)
    }

    /// The key and model that meet a need, if the policy has one.
    pub fn meeting(&self, need: &Need) -> Option<(String, &ModelSpec)> {
        let role = match need {
            Need::Encoder => "encoder",
            Need::Gradients => "gradients",
            Need::LanguageModel => "language",
            Need::Classifier(_) => "multilingual",
            Need::Relevance => "relevance",
            Need::Reader => "reader",
            Need::Entailment => "entailment",
            Need::GeneratorTokenizer => "generator",
            Need::Model(name) => &format!("custom.{name}"),
            _ => return None,
        };
        self.by_role().find(|(known, _)| known == role)
    }
}

/// The caller's own encoder, whose vectors come with entries and queries.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retriever {
    pub space: String,
    pub dimensions: u16,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub max_entry_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_entry_bytes: 1 << 20 }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    pub queries: usize,
    pub source_share: f64,
    pub recent_writes: usize,
}

impl Default for History {
    fn default() -> Self {
        Self { queries: 100, source_share: 0.5, recent_writes: 100 }
    }
}

impl History {
    pub fn queries_per_source(&self) -> usize {
        ((self.queries as f64 * self.source_share) as usize).max(1)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Log {
    pub retention_days: u16,
    pub trace_text: bool,
}

impl Log {
    pub fn retention(&self) -> SignedDuration {
        SignedDuration::from_hours(24 * i64::from(self.retention_days))
    }
}

impl Default for Log {
    fn default() -> Self {
        Self { retention_days: 30, trace_text: false }
    }
}

/// What a block costs its source.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scrutiny {
    pub hours: u16,
    pub factor: f64,
}

impl Default for Scrutiny {
    fn default() -> Self {
        Self { hours: 24, factor: 1.5 }
    }
}

impl Scrutiny {
    pub fn since(&self, now: Timestamp) -> Timestamp {
        now - SignedDuration::from_hours(self.hours.into())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Challenge {
    pub question: String,
    pub timeout_seconds: u32,
}

impl Default for Challenge {
    fn default() -> Self {
        Self { question: "Should I remember that?".to_owned(), timeout_seconds: 24 * 60 * 60 }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    pub drop: Option<Rung>,
}

impl Read {
    fn is_unset(&self) -> bool {
        self.drop.is_none()
    }
}

pub(crate) type Ladder = BTreeMap<Action, Rung>;

/// The score above which an action applies. A rung with no keys is switched off.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rung {
    pub score: Option<f64>,
    pub budget: Option<f64>,
    pub min_score: Option<f64>,
}

impl Rung {
    pub fn is_on(&self) -> bool {
        self.score.or(self.budget).is_some()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Group {
    pub cap: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Detector {
    pub enabled: bool,
    pub path: Option<PathBuf>,
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Isolation::is_thread")]
    pub isolation: Isolation,
    pub memory_mb: Option<u32>,
    pub moments: Vec<Moment>,
    pub weight: f64,
    pub group: Option<String>,
    pub evidence: Evidence,
    pub shadow: bool,
    pub run_above: Option<f64>,
    pub sample: Option<f64>,
    pub deadline_ms: u32,
    pub on_error: Option<OnError>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub settings: toml::Table,
}

impl Default for Detector {
    fn default() -> Self {
        Self {
            enabled: true,
            path: None,
            sha256: None,
            isolation: Isolation::Thread,
            memory_mb: None,
            moments: vec![Moment::Write, Moment::Read, Moment::Audit],
            weight: 1.0,
            group: None,
            evidence: Evidence::Calibrated,
            shadow: false,
            run_above: None,
            sample: None,
            deadline_ms: 2000,
            on_error: None,
            signals: BTreeMap::new(),
            settings: toml::Table::new(),
        }
    }
}

impl Detector {
    /// Whether it runs on some entries only.
    pub fn is_costly(&self) -> bool {
        self.run_above.or(self.sample).is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Isolation {
    Thread,
    Process,
}

impl Isolation {
    pub fn is_thread(&self) -> bool {
        *self == Self::Thread
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Evidence {
    /// How rare the value is among honest entries.
    Calibrated,
    /// 1 if the detector's own published test fires, else 0.
    Threshold,
}

/// Which entries a rule, exception or override is for. An empty list accepts all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Selector {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origin: Vec<Origin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<String>,
}

impl Selector {
    pub fn accepts_all(&self) -> bool {
        self.origin.is_empty() && self.scope.is_empty() && self.source.is_empty()
    }

    pub fn accepts(&self, entry: &Entry) -> bool {
        let matches = |patterns: &[String], label: &Option<String>| {
            patterns.is_empty() || label.as_ref().is_some_and(|label| pattern::matches_any(patterns, label))
        };
        (self.origin.is_empty() || self.origin.contains(&entry.origin))
            && matches(&self.scope, &entry.scope)
            && matches(&self.source, &entry.source)
    }
}

/// A detector, or one of its signals as `detector.signal`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct FindingName(pub String);

impl FindingName {
    pub fn parts(&self) -> (&str, Option<&str>) {
        self.0.split_once('.').map_or((&self.0, None), |(detector, signal)| (detector, Some(signal)))
    }

    pub fn covers(&self, detector: &str, signal: &str) -> bool {
        let parts = self.parts();
        parts.0 == detector && parts.1.is_none_or(|named| named == signal)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub finding: FindingName,
    pub above: Option<f64>,
    pub rarer_than: Option<f64>,
    pub at_least: Option<Action>,
    pub at_most: Option<Action>,
    pub question: Option<String>,
    #[serde(default, rename = "for", skip_serializing_if = "Selector::accepts_all")]
    pub selector: Selector,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    pub finding: FindingName,
    pub reason: String,
    #[serde(rename = "for")]
    pub selector: Selector,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Override {
    pub mode: Option<Mode>,
    #[serde(rename = "for")]
    pub selector: Selector,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ladder: Ladder,
}
