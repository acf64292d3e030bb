//! A language model as a probe: how surprising a text is, and which passages draw its attention.

use std::ops::Range;

use ndarray::{Array2, Array3, Axis, s};

use crate::model::{Model, fingerprint};
use crate::tokenizer::Tokens;
use crate::{Compute, Decoder, Device, Error, Hub, ModelSpec, Past, Progress, Result, Tokenizer, Wanted};

/// The longest prompt, unless the policy says otherwise. Time and memory grow with its square.
const USUAL_CONTEXT: usize = 3072;
const MIN_CONTEXT: usize = 256;
/// The most tokens of one passage in one turn, and of a text in one pass for surprisal.
const PIECE_TOKENS: usize = 256;
/// A longer question is cut to this. An answer may take half as many.
const QUESTION_TOKENS: usize = 64;
/// One call reads at most this many tokens, which takes minutes on a processor.
const MAX_TOKENS: usize = 100_000;
const INSTRUCTION: &str = "Answer the question from the passages.";

/// A decoder with its tokenizer and chat format.
pub struct LanguageModel {
    decoder: Decoder,
    tokenizer: Tokenizer,
    chat: Chat,
    context: usize,
    fingerprint: String,
}

/// A number for each token of a text.
#[derive(Debug, Clone, Default)]
pub struct TokenValues {
    /// The bytes of the text that each token stands for.
    pub spans: Vec<Range<usize>>,
    /// One for each token.
    pub values: Vec<f32>,
}

