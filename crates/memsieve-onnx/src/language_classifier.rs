//! A language model's first layers with a detector's adapter: slower than an encoder's, and better at intent.
//!
//! Unlike in generation, each token sees the whole of its text, which classifies far better.

use ndarray::{Array1, Array2, s};

use crate::classifier::{Pooled, pooled_by_text};
use crate::graph::{self, Architecture, Checkpoint, llama};
use crate::model::{Model, fingerprint};
use crate::session::{Session, input, output};
use crate::{Compute, Device, Error, Hub, ModelSpec, Progress, Result, Tokenizer};

/// The most tokens in one window of a text, and in one pass. The cost of attention grows with its square.
const PASS_TOKENS: usize = 192;

/// A Llama-family model with low-rank changes and a head, built from safetensors.
pub struct LanguageClassifier {
    session: Session,
    tokenizer: Tokenizer,
    config: llama::Config,
    /// The token before each text. The model rests its spare attention there.
    opening: i64,
    fingerprint: String,
}

impl LanguageClassifier {
    /// Loads the model, first fetching it and building its graph if they are not cached.
    pub fn load(
        spec: &ModelSpec,
        adapter: &[u8],
        compute: Compute,
        hub: &Hub,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let config = llama::Config::of(&model)?;
        let opening = config.bos_token_id.ok_or_else(|| model.problem("has no `bos_token_id`"))?.into();
        let Compute { device, precision } = compute.settled(progress)?;
        let checkpoint = Checkpoint::open(&model)?.adapted(adapter, &model)?;
        let built = graph::cached(config.graph_with_head(&checkpoint, precision), &checkpoint, &model)?;
        let tokenizer = Tokenizer::of(&model)?;
        Ok(Self {
            session: Session::of_built(&built, device, progress)?,
            fingerprint: fingerprint(&(
                built.fingerprint,
                tokenizer.fingerprint(),
                config.rotary_frequencies(),
            )),
            tokenizer,
            config,
            opening,
        })
    }

    /// Equal for two models only if they give the same results.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.session.device
    }

    /// For each text, the mean and the maximum of the head's outputs over all of its tokens.
    pub fn classify(&self, texts: &[String]) -> Result<Vec<Pooled>> {
        if texts.iter().any(String::is_empty) {
            return Err(Error::inference("there are no tokens to read"));
        }
        let window_tokens = PASS_TOKENS - 1 - self.tokenizer.frame_length();
        pooled_by_text(texts, &self.tokenizer, window_tokens, |mut windows| {
            for window in windows.iter_mut().filter(|window| window.first() != Some(&self.opening)) {
                window.insert(0, self.opening);
            }
            self.run(&windows)
        })
    }

    /// Several windows share a pass, since reading the weights is much of a short text's cost.
    fn run(&self, mut windows: &[Vec<i64>]) -> Result<Vec<Array2<f32>>> {
        let mut outputs = Vec::new();
        while !windows.is_empty() {
            let mut tokens = 0;
            let fits = |window: &&Vec<i64>| {
                tokens += window.len();
                tokens <= PASS_TOKENS
            };
            let (together, rest) = windows.split_at(windows.iter().take_while(fits).count());
            outputs.extend(self.pass(together)?);
            windows = rest;
        }
        Ok(outputs)
    }

    /// For each window, a row of outputs for each token after the opening one.
    fn pass(&self, windows: &[Vec<i64>]) -> Result<Vec<Array2<f32>>> {
        let mut spans = Vec::new();
        let mut positions = Vec::new();
        for window in windows {
            spans.push(positions.len()..positions.len() + window.len());
            positions.extend(0..window.len());
        }
        let count = positions.len();
        let angles = self.config.rotary_angles(&positions);
        // A token sees its own window, and an opening token sees itself alone.
        let mut mask = Array2::from_elem((count, count), f32::MIN);
        for span in &spans {
            mask[[span.start, span.start]] = 0.0;
            mask.slice_mut(s![span.start + 1..span.end, span.clone()]).fill(0.0);
        }
        let inputs = vec![
            ("ids", input(Array1::from_vec(windows.concat()))?),
            ("cos", input(angles.cos())?),
            ("sin", input(angles.sin())?),
            ("mask", input(mask)?),
        ];
        let all: Array2<f32> = self.session.turn(count).run(inputs, |outputs| output(&outputs["outputs"]))?;
        Ok(spans.iter().map(|span| all.slice(s![span.start + 1..span.end, ..]).to_owned()).collect())
    }
}
