//! Runs sequences through a BERT-family graph, several to a pass, since reading the weights is much of
//! a short text's cost. Callers who would otherwise wait for each other share a pass too.
//!
//! A sequence gets the same result whatever it shares its pass with: every operator but attention works
//! on each token alone, and attention sees each sequence alone, padded to whole vector registers.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Sender, TryRecvError};

use ndarray::{Array1, Array2, Array4, s};
use parking_lot::Mutex;

use crate::graph::{Built, bert};
use crate::session::{LONG_TOKENS, Session, Turn, input, output};
use crate::{Device, Error, Progress, Result};

/// The most places in a pass, with all sequences padded to the longest.
const PASS_PLACES: usize = 320;
const PADDING_STEP: usize = 8;

/// Tokens that attend to each other, control tokens included.
#[derive(Clone)]
pub(crate) struct Sequence {
    pub ids: Vec<i64>,
    pub segments: Vec<i64>,
}

/// For each sequence, a row for each of its tokens.
type Outputs = Vec<Array2<f32>>;

pub(crate) struct Passes {
    session: Session,
    first_position: i64,
    waiting: Mutex<VecDeque<Waiting>>,
}

struct Waiting {
    sequences: Vec<Sequence>,
    caller: Sender<Result<Outputs>>,
}

impl Sequence {
    pub fn of_one_text(ids: Vec<i64>) -> Self {
        Self { segments: vec![0; ids.len()], ids }
    }
}

/// How many of these groups of sequences fit into a pass. The first always does.
fn fitting<'a>(groups: impl Iterator<Item = &'a [Sequence]>) -> usize {
    let (mut count, mut longest) = (0, 0);
    let fits = |group: &&[Sequence]| {
        count += group.len();
        longest = group.iter().map(|sequence| sequence.ids.len()).fold(longest, usize::max);
        count * longest <= PASS_PLACES
    };
    groups.take_while(fits).count().max(1)
}

impl Passes {
    pub fn new(
        built: &Built,
        config: &bert::Config,
        device: Device,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let session = Session::of_built(built, device, progress)?;
        Ok(Self { session, first_position: config.first_position(), waiting: Mutex::default() })
    }

    pub fn device(&self) -> Device {
        self.session.device
    }

    pub fn run(&self, mut sequences: &[Sequence]) -> Result<Outputs> {
        let mut outputs = Vec::new();
        while !sequences.is_empty() {
            let (together, rest) = sequences.split_at(fitting(sequences.chunks(1)));
            let tokens = together.iter().map(|sequence| sequence.ids.len()).sum();
            outputs.extend(match tokens {
                ..LONG_TOKENS => self.run_with_others(together, tokens)?,
                _ => self.pass(&mut self.session.turn(tokens), &Vec::from_iter(together))?,
            });
            sequences = rest;
        }
        Ok(outputs)
    }

    /// Whoever gets a turn runs all that has queued up, and the others find their results when they get theirs.
    fn run_with_others(&self, sequences: &[Sequence], tokens: usize) -> Result<Outputs> {
        let (caller, result) = mpsc::channel();
        self.waiting.lock().push_back(Waiting { sequences: sequences.to_vec(), caller });
        let mut turn = self.session.turn(tokens);
        loop {
            match result.try_recv() {
                Err(TryRecvError::Empty) if self.run_waiting(&mut turn) => {}
                Ok(outputs) => return outputs,
                Err(_) => break,
            }
        }
        // Another copy of the model has it.
        drop(turn);
        result.recv().map_err(Error::inference)?
    }

    /// Returns whether anything was waiting.
    fn run_waiting(&self, turn: &mut Turn<'_>) -> bool {
        let taken: Vec<Waiting> = {
            let mut waiting = self.waiting.lock();
            let count = fitting(waiting.iter().map(|one| &one.sequences[..])).min(waiting.len());
            waiting.drain(..count).collect()
        };
        if taken.is_empty() {
            return false;
        }
        let mut outputs =
            self.pass(turn, &Vec::from_iter(taken.iter().flat_map(|one| &one.sequences))).map(Vec::into_iter);
        for Waiting { sequences, caller } in taken {
            let own = outputs.as_mut().map(|outputs| outputs.take(sequences.len()).collect());
            _ = caller.send(own.map_err(Error::inference));
        }
        true
    }

    fn pass(&self, turn: &mut Turn<'_>, sequences: &[&Sequence]) -> Result<Outputs> {
        let lengths: Vec<usize> = sequences.iter().map(|sequence| sequence.ids.len()).collect();
        let starts: Vec<usize> =
            lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
        let (count, padded) =
            (lengths.len(), lengths.iter().max().map_or(0, |most| most.next_multiple_of(PADDING_STEP)));
        let by_token = |value: &dyn Fn(usize, usize) -> i64| {
            input(Array1::from_iter(
                (0..count).flat_map(|at| (0..lengths[at]).map(move |token| value(at, token))),
            ))
        };
        let token_at =
            |(at, place): (usize, usize)| if place < lengths[at] { (starts[at] + place) as i64 } else { 0 };
        let mask = |(at, _, _, place): (usize, usize, usize, usize)| {
            if place < lengths[at] { 0.0 } else { f32::MIN }
        };
        let inputs = vec![
            ("ids", by_token(&|at, token| sequences[at].ids[token])?),
            ("segments", by_token(&|at, token| sequences[at].segments[token])?),
            ("positions", by_token(&|_, token| self.first_position + token as i64)?),
            ("places", by_token(&|at, token| (at * padded + token) as i64)?),
            ("tokens", input(Array2::from_shape_fn((count, padded), token_at))?),
            ("mask", input(Array4::from_shape_fn((count, 1, 1, padded), mask))?),
        ];
        let all: Array2<f32> = turn.run(inputs, |outputs| output(&outputs["outputs"]))?;
        Ok(starts
            .iter()
            .zip(&lengths)
            .map(|(&start, length)| all.slice(s![start..start + length, ..]).to_owned())
            .collect())
    }
}
