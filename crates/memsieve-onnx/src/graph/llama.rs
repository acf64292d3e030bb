//! A Llama-family decoder with a key-value cache, which also gives its attention; or its first layers, with a head.
//!
//! Activations are `[tokens, width]`. In attention they are `[key heads, queries per key head, tokens, head width]`,
//! so that grouped queries share their keys by broadcasting.

use std::f32::consts::TAU;

use ndarray::Array2;
use serde::Deserialize;

use super::builder::{Graph, Value};
use super::{Architecture, Checkpoint};
use crate::Precision;

const EMBEDDINGS: &str = "embed_tokens.weight";

#[derive(Deserialize)]
pub(crate) struct Config {
    hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: String,
    rms_norm_eps: f32,
    max_position_embeddings: usize,
    sliding_window: Option<usize>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Newer checkpoints have this in place of the two above.
    rope_parameters: Option<Rope>,
    pub bos_token_id: Option<u32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Rope {
    fn kind(&self) -> &str {
        self.rope_type.as_ref().or(self.r#type.as_ref()).map_or("default", String::as_str)
    }

    fn scaled(&self, frequency: f32) -> f32 {
        match self.kind() {
            "linear" => frequency / self.factor,
            // Slow waves are stretched, fast ones are kept, and those between are blended.
            "llama3" => {
                let turns = self.original_max_position_embeddings * frequency / TAU;
                let kept = ((turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor))
                    .clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / self.factor)
            }
            _ => frequency,
        }
    }
}

impl Architecture for Config {
    const FAMILIES: &[&str] = &["llama", "mistral", "qwen2"];

    fn unsupported(&self) -> Option<String> {
        let rope = self.rope();
        let scaling = (!["default", "linear", "llama3"].contains(&rope.kind()))
            .then(|| format!("`{}` rotary scaling", rope.kind()));
        let activation = (self.hidden_act != "silu").then(|| format!("the activation `{}`", self.hidden_act));
        let is_empty = self.num_hidden_layers == 0 || self.num_attention_heads == 0 || self.key_heads() == 0;
        scaling.or(activation).or(is_empty.then(|| "no layers or heads".into()))
    }
}

impl Config {
    fn rope(&self) -> Rope {
        self.rope_parameters.clone().or(self.rope_scaling.clone()).unwrap_or_default()
    }

    pub fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// Within a sliding window, attention is the ordinary kind.
    pub fn context(&self) -> usize {
        self.max_position_embeddings.min(self.sliding_window.unwrap_or(usize::MAX))
    }

    /// The angle by which each dimension of a head turns from one position to the next.
    pub fn rotary_frequencies(&self) -> Vec<f32> {
        let (rope, width) = (self.rope(), self.head_width());
        let base = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        (0..width)
            .map(|at| rope.scaled(base.powf((2 * (at % (width / 2))) as f32 / width as f32).recip()))
            .collect()
    }

    /// The angles of tokens at these positions, as `[tokens, head width]`.
    pub fn rotary_angles(&self, positions: &[usize]) -> Array2<f32> {
        let frequencies = self.rotary_frequencies();
        Array2::from_shape_fn((positions.len(), frequencies.len()), |(row, at)| {
            positions[row] as f32 * frequencies[at]
        })
    }

    /// Inputs: `ids` `[tokens]`; `cos` and `sin` `[tokens, head width]`; the additive `mask` `[tokens, past + tokens]`;
    /// `row_weights` `[1, tokens]`; the indices `predicting`; and each layer's `past_keys.N` and `past_values.N`.
    ///
    /// Outputs: `attention` `[layers, heads, past + tokens]`, the rows summed with `row_weights`; `log_probabilities`
    /// `[predicting, vocabulary]`; and each layer's `keys.N` and `values.N`.
    pub fn graph(&self, checkpoint: &Checkpoint, precision: Precision) -> Graph {
        let g = Graph::new(precision);
        Llama::new(self, checkpoint, &g).build_decoder();
        g
    }

    /// The layers that an adapter changes, and its head. There is no past, and a mask can keep several texts apart.
    ///
    /// Inputs: `ids`, `cos`, `sin` and `mask`, as above. Output: `outputs` `[tokens, the head's width]`.
    pub fn graph_with_head(&self, checkpoint: &Checkpoint, precision: Precision) -> Graph {
        let g = Graph::new(precision);
        Llama::new(self, checkpoint, &g).build_classifier();
        g
    }
}

struct Llama<'g> {
    config: &'g Config,
    checkpoint: &'g Checkpoint,
    g: &'g Graph,
    cos: Value<'g>,
    sin: Value<'g>,
    mask: Value<'g>,
}

