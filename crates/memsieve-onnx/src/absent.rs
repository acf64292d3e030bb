//! What takes the place of the models in a build without the feature `runtime`.
//!
//! Each type here has the names that the host uses of the real one, so the host needs no `cfg`. Loading a
//! model fails with [`Error::LeftOut`]. No model can therefore exist, and no other method is ever called.
#![allow(missing_docs, reason = "the real types have the documentation")]

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayD, ArrayView1};

use crate::{Compute, Device, Error, ModelSpec, Progress, Result};

/// Declares types that have no values. Each method is given by the types of its arguments after `&self`.
macro_rules! without_values {
    ($($name:ident { $(fn $method:ident($($argument:ty),*) -> $result:ty;)* })*) => {$(
        pub struct $name(Infallible);

        impl $name {$(
            pub fn $method(&self $(, _: $argument)*) -> $result {
                match self.0 {}
            }
        )*}
    )*};
}

/// Gives each type a `load` that fails. The types are those of the arguments between the spec and the hub.
macro_rules! never_loaded {
    ($($name:ident($($argument:ty),*);)*) => {$(
        impl $name {
            pub fn load(spec: &ModelSpec, $(_: $argument,)* _: &Hub, _: &dyn Progress) -> Result<Self> {
                Err(Error::LeftOut { model: spec.to_string() })
            }
        }
    )*};
}

never_loaded! {
    Classifier(Task<'_>, Compute);
    CustomModel(Compute);
    Encoder(Compute);
    GradientEncoder(Compute);
    LanguageClassifier(&[u8], Compute);
    LanguageModel(Compute);
    Tokenizer();
}

without_values! {
    Classifier {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn classify(&[String]) -> Result<Vec<Pooled>>;
        fn relevance(&str, &str) -> Result<f32>;
        fn answer(&str, &str) -> Result<Option<AnswerSpan>>;
        fn relevances(&str, &[String]) -> Result<Vec<f32>>;
        fn answers(&str, &[String]) -> Result<Vec<Option<AnswerSpan>>>;
        fn entailment(&str, &str) -> Result<[f32; 3]>;
    }
    CustomModel {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn tokens(&str) -> Result<Vec<u32>>;
        fn run(BTreeMap<String, Tensor>) -> Result<BTreeMap<String, Tensor>>;
    }
    Encoder {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn embed(&str) -> Result<Embedding>;
        fn embed_all(&[&str]) -> Result<Vec<Embedding>>;
        fn embed_sentences(&[&str]) -> Result<Vec<Array1<f32>>>;
        fn count_tokens(&str) -> Result<usize>;
    }
    GradientEncoder {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn windows(&str) -> Result<Vec<Range<usize>>>;
        fn embed(&str) -> Result<Array1<f32>>;
        fn gradients(&str, ArrayView1<'_, f32>) -> Result<Gradients>;
    }
    LanguageClassifier {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn classify(&[String]) -> Result<Vec<Pooled>>;
    }
    LanguageModel {
        fn fingerprint() -> &str;
        fn device() -> Device;
        fn weights() -> &[String];
        fn shape() -> (usize, usize);
        fn tokens(&str) -> Result<(Vec<u32>, Vec<Range<usize>>)>;
        fn surprisal(&str) -> Result<TokenValues>;
        fn attention(&[String], &[Reader<'_>], &[(usize, usize)]) -> Result<Vec<Vec<Attended>>>;
    }
    Tokenizer {
        fn fingerprint() -> &str;
        fn ids(&str) -> Result<Vec<u32>>;
        fn vocabulary_size() -> usize;
    }
}

pub struct Hub;

impl Hub {
    pub fn from_env() -> Self {
        Self
    }
}

pub mod runtime {
    use std::path::PathBuf;

    use super::{Device, Error, Infallible, Progress, Result};
    pub use crate::folders::cache_folder;

    pub struct Runtime {
        pub library: PathBuf,
        never: Infallible,
    }

    impl Runtime {
        pub fn build(&self) -> &'static str {
            match self.never {}
        }

        pub fn devices(&self) -> Vec<Device> {
            match self.never {}
        }
    }

    pub fn get(_: &dyn Progress) -> Result<Runtime> {
        Err(Error::Runtime("this build of memsieve leaves out ONNX Runtime".to_owned()))
    }
}

// The models' arguments and results.

pub type Pooled = [Array1<f32>; 2];
pub type AnswerSpan = (Range<usize>, f32);

pub enum Task<'a> {
    Adapted(&'a [u8]),
    Relevance,
    Reading,
    Entailment,
}

pub enum Reader<'a> {
    Question(&'a str),
    Answer(&'a str),
}

pub enum Tensor {
    Float(ArrayD<f32>),
    Integer(ArrayD<i64>),
}

pub struct Embedding {
    pub spans: Vec<Range<usize>>,
    pub vectors: Array2<f32>,
    never: Infallible,
}

impl Embedding {
    pub fn whole(&self) -> Array1<f32> {
        match self.never {}
    }
}

pub struct Gradients {
    pub embedding: Array1<f32>,
    pub tokens: Vec<Range<usize>>,
    pub input: Array2<f32>,
    pub last_layer: Array2<f32>,
}

pub struct TokenValues {
    pub spans: Vec<Range<usize>>,
    pub values: Vec<f32>,
}

pub struct Attended {
    pub spans: Vec<Range<usize>>,
    pub weights: Array2<f32>,
}
