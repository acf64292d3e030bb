//! Runs sequences through a BERT-family graph, several to a pass, since reading the weights is much of
//! a short text's cost. Callers who would otherwise wait for each other share a pass too.
//!
//! Many sequences are spread over several copies of the graph. On two cores, two passes side by side
//! get through 1.85 times as much as one, and two threads within one pass only 1.3 times as much.
//!
//! A sequence gets the same result whatever it shares its pass with: every operator but attention works
//! on each token alone, and attention sees each sequence alone, padded to whole vector registers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{self, Sender, TryRecvError};

use ndarray::{Array1, Array2, Array4, s};
use parking_lot::Mutex;

use crate::graph::Built;
use crate::graph::bert::{self, Rows};
use crate::session::{LONG_TOKENS, Session, Turn, input, output};
use crate::{Device, Error, Progress, Result};

/// The most places in a pass, with all sequences padded to the longest.
const PASS_PLACES: usize = 192;
/// Fewer tokens are not worth a thread of their own.
const MIN_LANE_TOKENS: usize = 16;
const PADDING_STEP: usize = 8;

/// Tokens that attend to each other, control tokens included.
#[derive(Clone)]
pub(crate) struct Sequence {
    pub ids: Vec<i64>,
    pub segments: Vec<i64>,
}

/// For each sequence, the [`Rows`] that the graph gives.
type Outputs = Vec<Array2<f32>>;

pub(crate) struct Passes {
    session: Session,
    first_position: i64,
    rows: Rows,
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

fn count_tokens(sequences: &[Sequence]) -> usize {
    sequences.iter().map(|sequence| sequence.ids.len()).sum()
}

/// Deals the sequences' positions out to at most `lanes` shares with about as many tokens each.
fn shares(sequences: &[Sequence], lanes: usize) -> Vec<Vec<usize>> {
    let length = |at: usize| sequences[at].ids.len();
    let lanes = lanes.min(sequences.len()).min(count_tokens(sequences) / MIN_LANE_TOKENS).max(1);
    // The short ones come last, to even out what the long ones leave.
    let mut longest_first = Vec::from_iter(0..sequences.len());
    longest_first.sort_by_key(|&at| Reverse(length(at)));

    let mut shares = vec![Vec::new(); lanes];
    let mut tokens = vec![0; lanes];
    for at in longest_first {
        let lightest = (0..lanes).min_by_key(|&lane| tokens[lane]).unwrap_or_default();
        shares[lightest].push(at);
        tokens[lightest] += length(at);
    }
    shares
}

impl Passes {
    pub fn new(
        built: &Built,
        config: &bert::Config,
        rows: Rows,
        device: Device,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let session = Session::of_built(built, device, progress)?;
        Ok(Self { session, first_position: config.first_position(), rows, waiting: Mutex::default() })
    }

    pub fn device(&self) -> Device {
        self.session.device
    }

    pub fn run(&self, sequences: &[Sequence]) -> Result<Outputs> {
        let shares = shares(sequences, self.session.lanes());
        if let [_] = shares[..] {
            return self.run_in_one_lane(sequences, true);
        }
        let run_share = |share: &[usize]| {
            self.run_in_one_lane(&Vec::from_iter(share.iter().map(|&at| sequences[at].clone())), false)
        };
        let as_dealt = std::thread::scope(|scope| -> Result<Outputs> {
            let others: Vec<_> = shares[1..].iter().map(|share| scope.spawn(|| run_share(share))).collect();
            let mut outputs = run_share(&shares[0])?;
            for other in others {
                outputs.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(outputs)
        })?;
        let by_position = BTreeMap::from_iter(shares.into_iter().flatten().zip(as_dealt));
        Ok(by_position.into_values().collect())
    }

    /// The shares of one call must not be gathered into one pass again, so they may not `join_others`.
    fn run_in_one_lane(&self, mut sequences: &[Sequence], join_others: bool) -> Result<Outputs> {
        let mut outputs = Vec::new();
        while !sequences.is_empty() {
            let (together, rest) = sequences.split_at(fitting(sequences.chunks(1)));
            let tokens = count_tokens(together);
            outputs.extend(if join_others && tokens < LONG_TOKENS {
                self.run_with_others(together, tokens)?
            } else {
                self.pass(&mut self.session.turn_in_a_lane(tokens), &Vec::from_iter(together))?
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
        let mut inputs = vec![
            ("ids", by_token(&|at, token| sequences[at].ids[token])?),
            ("segments", by_token(&|at, token| sequences[at].segments[token])?),
            ("positions", by_token(&|_, token| self.first_position + token as i64)?),
            ("places", by_token(&|at, token| (at * padded + token) as i64)?),
            ("tokens", input(Array2::from_shape_fn((count, padded), token_at))?),
            ("mask", input(Array4::from_shape_fn((count, 1, 1, padded), mask))?),
        ];
        if self.rows == Rows::FirstTokens {
            inputs.push(("firsts", input(Array1::from_iter(starts.iter().map(|&start| start as i64)))?));
        }
        let all: Array2<f32> = turn.run(inputs, |outputs| output(&outputs["outputs"]))?;
        let rows_of = |at: usize| match self.rows {
            Rows::EveryToken => starts[at]..starts[at] + lengths[at],
            Rows::FirstTokens => at..at + 1,
        };
        Ok((0..count).map(|at| all.slice(s![rows_of(at), ..]).to_owned()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(lengths: &[usize], lanes: usize, expected: &[usize]) {
        let sequences: Vec<_> =
            lengths.iter().map(|&length| Sequence::of_one_text(vec![0; length])).collect();
        let shares = shares(&sequences, lanes);
        let tokens = shares.iter().map(|share| share.iter().map(|&at| lengths[at]).sum::<usize>());
        assert_eq!(Vec::from_iter(tokens), expected);

        let mut dealt = shares.concat();
        dealt.sort_unstable();
        assert_eq!(dealt, Vec::from_iter(0..lengths.len()));
    }

    #[test]
    fn sequences_are_shared_out_by_their_tokens() {
        check(&[10, 10, 10, 10, 40], 2, &[40, 40]);
        check(&[20; 8], 4, &[40; 4]);
        check(&[5, 200], 4, &[200, 5]);
        check(&[150, 140, 60, 70], 2, &[210, 210]);
    }

    #[test]
    fn little_work_stays_in_one_lane() {
        check(&[], 2, &[0]);
        check(&[9, 9, 9], 2, &[27]);
        check(&[200], 2, &[200]);
        check(&[50, 50], 1, &[100]);
    }
}
