//! Answers a detector's questions to the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memsieve_plugin::boundary::protocol::{Answer, Ask, Services};
use memsieve_plugin::{Error, Need, Neighbourhood, Queries, RecentWrites, Result, Windows};
use ndarray::Array2;

use super::clock::Clock;
use super::probes;
use super::runner::Lane;
use crate::history::History;
use crate::models::Models;
use crate::seal::SealKey;
use crate::vectors::{CallerVectors, StoredVector};

/// What all detectors share while they look at one entry.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub models: Arc<Models>,
    pub history: Arc<History>,
    pub key: SealKey,
    pub caller_vectors: CallerVectors,
    /// Only an audit knows an entry's place in its store.
    pub neighbourhood: Option<Arc<Neighbourhood>>,
    pub lane: Lane,
}

pub(super) struct HostServices<'a> {
    pub surroundings: Surroundings,
    pub needs: &'a [Need],
    pub reads_recent_writes: &'a AtomicBool,
    pub clock: &'a Clock,
}

impl Services for HostServices<'_> {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(self.needs)?;
        self.clock.paused(|| self.answer(ask))
    }

    fn is_given_up(&self) -> bool {
        self.clock.is_overdue()
    }

    fn off_the_clock(&self, work: &mut dyn FnMut()) {
        _ = self.clock.paused(|| {
            work();
            Ok(())
        });
    }
}

impl HostServices<'_> {
    fn answer(&self, ask: Ask) -> Result<Answer> {
        let Surroundings { models, history, key, caller_vectors, neighbourhood, lane } = &self.surroundings;
        let uses_caller_vectors = self.needs.contains(&Need::Retriever);
        Ok(match ask {
            Ask::Embed(texts) if uses_caller_vectors => {
                Answer::Vectors(caller_vectors.embed(texts.iter().map(String::as_str))?)
            }
            Ask::EmbedWindows(text) if uses_caller_vectors => Answer::Windows(Windows {
                spans: std::iter::once(0..text.len()).collect(),
                vectors: caller_vectors.embed(std::iter::once(text.as_str()))?,
            }),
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
            Ask::Classify(texts) => probes::classify(models, self.needs, &texts)?,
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
            Ask::Neighbourhood => {
                Answer::Neighbourhood(neighbourhood.as_deref().cloned().unwrap_or_default())
            }
            Ask::Queries => {
                let queries = history.queries.as_ref().map_err(Error::failed)?;
                let (past, vectors) = self.with_vectors(&queries.past, |past| {
                    (&past.query.text, &past.vector, &past.caller_vector)
                })?;
                Answer::Queries(Queries {
                    vectors,
                    past: past.into_iter().map(|past| past.query.clone()).collect(),
                    own_turn: queries.own_turn.clone(),
                })
            }
            Ask::RecentWrites => {
                self.reads_recent_writes.store(true, Ordering::SeqCst);
                if *lane == Lane::Ahead {
                    return Err(Error::sat_out("it is asked again in the entry's turn"));
                }
                let recent = history.recent_writes.as_ref().map_err(Error::failed)?;
                let (recent, vectors) = self.with_vectors(recent, |stored| {
                    (&stored.write.text, &stored.vector, &stored.caller_vector)
                })?;
                let writes = recent.into_iter().map(|stored| stored.write.clone()).collect();
                Answer::RecentWrites(RecentWrites { vectors, writes })
            }
        })
    }

    /// A history in the detector's space. `parts` gives an item's text, our vector and the caller's.
    fn with_vectors<'a, T>(
        &self,
        items: &'a [T],
        parts: impl Fn(&'a T) -> (&'a String, &'a Option<StoredVector>, &'a Option<StoredVector>),
    ) -> Result<(Vec<&'a T>, Array2<f32>)> {
        if self.needs.contains(&Need::Retriever) {
            return self.surroundings.caller_vectors.in_space(items, |item| parts(item).2);
        }
        let vectors = if self.needs.contains(&Need::Encoder) {
            let texts = items.iter().map(parts).map(|(text, ours, _)| (text.as_str(), ours.as_ref()));
            self.surroundings.models.rows(texts)?
        } else {
            Array2::zeros((items.len(), 0))
        };
        Ok((items.iter().collect(), vectors))
    }
}
