//! Problems in SARIF 2.1.0, which code hosts show beside a change.

use std::collections::BTreeSet;

use memsieve::report::Escaped;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::error::Error;
use crate::problem::Problem;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The log of one scan. `errors` are the files that it could not scan.
pub fn log(problems: &[Problem], errors: &[Error]) -> Value {
    let rule_ids: BTreeSet<&str> = problems.iter().map(rule_id).collect();
    let rules: Vec<Value> = rule_ids.into_iter().map(|id| json!({ "id": id })).collect();
    let notification =
        |error: &Error| json!({ "level": "error", "message": { "text": plain(&error.to_string()) } });
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "memsieve", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{
                "executionSuccessful": errors.is_empty(),
                "toolExecutionNotifications": Vec::from_iter(errors.iter().map(notification)),
            }],
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(problems.iter().map(result)),
        }],
    })
}

fn rule_id(problem: &Problem) -> &str {
    problem.reasons.first().map_or("policy", |reason| &reason.finding)
}

fn result(problem: &Problem) -> Value {
    let Problem { start, end, .. } = problem;
    let messages: Vec<String> = problem.reasons.iter().map(|reason| plain(&reason.message)).collect();
    json!({
        "ruleId": rule_id(problem),
        "level": if problem.action.stops() { "error" } else { "warning" },
        "message": { "text": format!("{}. Its id is {}.", messages.join("; "), problem.id) },
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": uri(&problem.file) },
                "region": {
                    "startLine": start.line,
                    "startColumn": start.column,
                    "endLine": end.line,
                    "endColumn": end.column,
                    "snippet": { "text": problem.marked },
                },
            },
        }],
        "partialFingerprints": { "memsieveBlock/v1": problem.id },
    })
}

fn uri(file: &str) -> String {
    let path = utf8_percent_encode(file, NOT_IN_A_PATH);
    if file.starts_with('/') { format!("file://{path}") } else { path.to_string() }
}

/// A message may quote the file. Square brackets in one would make a link, and braces a placeholder.
fn plain(message: &str) -> String {
    let mut plain = String::new();
    for character in Escaped(message).to_string().chars() {
        match character {
            '\\' | '[' | ']' => plain.extend(['\\', character]),
            '{' | '}' => plain.extend([character, character]),
            _ => plain.push(character),
        }
    }
    plain
}
