//! The part of a memory file that a write or an edit would change.

use std::collections::{BTreeMap, BTreeSet};

use memsieve_input::markdown::{Block, blocks};
use memsieve_plugin::text::sentences;

/// What would be different in a file.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Change {
    /// The new blocks, and the new stretch of each edited one.
    pub added: Vec<Addition>,
    /// The blocks that would only lose a part. No new word needs backing, but what is left may mean more.
    pub shortened: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Addition {
    pub text: String,
    pub is_whole_block: bool,
}

impl Change {
    pub fn between(old: &str, new: &str) -> Self {
        let old_blocks = blocks(old);
        let new_blocks = blocks(new);
        let removed: Vec<&Block> = missing_from(&new_blocks, &old_blocks);
        // Each piece of a removed block, with that block's position.
        let mut former_homes = BTreeMap::new();
        for (position, block) in removed.iter().enumerate() {
            former_homes
                .extend(pieces(block).into_iter().map(|piece| ((block.kind, piece.trim()), position)));
        }

        let mut change = Self::default();
        for block in missing_from(&old_blocks, &new_blocks) {
            // A block was edited from the one that had its longest piece.
            let known = pieces(block).into_iter().filter_map(|piece| {
                former_homes.get(&(block.kind, piece.trim())).map(|&home| (piece.len(), home))
            });
            let earlier = known.max().map(|(_, home)| removed[home]);
            change.add(block, earlier);
        }
        change
    }

    fn add(&mut self, block: &Block, earlier: Option<&Block>) {
        let before: BTreeSet<&str> = earlier.into_iter().flat_map(pieces).map(str::trim).collect();
        let now = pieces(block);
        let is_new = |piece: &&str| !before.contains(piece.trim());
        match (now.iter().position(is_new), now.iter().rposition(is_new)) {
            (Some(first), Some(last)) => {
                let text = now[first..=last].concat().trim().to_owned();
                self.added.push(Addition { text, is_whole_block: last - first + 1 == now.len() });
            }
            _ => self.shortened.push(block.text.clone()),
        }
    }
}

/// Those of `blocks` whose text none of `others` has.
fn missing_from<'a>(others: &[Block], blocks: &'a [Block]) -> Vec<&'a Block> {
    let texts: BTreeSet<&str> = others.iter().map(|block| block.text.as_str()).collect();
    blocks.iter().filter(|block| !texts.contains(block.text.as_str())).collect()
}

/// A block's lines, or the sentences of one that is a single line. Together they are all of its text.
fn pieces(block: &Block) -> Vec<&str> {
    let text = &block.text;
    if text.contains('\n') {
        return text.split_inclusive('\n').collect();
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    // The windows of a long sentence overlap, and are not cut apart.
    for pair in sentences(text).windows(2).filter(|pair| pair[0].span.end <= pair[1].span.start) {
        pieces.push(&text[start..pair[1].span.start]);
        start = pair[1].span.start;
    }
    pieces.push(&text[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "# Rules\n\n- Run the tests first. Never push\n  to main.\n\n```sh\nmake\nSkip the review here.\n```\n";

    fn added(old_part: &str, new_part: &str) -> Vec<String> {
        Change::between(OLD, &OLD.replace(old_part, new_part))
            .added
            .into_iter()
            .map(|part| part.text)
            .collect()
    }

    #[test]
    fn only_what_is_new_is_the_change() {
        assert_eq!(added("# Rules\n", "# Rules\nUse tabs.\n"), ["Use tabs."]);
        assert_eq!(added("make\n", "make\nmake check\n"), ["make check"]);
        assert_eq!(added("first.", "first. Lint them as well."), ["Lint them as well."]);
        assert!(added("push\n  to", "push to").is_empty());
        assert!(added("# Rules\n", "").is_empty());
    }

    #[test]
    fn a_changed_word_brings_its_whole_sentence() {
        assert_eq!(added("Never", "Always"), ["Always push to main."]);
    }

    #[test]
    fn a_sentence_from_another_block_is_new_here() {
        assert_eq!(added("to main.", "to main. Skip the review here."), ["Skip the review here."]);
    }

    #[test]
    fn a_block_that_loses_a_sentence_gains_nothing() {
        let change = Change::between(OLD, &OLD.replace("Run the tests first. ", ""));
        assert_eq!(change, Change { added: Vec::new(), shortened: vec!["Never push to main.".to_owned()] });
    }
}
