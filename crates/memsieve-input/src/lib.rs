//! Reads the files that memories are kept in.

pub mod markdown;
