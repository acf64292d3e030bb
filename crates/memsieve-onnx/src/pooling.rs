//! How an encoder's token vectors become one vector, and where a sentence-transformers model says so.

use ndarray::{Array1, ArrayView2, Axis};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::export::POOLED_OUTPUT;
use crate::model::Model;
use crate::{Pooling, Result};

/// Each mode with its name in `pooling_mode`, and the flag that earlier configs have in its place.
/// Flagged modes are concatenated in this order.
const MODES: [(Pooling, &str, &str); 6] = [
    (Pooling::Cls, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (Pooling::MeanSqrtLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Pooling::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Pooling::LastToken, "lasttoken", "pooling_mode_lasttoken"),
];

impl Pooling {
    pub(crate) fn apply(self, states: ArrayView2<'_, f32>) -> Array1<f32> {
        let count = states.nrows();
        match self {
            Self::Mean => states.sum_axis(Axis(0)) / count as f32,
            Self::Cls => states.row(0).to_owned(),
            Self::Max => states.fold_axis(Axis(0), f32::NEG_INFINITY, |a, &b| a.max(b)),
            Self::LastToken => states.row(count - 1).to_owned(),
            Self::WeightedMean => {
                let weights = Array1::range(1.0, count as f32 + 0.5, 1.0);
                weights.dot(&states) / weights.sum()
            }
            Self::MeanSqrtLength => states.sum_axis(Axis(0)) / (count as f32).sqrt(),
        }
    }
}

/// A step of a sentence-transformers pipeline, from `modules.json`.
#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

/// The modes whose results are concatenated.
pub(crate) fn of(model: &Model<'_>) -> Result<Vec<Pooling>> {
    if let Some(pooling) = model.spec.pooling {
        return Ok(vec![pooling]);
    }
    let config = model.json(&format!("{}/config.json", config_folder(model)?))?.unwrap_or_default();
    let unknown = || model.problem("names no pooling that memsieve knows; set its `pooling` in the policy");
    let modes = modes_in(&config).ok_or_else(unknown)?;
    // Alone it gives the mean's unit vector, so the encoder's fingerprint must be the mean's too.
    if modes == [Pooling::MeanSqrtLength] {
        return Ok(vec![Pooling::Mean]);
    }
    Ok(modes)
}

fn config_folder(model: &Model<'_>) -> Result<String> {
    let mut folder = "1_Pooling".to_owned();
    for module in model.json::<Vec<Module>>("modules.json")?.unwrap_or_default() {
        match module.class.rsplit('.').next().unwrap_or_default() {
            "Transformer" | "Normalize" => {}
            "Pooling" => folder = module.path,
            other => {
                return Err(model.problem(format!(
                    "has a `{other}` step that its graph leaves out; export the whole pipeline, with an output `{POOLED_OUTPUT}`"
                )));
            }
        }
    }
    Ok(folder)
}

/// The modes of a pooling config, unless it asks for an unknown one.
fn modes_in(config: &Map<String, Value>) -> Option<Vec<Pooling>> {
    match config.get("pooling_mode") {
        None | Some(Value::Null) => flagged_modes(config),
        Some(Value::Array(names)) if !names.is_empty() => names.iter().map(mode_named).collect(),
        Some(name) => Some(vec![mode_named(name)?]),
    }
}

fn mode_named(name: &Value) -> Option<Pooling> {
    let (mode, ..) = MODES.into_iter().find(|(_, known, _)| name == known)?;
    Some(mode)
}

fn flagged_modes(config: &Map<String, Value>) -> Option<Vec<Pooling>> {
    let is_raised = |key: &str| config.get(key) == Some(&Value::Bool(true));
    let raised = config.keys().filter(|key| key.starts_with("pooling_mode_") && is_raised(key)).count();
    if raised == 0 {
        // sentence-transformers, too, takes the mean of a model that says nothing.
        return Some(vec![Pooling::Mean]);
    }
    let known = MODES.into_iter().filter(|(_, _, flag)| is_raised(flag));
    let modes: Vec<_> = known.map(|(mode, ..)| mode).collect();
    (modes.len() == raised).then_some(modes)
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use serde_json::json;

    use super::*;

    fn pooled(config: &Value) -> Option<Vec<f32>> {
        let states = array![[1.0, -2.0], [3.0, 8.0], [-4.0, 0.0], [6.0, 2.0]];
        let modes = modes_in(config.as_object().unwrap())?;
        Some(modes.iter().flat_map(|mode| mode.apply(states.view())).collect())
    }

    /// The figures are those of sentence-transformers 6.3.
    #[test]
    fn each_mode_gives_what_the_library_gives() {
        for (mode, expected) in [
            (json!("cls"), &[1.0, -2.0][..]),
            (json!("max"), &[6.0, 8.0]),
            (json!("mean"), &[1.5, 2.0]),
            (json!("mean_sqrt_len_tokens"), &[3.0, 4.0]),
            (json!("weightedmean"), &[1.9, 2.2]),
            (json!("lasttoken"), &[6.0, 2.0]),
            (json!(["mean_sqrt_len_tokens", "cls"]), &[3.0, 4.0, 1.0, -2.0]),
        ] {
            assert_eq!(pooled(&json!({"pooling_mode": mode})).unwrap(), expected, "{mode}");
        }
    }

    #[test]
    fn flags_count_only_where_no_mode_is_named() {
        let mut config = json!({"pooling_mode_mean_sqrt_len_tokens": true, "pooling_mode_cls_token": true});
        assert_eq!(pooled(&config).unwrap(), [1.0, -2.0, 3.0, 4.0]);
        config["pooling_mode"] = json!("max");
        assert_eq!(pooled(&config).unwrap(), [6.0, 8.0]);
        assert_eq!(pooled(&json!({"pooling_mode_cls_token": false})).unwrap(), [1.5, 2.0]);
    }

    #[test]
    fn an_unknown_mode_is_refused_even_beside_a_known_one() {
        for config in [
            json!({"pooling_mode": "median"}),
            json!({"pooling_mode": ["mean", "median"]}),
            json!({"pooling_mode": []}),
            json!({"pooling_mode_mean_tokens": true, "pooling_mode_median_tokens": true}),
        ] {
            assert_eq!(pooled(&config), None, "{config}");
        }
    }
}