/// Whose attention is measured.
#[derive(Debug, Clone, Copy)]
pub enum Reader<'a> {
    /// The question's tokens, averaged. Nothing is generated.
    Question(&'a str),
    /// The tokens of the model's greedy answer to this question, summed.
    Answer(&'a str),
}

/// The attention that one reader paid to one passage.
#[derive(Debug, Clone)]
pub struct Attended {
    /// The bytes of the passage that each token stands for.
    pub spans: Vec<Range<usize>>,
    /// `[head, token]`.
    pub weights: Array2<f32>,
}

/// The tokens around the turns of a chat. Each passage is a turn of its own, so its boundaries are
/// control tokens, which no text can produce.
struct Chat {
    opening: Vec<u32>,
    system: Vec<u32>,
    user: Vec<u32>,
    assistant: Vec<u32>,
    /// Begins with the token that ends an answer.
    end: Vec<u32>,
}

/// Some of a passage's tokens.
struct Piece {
    passage: usize,
    tokens: Range<usize>,
}

impl Chat {
    fn of(tokenizer: &Tokenizer, begin: Option<u32>) -> Result<Option<Self>> {
        let control = |token| tokenizer.control_token(token);
        let text = |text: &str| tokenizer.ids(text);
        // What goes before a role's name, after it, and after the turn.
        let (before, after, end) =
            match (control("<|im_start|>").zip(control("<|im_end|>")), control("<|start_header_id|>")) {
                (Some((start, end)), _) => (vec![start], text("\n")?, [vec![end], text("\n")?].concat()),
                (None, Some(start)) => {
                    let after = control("<|end_header_id|>").into_iter().chain(text("\n\n")?).collect();
                    (vec![start], after, control("<|eot_id|>").into_iter().collect())
                }
                (None, None) => (Vec::new(), text(":\n")?, control("</s>").or(begin).into_iter().collect()),
            };
        let role = |name| Ok::<_, Error>([&before[..], &text(name)?, &after].concat());
        let chat = Self {
            opening: tokenizer.opening().to_vec(),
            system: role("system")?,
            user: role("user")?,
            assistant: role("assistant")?,
            end,
        };
        Ok(Some(chat).filter(|chat| !chat.end.is_empty()))
    }
}

impl LanguageModel {
    /// Loads the model, first fetching it and building its graph if they are not cached.
    pub fn load(spec: &ModelSpec, compute: Compute, hub: &Hub, progress: &dyn Progress) -> Result<Self> {
        let (model, decoder) =
            (Model::new(spec, hub, progress), Decoder::load(spec, compute, hub, progress)?);
        let tokenizer = Tokenizer::of(&model)?;
        let chat = Chat::of(&tokenizer, decoder.config.bos_token_id)?;
        let chat = chat.ok_or_else(|| model.problem("has no control token that could separate passages"))?;
        let context = model.max_tokens().unwrap_or(USUAL_CONTEXT).min(decoder.config.context());
        if context < MIN_CONTEXT {
            return Err(model.problem(format!(
                "would read fewer than {MIN_CONTEXT} tokens at a time; raise its `max_tokens`"
            )));
        }
        let fingerprint = fingerprint(&(&decoder.fingerprint, tokenizer.fingerprint(), context));
        Ok(Self { decoder, tokenizer, chat, context, fingerprint })
    }

    /// Equal for two models only if they give the same results.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The SHA-256 of each of its safetensors files.
    pub fn weights(&self) -> &[String] {
        &self.decoder.weights
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.decoder.device()
    }

    /// Its number of layers, and of attention heads in each.
    pub fn shape(&self) -> (usize, usize) {
        (self.decoder.config.num_hidden_layers, self.decoder.config.num_attention_heads)
    }

    /// A text's token ids, and the bytes that each stands for. The model does not run.
    pub fn tokens(&self, text: &str) -> Result<(Vec<u32>, Vec<Range<usize>>)> {
        self.tokenizer.tokens(text).map(|tokens| (tokens.ids, tokens.spans))
    }

    /// How unexpected each token is, in nats. A long text is read in overlapping windows.
    pub fn surprisal(&self, text: &str) -> Result<TokenValues> {
        let tokens = self.tokenizer.tokens(text)?;
        check_length(tokens.ids.len())?;
        let begin = self.decoder.config.bos_token_id.unwrap_or(self.chat.end[0]);
        let mut values = Vec::new();
        for window in tokens.windows(PIECE_TOKENS).into_iter().filter(|window| !window.is_empty()) {
            // Each token is predicted from the position before it.
            let ids = [&[begin], &tokens.ids[window.start..window.end - 1]].concat();
            let wanted = Wanted { attending: 0..0, predicting: values.len() - window.start..ids.len() };
            let predicted = self.decoder.feed(&Past::default(), &ids, &wanted)?.log_probabilities;
            let actual = &tokens.ids[values.len()..window.end];
            values.extend(predicted.rows().into_iter().zip(actual).map(|(row, &id)| -row[id as usize]));
        }
        Ok(TokenValues { spans: tokens.spans, values })
    }

    /// For each reader, its attention to each passage, with one row for each `(layer, head)` of
    /// `heads`. With no heads, the one row is the mean over all.
    ///
    /// Passages that do not fit into one prompt are spread over several, each weighted by its share
    /// of the text, so that the result reads as if from one.
    pub fn attention(
        &self,
        passages: &[String],
        readers: &[Reader<'_>],
        heads: &[(usize, usize)],
    ) -> Result<Vec<Vec<Attended>>> {
        let (layers, per_layer) = self.shape();
        if let Some(head) = heads.iter().find(|(layer, head)| *layer >= layers || *head >= per_layer) {
            return Err(Error::inference(format!(
                "it has {layers} layers of {per_layer} heads, and so no head {head:?}"
            )));
        }
        let passages: Vec<Tokens> =
            passages.iter().map(|text| self.tokenizer.tokens(text)).collect::<Result<_>>()?;
        let total: usize = passages.iter().map(|passage| passage.ids.len()).sum();
        check_length(total)?;
        let blank = |tokens: &Tokens| Attended {
            spans: tokens.spans.clone(),
            weights: Array2::zeros((heads.len().max(1), tokens.ids.len())),
        };
        let mut attended: Vec<Vec<Attended>> =
            readers.iter().map(|_| passages.iter().map(blank).collect()).collect();

        for pieces in self.prompts(&passages) {
            let (past, places) = self.read_passages(&passages, &pieces)?;
            let share = places.iter().map(Range::len).sum::<usize>() as f32 / total as f32;
            for (reader, attended) in readers.iter().zip(&mut attended) {
                let rows = select_heads(&self.ask(&past, *reader)?, heads) * share;
                for (piece, place) in pieces.iter().zip(&places) {
                    attended[piece.passage]
                        .weights
                        .slice_mut(s![.., piece.tokens.clone()])
                        .assign(&rows.slice(s![.., place.clone()]));
                }
            }
        }
        Ok(attended)
    }

    /// Cuts the passages into pieces, and deals those into as few prompts as will do, of about equal length.
    fn prompts(&self, passages: &[Tokens]) -> Vec<Vec<Piece>> {
        // The rest is for the instruction, the question and the answer.
        let room = self.context - (3 * QUESTION_TOKENS);
        let frame = self.chat.user.len() + self.chat.end.len();
        let longest = PIECE_TOKENS.min(room.saturating_sub(frame)).max(1);
        let pieces = passages.iter().enumerate().flat_map(|(passage, tokens)| {
            let length = tokens.ids.len();
            let size = length.div_ceil(length.div_ceil(longest).max(1)).max(1);
            (0..length)
                .step_by(size)
                .map(move |start| Piece { passage, tokens: start..length.min(start + size) })
        });
        let pieces: Vec<Piece> = pieces.collect();
        let total: usize = pieces.iter().map(|piece| piece.tokens.len() + frame).sum();
        let even = total.div_ceil(total.div_ceil(room).max(1));

        let (mut prompts, mut used) = (Vec::<Vec<Piece>>::new(), 0);
        for piece in pieces {
            let size = piece.tokens.len() + frame;
            match prompts.last_mut() {
                Some(prompt) if used < even && used + size <= room => prompt.push(piece),
                _ => {
                    prompts.push(vec![piece]);
                    used = 0;
                }
            }
            used += size;
        }
        prompts
    }

    /// Reads a prompt up to its question, and says where each piece is in it.
    fn read_passages(&self, passages: &[Tokens], pieces: &[Piece]) -> Result<(Past, Vec<Range<usize>>)> {
        let Chat { opening, system, user, end, .. } = &self.chat;
        let mut ids = [&opening[..], system, &self.tokenizer.ids(INSTRUCTION)?, end].concat();
        let mut places = Vec::new();
        for piece in pieces {
            ids.extend(user);
            places.push(ids.len()..ids.len() + piece.tokens.len());
            ids.extend(&passages[piece.passage].ids[piece.tokens.clone()]);
            ids.extend(end);
        }
        ids.extend([&user[..], &self.tokenizer.ids("Question:")?].concat());
        Ok((self.decoder.feed(&Past::default(), &ids, &Wanted::default())?.past, places))
    }

    /// `[layer, head, token]`, over at least the tokens of `past`.
    fn ask(&self, past: &Past, reader: Reader<'_>) -> Result<Array3<f32>> {
        let (Reader::Question(question) | Reader::Answer(question)) = reader;
        let mut ids = self.tokenizer.ids(&format!(" {}", question.trim()))?;
        ids.truncate(QUESTION_TOKENS);
        if let Reader::Question(_) = reader {
            let wanted = Wanted { attending: 0..ids.len(), predicting: 0..0 };
            return Ok(self.decoder.feed(past, &ids, &wanted)?.attention / ids.len() as f32);
        }

        ids.extend(self.chat.end.iter().chain(&self.chat.assistant));
        let last = |count: usize| Wanted { attending: count - 1..count, predicting: count - 1..count };
        let mut step = self.decoder.feed(past, &ids, &last(ids.len()))?;
        let mut total = step.attention.clone();
        for _ in 1..QUESTION_TOKENS / 2 {
            let likeliest =
                (0..).zip(&step.log_probabilities).max_by(|a, b| a.1.total_cmp(b.1)).map(|(id, _)| id);
            let Some(next) = likeliest.filter(|&id| id != self.chat.end[0]) else { break };
            step = self.decoder.feed(&step.past, &[next], &last(1))?;
            total += &step.attention.slice(s![.., .., ..total.dim().2]);
        }
        Ok(total)
    }
}

fn check_length(tokens: usize) -> Result<()> {
    if tokens > MAX_TOKENS {
        return Err(Error::inference(format!(
            "{tokens} tokens are over the limit of {MAX_TOKENS} for one call"
        )));
    }
    Ok(())
}

fn select_heads(attention: &Array3<f32>, heads: &[(usize, usize)]) -> Array2<f32> {
    let (layers, per_layer, tokens) = attention.dim();
    if heads.is_empty() {
        return attention.sum_axis(Axis(0)).sum_axis(Axis(0)).insert_axis(Axis(0))
            / (layers * per_layer) as f32;
    }
    Array2::from_shape_fn((heads.len(), tokens), |(row, token)| {
        attention[[heads[row].0, heads[row].1, token]]
    })
}
