//! The deployment that a detector sees in a harness. It answers what a host would.

use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::{Probes, stand_ins};
use crate::boundary::protocol::{Answer, Ask, Services};
use crate::{
    Conversation, Lineage, Need, Neighbourhood, Queries, Query, RecentWrite, RecentWrites, Result, Windows,
};

type Encoder = Box<dyn Fn(&str) -> Array1<f32> + Send + Sync>;

pub(super) struct Deployment {
    pub needs: Vec<Need>,
    pub encoder: Encoder,
    pub probes: Box<dyn Probes>,
    pub queries: Vec<Query>,
    pub own_turn: Vec<Query>,
    pub recent_writes: Vec<RecentWrite>,
    pub neighbourhood: Neighbourhood,
    pub conversation: Conversation,
    pub lineage: Lineage,
}

impl Deployment {
    /// A deployment with no history, for a detector that declares these needs.
    pub fn new(needs: Vec<Need>) -> Self {
        Self {
            needs,
            encoder: Box::new(stand_ins::bag_of_words),
            probes: Box::new(()),
            queries: Vec::new(),
            own_turn: Vec::new(),
            recent_writes: Vec::new(),
            neighbourhood: Neighbourhood::default(),
            conversation: Conversation::default(),
            lineage: Lineage::default(),
        }
    }

    /// Gives one row for each text. As in a host, there are no columns unless the detector needs vectors.
    fn embed<'a>(&self, texts: impl ExactSizeIterator<Item = &'a str>) -> Array2<f32> {
        let needs_vectors = self.needs.contains(&Need::Encoder) || self.needs.contains(&Need::Retriever);
        if !needs_vectors {
            return Array2::zeros((texts.len(), 0));
        }
        let rows: Vec<_> = texts.map(|text| normalised((self.encoder)(text))).collect();
        let width = match rows.first() {
            Some(row) => row.len(),
            // An empty history needs the encoder's width too, so that a detector can multiply by it.
            None => (self.encoder)("").len(),
        };
        Array2::from_shape_fn((rows.len(), width), |(row, column)| rows[row][column])
    }
}

impl Services for Deployment {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(&self.needs)?;
        Ok(match ask {
            Ask::Embed(texts) => Answer::Vectors(self.embed(texts.iter().map(String::as_str))),
            Ask::EmbedWindows(text) => {
                let spans = stand_ins::windows(&text);
                let vectors = self.embed(spans.iter().map(|span| &text[span.clone()]));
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
            Ask::Relevance { query, passage } => Answer::Score(self.probes.relevance(&query, &passage)?),
            Ask::Read { question, passage } => Answer::Excerpt(self.probes.answer(&question, &passage)?),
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
            Ask::Queries => Answer::Queries(Queries {
                vectors: self.embed(self.queries.iter().map(|query| query.text.as_str())),
                past: self.queries.clone(),
                own_turn: self.own_turn.clone(),
            }),
            Ask::RecentWrites => Answer::RecentWrites(RecentWrites {
                vectors: self.embed(self.recent_writes.iter().map(|write| write.text.as_str())),
                writes: self.recent_writes.clone(),
            }),
            Ask::AreDeleted(entries) => Answer::Flags(vec![false; entries.len()]),
            Ask::Neighbourhood => Answer::Neighbourhood(self.neighbourhood.clone()),
            Ask::Conversation => Answer::Conversation(Arc::new(self.conversation.clone())),
            Ask::Lineage => Answer::Lineage(self.lineage.clone()),
        })
    }
}

fn normalised(vector: Array1<f32>) -> Array1<f32> {
    let length = vector.dot(&vector).sqrt();
    vector / length.max(f32::MIN_POSITIVE)
}
