//! A sentence encoder that also back-propagates.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1};

use crate::graph::{self, Architecture, Checkpoint, bert};
use crate::model::{Model, fingerprint};
use crate::session::{Session, input, output};
use crate::window::window_tokens;
use crate::{Compute, Device, Hub, ModelSpec, Progress, Result, Tokenizer};

/// A BERT-family encoder with mean pooling, built from its safetensors. It always runs in fp32.
pub struct GradientEncoder {
    session: Session,
    tokenizer: Tokenizer,
    config: bert::Config,
    window_tokens: usize,
    fingerprint: String,
}

/// The gradients of the loss `1 − cos(embedding, target)`, for one window of text.
#[derive(Debug, Clone)]
pub struct Gradients {
    /// The text's unit vector.
    pub embedding: Array1<f32>,
    /// The bytes of the text that each token stands for. Those of control tokens are empty.
    pub tokens: Vec<Range<usize>>,
    /// At the input embeddings: one row a token.
    pub input: Array2<f32>,
    /// At the weights of the last layer's last linear map.
    pub last_layer: Array2<f32>,
}

impl GradientEncoder {
    /// Loads the model, first fetching it and building its graph if they are not cached.
    pub fn load(spec: &ModelSpec, compute: Compute, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let config = bert::Config::of(&model)?;
        let device = compute.settled(progress)?.device;
        let tokenizer = Tokenizer::of(&model)?;
        let window_tokens = window_tokens(&model, &tokenizer)?;
        let built = graph::cached(config.graph_with_gradients(), &Checkpoint::open(&model)?, &model)?;
        let fingerprint = fingerprint(&(&built.fingerprint, tokenizer.fingerprint(), window_tokens));
        Ok(Self {
            session: Session::of_built(&built, device, progress)?,
            tokenizer,
            config,
            window_tokens,
            fingerprint,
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

    /// The overlapping stretches of a text that the model can read at once. There is at least one.
    pub fn windows(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let tokens = self.tokenizer.tokens(text)?;
        // A word that is cut at a window's edge may take a few more tokens when it is read again.
        let size = if tokens.ids.len() > self.window_tokens {
            self.window_tokens * 15 / 16
        } else {
            self.window_tokens
        };
        Ok(tokens.windows(size).iter().map(|window| tokens.span_of(window, text)).collect())
    }

    /// The unit vector of one window of text.
    pub fn embed(&self, window: &str) -> Result<Array1<f32>> {
        Ok(self.gradients(window, Array1::zeros(self.config.hidden_size).view())?.embedding)
    }

    /// The gradients for one of a text's [`windows`](Self::windows). Tokens beyond a window are not read.
    pub fn gradients(&self, window: &str, target: ArrayView1<'_, f32>) -> Result<Gradients> {
        let mut text = self.tokenizer.tokens(window)?;
        text.ids.truncate(self.window_tokens);
        text.spans.truncate(self.window_tokens);
        let ids = self.tokenizer.framed(&text.ids);
        let (count, first) = (ids.len(), self.config.first_position());
        let mut tokens = [vec![0..0; self.tokenizer.opening().len()], text.spans].concat();
        tokens.resize(count, window.len()..window.len());

        let inputs = vec![
            ("ids", input(Array1::from(ids))?),
            ("positions", input(Array1::from_iter(first..first + count as i64))?),
            ("segments", input(Array1::<i64>::zeros(count))?),
            ("pooling", input(Array2::from_elem((count, 1), 1.0 / count as f32))?),
            ("target", input(target.to_owned())?),
        ];
        self.session.turn(count).run(inputs, |outputs| {
            let embedding: Array2<f32> = output(&outputs["embedding"])?;
            let (input, last_layer) =
                (output(&outputs["input_gradient"])?, output(&outputs["last_layer_gradient"])?);
            Ok(Gradients { embedding: embedding.into_flat(), tokens, input, last_layer })
        })
    }
}
