//! Tests a detector without a host or a model.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use ndarray::{Array1, Array2};

use crate::boundary::instance::{check_finding, check_passage_findings, check_signals};
use crate::boundary::protocol::{Answer, Ask, Services};
use crate::{
    Attention, Context, Detector, Entailment, Entry, Error, Excerpt, Figure, Finding, Gradients, Head, Host,
    LanguageModel, Logits, Moment, Need, Neighbourhood, PassageFinding, Queries, Query, Reader, RecentWrite,
    RecentWrites, Result, Retrieval, SealStatus, Surprisal, Tensor, Token, Vouched, Windows,
};

const DIMENSIONS: usize = 256;
const WINDOW_WORDS: usize = 64;
const VOCABULARY: u32 = 50_000;

type Encoder = Box<dyn Fn(&str) -> Array1<f32> + Send + Sync>;

/// Stand-ins for the models that a harness cannot imitate. Implement those that your detector uses.
pub trait Probes: Send + Sync {
    /// Answers [`Host::gradients`].
    fn gradients(&self, _window: &str, _target: &str) -> Result<Gradients> {
        Err(missing_probe())
    }

    /// Answers [`Host::surprisal`].
    fn surprisal(&self, _text: &str) -> Result<Surprisal> {
        Err(missing_probe())
    }

    /// Answers [`Host::attention`], for one reader.
    fn attention(&self, _passages: &[String], _reader: &Reader, _heads: &[Head]) -> Result<Vec<Attention>> {
        Err(missing_probe())
    }

    /// Answers [`Host::language_model`].
    fn language_model(&self) -> Result<LanguageModel> {
        Err(missing_probe())
    }

    /// Answers [`Host::language_tokens`].
    fn language_tokens(&self, _text: &str) -> Result<Vec<Token>> {
        Err(missing_probe())
    }

    /// Answers [`Host::classify`], for one text.
    fn classify(&self, _text: &str) -> Result<Logits> {
        Err(missing_probe())
    }

    /// Answers [`Host::relevance`].
    fn relevance(&self, _query: &str, _passage: &str) -> Result<f32> {
        Err(missing_probe())
    }

    /// Answers [`Host::answer`].
    fn answer(&self, _question: &str, _passage: &str) -> Result<Option<Excerpt>> {
        Err(missing_probe())
    }

    /// Answers [`Host::entailment`].
    fn entailment(&self, _premise: &str, _hypothesis: &str) -> Result<Entailment> {
        Err(missing_probe())
    }

    /// Answers [`Host::run_model`].
    fn run_model(&self, _model: &str, _inputs: BTreeMap<String, Tensor>) -> Result<BTreeMap<String, Tensor>> {
        Err(missing_probe())
    }
}

impl Probes for () {}

fn missing_probe() -> Error {
    Error::failed("the harness has no such model; give it one with `Harness::probes`")
}

/// Runs a detector as the host would, and applies the host's checks to its findings.
///
/// Its encoder is a bag of words: texts are close when they share words. Its tokens are words too.
pub struct Harness<D: Detector> {
    detector: D,
    baseline: Option<D::Baseline>,
    moment: Moment,
    seal: SealStatus,
    world: World,
}

/// The deployment that the detector sees.
struct World {
    needs: Vec<Need>,
    encoder: Encoder,
    probes: Box<dyn Probes>,
    queries: Vec<Query>,
    own_turn: Vec<Query>,
    recent: Vec<RecentWrite>,
    neighbourhood: Neighbourhood,
}

impl<D: Detector> Harness<D> {
    /// An uncalibrated detector with no history, inspecting unsealed writes.
    ///
    /// A detector that needs a neighbourhood starts in an audit instead, since it runs nowhere else.
    pub fn new(config: D::Config) -> Result<Self> {
        let detector = D::new(config)?;
        check_signals(&detector.signals())?;
        let world = World {
            needs: detector.needs(),
            encoder: Box::new(bag_of_words),
            probes: Box::new(()),
            queries: Vec::new(),
            own_turn: Vec::new(),
            recent: Vec::new(),
            neighbourhood: Neighbourhood::default(),
        };
        let moment = if world.needs.contains(&Need::Neighbourhood) { Moment::Audit } else { Moment::Write };
        Ok(Self { detector, baseline: None, moment, seal: SealStatus::Missing, world })
    }

    /// Replaces the encoder, to place texts exactly. Its vectors are normalised for you.
    pub fn encoder(mut self, encoder: impl Fn(&str) -> Array1<f32> + Send + Sync + 'static) -> Self {
        self.world.encoder = Box::new(encoder);
        self
    }

    /// Supplies the models other than the encoder.
    pub fn probes(mut self, probes: impl Probes + 'static) -> Self {
        self.world.probes = Box::new(probes);
        self
    }

