//! The deployment that a detector sees in a harness. It answers what a host would.

use std::sync::Arc;

use ndarray::{Array1, Array2};
use serde::Deserialize;

use super::{Probes, stand_ins};
use crate::boundary::protocol::{Answer, Ask, Services};
use crate::{
    Conversation, Error, Lineage, Moment, Need, Neighbourhood, Queries, Query, RecentWrite, RecentWrites,
    Result, SealStatus, Windows,
};

pub type Encoder = Arc<dyn Fn(&str) -> Result<Array1<f32>> + Send + Sync>;

/// The circumstances that a test gives to each inspection.
#[derive(Clone, Default, Deserialize)]
pub struct Situation {
    /// With none, it is the first moment at which the host would run the detector.
    pub moment: Option<Moment>,
    /// With none, the entry has no seal.
    pub seal: Option<SealStatus>,
    pub queries: Vec<Query>,
    pub own_turn: Vec<Query>,
    pub recent_writes: Vec<RecentWrite>,
    /// The texts of the reference entries that have been deleted since calibration.
    pub deleted: Vec<String>,
    pub neighbourhood: Neighbourhood,
    pub conversation: Conversation,
    pub lineage: Lineage,
}

#[derive(Clone)]
pub struct Deployment {
    pub needs: Vec<Need>,
    pub encoder: Encoder,
    pub probes: Arc<dyn Probes>,
    pub situation: Situation,
}

impl Deployment {
    /// A deployment with no history, for a detector that declares these needs.
    pub(super) fn new(needs: Vec<Need>) -> Self {
        Self {
            needs,
            encoder: Arc::new(|text| Ok(stand_ins::bag_of_words(text))),
            probes: Arc::new(()),
            situation: Situation::default(),
        }
    }

    pub fn moment(&self) -> Moment {
        let first = if self.needs.contains(&Need::Neighbourhood) { Moment::Audit } else { Moment::Write };
        self.situation.moment.unwrap_or(first)
    }

    pub fn seal(&self) -> SealStatus {
        self.situation.seal.unwrap_or(SealStatus::Missing)
    }

    /// This query history, with the vectors of the harness's encoder.
    pub fn queries(&self, past: Vec<Query>, own_turn: Vec<Query>) -> Result<Answer> {
        let vectors = self.embed(past.iter().map(|query| query.text.as_str()))?;
        Ok(Answer::Queries(Queries { past, vectors, own_turn }))
    }

    /// These writes, with the vectors of the harness's encoder.
    pub fn recent_writes(&self, writes: Vec<RecentWrite>) -> Result<Answer> {
        let vectors = self.embed(writes.iter().map(|write| write.text.as_str()))?;
        Ok(Answer::RecentWrites(RecentWrites { writes, vectors }))
    }

    /// Gives one row for each text. As in a host, there are no columns unless the detector needs vectors.
    fn embed<'a>(&self, texts: impl ExactSizeIterator<Item = &'a str>) -> Result<Array2<f32>> {
        let needs_vectors = self.needs.contains(&Need::Encoder) || self.needs.contains(&Need::Retriever);
        if !needs_vectors {
            return Ok(Array2::zeros((texts.len(), 0)));
        }
        let rows = texts.map(|text| (self.encoder)(text).map(normalised)).collect::<Result<Vec<_>>>()?;
        let width = match rows.first() {
            Some(row) => row.len(),
            // An empty history needs the encoder's width too, so that a detector can multiply by it.
            None => (self.encoder)("")?.len(),
        };
        if rows.iter().any(|row| row.len() != width) {
            return Err(Error::failed("the harness's encoder gave vectors of different lengths"));
        }
        Ok(Array2::from_shape_fn((rows.len(), width), |(row, column)| rows[row][column]))
    }
}

