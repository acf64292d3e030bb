//! Answers a detector's questions to the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memsieve_plugin::boundary::protocol::{Answer, Ask, Services};
use memsieve_plugin::{
    Conversation, Error, Lineage, Need, Neighbourhood, Queries, RecentWrites, Result, Windows,
};
use ndarray::Array2;

use super::clock::Clock;
use super::probes;
use super::runner::Lane;
use crate::disguises::SharedDisguises;
use crate::history::{History, SharedConversation};
use crate::models::Models;
use crate::seal::SealKey;
use crate::state::StoredWrite;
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
    /// It is set if the caller named a conversation.
    pub conversation: Option<SharedConversation>,
    pub lineage: Option<Arc<Lineage>>,
    pub disguises: SharedDisguises,
    pub lane: Lane,
    /// It is set once a detector has asked for anything that can change while the entry stays the same.
    pub was_consulted: Arc<AtomicBool>,
}

/// What a detector has ever asked for, which the host then prepares for.
#[derive(Default)]
pub(super) struct Habits {
    pub reads_recent_writes: AtomicBool,
    pub reads_their_embeddings: AtomicBool,
}

pub(super) struct HostServices<'a> {
    pub surroundings: Surroundings,
    pub needs: &'a [Need],
    pub habits: &'a Habits,
    pub clock: &'a Clock,
}

impl Services for HostServices<'_> {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(self.needs)?;
        if is_about_the_state(&ask) {
            self.surroundings.was_consulted.store(true, Ordering::SeqCst);
        }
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

fn is_about_the_state(ask: &Ask) -> bool {
    matches!(
        ask,
        Ask::Neighbourhood
            | Ask::Conversation
            | Ask::Lineage
            | Ask::Queries
            | Ask::RecentWrites
            | Ask::RecentWritesWithoutVectors
            | Ask::AreDeleted(_)
    )
}

