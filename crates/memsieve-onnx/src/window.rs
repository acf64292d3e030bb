//! How many tokens of a text an encoder reads at once.

use serde_json::Value;

use crate::model::Model;
use crate::{Result, Tokenizer};

/// The longest window, unless a model's own settings ask for more. Attention is quadratic in it.
const USUAL_MAX_TOKENS: usize = 512;
const MIN_WINDOW_TOKENS: usize = 8;

/// The tokens of a window, less the control tokens around it.
pub(crate) fn window_tokens(model: &Model<'_>, tokenizer: &Tokenizer) -> Result<usize> {
    let tokens = max_tokens(model)?.saturating_sub(tokenizer.frame_length());
    if tokens < MIN_WINDOW_TOKENS {
        return Err(model.problem("would read too few tokens at a time; raise its `max_tokens`"));
    }
    Ok(tokens)
}

fn max_tokens(model: &Model<'_>) -> Result<usize> {
    if let Some(tokens) = model.max_tokens() {
        return Ok(tokens);
    }
    let pipeline = model.json("sentence_bert_config.json")?;
    if let Some(tokens) = number(pipeline.as_ref(), "max_seq_length") {
        return Ok(tokens);
    }
    // sentence-transformers 6 saves its length as the tokenizer's. Without it, that is only an upper limit.
    let limit = match number(model.json("tokenizer_config.json")?.as_ref(), "model_max_length") {
        Some(tokens) if pipeline.is_some() => tokens,
        Some(tokens) => tokens.min(USUAL_MAX_TOKENS),
        None => USUAL_MAX_TOKENS,
    };
    let positions = number(model.json("config.json")?.as_ref(), "max_position_embeddings");
    Ok(positions.map_or(limit, |positions| positions.min(limit)))
}

/// The marks for "no limit", which are -1 and about 10^30, give `None`.
fn number(config: Option<&Value>, key: &str) -> Option<usize> {
    config?.get(key)?.as_u64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Hub, ModelSpec, Silent};

    /// The length of a model with this pipeline's config, if any, and these limits.
    fn length(pipeline: Option<&str>, tokenizer_limit: &str, positions: i64) -> usize {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, content: &str| std::fs::write(folder.path().join(name), content).unwrap();
        if let Some(pipeline) = pipeline {
            write("sentence_bert_config.json", pipeline);
        }
        write("tokenizer_config.json", &format!(r#"{{"model_max_length": {tokenizer_limit}}}"#));
        write("config.json", &format!(r#"{{"max_position_embeddings": {positions}}}"#));
        let spec = ModelSpec { path: Some(folder.path().into()), ..ModelSpec::default() };
        max_tokens(&Model::new(&spec, &Hub::from_env(), &Silent)).unwrap()
    }

    #[test]
    fn a_pipeline_has_its_own_length_or_else_its_tokenizers_within_its_positions() {
        assert_eq!(length(Some(r#"{"max_seq_length": 256}"#), "128", 512), 256);
        assert_eq!(length(Some(r#"{"max_seq_length": null}"#), "128", 512), 128);
        assert_eq!(length(Some("{}"), "2048", 8192), 2048);
        assert_eq!(length(Some("{}"), "2048", 512), 512);
        assert_eq!(length(Some("{}"), "2048", -1), 2048);
        assert_eq!(length(Some("{}"), "1000000000000000019884624838656", 514), 512);
    }

    #[test]
    fn a_plain_model_reads_512_tokens_at_most() {
        assert_eq!(length(None, "128", 512), 128);
        assert_eq!(length(None, "8192", 8192), 512);
        assert_eq!(length(None, "null", 64), 64);
    }
}
