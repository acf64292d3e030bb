//! Feeds tokens through a Llama-family graph.

use ndarray::{Array1, Array2, Array3, Array4, Axis, s};
use ort::value::DynValue;

use crate::graph::{self, Architecture, Checkpoint, llama};
use crate::model::Model;
use crate::session::{Session, input, output};
use crate::{Compute, Device, Error, Hub, ModelSpec, Progress, Result};

/// Tokens go in this many at a time, so that the largest attention matrix is one layer's for one chunk.
const CHUNK_TOKENS: usize = 256;

/// A Llama-family decoder, built from its safetensors.
pub struct Decoder {
    session: Session,
    pub(crate) config: llama::Config,
    pub(crate) fingerprint: String,
    /// The SHA-256 of the checkpoint's files.
    pub(crate) weights: Vec<String>,
}

/// The keys and values of the tokens read so far. Several continuations can share one.
#[derive(Default)]
pub struct Past {
    tokens: usize,
    /// Each layer's keys, then its values.
    tensors: Vec<DynValue>,
}

/// What to report on the tokens that are fed.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// The positions, among those fed, whose attention rows are summed.
    pub attending: std::ops::Range<usize>,
    /// The positions, among those fed, that predict their next token.
    pub predicting: std::ops::Range<usize>,
}

/// The result of feeding tokens.
pub struct Step {
    /// All tokens read so far.
    pub past: Past,
    /// `[layer, head, token read so far]`: the sum of the wanted rows.
    pub attention: Array3<f32>,
    /// `[wanted position, vocabulary]`: the natural logarithm of each next token's probability.
    pub log_probabilities: Array2<f32>,
}

impl Decoder {
    /// Loads the model, first fetching it and building its graph if they are not cached.
    pub fn load(spec: &ModelSpec, compute: Compute, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let config = llama::Config::of(&model)?;
        let Compute { device, precision } = compute.settled(progress)?;
        let checkpoint = Checkpoint::open(&model)?;
        let built = graph::cached(config.graph(&checkpoint, precision), &checkpoint, &model)?;
        let frequencies = config.rotary_frequencies();
        Ok(Self {
            session: Session::of_built(&built, device, progress)?,
            fingerprint: crate::model::fingerprint(&(built.fingerprint, &frequencies)),
            config,
            weights: checkpoint.hashes,
        })
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.session.device
    }

    /// Reads at least one token after `past`.
    pub fn feed(&self, past: &Past, ids: &[u32], wanted: &Wanted) -> Result<Step> {
        let mut chunks = (0..).step_by(CHUNK_TOKENS).zip(ids.chunks(CHUNK_TOKENS));
        let (_, first) = chunks.next().ok_or_else(|| Error::inference("there are no tokens to read"))?;
        chunks.try_fold(self.feed_chunk(past, first, 0, wanted)?, |mut earlier, (offset, chunk)| {
            let mut step = self.feed_chunk(&earlier.past, chunk, offset, wanted)?;
            let mut seen_earlier = step.attention.slice_mut(s![.., .., ..earlier.past.tokens]);
            seen_earlier += &earlier.attention;
            earlier
                .log_probabilities
                .append(Axis(0), step.log_probabilities.view())
                .map_err(Error::inference)?;
            Ok(Step { log_probabilities: earlier.log_probabilities, ..step })
        })
    }

    fn feed_chunk(&self, past: &Past, ids: &[u32], offset: usize, wanted: &Wanted) -> Result<Step> {
        let (count, tokens) = (ids.len(), past.tokens + ids.len());
        let angles = self.config.rotary_angles(&Vec::from_iter(past.tokens..tokens));
        let mask =
            Array2::from_shape_fn(
                (count, tokens),
                |(row, seen)| if seen <= past.tokens + row { 0.0 } else { f32::MIN },
            );
        let row_weights = Array2::from_shape_fn((1, count), |(_, row)| {
            f32::from(wanted.attending.contains(&(offset + row)))
        });
        let predicting =
            (0..count).filter(|row| wanted.predicting.contains(&(offset + row))).map(|row| row as i64);
        let mut inputs = vec![
            ("ids", input(ids.iter().map(|&id| i64::from(id)).collect::<Array1<_>>())?),
            ("cos", input(angles.cos())?),
            ("sin", input(angles.sin())?),
            ("mask", input(mask)?),
            ("row_weights", input(row_weights)?),
            ("predicting", input(Array1::from_iter(predicting))?),
        ];

        let layers = 0..self.config.num_hidden_layers;
        let names: Vec<String> =
            layers.flat_map(|layer| [format!("past_keys.{layer}"), format!("past_values.{layer}")]).collect();
        let nothing =
            || input(Array4::<f32>::zeros((self.config.key_heads(), 1, 0, self.config.head_width())));
        for (at, name) in names.iter().enumerate() {
            inputs.push((name, past.tensors.get(at).map_or_else(nothing, |tensor| Ok(tensor.into()))?));
        }
        self.session.turn(count).run(inputs, |outputs| {
            let tensors =
                names.iter().filter_map(|name| outputs.remove(name.trim_start_matches("past_"))).collect();
            let (attention, log_probabilities) =
                (output(&outputs["attention"])?, output(&outputs["log_probabilities"])?);
            Ok(Step { past: Past { tokens, tensors }, attention, log_probabilities })
        })
    }
}
