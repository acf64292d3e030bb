//! The models that memsieve names by default, each fixed to a revision and its files' hashes.

pub(crate) struct Pin {
    pub name: &'static str,
    pub revision: &'static str,
    /// The files that memsieve reads for the model's usual role, with their SHA-256.
    pub files: &'static [(&'static str, &'static str)],
    /// The optional files that memsieve would ask for in vain. Behind a mirror it would do so at each start.
    pub lacks: &'static [&'static str],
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
        lacks: &[
            "modules.json",
            "1_Pooling/config.json",
            "onnx/model.onnx_data",
            "onnx/model_quantized.onnx_data",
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
        lacks: &[],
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
        lacks: &[],
        max_tokens: None,
    },
    Pin {
        name: "HuggingFaceTB/SmolLM2-360M-Instruct",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        files: &[
            ("config.json", "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
            ("model.safetensors", "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"),
            ("tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
        ],
        lacks: &[],
        max_tokens: None,
    },
    Pin {
        name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        files: &[
            ("config.json", "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
            ("model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
            ("tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
        ],
        lacks: &[],
        max_tokens: Some(128),
    },
    Pin {
        name: "cross-encoder/ms-marco-MiniLM-L6-v2",
        revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        files: &[
            ("config.json", "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc"),
            ("model.safetensors", "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"),
            ("tokenizer.json", "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
        ],
        lacks: &[],
        max_tokens: Some(384),
    },
    Pin {
        name: "distilbert/distilbert-base-cased-distilled-squad",
        revision: "564e9b582944a57a3e586bbb98fd6f0a4118db7f",
        files: &[
            ("config.json", "0b5cb15ec08645604ef7085acfaf9c4131158ac22207a76634574cf2771b1515"),
            ("model.safetensors", "f198de8ef6e40aeccd6eaa86e34dde73c3bb4bf0e54003cd182a18c29a1811db"),
            ("tokenizer.json", "a17c4dbf7a87e1789a01d3e17ad6cb6dd716c883d0e82fcd11eb525ece122e3e"),
        ],
        lacks: &[],
        max_tokens: Some(384),
    },
    Pin {
        name: "cross-encoder/nli-MiniLM2-L6-H768",
        revision: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
        files: &[
            ("config.json", "8b0e41caff7567c0f53e6983f35591c3dec59507c9173ab125c5823394fb57f3"),
            ("model.safetensors", "ec9c5b6a08b60d7a01b465c7ed44b496244dfd1bed3274c95875a74cea89ab35"),
            ("tokenizer.json", "82139106e603ee4e1d5bc99d056ccbed5a92bc24848b1b5a7137c26e00d0dbf6"),
        ],
        lacks: &[],
        max_tokens: Some(256),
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
