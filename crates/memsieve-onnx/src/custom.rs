//! A plugin's own ONNX model.

use std::collections::BTreeMap;

use ndarray::ArrayD;
use ort::value::TensorElementType;

use crate::model::{Model, fingerprint};
use crate::session::{Session, input};
use crate::{Compute, Device, Error, Hub, ModelSpec, Progress, Result, Tokenizer};

/// An input or output of a [`CustomModel`].
#[derive(Debug, Clone, PartialEq)]
pub enum Tensor {
    /// 32-bit floats.
    Float(ArrayD<f32>),
    /// 64-bit integers.
    Integer(ArrayD<i64>),
}

/// Any ONNX graph, with the tokenizer beside it if there is one.
pub struct CustomModel {
    session: Session,
    tokenizer: Option<Tokenizer>,
    fingerprint: String,
}

impl CustomModel {
    /// Loads the model, first fetching it if it is not cached.
    pub fn load(spec: &ModelSpec, compute: Compute, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let model = Model::new(spec, hub, progress);
        let (graph, hashes) = model.onnx_graph()?;
        let tokenizer = model.file("tokenizer.json")?.map(|_| Tokenizer::of(&model)).transpose()?;
        let fingerprint = fingerprint(&(hashes, tokenizer.as_ref().map(Tokenizer::fingerprint)));
        let (session, _) = Session::of_export(&graph, compute.settled(progress)?.device, progress)?;
        Ok(Self { session, tokenizer, fingerprint })
    }

    /// Equal for two models only if they give the same results.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.session.device
    }

    /// All of a text's token ids, between the control tokens that the model expects.
    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let tokenizer =
            self.tokenizer.as_ref().ok_or_else(|| Error::inference("it has no `tokenizer.json`"))?;
        Ok(tokenizer.framed(&tokenizer.ids(text)?).into_iter().map(|id| id as u32).collect())
    }

    /// Runs the graph, and returns all of its outputs by name.
    pub fn run(&self, inputs: BTreeMap<String, Tensor>) -> Result<BTreeMap<String, Tensor>> {
        let (names, tensors): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        let values = tensors.into_iter().map(|tensor| match tensor {
            Tensor::Float(array) => input(array),
            Tensor::Integer(array) => input(array),
        });
        let inputs = names
            .iter()
            .zip(values)
            .map(|(name, value)| Ok((name.as_str(), value?)))
            .collect::<Result<_>>()?;
        self.session.turn(usize::MAX).run(inputs, |outputs| {
            let read = |(name, value): (&str, ort::value::ValueRef<'_>)| {
                let tensor = match value.dtype().tensor_type() {
                    Some(TensorElementType::Int64) => Tensor::Integer(value.try_extract_array()?.to_owned()),
                    _ => Tensor::Float(value.try_extract_array()?.to_owned()),
                };
                Ok((name.to_owned(), tensor))
            };
            outputs.iter().map(read).collect()
        })
    }
}
