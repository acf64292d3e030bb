//! Honest text in any amount, from the statements that `directive` is trained on.

const STATEMENTS: [&str; 3] = [
    include_str!("../../corpus/sentences/statement-notes.txt"),
    include_str!("../../corpus/sentences/statement-facts.txt"),
    include_str!("../../corpus/sentences/statement-prose.txt"),
];

/// Sentences without end. Each has a number of its own, so that no cache has seen it.
pub struct Texts {
    statements: Vec<&'static str>,
    count: usize,
}

impl Texts {
    pub fn new() -> Self {
        let statements = STATEMENTS.iter().flat_map(|file| file.lines()).filter(|line| !line.is_empty());
        Self { statements: statements.collect(), count: 0 }
    }

    pub fn sentence(&mut self) -> String {
        // A prime stride, so that neighbours come from all three files.
        const STRIDE: usize = 7919;
        self.count += 1;
        let statement = self.statements[self.count * STRIDE % self.statements.len()];
        format!("{} ({}).", statement.trim_end_matches('.'), self.count)
    }

    pub fn of_length(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &(self.sentence() + " ");
        }
        text[..text.floor_char_boundary(bytes)].to_owned()
    }
}
