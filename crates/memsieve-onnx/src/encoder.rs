//! A sentence encoder: any sentence-transformers model exported to ONNX, or one of the BERT family
//! built from its safetensors.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use crate::export::Export;
use crate::graph::{self, Architecture, Checkpoint, bert};
use crate::model::{Model, fingerprint};
use crate::passes::{Passes, Sequence};
use crate::pooling;
use crate::window::window_tokens;
use crate::{Compute, Device, Error, Hub, ModelSpec, Pooling, Progress, Result, Tokenizer};

/// A text's unit vectors, one for each window.
#[derive(Debug, Clone)]
pub struct Embedding {
    /// The bytes of the text that each window covers.
    pub spans: Vec<Range<usize>>,
    /// One row a window.
    pub vectors: Array2<f32>,
}

impl Embedding {
    /// One unit vector for the whole text: the mean direction of its windows.
    pub fn whole(&self) -> Array1<f32> {
        unit(self.vectors.sum_axis(Axis(0)))
    }
}

/// A loaded sentence encoder.
pub struct Encoder {
    network: Network,
    tokenizer: Tokenizer,
    /// Several modes are concatenated, as sentence-transformers does.
    pooling: Vec<Pooling>,
    window_tokens: usize,
    fingerprint: String,
}

enum Network {
    Built(Passes),
    Exported(Export),
}

impl Encoder {
    /// Loads an encoder, first fetching the runtime and its files if they are not cached.
    pub fn load(spec: &ModelSpec, compute: Compute, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let (network, hashes) = if model.names_weights() {
            let (config, Compute { device, precision }) =
                (bert::Config::of(&model)?, compute.settled(progress)?);
            let built = graph::cached(config.graph(precision), &Checkpoint::open(&model)?, &model)?;
            (
                Network::Built(Passes::new(&built, &config, bert::Rows::EveryToken, device, progress)?),
                vec![built.fingerprint],
            )
        } else {
            let (graph, hashes) = model.onnx_graph()?;
            (Network::Exported(Export::load(&model, &graph, compute.settled(progress)?.device)?), hashes)
        };
        let tokenizer = Tokenizer::of(&model)?;
        let pools_itself = matches!(&network, Network::Exported(export) if export.pools_itself());
        let pooling = if pools_itself { vec![Pooling::Cls] } else { pooling::of(&model)? };
        let window_tokens = window_tokens(&model, &tokenizer)?;
        let fingerprint =
            fingerprint(&(hashes, tokenizer.fingerprint(), pools_itself, &pooling, window_tokens));

        let encoder = Self { network, tokenizer, pooling, window_tokens, fingerprint };
        // A graph that was built here is known to fit, and takes no memory until it first runs.
        if let Network::Exported(_) = encoder.network {
            let unusable = |error| model.problem(format!("is not a sentence encoder: {error}"));
            encoder.embed("test").map_err(unusable)?;
        }
        Ok(encoder)
    }

    /// Equal for two encoders only if they give the same vectors.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        match &self.network {
            Network::Built(passes) => passes.device(),
            Network::Exported(export) => export.device(),
        }
    }

    /// Embeds all of a text, in overlapping windows if it is longer than the model reads.
    pub fn embed(&self, text: &str) -> Result<Embedding> {
        Ok(self.embed_all(&[text])?.remove(0))
    }

    /// The same for several texts, which is quicker than one by one.
    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<Embedding>> {
        let mut spans_by_text = Vec::new();
        let mut windows = Vec::new();
        for text in texts {
            let tokens = self.tokenizer.tokens(text)?;
            let of_text = tokens.windows(self.window_tokens);
            spans_by_text.push(Vec::from_iter(of_text.iter().map(|window| tokens.span_of(window, text))));
            windows.extend(of_text.into_iter().map(|window| tokens.ids[window].to_vec()));
        }
        let vectors = self.embed_many_windows(&windows)?;
        let mut rows = vectors.iter().map(|vector| vector.view());
        let mut embeddings = Vec::new();
        for spans in spans_by_text {
            let of_text: Vec<_> = rows.by_ref().take(spans.len()).collect();
            let vectors = ndarray::stack(Axis(0), &of_text).map_err(Error::inference)?;
            embeddings.push(Embedding { spans, vectors });
        }
        Ok(embeddings)
    }

    /// How many tokens a text has.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.tokenizer.ids(text)?.len())
    }

    /// One unit vector for each of many short texts, which share passes. Only a text's first window is read.
    pub fn embed_sentences(&self, texts: &[&str]) -> Result<Vec<Array1<f32>>> {
        let mut windows = Vec::new();
        for text in texts {
            let mut ids = self.tokenizer.ids(text)?;
            ids.truncate(self.window_tokens);
            windows.push(ids);
        }
        self.embed_many_windows(&windows)
    }

    fn embed_many_windows(&self, windows: &[Vec<u32>]) -> Result<Vec<Array1<f32>>> {
        // A long page has thousands of sentences, whose tokens' states must not all exist at once.
        const WINDOWS_AT_ONCE: usize = 32;
        // Those of like length need the least padding.
        let mut order: Vec<usize> = (0..windows.len()).collect();
        order.sort_by_key(|&at| windows[at].len());
        let mut vectors = vec![Array1::default(0); windows.len()];
        for some in order.chunks(WINDOWS_AT_ONCE) {
            let embedded = self.embed_windows(some.iter().map(|&at| &windows[at][..]))?;
            for (&at, vector) in some.iter().zip(embedded) {
                vectors[at] = vector;
            }
        }
        Ok(vectors)
    }

    fn embed_windows<'a>(&self, windows: impl Iterator<Item = &'a [u32]>) -> Result<Vec<Array1<f32>>> {
        let framed = windows.map(|ids| self.tokenizer.framed(ids));
        let states = match &self.network {
            Network::Built(passes) => passes.run(&Vec::from_iter(framed.map(Sequence::of_one_text)))?,
            Network::Exported(export) => framed.map(|ids| export.states(&ids)).collect::<Result<_>>()?,
        };
        let pooled = |states: &Array2<f32>| {
            unit(self.pooling.iter().flat_map(|mode| mode.apply(states.view())).collect())
        };
        Ok(states.iter().map(pooled).collect())
    }
}

fn unit(vector: Array1<f32>) -> Array1<f32> {
    &vector / vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE)
}
