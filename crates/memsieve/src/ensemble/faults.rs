//! Points at the line of a policy that keeps a detector from working.

use memsieve_plugin::{Moment, Need};
use serde_json::Value;

use crate::policy::{Part, Policy, PolicyError};

/// Refuses moments under which a detector would wait for calibration for ever.
pub(super) fn check_can_be_calibrated(
    policy: &Policy,
    detector: &str,
    needs: &[Need],
) -> Result<(), PolicyError> {
    let sees_only_calls = policy.schema.detectors[detector].moments == [Moment::Act];
    if !(sees_only_calls && needs.contains(&Need::Calibration)) {
        return Ok(());
    }
    let message = format!("`{detector}` waits for calibration, which leaves out a detector of calls alone");
    let fault = policy.fault(&["detectors", detector, "moments"], Part::Value, message);
    Err(fault.help("add `write` to its moments"))
}

pub(super) fn settings_fault(
    policy: &Policy,
    detector: &str,
    schema: &Value,
    error: memsieve_plugin::Error,
) -> PolicyError {
    use memsieve_plugin::Error::{Setting, UnknownSetting};
    let within =
        |path: &[String]| [&["detectors", detector, "settings"].map(String::from)[..], path].concat();
    match error {
        UnknownSetting(path) => {
            let key = path.last().map_or("", String::as_str);
            // A key further down belongs to one of the schema's nested types.
            let types: Vec<&Value> = if path.len() == 1 {
                vec![schema]
            } else {
                schema["$defs"].as_object().into_iter().flat_map(|types| types.values()).collect()
            };
            let known = types
                .into_iter()
                .filter_map(|kind| kind["properties"].as_object())
                .flat_map(|keys| keys.keys());
            policy
                .fault(&within(&path), Part::Key, format!("`{detector}` has no setting `{key}`"))
                .suggest(key, known.map(String::as_str))
        }
        Setting { path, message } => policy.serde_fault(within(&path), &message),
        other => policy.fault(
            &["detectors", detector],
            Part::Key,
            format!("`{detector}` could not start: {other}"),
        ),
    }
}
