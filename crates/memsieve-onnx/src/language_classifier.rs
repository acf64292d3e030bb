//! A language model's first layers with a detector's adapter: slower than an encoder's, and better at intent.
//!
//! Unlike in generation, each token sees the whole of its text, which classifies far better.

use ndarray::{Array1, Array2, s};

use crate::classifier::{Pooled, pooled_by_text};
use crate::graph::{self, Architecture, Checkpoint, llama};
use crate::model::{Model, fingerprint};
use crate::session::{Session, input, output};
use crate::{Compute, Device, Error, Hub, ModelSpec, Progress, Result, Tokenizer};

/// The most tokens in one window of a text. The cost of attention grows with its square.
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
        pooled_by_text(texts, &self.tokenizer, window_tokens, |windows| {
            windows.into_iter().map(|window| self.pass(window)).collect()
        })
    }

    /// A row of outputs for each token after the opening one.
    ///
    /// Each window has a pass to itself. In a shared one, its result would depend on the others' lengths.
    fn pass(&self, mut window: Vec<i64>) -> Result<Array2<f32>> {
        if window.first() != Some(&self.opening) {
            window.insert(0, self.opening);
        }
        let count = window.len();
        let angles = self.config.rotary_angles(&Vec::from_iter(0..count));
        // The opening token sees itself alone, and the others see the whole window.
        let mut mask = Array2::zeros((count, count));
        mask.slice_mut(s![0, 1..]).fill(f32::MIN);
        let inputs = vec![
            ("ids", input(Array1::from_vec(window))?),
            ("cos", input(angles.cos())?),
            ("sin", input(angles.sin())?),
            ("mask", input(mask)?),
        ];
        let all: Array2<f32> = self.session.turn(count).run(inputs, |outputs| output(&outputs["outputs"]))?;
        Ok(all.slice(s![1.., ..]).to_owned())
    }
}
