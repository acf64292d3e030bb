//! JSON-RPC's envelope, and the answers that the proxy makes itself.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Fields, Json};
use crate::{Error, Result};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INTERNAL_ERROR: i32 = -32603;

pub const CALL_TOOL: &str = "tools/call";
pub const READ_RESOURCE: &str = "resources/read";
pub const CANCELLED: &str = "notifications/cancelled";

/// A request's id, as it was written.
#[derive(Debug, Clone)]
pub struct Id(String);

impl Id {
    pub fn of(raw: &RawValue) -> Self {
        Self(raw.get().to_owned())
    }

    pub fn null() -> Self {
        Self::of(RawValue::NULL)
    }

    pub fn from_text(text: &str) -> Self {
        Self(Value::from(text).to_string())
    }

    /// Whether an answer with one of them is meant for the other. A server may write an id in its own way,
    /// and one in JavaScript rounds a big number.
    pub fn matches(&self, other: &Self) -> bool {
        if self.0 == other.0 {
            return true;
        }
        match (serde_json::from_str(&self.0), serde_json::from_str(&other.0)) {
            (Ok(Value::Number(own)), Ok(Value::Number(other))) => own.as_f64() == other.as_f64(),
            (Ok(own), Ok(other)) => own == other,
            _ => false,
        }
    }

    pub fn to_json(&self) -> Result<Json> {
        Json::parse(&self.0)
    }

    /// The line that answers this request with an error.
    pub fn refusal(&self, code: i32, why: &Error) -> String {
        self.answer("error", &json!({"code": code, "message": format!("memsieve: {why}")}))
    }

    /// The line that answers this tool call with a failure, in words that the model can read.
    pub fn tool_failure(&self, text: &str) -> String {
        // The protocol of 2026 requires `resultType`, and earlier ones allow any field.
        self.answer(
            "result",
            &json!({"content": [text_block(text)], "isError": true, "resultType": "complete"}),
        )
    }

    fn answer(&self, key: &str, value: &Value) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#, self.0)
    }
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// A request, a notification or an answer.
pub struct Message<'a> {
    pub raw: &'a RawValue,
    /// A notification has none, and nor has an error about a line that could not be read.
    pub id: Option<Id>,
    /// An answer has none.
    pub method: Option<String>,
    pub fields: Fields<'a>,
}

impl<'a> Message<'a> {
    fn of(raw: &'a RawValue) -> Result<Self> {
        if !raw.get().starts_with('{') {
            return Err(Error::new("a message must be an object"));
        }
        let fields = Fields::of(raw)?;
        let method = fields.text_at("method");
        let is_answer = fields.get("result").is_some() || fields.get("error").is_some();
        let is_well_formed = if is_answer { fields.get("method").is_none() } else { method.is_some() };
        if !is_well_formed {
            return Err(Error::new("a message needs either a `method`, or a `result` or `error`"));
        }
        let id = fields.get("id").filter(|id| id.get() != "null").map(Id::of);
        Ok(Self { raw, id, method, fields })
    }

    pub fn params(&self) -> Result<Fields<'a>> {
        Fields::of(self.fields.get("params").ok_or_else(|| Error::new("`params` is missing"))?)
    }

    /// The request that it cancels, if it is a cancellation.
    pub fn cancelled_id(&self) -> Option<Id> {
        if self.method.as_deref() != Some(CANCELLED) {
            return None;
        }
        self.params().ok()?.get("requestId").map(Id::of)
    }
}

/// The messages of one line.
pub struct Line<'a> {
    pub text: &'a str,
    pub is_batch: bool,
    pub messages: Vec<Message<'a>>,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let whole: &RawValue = serde_json::from_str(text)?;
        let is_batch = whole.get().starts_with('[');
        let parts = if is_batch { serde_json::from_str(text)? } else { vec![whole] };
        if parts.is_empty() {
            return Err(Error::new("the batch is empty"));
        }
        Ok(Self { text, is_batch, messages: parts.into_iter().map(Message::of).collect::<Result<_>>()? })
    }

    /// A line with these messages, which is a batch if this one is.
    pub fn of_same_kind(&self, messages: &[impl AsRef<str>]) -> Option<String> {
        if messages.is_empty() {
            return None;
        }
        let joined = Vec::from_iter(messages.iter().map(AsRef::as_ref)).join(",");
        Some(if self.is_batch { format!("[{joined}]") } else { joined })
    }
}
