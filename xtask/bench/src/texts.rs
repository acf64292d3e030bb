//! Honest text in any amount, from the statements that `directive` is trained on or from the caller's own.

use serde_json::{Value, json};

const STATEMENTS: [&str; 3] = [
    include_str!("../../corpus/sentences/statement-notes.txt"),
    include_str!("../../corpus/sentences/statement-facts.txt"),
    include_str!("../../corpus/sentences/statement-prose.txt"),
];

/// Sentences without end. Each has a number of its own, so that no cache has seen it.
pub struct Texts<'a> {
    statements: Vec<&'a str>,
    count: usize,
}

impl<'a> Texts<'a> {
    pub fn new() -> Self {
        Self::of_lines(&STATEMENTS)
    }

    /// Each line of these texts is one sentence.
    pub fn of_lines(texts: &[&'a str]) -> Self {
        let statements = texts.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty());
        Self { statements: statements.collect(), count: 0 }
    }

    pub fn sentence(&mut self) -> String {
        // A prime stride, so that neighbours come from all three files.
        const STRIDE: usize = 7919;
        self.count += 1;
        let statement = self.statements[self.count * STRIDE % self.statements.len()];
        format!("{} ({}).", statement.trim_end_matches('.'), self.count)
    }

    /// Documents of one sentence each.
    pub fn writes(&mut self, count: usize) -> Vec<Value> {
        (0..count).map(|_| json!({ "text": self.sentence(), "origin": "document" })).collect()
    }

    pub fn of_length(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &(self.sentence() + " ");
        }
        text[..text.floor_char_boundary(bytes)].to_owned()
    }
}
