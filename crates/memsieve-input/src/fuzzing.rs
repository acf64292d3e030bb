//! The way in for the fuzzer.

use std::io::Cursor;

use memsieve::{Call, Entry, Retrieval};

use crate::reader::Reader;
use crate::wanted::Wanted;
use crate::{Format, Record};

/// The entries, retrievals and calls that any choice of format finds in these bytes.
pub fn read_in_every_way(bytes: &[u8]) -> (Vec<Entry>, Vec<Retrieval>, Vec<Call>) {
    let read = |format, wanted| {
        let records = Reader::of_stream(format, wanted).records(Box::new(Cursor::new(bytes.to_vec())));
        records.into_iter().flatten().flatten()
    };
    let json = Some(Format::Jsonl);
    let formats = [None, json, Some(Format::Csv), Some(Format::Markdown), Some(Format::Lines)];
    let records = formats.into_iter().flat_map(|format| read(format, Wanted::Entries { text_field: None }));
    let entries = records.flat_map(Record::into_entry);
    let retrievals = read(json, Wanted::fields(&["query"])).flat_map(|record| record.into_retrieval("text"));
    let calls = read(json, Wanted::fields(&[])).flat_map(Record::into_call);
    (entries.collect(), retrievals.map(|(retrieval, _)| retrieval).collect(), calls.collect())
}
