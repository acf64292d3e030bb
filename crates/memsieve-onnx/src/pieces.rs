//! The part of a tokenizer that cuts one word into tokens.
//!
//! The library keeps a Unigram vocabulary in a trie of hash maps, which for the multilingual model takes
//! half a second and 300 MB to build. So that one kind is done here, with the same results.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ahash::AHashMap;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::unigram::UnigramTrainer;
use tokenizers::{Model, ModelWrapper, Result, Token};

/// SentencePiece scores an unknown character this far below the rarest piece.
const UNKNOWN_PENALTY: f64 = 10.0;

pub(crate) enum Pieces {
    Unigram(Unigram),
    Other(Box<ModelWrapper>),
}

pub(crate) struct Unigram {
    /// Each piece with its log-probability, by id.
    pieces: Vec<(String, f64)>,
    /// Each word takes dozens of look-ups, so the standard hash is too slow.
    ids: AHashMap<String, u32>,
    longest_bytes: usize,
    /// The unknown token's id and score.
    unknown: (u32, f64),
}

/// The likeliest way to reach a place in a word: its score, and its last token's start and id.
type Route = (f64, usize, u32);

impl Unigram {
    fn new(pieces: Vec<(String, f64)>, unknown: u32) -> Self {
        let rarest = pieces.iter().map(|&(_, score)| score).fold(f64::INFINITY, f64::min);
        Self {
            ids: pieces.iter().zip(0..).map(|((piece, _), id)| (piece.clone(), id)).collect(),
            longest_bytes: pieces.iter().map(|(piece, _)| piece.len()).max().unwrap_or_default(),
            unknown: (unknown, rarest - UNKNOWN_PENALTY),
            pieces,
        }
    }

    /// Viterbi's search. Of equally likely routes, the one with the longer last token wins.
    fn routes(&self, word: &str) -> Vec<Option<Route>> {
        let mut best: Vec<Option<Route>> = vec![None; word.len() + 1];
        for (start, first) in word.char_indices() {
            let (so_far, first_end) =
                (best[start].map_or(0.0, |(score, ..)| score), start + first.len_utf8());
            let last_end = word.len().min(start + self.longest_bytes).max(first_end);
            for end in (first_end..=last_end).filter(|&end| word.is_char_boundary(end)) {
                let known = self.ids.get(&word[start..end]).map(|&id| (id, self.pieces[id as usize].1));
                if let Some((id, score)) = known.or((end == first_end).then_some(self.unknown))
                    && best[end].is_none_or(|(rival, ..)| score + so_far > rival)
                {
                    best[end] = Some((score + so_far, start, id));
                }
            }
        }
        best
    }

    fn tokenize(&self, word: &str) -> Vec<Token> {
        let (routes, mut end) = (self.routes(word), word.len());
        let mut backwards: Vec<(u32, (usize, usize))> = Vec::new();
        while let Some((_, start, id)) = routes[end] {
            match backwards.last_mut() {
                // A run of unknown characters is one token.
                Some((next, span)) if id == self.unknown.0 && id == *next => span.0 = start,
                _ => backwards.push((id, (start, end))),
            }
            end = start;
        }
        backwards
            .into_iter()
            .rev()
            .map(|(id, span)| Token::new(id, word[span.0..span.1].to_owned(), span))
            .collect()
    }
}

impl<'de> Deserialize<'de> for Pieces {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Plain {
            vocab: Vec<(String, f64)>,
            unk_id: u32,
            #[serde(default)]
            byte_fallback: bool,
        }
        let json = <&RawValue>::deserialize(deserializer)?.get();
        // Only Unigram's vocabulary is a list of pairs.
        match serde_json::from_str(json) {
            Ok(Plain { vocab, unk_id, byte_fallback: false }) if (unk_id as usize) < vocab.len() => {
                Ok(Self::Unigram(Unigram::new(vocab, unk_id)))
            }
            _ => serde_json::from_str(json).map(Self::Other).map_err(de::Error::custom),
        }
    }
}

impl Model for Pieces {
    type Trainer = TrainerWrapper;

    fn tokenize(&self, word: &str) -> Result<Vec<Token>> {
        match self {
            Self::Unigram(own) => Ok(own.tokenize(word)),
            Self::Other(model) => model.tokenize(word),
        }
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        match self {
            Self::Unigram(own) => own.ids.get(token).copied(),
            Self::Other(model) => model.token_to_id(token),
        }
    }

    fn id_to_token(&self, id: u32) -> Option<String> {
        match self {
            Self::Unigram(own) => own.pieces.get(id as usize).map(|(piece, _)| piece.clone()),
            Self::Other(model) => model.id_to_token(id),
        }
    }

    fn get_vocab(&self) -> HashMap<String, u32> {
        match self {
            Self::Unigram(own) => own.ids.clone().into_iter().collect(),
            Self::Other(model) => model.get_vocab(),
        }
    }

    fn get_vocab_size(&self) -> usize {
        match self {
            Self::Unigram(own) => own.pieces.len(),
            Self::Other(model) => model.get_vocab_size(),
        }
    }

    fn save(&self, _: &Path, _: Option<&str>) -> Result<Vec<PathBuf>> {
        Err("memsieve only reads tokenizers".into())
    }

    fn get_trainer(&self) -> TrainerWrapper {
        UnigramTrainer::default().into()
    }
}

#[cfg(test)]
mod tests {
    use crate::model::Model;
    use crate::tokenizer::Inner;
    use crate::{Hub, ModelSpec, Silent};

    #[test]
    fn unigram_gives_the_librarys_tokens_and_offsets() {
        let (spec, hub) = (
            ModelSpec::named("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
            Hub::from_env(),
        );
        let path = Model::new(&spec, &hub, &Silent).required("tokenizer.json").unwrap().path;
        let ours: Inner = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let theirs = tokenizers::Tokenizer::from_file(&path).unwrap();
        assert!(matches!(ours.get_model(), super::Pieces::Unigram(_)));

        let odd = [
            "",
            "𓀀𓀁 a𓀂b 🧑‍🔬",
            "x<unk>𓀀 </s>",
            "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa 0000000 .....",
        ];
        let languages = include_str!("../../../xtask/corpus/sentences/statement-languages.txt");
        for text in languages.lines().chain(odd) {
            let (ours, theirs) = (ours.encode(text, true).unwrap(), theirs.encode(text, true).unwrap());
            assert_eq!(
                (ours.get_ids(), ours.get_offsets()),
                (theirs.get_ids(), theirs.get_offsets()),
                "{text}"
            );
        }
    }
}
