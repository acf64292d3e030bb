//! The messages between host and plugin.
//!
//! They travel as MessagePack with field names. So a new variant, or a new field with a default,
//! leaves older plugins working; any other change needs a new SDK version.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::Value;

use crate::{
    Adapter, Attention, Call, Conversation, Entailment, Entry, Error, Excerpt, Figure, Finding, Gradients,
    Head, LanguageModel, Lineage, Logits, Moment, Need, Neighbourhood, PassageFinding, Queries, Reader,
    RecentWrite, RecentWrites, Result, Retrieval, SealStatus, Signal, Surprisal, Tensor, Token, Vouched,
    Windows,
};

/// A detector as a host sees it. A call never unwinds.
pub trait Plugin: Send + Sync {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply>;

    /// Whether it answers its own questions to models, as a detector under test does. The host then loads none for it.
    fn has_own_models(&self) -> bool {
        false
    }
}

/// A host as a detector sees it, for the length of one call.
pub trait Services: Sync {
    fn ask(&self, ask: Ask) -> Result<Answer>;

    /// Whether the call has missed its deadline, and nobody waits for it any more.
    fn is_given_up(&self) -> bool {
        false
    }

    /// Does work for the call that its deadline is not to count.
    fn off_the_clock(&self, work: &mut dyn FnMut()) {
        work()
    }
}

/// The services of a call that has no [`Host`](crate::Host) to ask with.
pub struct NoServices;

impl Services for NoServices {
    fn ask(&self, _: Ask) -> Result<Answer> {
        Err(Error::failed("the host offers no services in this call"))
    }
}

/// Names one configured detector inside a plugin.
pub type Handle = u64;

/// What a host asks of a plugin.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Identify,
    Open { settings: Value, baseline: Option<ByteBuf> },
    Close(Handle),
    Run(Handle, Task),
}

/// Work for one configured detector. Each variant calls one method of [`Detector`](crate::Detector).
#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Fit { vouched: Arc<Vouched> },
    Inspect { entry: Arc<Entry>, moment: Moment, seal: SealStatus },
    InspectRetrieval { retrieval: Arc<Retrieval> },
    InspectCall { call: Arc<Call> },
    Report,
    Export,
}

/// What a plugin gives back for a [`Request`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Identity(Identity),
    Opened { handle: Handle, signals: Vec<Signal>, needs: Vec<Need> },
    Closed,
    Fitted(Option<ByteBuf>),
    Findings(Vec<Finding>),
    PassageFindings(Vec<PassageFinding>),
    Figures(Vec<Figure>),
    Exported(Value),
}

/// What a plugin is, whatever its settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub version: String,
    pub about: String,
    /// The JSON Schema of its settings.
    pub schema: Value,
}

/// What a detector asks of its host while it works on a [`Task`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Ask {
    Embed(Vec<String>),
    EmbedWindows(String),
    GradientWindows(String),
    Gradients { window: String, target: String },
    Surprisal(String),
    Attention { passages: Vec<String>, readers: Vec<Reader>, heads: Vec<Head> },
    LanguageModel,
    LanguageTokens(String),
    Classify(Vec<String>),
    Skim(Vec<String>),
    ClassifyWithLanguageModel(Vec<String>),
    Relevance { query: String, passage: String },
    Relevances { query: String, passages: Vec<String> },
    Read { question: String, passage: String },
    ReadAll { question: String, passages: Vec<String> },
    Entailment { premise: String, hypothesis: String },
    RunModel { model: String, inputs: BTreeMap<String, Tensor> },
    ModelTokens { model: String, text: String },
    GeneratorTokens(String),
    GeneratorVocabulary,
    KeyedDraws { purpose: String, items: Vec<u32> },
    Queries,
    RecentWrites,
    RecentWritesWithoutVectors,
    AreDeleted(Vec<Entry>),
    Neighbourhood,
    Conversation,
    Lineage,
}

impl Ask {
    /// Refuses what the detector did not declare, since its baseline would not be tied to it.
    pub fn check_declared(&self, needs: &[Need]) -> Result<()> {
        let Some(need) = self.need() else {
            return Ok(());
        };
        let is_declared = match need {
            // The retriever offers the encoder's services, in its own space.
            Need::Encoder => needs.contains(&Need::Encoder) || needs.contains(&Need::Retriever),
            // A detector has at most one adapter of each sort, so a question does not name it.
            Need::Classifier(_) | Need::Skimmer(_) | Need::LanguageClassifier(_) => {
                needs.iter().any(|declared| mem::discriminant(declared) == mem::discriminant(&need))
            }
            _ => needs.contains(&need),
        };
        if is_declared {
            return Ok(());
        }
        Err(Error::failed(format!("the detector must return `Need::{need:?}` from `needs` to ask for this")))
    }

    /// What a detector must declare to ask this. Any detector may ask for the history.
    fn need(&self) -> Option<Need> {
        match self {
            Self::Embed(_) | Self::EmbedWindows(_) => Some(Need::Encoder),
            Self::GeneratorTokens(_) | Self::GeneratorVocabulary => Some(Need::GeneratorTokenizer),
            Self::GradientWindows(_) | Self::Gradients { .. } => Some(Need::Gradients),
            Self::Surprisal(_) | Self::Attention { .. } | Self::LanguageModel | Self::LanguageTokens(_) => {
                Some(Need::LanguageModel)
            }
            Self::Classify(_) => Some(Need::Classifier(Adapter::new(&[]))),
            Self::Skim(_) => Some(Need::Skimmer(Adapter::new(&[]))),
            Self::ClassifyWithLanguageModel(_) => Some(Need::LanguageClassifier(Adapter::new(&[]))),
            Self::Relevance { .. } | Self::Relevances { .. } => Some(Need::Relevance),
            Self::Read { .. } | Self::ReadAll { .. } => Some(Need::Reader),
            Self::Entailment { .. } => Some(Need::Entailment),
            Self::RunModel { model, .. } | Self::ModelTokens { model, .. } => {
                Some(Need::Model(model.clone()))
            }
            Self::KeyedDraws { .. } => Some(Need::Key),
            Self::Neighbourhood => Some(Need::Neighbourhood),
            Self::Queries
            | Self::RecentWrites
            | Self::RecentWritesWithoutVectors
            | Self::AreDeleted(_)
            | Self::Conversation
            | Self::Lineage => None,
        }
    }
}

/// What a host gives back for an [`Ask`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Answer {
    Spans(Vec<Range<usize>>),
    Gradients(Gradients),
    Surprisal(Surprisal),
    Attention(Vec<Vec<Attention>>),
    LanguageModel(LanguageModel),
    LanguageTokens(Vec<Token>),
    Logits(Vec<Logits>),
    Score(f32),
    Scores(Vec<f32>),
    Excerpt(Option<Excerpt>),
    Excerpts(Vec<Option<Excerpt>>),
    Entailment(Entailment),
    Tensors(BTreeMap<String, Tensor>),
    Vectors(#[serde(with = "crate::vectors")] Array2<f32>),
    Windows(Windows),
    Tokens(Vec<u32>),
    Count(u32),
    Draws(Vec<f64>),
    Queries(Queries),
    RecentWrites(RecentWrites),
    Writes(Vec<RecentWrite>),
    Flags(Vec<bool>),
    Neighbourhood(Neighbourhood),
    Conversation(Arc<Conversation>),
    Lineage(Lineage),
}
