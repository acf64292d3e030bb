//! Reads ahead on a thread of its own.

use std::sync::mpsc;

use crate::{BadLine, Record, Records};

/// The records in runs of those that have already arrived, so that nobody waits for a run to fill.
pub fn in_batches(records: Records) -> impl Iterator<Item = Vec<Result<Record, BadLine>>> {
    const MAX_RECORDS: usize = 256;
    /// The reader stops after a larger record until that is taken, and it ends its run.
    const SMALL_BYTES: usize = 32 << 10;
    let (sender, receiver) = mpsc::sync_channel(MAX_RECORDS);
    let send = move |record: Result<Record, BadLine>| {
        let is_large = record.as_ref().is_ok_and(|record| record.bytes() > SMALL_BYTES);
        let (untaken, taken) = is_large.then(mpsc::channel::<()>).unzip();
        sender.send((record, untaken)).is_ok() && taken.is_none_or(|taken| taken.recv().is_err())
    };
    let mut reader = Some(std::thread::spawn(move || records.into_iter().all(send)));
    std::iter::from_fn(move || {
        let Ok(first) = receiver.recv() else {
            // A reader that died must not pass for the end of the input.
            return reader.take()?.join().err().map(|panic| std::panic::resume_unwind(panic));
        };
        let arrived: Vec<_> = [first].into_iter().chain(receiver.try_iter()).take(MAX_RECORDS).collect();
        Some(arrived.into_iter().map(|(record, _untaken)| record).collect())
    })
}