impl<'g> Llama<'g> {
    fn new(config: &'g Config, checkpoint: &'g Checkpoint, g: &'g Graph) -> Self {
        Self { config, checkpoint, g, cos: g.input("cos"), sin: g.input("sin"), mask: g.input("mask") }
    }

    fn build_decoder(&self) {
        let g = self.g;
        let row_weights = g.input("row_weights");
        let mut x = g.lookup(EMBEDDINGS, g.index_input("ids"));
        let mut attention = Vec::new();
        for layer in 0..self.config.num_hidden_layers {
            let with_past = |kind: &str, new| {
                let all = g.concat(&[g.input(&format!("past_{kind}.{layer}")), new], 2);
                g.output(&format!("{kind}.{layer}"), all);
                all
            };
            let (attended, weights) = self.attention(x, layer, with_past);
            let rows = row_weights.matmul(weights).reshape(&[1, self.config.num_attention_heads as i64, -1]);
            // Left to itself the runtime may sum all rows last, and keep every layer's full attention until then.
            x = (x + self.project_attended(attended, layer)).after(rows);
            x = x + self.feed_forward(x, layer);
            attention.push(rows);
        }
        g.output("attention", g.concat(&attention, 0));

        let head = if self.checkpoint.has("lm_head.weight") { "lm_head.weight" } else { EMBEDDINGS };
        let logits = self.rms_norm(x, "norm").rows(g.index_input("predicting")).times(head);
        g.output("log_probabilities", logits.map("LogSoftmax"));
    }

    fn build_classifier(&self) {
        let mut x = self.g.lookup_words(EMBEDDINGS, self.config.hidden_size, self.g.index_input("ids"));
        for layer in 0..self.checkpoint.adapted_layers.unwrap_or(self.config.num_hidden_layers) {
            let (attended, _) = self.attention(x, layer, |_, new| new);
            x = x + self.project_attended(attended, layer);
            x = x + self.feed_forward(x, layer);
        }
        self.g.output("outputs", self.linear(self.rms_norm(x, "norm"), "adapter.head"));
    }

    /// What each token attends to, and the weights. `with_past` puts earlier `keys` or `values` before the new ones.
    fn attention(
        &self,
        x: Value<'g>,
        layer: usize,
        with_past: impl Fn(&str, Value<'g>) -> Value<'g>,
    ) -> (Value<'g>, Value<'g>) {
        let x = self.rms_norm(x, &format!("layers.{layer}.input_layernorm"));
        let width = self.config.head_width();
        let heads = |part| {
            self.linear(x, &format!("layers.{layer}.self_attn.{part}_proj"))
                .reshape(&[0, self.config.key_heads() as i64, -1, width as i64])
                .transpose(&[1, 2, 0, 3])
        };
        let queries = self.rotate(heads("q")) / (width as f32).sqrt();
        let keys = with_past("keys", self.rotate(heads("k")));
        let values = with_past("values", heads("v"));
        let weights = (queries.matmul(keys.transpose(&[0, 1, 3, 2])) + self.mask).map("Softmax");
        (weights.matmul(values).transpose(&[2, 0, 1, 3]).reshape(&[0, -1]), weights)
    }

    fn project_attended(&self, attended: Value<'g>, layer: usize) -> Value<'g> {
        self.linear(attended, &format!("layers.{layer}.self_attn.o_proj"))
    }

    fn rotate(&self, x: Value<'g>) -> Value<'g> {
        let half = self.config.head_width() as i64 / 2;
        x * self.cos + self.g.concat(&[x.slice(half, 2 * half).map("Neg"), x.slice(0, half)], -1) * self.sin
    }

    fn feed_forward(&self, x: Value<'g>, layer: usize) -> Value<'g> {
        let x = self.rms_norm(x, &format!("layers.{layer}.post_attention_layernorm"));
        let project = |x, part| self.linear(x, &format!("layers.{layer}.mlp.{part}_proj"));
        let gate = project(x, "gate");
        project(gate * gate.map("Sigmoid") * project(x, "up"), "down")
    }

    fn rms_norm(&self, x: Value<'g>, name: &str) -> Value<'g> {
        x.rms_norm(self.g.weight(&format!("{name}.weight")), self.config.rms_norm_eps)
    }

    fn linear(&self, x: Value<'g>, name: &str) -> Value<'g> {
        let weight = format!("{name}.weight");
        // An adapter's log-odds decide on one sentence, whereas a decoder's errors even out over many tokens.
        let is_adapted = self.checkpoint.adapted_layers.is_some();
        let product = match self.checkpoint.find(&weight).and_then(|stored| stored.info.shape.last()) {
            Some(&width) if is_adapted => x.times_precisely(&weight, width),
            _ => x.times(&weight),
        };
        let bias = format!("{name}.bias");
        if self.checkpoint.has(&bias) { product + self.g.weight(&bias) } else { product }
    }
}
