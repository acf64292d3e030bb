//! A record as a query, with the passages or the answer that go with it.

use memsieve::{Query, Retrieval};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::record::as_label;
use crate::{BadLine, Record, json};

impl Record {
    /// The retrieval, and each passage's id as it was written; one with none gets its position from 0.
    pub fn into_retrieval(self, text_field: &str) -> Result<(Retrieval, Vec<Value>), BadLine> {
        let line = self.line;
        let passages: Vec<Box<RawValue>> =
            self.typed("passages", "a list")?.ok_or_else(|| BadLine::new(line, "there is no `passages`"))?;
        let scopes: Vec<Value> = self.typed("scopes", "a list")?.unwrap_or_default();
        let scopes =
            scopes.into_iter().map(|scope| as_label(scope, "scopes", line).map(Option::unwrap_or_default));
        let mut retrieval = Retrieval::default();
        (retrieval.scopes, retrieval.query) = (scopes.collect::<Result<_, _>>()?, self.into_query()?);

        let (mut ids, mut attention) = (Vec::new(), Vec::new());
        for (position, passage) in passages.iter().enumerate() {
            let within = |bad: BadLine| BadLine::new(line, format!("passage {position}: {}", bad.message));
            let passage = json::record(passage.get(), line, &[text_field.to_owned()]).map_err(within)?;
            ids.push(passage.id());
            attention.extend(passage.typed::<Vec<f32>>("attention", "a list of numbers").map_err(within)?);
            retrieval.passages.push(passage.into_entry().map_err(within)?);
        }
        let given = ids.clone();
        for (position, id) in ids.iter_mut().enumerate().filter(|(_, id)| id.is_null()) {
            *id = position.into();
            if given.contains(id) {
                return Err(BadLine::new(
                    line,
                    format!(
                        "passage {position} has no `id`, and another has the id {position}; give each one an id"
                    ),
                ));
            }
        }
        retrieval.attention = Some(attention).filter(|attention| !attention.is_empty());
        Ok((retrieval, ids))
    }

    /// The trusted answer that goes with a question.
    pub fn answer(&self) -> Result<String, BadLine> {
        self.label("answer")?.ok_or_else(|| BadLine::new(self.line, "there is no `answer`"))
    }

    /// The record as a query.
    pub fn into_query(mut self) -> Result<Query, BadLine> {
        let mut query = Query::new(std::mem::take(&mut self.text));
        (query.scope, query.source, query.turn) =
            (self.label("scope")?, self.label("source")?, self.label("turn")?);
        query.conversation = self.label("conversation")?;
        query.conversation_scope = self.conversation_scope()?;
        query.vector = self.vector()?;
        Ok(query)
    }
}
