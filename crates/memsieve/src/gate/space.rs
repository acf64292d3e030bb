//! Keeps the caller's vectors to the one space that the policy names.

use memsieve_plugin::{Entry, Query, Retrieval, Vector};

use super::{Gate, limits};
use crate::policy::schema::Retriever;
use crate::{Error, Result};

impl Gate {
    pub(super) fn checked_write(&self, entry: &Entry) -> Result<Entry> {
        self.require_vector(&entry.text, entry.vector.as_ref(), "entry")?;
        limits::checked_entry(entry)
    }

    pub(super) fn checked_search(&self, query: &Query) -> Result<Query> {
        self.require_vector(&query.text, query.vector.as_ref(), "query")?;
        limits::checked_query(query)
    }

    /// Stores seldom return their vectors, so a passage may lack one.
    pub(super) fn checked_read(&self, retrieval: &Retrieval) -> Result<Retrieval> {
        let checked = limits::checked_retrieval(retrieval)?;
        let vectors = checked.passages.iter().map(|passage| &passage.vector).chain([&checked.query.vector]);
        vectors.flatten().try_for_each(|vector| self.check_space(vector))?;
        Ok(checked)
    }

    pub(super) fn require_vector(&self, text: &str, vector: Option<&Vector>, what: &str) -> Result<()> {
        match (vector, &self.policy.retriever) {
            (Some(vector), _) => self.check_space(vector),
            (None, Some(Retriever { space, .. })) if !text.trim().is_empty() => Err(Error::Input(format!(
                "the {what} has no vector, and the policy's `retriever` needs one from `{space}`"
            ))),
            (None, _) => Ok(()),
        }
    }

    fn check_space(&self, Vector { space: given, values, .. }: &Vector) -> Result<()> {
        let count = values.len();
        let problem = match &self.policy.retriever {
            None => format!(
                "would not be used; add `retriever = {{ space = {given:?}, dimensions = {count} }}` to the policy"
            ),
            Some(Retriever { space, .. }) if space != given => {
                format!(
                    "is from `{given}`, and the policy's `retriever` is `{space}`; spaces cannot be mixed"
                )
            }
            Some(Retriever { space, dimensions }) if usize::from(*dimensions) != count => {
                format!("has {count} dimensions, and `{space}` has {dimensions}; spaces cannot be mixed")
            }
            _ if !values.iter().all(|value| value.is_finite())
                || values.iter().all(|&value| value == 0.0) =>
            {
                "needs finite numbers that are not all zero".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::Input(format!("the vector {problem}")))
    }
}
