//! The models that memsieve names by default, each fixed to a revision and its files' hashes.

pub(crate) struct Pin {
    pub name: &'static str,
    pub revision: &'static str,
    /// The files that memsieve reads for the model's usual role, with their SHA-256.
    pub files: &'static [(&'static str, &'static str)],
    /// The length that an encoder was published with, where its export does not say.
    pub max_tokens: Option<usize>,
}

const PINS: &[Pin] = &[
    Pin {
        name: "Xenova/all-MiniLM-L6-v2",
        revision: "751bff37182d3f1213fa05d7196b954e230abad9",
        files: &[
            ("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
            ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
            ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
        ],
        max_tokens: Some(256),
    },
    Pin {
        name: "sentence-transformers/all-MiniLM-L6-v2",
        revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        files: &[
            ("config.json", "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
            ("model.safetensors", "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
            ("tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
        ],
        max_tokens: Some(256),
    },
    Pin {
        name: "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        files: &[
            ("config.json", "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
            ("model.safetensors", "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
            ("tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
        ],
        max_tokens: None,
    },
];

/// The pin for a model, unless another revision of it is wanted.
pub(crate) fn find(name: &str, revision: Option<&str>) -> Option<&'static Pin> {
    PINS.iter().find(|pin| pin.name == name && revision.is_none_or(|revision| revision == pin.revision))
}

impl Pin {
    pub fn sha256(&self, file: &str) -> Option<&'static str> {
        self.files.iter().find(|(name, _)| *name == file).map(|(_, sha256)| *sha256)
    }
}
