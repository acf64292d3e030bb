//! A list in a temporary file that has no name, so that none is left behind.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) struct Spool<T> {
    file: RefCell<File>,
    /// Where each item begins, and then where the last one ends.
    bounds: Vec<u64>,
    item: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub fn new() -> Result<Self> {
        Ok(Self {
            file: tempfile::tempfile().map_err(Error::Scratch)?.into(),
            bounds: vec![0],
            item: PhantomData,
        })
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Returns its position.
    pub fn push(&mut self, item: &T) -> Result<usize> {
        let position = self.len();
        let file = self.file.get_mut();
        let mut write = || {
            file.seek(SeekFrom::End(0))?;
            file.write_all(&rmp_serde::to_vec_named(item).map_err(io::Error::other)?)?;
            file.stream_position()
        };
        self.bounds.push(write().map_err(Error::Scratch)?);
        Ok(position)
    }

    pub fn get(&self, at: usize) -> Result<T> {
        let mut file = self.file.borrow_mut();
        let mut bytes = vec![0; (self.bounds[at + 1] - self.bounds[at]) as usize];
        let read = file.seek(SeekFrom::Start(self.bounds[at])).and_then(|_| file.read_exact(&mut bytes));
        read.and_then(|()| rmp_serde::from_slice(&bytes).map_err(io::Error::other)).map_err(Error::Scratch)
    }
}
