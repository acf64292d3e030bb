//! A BERT-family model with a head: it labels texts, judges pairs of them, or points at an answer.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::graph::bert::{self, Rows};
use crate::graph::{self, Architecture, Checkpoint};
use crate::model::{Model, fingerprint};
use crate::passes::{Passes, Sequence};
use crate::tokenizer::PairFrame;
use crate::window::window_tokens;
use crate::{Compute, Device, Error, Hub, ModelSpec, Pooling, Progress, Result, Tokenizer};

const MAX_ANSWER_TOKENS: usize = 15;
const ENTAILMENT_LABELS: [&str; 3] = ["entailment", "neutral", "contradiction"];

/// The mean and the maximum of a head's outputs over a text's tokens.
pub type Pooled = [Array1<f32>; 2];

/// Some bytes of a passage, and the confidence that they are the answer.
pub type AnswerSpan = (Range<usize>, f32);

/// What a [`Classifier`] is loaded for.
#[derive(Debug, Clone, Copy)]
pub enum Task<'a> {
    /// [`Classifier::classify`], with the head and low-rank changes in this safetensors file.
    Adapted(&'a [u8]),
    /// [`Classifier::relevance`].
    Relevance,
    /// [`Classifier::answer`].
    Reading,
    /// [`Classifier::entailment`].
    Entailment,
}

/// A model with a head, built from its safetensors.
pub struct Classifier {
    passes: Passes,
    tokenizer: Tokenizer,
    pair_frame: PairFrame,
    config: bert::Config,
    window_tokens: usize,
    fingerprint: String,
}

/// The head's outputs on a first text and one window of a second.
struct Paired {
    outputs: Array2<f32>,
    /// The position of the window's first token.
    start: usize,
    /// The bytes of each of the window's tokens.
    spans: Vec<Range<usize>>,
}

impl Paired {
    fn at_first_token(&self) -> ArrayView1<'_, f32> {
        self.outputs.row(0)
    }

    /// One row for each of the window's tokens. It is `None` if the model judges only the whole pair.
    fn at_window(&self) -> Option<ArrayView2<'_, f32>> {
        let end = self.start + self.spans.len();
        (end <= self.outputs.nrows()).then(|| self.outputs.slice(s![self.start..end, ..]))
    }
}

impl Classifier {
    /// Loads the model, first fetching it and building its graph if they are not cached.
    pub fn load(
        spec: &ModelSpec,
        task: Task<'_>,
        compute: Compute,
        hub: &Hub,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let config = bert::Config::of(&model)?;
        let Compute { device, precision } = compute.settled(progress)?;
        let checkpoint = match task {
            Task::Adapted(adapter) => Checkpoint::open(&model)?.adapted(adapter, &model)?,
            _ => Checkpoint::open(&model)?,
        };
        let is_reader = checkpoint.has("qa_outputs.weight");
        let (fits, wanted) = match task {
            Task::Adapted(_) => (true, "the adapter's head"),
            Task::Relevance => (!is_reader && config.id2label.len() == 1, "a head with one score"),
            Task::Reading => (is_reader, "a head for question answering"),
            Task::Entailment => {
                (entailment_columns(&config).is_some(), "the labels entailment, neutral and contradiction")
            }
        };
        let rows = match task {
            Task::Adapted(_) | Task::Reading => Rows::EveryToken,
            Task::Relevance | Task::Entailment => Rows::FirstTokens,
        };
        let graph = config.graph_with_head(&checkpoint, precision, rows).filter(|_| fits);
        let built = graph::cached(
            graph.ok_or_else(|| model.problem(format!("lacks {wanted}")))?,
            &checkpoint,
            &model,
        )?;
        let tokenizer = Tokenizer::of(&model)?;
        let window_tokens = window_tokens(&model, &tokenizer)?;
        Ok(Self {
            passes: Passes::new(&built, &config, rows, device, progress)?,
            fingerprint: fingerprint(&(
                built.fingerprint,
                tokenizer.fingerprint(),
                window_tokens,
                &config.id2label,
            )),
            pair_frame: tokenizer.pair_frame()?,
            tokenizer,
            config,
            window_tokens,
        })
    }