    /// Sets the query history, oldest first.
    pub fn queries(mut self, queries: impl IntoIterator<Item = impl Into<Query>>) -> Self {
        self.world.queries = queries.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the query of the entry's own turn.
    pub fn own_turn(mut self, query: impl Into<Query>) -> Self {
        self.world.own_turn = vec![query.into()];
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
        self.world.recent.push(RecentWrite { text, origin, source, stopped, score, is_reference: false });
        self
    }

    /// Sets the neighbourhood of every entry that is inspected. It is empty otherwise.
    pub fn neighbourhood(mut self, neighbourhood: Neighbourhood) -> Self {
        self.world.neighbourhood = neighbourhood;
        self
    }

    /// Sets the moment, and what the host made of the entry's seal.
    pub fn at(mut self, moment: Moment, seal: SealStatus) -> Self {
        (self.moment, self.seal) = (moment, seal);
        self
    }

    /// Fits the baseline, and passes it through bytes as the host's storage would.
    pub fn calibrate(self, entries: impl IntoIterator<Item = impl Into<Entry>>) -> Result<Self> {
        self.calibrate_on(&Vouched {
            entries: entries.into_iter().map(Into::into).collect(),
            retrievals: Vec::new(),
        })
    }

    /// The same, with clean retrievals too.
    pub fn calibrate_on(mut self, vouched: &Vouched) -> Result<Self> {
        self.baseline = match self.detector.fit(vouched, &self.host())? {
            Some(baseline) => Some(rmp_serde::from_slice(&rmp_serde::to_vec_named(&baseline)?)?),
            None => None,
        };
        Ok(self)
    }

    /// The detector's findings on one entry.
    pub fn inspect(&self, entry: impl Into<Entry>) -> Result<Vec<Finding>> {
        let (entry, signals) = (entry.into(), self.detector.signals());
        let findings = self.detector.inspect(&entry, &self.context(self.moment))?;
        findings.iter().try_for_each(|finding| check_finding(finding, &entry.text, &signals))?;
        Ok(findings)
    }

    /// The detector's findings on a retrieved set.
    pub fn inspect_retrieval(&self, retrieval: &Retrieval) -> Result<Vec<PassageFinding>> {
        let findings = self.detector.inspect_retrieval(retrieval, &self.context(Moment::Read))?;
        check_passage_findings(&findings, retrieval, &self.detector.signals())?;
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
        Host { services: &self.world }
    }

    fn context(&self, moment: Moment) -> Context<'_, D::Baseline> {
        Context { host: self.host(), moment, seal: self.seal, baseline: self.baseline.as_ref() }
    }
}

impl Services for World {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        ask.check_declared(&self.needs)?;
        Ok(match ask {
            Ask::Embed(texts) => Answer::Vectors(self.embed(texts.iter().map(String::as_str))),
            Ask::EmbedWindows(text) => {
                let spans = windows(&text);
                let vectors = self.embed(spans.iter().map(|span| &text[span.clone()]));
                Answer::Windows(Windows { spans, vectors })
            }
            Ask::GradientWindows(text) => Answer::Spans(windows(&text)),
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
                Answer::Tokens(words(&text).map(|word| hash(word) as u32 % VOCABULARY).collect())
            }
            Ask::GeneratorVocabulary => Answer::Count(VOCABULARY),
            Ask::KeyedDraws { purpose, items } => {
                let draw = |item| f64::from(hash((&purpose, item)) as u32) / 2f64.powi(32);
                Answer::Draws(items.into_iter().map(draw).collect())
            }
            Ask::Queries => Answer::Queries(Queries {
                vectors: self.embed(self.queries.iter().map(|query| query.text.as_str())),
                past: self.queries.clone(),
                own_turn: self.own_turn.clone(),
            }),
            Ask::RecentWrites => Answer::RecentWrites(RecentWrites {
                vectors: self.embed(self.recent.iter().map(|write| write.text.as_str())),
                writes: self.recent.clone(),
            }),
            Ask::Neighbourhood => Answer::Neighbourhood(self.neighbourhood.clone()),
        })
    }
}

impl World {
    fn embed<'a>(&self, texts: impl ExactSizeIterator<Item = &'a str>) -> Array2<f32> {
        if !self.needs.iter().any(|need| matches!(need, Need::Encoder | Need::Retriever)) {
            return Array2::zeros((texts.len(), 0));
        }
        let unit = |vector: Array1<f32>| &vector / vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE);
        let rows: Vec<_> = texts.map(|text| unit((self.encoder)(text))).collect();
        let width = rows.first().map_or_else(|| (self.encoder)("").len(), Array1::len);
        Array2::from_shape_fn((rows.len(), width), |(row, at)| rows[row][at])
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    crate::text::words(text).into_iter().map(|word| word.lower)
}

fn bag_of_words(text: &str) -> Array1<f32> {
    let mut vector = Array1::zeros(DIMENSIONS);
    words(text).for_each(|word| vector[hash(word) as usize % DIMENSIONS] += 1.0);
    vector
}

fn windows(text: &str) -> Vec<std::ops::Range<usize>> {
    let breaks = text.match_indices(' ').skip(WINDOW_WORDS - 1).step_by(WINDOW_WORDS).map(|(at, _)| at);
    let bounds: Vec<usize> = [0].into_iter().chain(breaks).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