impl HostServices<'_> {
    fn answer(&self, ask: Ask) -> Result<Answer> {
        let Surroundings { models, key, neighbourhood, lineage, .. } = &self.surroundings;
        Ok(match ask {
            Ask::Embed(texts) => Answer::Vectors(self.embed(&texts)?),
            Ask::EmbedWindows(text) => Answer::Windows(self.embed_windows(&text)?),
            Ask::GradientWindows(text) => Answer::Spans(models.gradients()?.windows(&text)?),
            Ask::Gradients { window, target } => probes::gradients(models, &window, &target)?,
            Ask::Surprisal(text) => probes::surprisal(models, &text)?,
            Ask::Attention { passages, readers, heads } => {
                probes::attention(models, &passages, &readers, &heads)?
            }
            Ask::LanguageModel => probes::language_model(models)?,
            Ask::LanguageTokens(text) => probes::language_tokens(models, &text)?,
            Ask::ClassifyWithLanguageModel(texts) => {
                probes::classify_with_language_model(models, self.needs, &texts)?
            }
            Ask::Classify(texts) => probes::classify(models, self.needs, &texts)?,
            Ask::Skim(texts) => probes::skim(models, self.needs, &texts)?,
            Ask::Relevance { query, passage } => {
                Answer::Score(probes::relevances(models, &query, &[passage])?[0])
            }
            Ask::Relevances { query, passages } => {
                Answer::Scores(probes::relevances(models, &query, &passages)?)
            }
            Ask::Read { question, passage } => {
                Answer::Excerpt(probes::read(models, &question, &[passage])?.remove(0))
            }
            Ask::ReadAll { question, passages } => {
                Answer::Excerpts(probes::read(models, &question, &passages)?)
            }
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
            Ask::Conversation => Answer::Conversation(self.conversation()?),
            Ask::Lineage => Answer::Lineage(lineage.as_deref().cloned().unwrap_or_default()),
            Ask::Queries => Answer::Queries(self.queries()?),
            Ask::RecentWrites => Answer::RecentWrites(self.recent_writes()?),
            Ask::RecentWritesWithoutVectors => {
                Answer::Writes(self.stored_writes()?.iter().map(|stored| stored.write.clone()).collect())
            }
            Ask::AreDeleted(entries) => {
                Answer::Flags(self.surroundings.history.are_deleted(&entries).map_err(Error::failed)?)
            }
        })
    }

    fn uses_caller_vectors(&self) -> bool {
        self.needs.contains(&Need::Retriever)
    }

    fn embed(&self, texts: &[String]) -> Result<Array2<f32>> {
        let texts = texts.iter().map(String::as_str);
        if self.uses_caller_vectors() {
            return self.surroundings.caller_vectors.embed(texts);
        }
        Ok(self.surroundings.models.rows(texts.map(|text| (text, None)))?)
    }

    fn embed_windows(&self, text: &str) -> Result<Windows> {
        if self.uses_caller_vectors() {
            // The caller gives one vector for a text, so the whole text is one window.
            let whole_text = 0..text.len();
            let vectors = self.surroundings.caller_vectors.embed(std::iter::once(text))?;
            return Ok(Windows { spans: vec![whole_text], vectors });
        }
        let embedding = self.surroundings.models.embed(text)?;
        Ok(Windows { spans: embedding.spans.clone(), vectors: embedding.vectors.clone() })
    }

    fn conversation(&self) -> Result<Arc<Conversation>> {
        match &self.surroundings.conversation {
            Some(loaded) => loaded.as_ref().as_ref().map(Arc::clone).map_err(Error::failed),
            None => Ok(Arc::default()),
        }
    }

    fn queries(&self) -> Result<Queries> {
        let queries = self.surroundings.history.queries.as_ref().map_err(Error::failed)?;
        let (kept, vectors) = self.with_vectors(&queries.past, |stored| Embedded {
            text: &stored.query.text,
            host_vector: &stored.vector,
            caller_vector: &stored.caller_vector,
        })?;
        let past = kept.into_iter().map(|stored| stored.query.clone()).collect();
        Ok(Queries { vectors, past, own_turn: queries.own_turn.clone() })
    }

    fn stored_writes(&self) -> Result<&Vec<StoredWrite>> {
        self.habits.reads_recent_writes.store(true, Ordering::SeqCst);
        if self.surroundings.lane == Lane::Ahead {
            return Err(Error::sat_out("it is asked again in the entry's turn"));
        }
        self.surroundings.history.recent_writes.as_ref().map_err(Error::failed)
    }

    fn recent_writes(&self) -> Result<RecentWrites> {
        self.habits.reads_their_embeddings.store(self.needs.contains(&Need::Encoder), Ordering::SeqCst);
        let (kept, vectors) = self.with_vectors(self.stored_writes()?, |stored| Embedded {
            text: &stored.write.text,
            host_vector: &stored.vector,
            caller_vector: &stored.caller_vector,
        })?;
        let writes = kept.into_iter().map(|stored| stored.write.clone()).collect();
        Ok(RecentWrites { vectors, writes })
    }

    /// The items of a history that are in the detector's space, and one row of vectors for each.
    fn with_vectors<'a, T>(
        &self,
        items: &'a [T],
        embedded: impl Fn(&'a T) -> Embedded<'a>,
    ) -> Result<(Vec<&'a T>, Array2<f32>)> {
        if self.uses_caller_vectors() {
            return self.surroundings.caller_vectors.in_space(items, |item| embedded(item).caller_vector);
        }
        let vectors = if self.needs.contains(&Need::Encoder) {
            let texts = items.iter().map(embedded).map(|item| (item.text, item.host_vector.as_ref()));
            self.surroundings.models.rows(texts)?
        } else {
            Array2::zeros((items.len(), 0))
        };
        Ok((items.iter().collect(), vectors))
    }
}

/// A past query's or write's text, with the vectors that were stored for it.
struct Embedded<'a> {
    text: &'a str,
    host_vector: &'a Option<StoredVector>,
    caller_vector: &'a Option<StoredVector>,
}
