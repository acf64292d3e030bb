//! A sentence encoder's published ONNX graph, with the inputs and outputs that exporters give it.

use std::path::Path;

use ndarray::{Array1, Array2, ArrayD, Axis};
use ort::value::TensorElementType;

use crate::model::Model;
use crate::session::{Session, Signature, input, output};
use crate::{Device, Error, Result};

/// The output of an export that does its own pooling.
pub(crate) const POOLED_OUTPUT: &str = "sentence_embedding";

pub(crate) struct Export {
    session: Session,
    inputs: Vec<(String, Option<TensorElementType>)>,
    output: &'static str,
}

impl Export {
    pub fn load(model: &Model<'_>, graph: &Path, device: Device) -> Result<Self> {
        let (session, Signature { inputs, outputs }) = Session::of_export(graph, device, model.progress)?;
        let pooled = model.spec.pooling.is_none().then_some(POOLED_OUTPUT);
        let mut wanted = pooled.into_iter().chain(["last_hidden_state", "token_embeddings"]);
        let output = wanted.find(|name| outputs.iter().any(|output| output == name)).ok_or_else(|| {
            model.problem(
                "is not a sentence encoder: it has no output `last_hidden_state` or `token_embeddings`",
            )
        })?;
        Ok(Self { session, inputs, output })
    }

    pub fn pools_itself(&self) -> bool {
        self.output == POOLED_OUTPUT
    }

    pub fn device(&self) -> Device {
        self.session.device
    }

    /// A row for each token, or one in all if it pools itself. It takes one text a call: with dynamic
    /// quantisation, a result would depend on the rest of its batch.
    pub fn states(&self, ids: &[i64]) -> Result<Array2<f32>> {
        let mut inputs = Vec::new();
        for (name, element) in &self.inputs {
            let values = match name.as_str() {
                "input_ids" => ids.to_vec(),
                "attention_mask" => vec![1; ids.len()],
                "token_type_ids" => vec![0; ids.len()],
                "position_ids" => (0..ids.len() as i64).collect(),
                other => return Err(Error::inference(format!("it has the unknown input `{other}`"))),
            };
            let values = Array1::from(values).insert_axis(Axis(0));
            let is_narrow = *element == Some(TensorElementType::Int32);
            inputs.push((
                name.as_str(),
                if is_narrow { input(values.mapv(|value| value as i32)) } else { input(values) }?,
            ));
        }
        let output: ArrayD<f32> =
            self.session.turn(ids.len()).run(inputs, |outputs| output(&outputs[self.output]))?;
        let rows = if self.pools_itself() { 1 } else { ids.len() };
        let width = output.shape().last().copied().unwrap_or_default();
        output.into_shape_with_order((rows, width)).map_err(Error::inference)
    }
}
