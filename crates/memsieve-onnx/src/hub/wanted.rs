//! The name of one file of one model, and the errors that are about it.

use std::fmt::Display;

use crate::{Error, Result};

/// One file of one model. Each part can go into a URL and a cache path as it is.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub repository: &'a str,
    pub revision: &'a str,
    pub file: &'a str,
}

impl<'a> Wanted<'a> {
    pub fn new(repository: &'a str, revision: &'a str, file: &'a str) -> Result<Self> {
        let wanted = Self { repository, revision, file };
        if let Some(odd) = [repository, revision, file].into_iter().find(|part| !is_plain_path(part)) {
            return Err(wanted.problem(format!(
                "cannot be on Hugging Face: `{odd}` is no valid name; for a folder use `path`"
            )));
        }
        Ok(wanted)
    }

    pub fn url(&self, endpoint: &str) -> String {
        let endpoint = endpoint.trim_end_matches('/');
        let revision = self.revision.replace('/', "%2F");
        format!("{endpoint}/{}/resolve/{revision}/{}", self.repository, self.file)
    }

    pub fn problem(&self, problem: impl Display) -> Error {
        Error::Model { model: self.repository.to_owned(), problem: problem.to_string() }
    }

    pub fn unreachable(&self, cause: impl Display) -> Error {
        self.problem(format!(
            "could not be fetched: `{}`: {cause}; check the network and run `memsieve fetch`, or give the \
             model's folder as `path` in the policy",
            self.file
        ))
    }

    pub fn unknown_revision(&self) -> Error {
        self.problem(format!(
            "is not on Hugging Face at revision `{}`; check its name in the policy",
            self.revision
        ))
    }
}

fn is_plain_path(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    text.split('/').all(|part| !matches!(part, "" | "." | "..") && part.bytes().all(is_plain))
}