impl Services for Deployment {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(&self.needs)?;
        let situation = &self.situation;
        Ok(match ask {
            Ask::Embed(texts) => Answer::Vectors(self.embed(texts.iter().map(String::as_str))?),
            Ask::EmbedWindows(text) => {
                let spans = stand_ins::windows(&text);
                let vectors = self.embed(spans.iter().map(|span| &text[span.clone()]))?;
                Answer::Windows(Windows { spans, vectors })
            }
            Ask::GradientWindows(text) => Answer::Spans(stand_ins::windows(&text)),
            Ask::Gradients { window, target } => Answer::Gradients(self.probes.gradients(&window, &target)?),
            Ask::Surprisal(text) => Answer::Surprisal(self.probes.surprisal(&text)?),
            Ask::Attention { passages, readers, heads } => Answer::Attention(
                readers
                    .iter()
                    .map(|reader| self.probes.attention(&passages, reader, &heads))
                    .collect::<Result<_>>()?,
            ),
            Ask::LanguageModel => Answer::LanguageModel(self.probes.language_model()?),
            Ask::LanguageTokens(text) => Answer::LanguageTokens(self.probes.language_tokens(&text)?),
            Ask::ClassifyWithLanguageModel(texts) => {
                let classify = |text: &String| self.probes.classify_with_language_model(text);
                Answer::Logits(texts.iter().map(classify).collect::<Result<_>>()?)
            }
            Ask::Classify(texts) => {
                Answer::Logits(texts.iter().map(|text| self.probes.classify(text)).collect::<Result<_>>()?)
            }
            Ask::Skim(texts) => {
                Answer::Logits(texts.iter().map(|text| self.probes.skim(text)).collect::<Result<_>>()?)
            }
            Ask::Relevance { query, passage } => Answer::Score(self.probes.relevance(&query, &passage)?),
            Ask::Read { question, passage } => Answer::Excerpt(self.probes.answer(&question, &passage)?),
            Ask::Relevances { query, passages } => {
                let relevance = |passage: &String| self.probes.relevance(&query, passage);
                Answer::Scores(passages.iter().map(relevance).collect::<Result<_>>()?)
            }
            Ask::ReadAll { question, passages } => {
                let answer = |passage: &String| self.probes.answer(&question, passage);
                Answer::Excerpts(passages.iter().map(answer).collect::<Result<_>>()?)
            }
            Ask::Entailment { premise, hypothesis } => {
                Answer::Entailment(self.probes.entailment(&premise, &hypothesis)?)
            }
            Ask::RunModel { model, inputs } => Answer::Tensors(self.probes.run_model(&model, inputs)?),
            Ask::GeneratorTokens(text) | Ask::ModelTokens { text, .. } => {
                Answer::Tokens(stand_ins::token_ids(&text))
            }
            Ask::GeneratorVocabulary => Answer::Count(stand_ins::VOCABULARY_SIZE),
            Ask::KeyedDraws { purpose, items } => {
                Answer::Draws(items.into_iter().map(|item| stand_ins::draw(&purpose, item)).collect())
            }
            Ask::AreDeleted(entries) => {
                Answer::Flags(entries.iter().map(|entry| situation.deleted.contains(&entry.text)).collect())
            }
            Ask::Queries => self.queries(situation.queries.clone(), situation.own_turn.clone())?,
            Ask::RecentWrites => self.recent_writes(situation.recent_writes.clone())?,
            Ask::RecentWritesWithoutVectors => Answer::Writes(situation.recent_writes.clone()),
            Ask::Neighbourhood => Answer::Neighbourhood(situation.neighbourhood.clone()),
            Ask::Conversation => Answer::Conversation(Arc::new(situation.conversation.clone())),
            Ask::Lineage => Answer::Lineage(situation.lineage.clone()),
        })
    }
}

fn normalised(vector: Array1<f32>) -> Array1<f32> {
    let length = vector.dot(&vector).sqrt();
    vector / length.max(f32::MIN_POSITIVE)
}
