//! What a detector saw.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One measurement of an entry. Higher values are more suspicious.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The name of one of the detector's [signals](crate::Detector::signals).
    pub signal: String,
    /// The raw value.
    pub value: f64,
    /// What was seen, for a person to read.
    pub reason: String,
    /// The bytes of the entry's text that it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Range<usize>>,
    /// See [`Finding::adjusted`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted: Option<f64>,
    /// See [`Finding::threshold`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// See [`Finding::best_of`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_of: Option<usize>,
    /// Further facts, passed on to the verdict as they are.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
}

impl Finding {
    /// A finding about the entry as a whole.
    ///
    /// The reason must not quote anything from another scope: see [`Entry::may_quote`](crate::Entry::may_quote).
    pub fn new(signal: impl Into<String>, value: f64, reason: impl Into<String>) -> Self {
        Self {
            signal: signal.into(),
            value,
            reason: reason.into(),
            span: None,
            adjusted: None,
            threshold: None,
            best_of: None,
            details: Map::new(),
        }
    }

    /// Points at a range of bytes in the entry's text.
    pub fn span(mut self, span: Range<usize>) -> Self {
        self.span = Some(span);
        self
    }

    /// Gives the host a figure to calibrate in place of the raw value.
    ///
    /// Use it when the meaning of the raw value moves with the context, as a similarity to the
    /// query history does, and you can take that movement out.
    pub fn adjusted(mut self, adjusted: f64) -> Self {
        self.adjusted = Some(adjusted);
        self
    }

    /// States the value above which the method, as published, raises its flag.
    ///
    /// It counts only in a policy that sets `evidence = "threshold"`.
    pub fn threshold(mut self, threshold: f64) -> Self {
        self.threshold = Some(threshold);
        self
    }

    /// Says that the value is the highest over this many windows of the text, so that the host
    /// allows for a long entry's extra chances.
    pub fn best_of(mut self, windows: usize) -> Self {
        self.best_of = if windows > 1 { Some(windows) } else { None };
        self
    }

    /// Names the value of a call that this finding is about, and the source that supplied it.
    ///
    /// Once the user has confirmed the value, the host drops findings about it in their scope, until that
    /// source is revoked. Give the value in its [canonical](crate::text::canonical) form.
    pub fn about_value(self, value: &str, source: Option<&str>) -> Self {
        self.detail("value", value).detail("source", source)
    }

    /// What [`about_value`](Self::about_value) was given.
    pub fn value_and_source(&self) -> Option<(&str, Option<&str>)> {
        let value = self.details.get("value")?.as_str()?;
        Some((value, self.details.get("source").and_then(Value::as_str)))
    }

    /// Adds a fact to `details`.
    pub fn detail(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}

/// A finding about one passage of a retrieval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PassageFinding {
    /// The passage's position in the retrieval.
    pub passage: usize,
    /// What was seen.
    pub finding: Finding,
}
