//! Rewords the messages from serde, which name Rust's types and list every choice.

use serde_path_to_error::Segment;

use super::{Part, Policy, PolicyError, dotted};

impl Policy {
    /// The error for a merged policy that does not have the shape of the schema.
    pub(super) fn misshapen(&self, error: &serde_path_to_error::Error<toml::de::Error>) -> PolicyError {
        let key = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        let path = error.path().iter().map(key).collect();
        self.serde_fault(path, error.inner().message())
    }

    /// The error for serde's message about the value at `path`.
    pub(crate) fn serde_fault(&self, path: Vec<String>, message: &str) -> PolicyError {
        // Serde puts the unknown name in backticks, and then each name that it knows.
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        if message.starts_with("unknown ")
            && let [wrong, known @ ..] = &quoted[..]
        {
            return self.unknown_name(&path, wrong, known);
        }
        let problem = match message.rsplit_once(", expected ") {
            Some((_, expected)) => format!("must be {}", in_plain_words(expected)),
            None => message.replace("missing field", "lacks the key"),
        };
        self.fault(&path, Part::Value, format!("`{}` {problem}", dotted(&path)))
    }

    fn unknown_name(&self, path: &[String], wrong: &str, known: &[&str]) -> PolicyError {
        let mut known = known.to_vec();
        let is_key = path.last().is_some_and(|last| last == wrong);
        if !is_key {
            return self.fault(path, Part::Value, format!("unknown value `{wrong}`")).suggest(wrong, known);
        }
        // Serde does not know of `extend`, because merging removes it.
        if path.len() == 1 {
            known.push("extend");
        }
        self.fault(path, Part::Key, format!("unknown key `{wrong}`")).suggest(wrong, known)
    }
}

/// What a policy's author would call the type that serde expected.
fn in_plain_words(expected: &str) -> &str {
    match expected {
        "f32" | "f64" => "a number",
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "path string" | "string only" | "string or map" | "string or table" => "a string",
        "a map" => "a table",
        _ if expected.starts_with("struct ") => "a table",
        _ => expected,
    }
}
