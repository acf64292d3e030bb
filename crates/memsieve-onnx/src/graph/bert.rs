//! A BERT-family encoder, with its backward pass or with a head.
//!
//! Each block returns its output, and a function that takes the loss's gradient at that output back
//! to the block's input. Activations are `[tokens, width]`.

use std::collections::BTreeMap;
use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use serde::Deserialize;

use super::builder::{Graph, Value};
use super::{Architecture, Checkpoint};
use crate::Precision;

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    #[serde(alias = "dim")]
    pub hidden_size: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    #[serde(alias = "activation")]
    hidden_act: String,
    layer_norm_eps: Option<f32>,
    position_embedding_type: Option<String>,
    pad_token_id: Option<i64>,
    /// A head's outputs, by number.
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
}

/// Where a family keeps the parts of a layer.
struct Names {
    layer: &'static str,
    query_key_value: [&'static str; 3],
    attention_output: &'static str,
    attention_norm: &'static str,
    expand: &'static str,
    contract: &'static str,
    output_norm: &'static str,
}

const BERT: Names = Names {
    layer: "encoder.layer",
    query_key_value: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention_output: "attention.output.dense",
    attention_norm: "attention.output.LayerNorm",
    expand: "intermediate.dense",
    contract: "output.dense",
    output_norm: "output.LayerNorm",
};

const DISTILBERT: Names = Names {
    layer: "transformer.layer",
    query_key_value: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention_output: "attention.out_lin",
    attention_norm: "sa_layer_norm",
    expand: "ffn.lin1",
    contract: "ffn.lin2",
    output_norm: "output_layer_norm",
};

/// The heads that checkpoints come with: a first linear map and its activation, if any, then the last map.
const HEADS: [(Option<(&str, &str)>, &str); 5] = [
    (None, "adapter.head"),
    (None, "qa_outputs"),
    (Some(("classifier.dense", "Tanh")), "classifier.out_proj"),
    (Some(("pre_classifier", "Relu")), "classifier"),
    (Some(("pooler.dense", "Tanh")), "classifier"),
];

trait Backward<'g>: Fn(Value<'g>) -> Value<'g> {}
impl<'g, F: Fn(Value<'g>) -> Value<'g>> Backward<'g> for F {}

/// How several sequences share a pass. Their tokens are in one run, and are spread out for attention alone.
#[derive(Clone, Copy)]
struct Layout<'g> {
    /// `[sequences, places]`: the token at each place.
    tokens: Value<'g>,
    /// `[tokens]`: each token's place among all.
    places: Value<'g>,
    /// `[sequences, 1, 1, places]`: added to the scores, to hide the places beyond a sequence's end.
    mask: Value<'g>,
    /// The tokens that go on after attention, if not all do.
    kept: Option<Value<'g>>,
}

/// Which tokens have a row in a graph's output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rows {
    EveryToken,
    /// A classifier's head is trained at each sequence's first token. The others are spared most of the last layer.
    FirstTokens,
}

/// The gradients that a layer gives.
struct LayerGradients<'g> {
    input: Value<'g>,
    /// At the weights of its last linear map.
    weights: Value<'g>,
}

impl Architecture for Config {
    const FAMILIES: &[&str] = &["bert", "distilbert", "roberta", "xlm-roberta"];

    fn unsupported(&self) -> Option<String> {
        let positions = self.position_embedding_type.as_deref().filter(|kind| *kind != "absolute");
        let activation = (self.hidden_act != "gelu").then(|| format!("the activation `{}`", self.hidden_act));
        let is_empty = self.num_hidden_layers == 0 || self.num_attention_heads == 0;
        activation
            .or(positions.map(|kind| format!("`{kind}` positions")))
            .or(is_empty.then(|| "no layers or heads".into()))
    }
}

impl Config {
    /// RoBERTa numbers its positions from just after its padding token.
    pub fn first_position(&self) -> i64 {
        if self.model_type.ends_with("roberta") { self.pad_token_id.unwrap_or(1) + 1 } else { 0 }
    }

    /// The loss is `1 − cos(mean of the token states, target)`.
    ///
    /// Inputs: `ids`, `positions` and `segments` `[tokens]`; `pooling` `[tokens, 1]`; the unit vector `target` `[width]`.
    /// Outputs: `embedding` `[1, width]`, `input_gradient` `[tokens, width]` and `last_layer_gradient`.
    pub fn graph_with_gradients(&self) -> Graph {
        let graph = Graph::new(Precision::Fp32);
        self.build(&graph);
        graph
    }