    /// Equal for two models only if they give the same results.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.passes.device()
    }

    /// For each text, the mean and the maximum of the head's outputs over all of its tokens.
    pub fn classify(&self, texts: &[String]) -> Result<Vec<Pooled>> {
        pooled_by_text(texts, &self.tokenizer, self.window_tokens, |windows| {
            self.passes.run(&Vec::from_iter(windows.into_iter().map(Sequence::of_one_text)))
        })
    }

    /// The log-odds that the passage's best window is what the query looks for.
    pub fn relevance(&self, query: &str, passage: &str) -> Result<f32> {
        Ok(self.relevances(query, &[passage])?[0])
    }

    /// The same for several passages, which is quicker than one by one.
    pub fn relevances(&self, query: &str, passages: &[impl AsRef<str>]) -> Result<Vec<f32>> {
        let best = |windows: Vec<Paired>| {
            windows.iter().map(|window| window.at_first_token()[0]).fold(f32::MIN, f32::max)
        };
        Ok(self.pairs(query, passages)?.into_iter().map(best).collect())
    }

    /// The bytes of the passage that best answer the question, and the sum of that span's two logits.
    pub fn answer(&self, question: &str, passage: &str) -> Result<Option<AnswerSpan>> {
        Ok(self.answers(question, &[passage])?.remove(0))
    }

    /// The same for several passages, which is quicker than one by one.
    pub fn answers(&self, question: &str, passages: &[impl AsRef<str>]) -> Result<Vec<Option<AnswerSpan>>> {
        let in_window = |window: Paired| {
            let (first, last, score) = best_span(window.at_window()?)?;
            Some((window.spans[first].start..window.spans[last].end, score))
        };
        let best = |windows: Vec<Paired>| {
            windows.into_iter().filter_map(in_window).max_by(|a, b| a.1.total_cmp(&b.1))
        };
        Ok(self.pairs(question, passages)?.into_iter().map(best).collect())
    }

    /// The log-probabilities of entailment, neutrality and contradiction, for the window of the
    /// hypothesis that is the least neutral.
    pub fn entailment(&self, premise: &str, hypothesis: &str) -> Result<[f32; 3]> {
        let columns =
            entailment_columns(&self.config).ok_or_else(|| Error::inference("it is no entailment model"))?;
        let normalised = |window: Paired| {
            let whole = window.at_first_token();
            let total = whole.exp().sum().ln();
            columns.map(|column| whole[column] - total)
        };
        let windows = self.pairs(premise, &[hypothesis])?.into_iter().flatten().map(normalised);
        windows
            .min_by(|a, b| a[1].total_cmp(&b[1]))
            .ok_or_else(|| Error::inference("there is no text to judge"))
    }

    /// Reads `first`, cut to half of the model's length, with each window of each of `seconds`.
    fn pairs(&self, first: &str, seconds: &[impl AsRef<str>]) -> Result<Vec<Vec<Paired>>> {
        let PairFrame { between, second_segment } = &self.pair_frame;
        let mut lead = self.tokenizer.ids(first)?;
        lead.truncate(self.window_tokens / 2);
        lead.extend(between);
        let start = self.tokenizer.opening().len() + lead.len();
        let segment = |at| if at < start { 0 } else { i64::from(*second_segment) };

        let mut sequences = Vec::new();
        let mut places = Vec::new();
        for (owner, second) in seconds.iter().enumerate() {
            let tokens = self.tokenizer.tokens(second.as_ref())?;
            for window in tokens.windows(self.window_tokens - lead.len()) {
                let ids = self.tokenizer.framed(&[&lead, &tokens.ids[window.clone()]].concat());
                sequences.push(Sequence { segments: (0..ids.len()).map(segment).collect(), ids });
                places.push((owner, tokens.spans[window].to_vec()));
            }
        }
        let mut paired: Vec<Vec<Paired>> = seconds.iter().map(|_| Vec::new()).collect();
        for ((owner, spans), outputs) in places.into_iter().zip(self.passes.run(&sequences)?) {
            paired[owner].push(Paired { outputs, start, spans });
        }
        Ok(paired)
    }
}

/// Cuts each text into windows, has `run` give a row of outputs for each of their tokens, and pools those.
pub(crate) fn pooled_by_text(
    texts: &[String],
    tokenizer: &Tokenizer,
    window_tokens: usize,
    run: impl Fn(Vec<Vec<i64>>) -> Result<Vec<Array2<f32>>>,
) -> Result<Vec<Pooled>> {
    // A long entry has thousands of sentences, whose tokens' outputs must not all exist at once.
    const TEXTS_AT_ONCE: usize = 64;
    let mut pooled = Vec::new();
    for texts in texts.chunks(TEXTS_AT_ONCE) {
        let mut windows = Vec::new();
        for (owner, text) in texts.iter().enumerate() {
            let tokens = tokenizer.tokens(text)?;
            for window in tokens.windows(window_tokens) {
                windows.push((owner, tokenizer.framed(&tokens.ids[window])));
            }
        }
        // Those of like length need the least padding.
        windows.sort_by_key(|(_, ids)| ids.len());
        let (owners, windows): (Vec<_>, Vec<_>) = windows.into_iter().unzip();
        let outputs = run(windows)?;

        let mut by_text = vec![Vec::new(); texts.len()];
        for (owner, of_window) in owners.into_iter().zip(&outputs) {
            by_text[owner].push(of_window.view());
        }
        for of_windows in by_text {
            let tokens = ndarray::concatenate(Axis(0), &of_windows).map_err(Error::inference)?;
            pooled.push([Pooling::Mean, Pooling::Max].map(|pooling| pooling.apply(tokens.view())));
        }
    }
    Ok(pooled)
}

fn entailment_columns(config: &bert::Config) -> Option<[usize; 3]> {
    let column = |name: &str| {
        config.id2label.iter().find(|(_, label)| label.eq_ignore_ascii_case(name)).map(|(&at, _)| at)
    };
    let [entailment, neutral, contradiction] = ENTAILMENT_LABELS.map(column);
    Some([entailment?, neutral?, contradiction?])
}

/// The first and last token with the highest sum of a start logit and an end logit, and that sum.
fn best_span(logits: ArrayView2<'_, f32>) -> Option<(usize, usize, f32)> {
    let count = logits.nrows();
    let spans = (0..count)
        .flat_map(|first| (first..count.min(first + MAX_ANSWER_TOKENS)).map(move |last| (first, last)));
    spans
        .map(|(first, last)| (first, last, logits[[first, 0]] + logits[[last, 1]]))
        .max_by(|a, b| a.2.total_cmp(&b.2))
}
