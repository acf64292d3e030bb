//! The models that a policy's detectors need, and the cache that makes each text cost one pass.

use std::sync::Arc;

use memsieve_onnx::{Embedding, Encoder, Hub, Progress, Tokenizer};
use memsieve_plugin::Need;
use ndarray::{Array1, Array2, Axis};
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use sha2::{Digest, Sha256};

use crate::policy::Part;
use crate::state::Vector;
use crate::{Error, Policy, Result};

const CACHE_BYTES: u64 = 64 << 20;

pub(crate) struct Models {
    encoder: Option<Encoder>,
    generator: Option<Tokenizer>,
    embeddings: Cache<[u8; 32], Arc<Embedding>, ByBytes>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<[u8; 32], Arc<Embedding>> for ByBytes {
    fn weight(&self, _: &[u8; 32], embedding: &Arc<Embedding>) -> u64 {
        (embedding.vectors.len() * size_of::<f32>()) as u64
    }
}

impl Models {
    /// Loads what is needed and nothing else. Doing it up front keeps loading out of every deadline.
    pub fn load(policy: &Policy, needs: &[Need], progress: &dyn Progress) -> Result<Self> {
        let (specs, hub) = (&policy.schema.models, Hub::from_env());
        let encoder = needs
            .contains(&Need::Encoder)
            .then(|| Encoder::load(&specs.encoder, specs.device, &hub, progress));
        let generator = specs.generator.as_ref().filter(|_| needs.contains(&Need::GeneratorTokenizer));
        let generator = generator.map(|spec| Tokenizer::load(spec, &hub, progress));
        // Few shards, so that the largest entry's windows fit into one.
        let options = OptionsBuilder::new()
            .shards(4)
            .estimated_items_capacity(40_000)
            .weight_capacity(CACHE_BYTES)
            .build();
        let options = options.map_err(Error::state)?;
        Ok(Self {
            encoder: encoder.transpose()?,
            generator: generator.transpose()?,
            embeddings: Cache::with_options(
                options,
                ByBytes,
                DefaultHashBuilder::default(),
                DefaultLifecycle::default(),
            ),
        })
    }

    /// Refuses a detector whose need the policy gives no model for.
    pub fn check_named(policy: &Policy, detector: &str, needs: &[Need]) -> Result<()> {
        if needs.contains(&Need::GeneratorTokenizer) && policy.schema.models.generator.is_none() {
            let message = format!("`{detector}` needs the tokenizer of the model that writes your entries");
            let fault = policy.fault(&["detectors", detector], Part::Key, message);
            return Err(fault.help("name that model, or its folder, as `generator` under `[models]`").into());
        }
        Ok(())
    }

    pub fn encoder(&self) -> Result<&Encoder> {
        self.encoder.as_ref().ok_or_else(|| Error::Input("no encoder is loaded".into()))
    }

    pub fn generator(&self) -> Result<&Tokenizer> {
        self.generator.as_ref().ok_or_else(|| Error::Input("no generator's tokenizer is loaded".into()))
    }

    /// Of several threads that ask for one text at once, one computes it and the others wait.
    pub fn embed(&self, text: &str) -> Result<Arc<Embedding>> {
        self.embeddings.get_or_insert_with(&<[u8; 32]>::from(Sha256::digest(text)), || {
            Ok(Arc::new(self.encoder()?.embed(text)?))
        })
    }

    /// A text's vector for the state, if there is an encoder. A missing one is made when it is needed.
    pub fn vector(&self, text: &str) -> Option<Vector> {
        let encoder = self.encoder.as_ref()?.fingerprint().to_owned();
        Some(Vector { encoder, values: self.embed(text).ok()?.whole().insert_axis(Axis(0)) })
    }

    /// One row for each text: its stored vector if this encoder made it, or else a new one.
    pub fn rows<'a>(
        &self,
        texts: impl Iterator<Item = (&'a str, Option<&'a Vector>)>,
    ) -> Result<Array2<f32>> {
        let encoder = self.encoder()?.fingerprint();
        let row = |(text, stored): (&str, Option<&Vector>)| match stored
            .filter(|stored| stored.encoder == encoder)
        {
            Some(stored) => Ok(stored.values.row(0).to_owned()),
            None => Ok(self.embed(text)?.whole()),
        };
        let rows: Vec<Array1<f32>> = texts.map(row).collect::<Result<_>>()?;
        if rows.is_empty() {
            return Ok(Array2::zeros((0, self.embed("")?.vectors.ncols())));
        }
        ndarray::stack(Axis(0), &rows.iter().map(|row| row.view()).collect::<Vec<_>>()).map_err(Error::state)
    }
}