    /// Inputs: `ids`, `positions` and `segments` `[tokens]`, and a [`Layout`]. Output: `outputs` `[tokens, width]`.
    pub fn graph(&self, precision: Precision) -> Graph {
        let g = Graph::new(precision);
        g.output("outputs", self.states(&g, self.num_hidden_layers, Rows::EveryToken));
        g
    }

    /// The same with the checkpoint's head applied, or `None` if it has no head.
    ///
    /// For [`Rows::FirstTokens`], the input `firsts` `[sequences]` names those tokens.
    pub fn graph_with_head(
        &self,
        checkpoint: &Checkpoint,
        precision: Precision,
        rows: Rows,
    ) -> Option<Graph> {
        let has = |name: &str| checkpoint.has(&format!("{name}.weight"));
        let (first, last) =
            HEADS.into_iter().find(|(first, last)| has(last) && first.is_none_or(|(name, _)| has(name)))?;
        let g = Graph::new(precision);
        let x = self.states(&g, checkpoint.adapted_layers.unwrap_or(self.num_hidden_layers), rows);
        let x = first.map_or(x, |(name, activation)| linear(x, name).0.map(activation));
        g.output("outputs", linear(x, last).0);
        Some(g)
    }

    fn states<'g>(&self, g: &'g Graph, layers: usize, rows: Rows) -> Value<'g> {
        let layout = Layout {
            tokens: g.index_input("tokens"),
            places: g.index_input("places"),
            mask: g.input("mask"),
            kept: None,
        };
        let in_last = Layout { kept: (rows == Rows::FirstTokens).then(|| g.index_input("firsts")), ..layout };
        let layout_of = |number| if number + 1 == layers { in_last } else { layout };
        (0..layers).fold(self.embeddings(g).0, |x, number| self.layer(x, number, Some(layout_of(number))).0)
    }

    fn embeddings<'g>(&self, g: &'g Graph) -> (Value<'g>, impl Backward<'g> + use<'g>) {
        let lookup = |table: &str, input| g.lookup(&format!("embeddings.{table}_embeddings.weight"), input);
        let words =
            g.lookup_words("embeddings.word_embeddings.weight", self.hidden_size, g.index_input("ids"));
        let mut x = words + lookup("position", g.index_input("positions"));
        let segments = g.index_input("segments");
        if self.model_type != "distilbert" {
            x = x + lookup("token_type", segments);
        }
        self.layer_norm(x, "embeddings.LayerNorm")
    }

    fn build(&self, g: &Graph) {
        let (mut x, embedding_norm) = self.embeddings(g);
        let mut layers = Vec::new();
        for number in 0..self.num_hidden_layers {
            let (output, backward) = self.layer(x, number, None);
            layers.push(backward);
            x = output;
        }

        let (pooling, target) = (g.input("pooling"), g.input("target"));
        let pooled = (x * pooling).sum(0);
        let length = (pooled * pooled).sum(-1).map("Sqrt");
        let embedding = pooled / length;
        g.output("embedding", embedding);

        let mut gradient = pooling * ((embedding * (embedding * target).sum(-1) - target) / length);
        for (from_top, backward) in layers.iter().rev().enumerate() {
            let gradients = backward(gradient);
            if from_top == 0 {
                g.output("last_layer_gradient", gradients.weights);
            }
            gradient = gradients.input;
        }
        g.output("input_gradient", embedding_norm(gradient));
    }

    fn layer<'g>(
        &self,
        x: Value<'g>,
        number: usize,
        layout: Option<Layout<'g>>,
    ) -> (Value<'g>, impl Fn(Value<'g>) -> LayerGradients<'g> + use<'g>) {
        let names = if self.model_type == "distilbert" { DISTILBERT } else { BERT };
        let name = |part: &str| format!("{}.{number}.{part}", names.layer);

        let (attended, attention) = self.attention(x, &names.query_key_value.map(name), layout);
        let (x, attended) = match layout.and_then(|layout| layout.kept) {
            Some(kept) => (x.rows(kept), attended.rows(kept)),
            None => (x, attended),
        };
        let (mixed, mix) = linear(attended, &name(names.attention_output));
        let (x, first_norm) = self.layer_norm(x + mixed, &name(names.attention_norm));
        let (activated, expand) = linear_then_gelu(x, &name(names.expand));
        let (contracted, contract) = linear(activated, &name(names.contract));
        let (y, second_norm) = self.layer_norm(x + contracted, &name(names.output_norm));

        (y, move |dy| {
            let at_contracted = second_norm(dy);
            let at_mixed = first_norm(at_contracted + expand(contract(at_contracted)));
            LayerGradients {
                input: at_mixed + attention(mix(at_mixed)),
                weights: at_contracted.transpose(&[1, 0]).matmul(activated),
            }
        })
    }

    fn attention<'g>(
        &self,
        x: Value<'g>,
        names: &[String; 3],
        layout: Option<Layout<'g>>,
    ) -> (Value<'g>, impl Backward<'g> + use<'g>) {
        let heads = self.num_attention_heads as i64;
        let scale = ((self.hidden_size / self.num_attention_heads) as f32).sqrt().recip();
        let split = move |x: Value<'g>| x.reshape(&[0, heads, -1]).transpose(&[1, 0, 2]);
        let join = |x: Value<'g>| x.transpose(&[1, 0, 2]).reshape(&[0, -1]);
        let flipped = |x: Value<'g>| x.transpose(&[0, 2, 1]);

        // The keys' bias moves all of a query's scores alike, which the softmax undoes.
        let [query, key, value] = names;
        let ((q, to_q), (k, to_k), (v, to_v)) = (linear(x, query), product(x, key), linear(x, value));
        let alone = move || {
            let [q, k, v] = [q, k, v].map(split);
            ([q, k, v], (q.matmul(flipped(k)) * scale).map("Softmax"))
        };
        let attended = match layout {
            Some(Layout { tokens, places, mask, .. }) => {
                let spread =
                    |x: Value<'g>, axes: &[i64]| x.reshape(&[0, heads, -1]).rows(tokens).transpose(axes);
                let scores = spread(q, &[0, 2, 1, 3]).matmul(spread(k, &[0, 2, 3, 1])) * scale + mask;
                let attended = scores.map("Softmax").matmul(spread(v, &[0, 2, 1, 3]));
                attended.transpose(&[0, 2, 1, 3]).reshape(&[-1, self.hidden_size as i64]).rows(places)
            }
            None => {
                let ([.., v], weights) = alone();
                join(weights.matmul(v))
            }
        };

        (attended, move |dy| {
            let ([q, k, v], weights) = alone();
            let at_weights = split(dy).matmul(flipped(v));
            let at_scores = weights * (at_weights - (at_weights * weights).sum(-1)) * scale;
            let (dq, dk, dv) =
                (at_scores.matmul(k), flipped(at_scores).matmul(q), flipped(weights).matmul(split(dy)));
            to_q(join(dq)) + to_k(join(dk)) + to_v(join(dv))
        })
    }

    fn layer_norm<'g>(&self, x: Value<'g>, name: &str) -> (Value<'g>, impl Backward<'g> + use<'g>) {
        let [gain, bias] = ["weight", "bias"].map(|part| x.graph.weight(&format!("{name}.{part}")));
        let epsilon = self.layer_norm_eps.unwrap_or(1e-12);
        (x.layer_norm(gain, bias, epsilon), move |dy: Value<'g>| {
            let centred = x - x.mean();
            let deviation = ((centred * centred).mean() + epsilon).map("Sqrt");
            let (normal, at_normal) = (centred / deviation, dy * gain);
            (at_normal - at_normal.mean() - normal * (at_normal * normal).mean()) / deviation
        })
    }
}

fn bias<'g>(g: &'g Graph, name: &str) -> Value<'g> {
    g.weight(&format!("{name}.bias"))
}

fn product<'g>(x: Value<'g>, name: &str) -> (Value<'g>, impl Backward<'g> + use<'g>) {
    let weight = format!("{name}.weight");
    (x.times(&weight), move |dy: Value<'g>| dy.matmul(x.graph.weight(&weight)))
}

fn linear<'g>(x: Value<'g>, name: &str) -> (Value<'g>, impl Backward<'g> + use<'g>) {
    let (y, to_x) = product(x, name);
    (y + bias(x.graph, name), to_x)
}

fn linear_then_gelu<'g>(x: Value<'g>, name: &str) -> (Value<'g>, impl Backward<'g> + use<'g>) {
    let ((y, to_x), bias) = (product(x, name), bias(x.graph, name));
    (y.gelu_of_sum(bias), move |dy: Value<'g>| {
        let z = y + bias;
        let cumulative = ((z * FRAC_1_SQRT_2).map("Erf") + 1.0) * 0.5;
        let density = (z * z * -0.5).map("Exp") / TAU.sqrt();
        to_x(dy * (cumulative + z * density))
    })
}
