//! Answers a detector's questions to the host.

use std::sync::Arc;

use memsieve_plugin::boundary::protocol::{Answer, Ask, Services};
use memsieve_plugin::{Error, Need, Queries, RecentWrites, Result, Windows};
use ndarray::Array2;

use super::probes;
use super::runner::Clock;
use crate::SealKey;
use crate::history::History;
use crate::models::Models;
use crate::state::Vector;

/// What all detectors share while they look at one entry.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub models: Arc<Models>,
    pub history: Arc<History>,
    pub key: SealKey,
}

pub(super) struct HostServices<'a> {
    pub surroundings: Surroundings,
    pub needs: Vec<Need>,
    pub clock: &'a Clock,
}

impl Services for HostServices<'_> {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(&self.needs)?;
        self.clock.paused(|| self.answer(ask))
    }
}

impl HostServices<'_> {
    fn answer(&self, ask: Ask) -> Result<Answer> {
        let Surroundings { models, history, key } = &self.surroundings;
        Ok(match ask {
            Ask::Embed(texts) => {
                Answer::Vectors(models.rows(texts.iter().map(|text| (text.as_str(), None)))?)
            }
            Ask::EmbedWindows(text) => {
                let embedding = models.embed(&text)?;
                Answer::Windows(Windows {
                    spans: embedding.spans.clone(),
                    vectors: embedding.vectors.clone(),
                })
            }
            Ask::GradientWindows(text) => Answer::Spans(models.gradients()?.windows(&text)?),
            Ask::Gradients { window, target } => probes::gradients(models, &window, &target)?,
            Ask::Surprisal(text) => probes::surprisal(models, &text)?,
            Ask::Attention { passages, readers, heads } => {
                probes::attention(models, &passages, &readers, &heads)?
            }
            Ask::LanguageModel => probes::language_model(models)?,
            Ask::LanguageTokens(text) => probes::language_tokens(models, &text)?,
            Ask::Classify(texts) => probes::classify(models, &self.needs, &texts)?,
            Ask::Relevance { query, passage } => probes::relevance(models, &query, &passage)?,
            Ask::Read { question, passage } => probes::read(models, &question, &passage)?,
            Ask::Entailment { premise, hypothesis } => probes::entailment(models, &premise, &hypothesis)?,
            Ask::RunModel { model, inputs } => probes::run_model(models, &model, inputs)?,
            Ask::ModelTokens { model, text } => Answer::Tokens(models.custom(&model)?.tokens(&text)?),
            Ask::GeneratorTokens(text) => Answer::Tokens(models.generator()?.ids(&text)?),
            Ask::GeneratorVocabulary => Answer::Count(models.generator()?.vocabulary_size().try_into()?),
            Ask::KeyedDraws { purpose, items } => {
                Answer::Draws(items.into_iter().map(|item| key.draw(&purpose, item)).collect())
            }
            Ask::Queries => {
                let queries = history.queries.as_ref().map_err(Error::failed)?;
                Answer::Queries(Queries {
                    vectors: self.vectors(
                        queries.past.iter().map(|past| (past.query.text.as_str(), past.vector.as_ref())),
                    )?,
                    past: queries.past.iter().map(|past| past.query.clone()).collect(),
                    own_turn: queries.own_turn.clone(),
                })
            }
            Ask::RecentWrites => {
                let recent = history.recent_writes.as_ref().map_err(Error::failed)?;
                Answer::RecentWrites(RecentWrites {
                    vectors: self.vectors(
                        recent.iter().map(|stored| (stored.write.text.as_str(), stored.vector.as_ref())),
                    )?,
                    writes: recent.iter().map(|stored| stored.write.clone()).collect(),
                })
            }
        })
    }

    fn vectors<'a>(
        &self,
        texts: impl ExactSizeIterator<Item = (&'a str, Option<&'a Vector>)>,
    ) -> Result<Array2<f32>> {
        if self.needs.contains(&Need::Encoder) {
            Ok(self.surroundings.models.rows(texts)?)
        } else {
            Ok(Array2::zeros((texts.len(), 0)))
        }
    }
}
