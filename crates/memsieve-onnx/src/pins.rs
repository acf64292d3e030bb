//! The models that memsieve names by default, each fixed to a revision and its files' hashes.

pub(crate) struct Pin {
    pub name: &'static str,
    pub revision: &'static str,
    /// Each file that memsieve reads, with its SHA-256. Any other file is taken to be absent.
    pub files: &'static [(&'static str, &'static str)],
    /// The length that an encoder was published with, where its export does not say.
    pub max_tokens: Option<usize>,
}

const PINS: &[Pin] = &[Pin {
    name: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    files: &[
        ("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
        ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
        ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ],
    max_tokens: Some(256),
}];

/// The pin for a model, unless another revision of it is wanted.
pub(crate) fn find(name: &str, revision: Option<&str>) -> Option<&'static Pin> {
    PINS.iter().find(|pin| pin.name == name && revision.is_none_or(|revision| revision == pin.revision))
}

impl Pin {
    pub fn sha256(&self, file: &str) -> Option<&'static str> {
        self.files.iter().find(|(name, _)| *name == file).map(|(_, sha256)| *sha256)
    }
}
