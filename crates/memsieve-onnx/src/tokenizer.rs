//! A model's tokenizer, set up so that all of a text is read and none of it is a control token.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, TokenizerImpl,
};

use crate::model::Model;
use crate::pieces::Pieces;
use crate::{Error, Hub, ModelSpec, Progress, Result};

pub(crate) type Inner =
    TokenizerImpl<Pieces, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

/// A model's `tokenizer.json`.
pub struct Tokenizer {
    inner: Arc<Inner>,
    /// The control tokens that the model expects before and after a text.
    frame: (Vec<u32>, Vec<u32>),
    /// Every token that stands for something other than its text.
    control: BTreeSet<u32>,
    sha256: String,
}

/// What separates the two texts of a pair.
pub(crate) struct PairFrame {
    pub between: Vec<u32>,
    /// The second text's segment number. The first has 0.
    pub second_segment: u32,
}

/// A text as tokens.
pub(crate) struct Tokens {
    pub ids: Vec<u32>,
    /// The bytes of the text that each token stands for.
    pub spans: Vec<Range<usize>>,
}

/// Models that use one file share it, since a large vocabulary takes a tenth of a second to read.
fn parsed(path: &Path, sha256: &str) -> tokenizers::Result<Arc<Inner>> {
    static IN_USE: Mutex<BTreeMap<String, Weak<Inner>>> = Mutex::new(BTreeMap::new());
    if let Some(inner) = IN_USE.lock().get(sha256).and_then(Weak::upgrade) {
        return Ok(inner);
    }
    let mut inner = Inner::from_file(path)?;
    // Published files often cut and pad to a fixed length.
    inner.with_truncation(None)?.with_padding(None);
    // Despite its name, this makes a literal `[SEP]` in a text stay text.
    inner.set_encode_special_tokens(true);
    let inner = Arc::new(inner);
    IN_USE.lock().insert(sha256.to_owned(), Arc::downgrade(&inner));
    Ok(inner)
}

impl Tokenizer {
    /// Loads a model's tokenizer without its weights.
    pub fn load(spec: &ModelSpec, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        Self::of(&Model::new(spec, hub, progress))
    }

    pub(crate) fn of(model: &Model<'_>) -> Result<Self> {
        let file = model.required("tokenizer.json")?;
        let unusable = |error| model.problem(format!("has an unusable `tokenizer.json`: {error}"));
        let inner = parsed(&file.path, &file.sha256).map_err(unusable)?;
        let sample = inner.encode("a", true).map_err(unusable)?;
        let (ids, control) = (sample.get_ids(), sample.get_special_tokens_mask());
        let before = control.iter().take_while(|&&flag| flag == 1).count();
        let after = control[before..].iter().rev().take_while(|&&flag| flag == 1).count();
        let frame = (ids[..before].to_vec(), ids[ids.len() - after..].to_vec());
        let unknown = ["[UNK]", "<unk>"].map(|token| inner.token_to_id(token));
        let added = inner.get_added_tokens_decoder().into_iter();
        let is_control = |(id, token): &(u32, tokenizers::AddedToken)| {
            !unknown.contains(&Some(*id)) && (token.special || token.content.starts_with(['<', '[']))
        };
        let control = added.filter(is_control).map(|(id, _)| id).collect();
        Ok(Self { inner, frame, control, sha256: file.sha256 })
    }

    /// The ids of a text's tokens, without control tokens.
    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokens(text)?.ids)
    }

    /// The number of tokens in the vocabulary.
    pub fn vocabulary_size(&self) -> usize {
        self.inner.get_vocab_size(true)
    }

    /// The SHA-256 of its file.
    pub fn fingerprint(&self) -> &str {
        &self.sha256
    }

    pub(crate) fn tokens(&self, text: &str) -> Result<Tokens> {
        let encoding = self.inner.encode(text, false).map_err(Error::inference)?;
        let span =
            |&(start, end): &(usize, usize)| text.floor_char_boundary(start)..text.ceil_char_boundary(end);
        let mut tokens = Tokens { ids: Vec::new(), spans: Vec::new() };
        for (&id, span) in encoding.get_ids().iter().zip(encoding.get_offsets().iter().map(span)) {
            // Some vocabularies can still spell a control token, so that stretch is read letter by letter.
            let ids =
                if self.control.contains(&id) { self.spelt_out(&text[span.clone()])? } else { vec![id] };
            tokens.spans.extend(std::iter::repeat_n(span, ids.len()));
            tokens.ids.extend(ids);
        }
        Ok(tokens)
    }

    fn spelt_out(&self, text: &str) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        for character in text.chars() {
            let encoding = self.inner.encode(character.to_string(), false).map_err(Error::inference)?;
            ids.extend(encoding.get_ids().iter().filter(|id| !self.control.contains(id)));
        }
        Ok(ids)
    }

    /// The word that a token spells, if it is a whole one: read after a space, it gives that token alone.
    pub(crate) fn word(&self, id: u32) -> Option<String> {
        let word = self.inner.decode(&[id], true).ok()?.trim().to_owned();
        let is_word = word.chars().all(char::is_alphabetic) && self.ids(&format!(" {word}")).ok()? == [id];
        is_word.then_some(word)
    }

    /// The id of a control token, such as `<|im_start|>`.
    pub(crate) fn control_token(&self, token: &str) -> Option<u32> {
        self.inner.token_to_id(token).filter(|id| self.control.contains(id))
    }

    /// The control tokens that the model expects before a text.
    pub(crate) fn opening(&self) -> &[u32] {
        &self.frame.0
    }

    pub(crate) fn frame_length(&self) -> usize {
        self.frame.0.len() + self.frame.1.len()
    }

    /// How the model expects two texts to be given together.
    pub(crate) fn pair_frame(&self) -> Result<PairFrame> {
        let sample = self.inner.encode(("a", "a"), true).map_err(Error::inference)?;
        let parts = sample.get_sequence_ids();
        let from = parts.iter().rposition(|part| *part == Some(0)).map_or(0, |last| last + 1);
        let to = parts.iter().position(|part| *part == Some(1)).unwrap_or(from);
        let second_segment = sample.get_type_ids().get(to).copied().unwrap_or_default();
        Ok(PairFrame { between: sample.get_ids()[from..to].to_vec(), second_segment })
    }

    pub(crate) fn framed(&self, ids: &[u32]) -> Vec<i64> {
        self.frame.0.iter().chain(ids).chain(&self.frame.1).map(|&id| id.into()).collect()
    }
}

impl Tokens {
    /// Ranges of at most `size` tokens that cover the text, each sharing an eighth with the next.
    /// The last is moved back to be full, since a short remnant would look unlike any entry.
    pub fn windows(&self, size: usize) -> Vec<Range<usize>> {
        let last_start = self.ids.len().saturating_sub(size);
        let starts = (0..last_start).step_by(size - size / 8).chain([last_start]);
        starts.map(|start| start..self.ids.len().min(start + size)).collect()
    }

    /// The bytes that a window covers. The first and last windows reach the ends of the text.
    pub fn span_of(&self, window: &Range<usize>, text: &str) -> Range<usize> {
        let start = if window.start == 0 { 0 } else { self.spans[window.start].start };
        let end = if window.end == self.ids.len() { text.len() } else { self.spans[window.end - 1].end };
        start..end
    }
}
