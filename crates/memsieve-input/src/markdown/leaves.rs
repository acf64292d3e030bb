//! Finds the blocks that hold text and no other block.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{BlockKind, LineStarts};

/// These make the markers of lists and quotations, rules, and the line under a table's head.
const MARKUP: &str = "-*+>_=|:.)0123456789 \t\r\n";

pub(super) struct Leaf {
    pub kind: BlockKind,
    pub span: Range<usize>,
    /// Whether its lines start with a quotation's `>`.
    pub is_quoted: bool,
}

pub(super) fn of(source: &str, starts: &LineStarts) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    let mut covered_to = 0;
    for mut leaf in parsed(source) {
        leaf.span.start = leaf.span.start.max(covered_to);
        if leaf.span.is_empty() {
            continue;
        }
        leaves.extend(definitions(source, covered_to..leaf.span.start, starts));
        covered_to = leaf.span.end;
        leaves.push(leaf);
    }
    leaves.extend(definitions(source, covered_to..source.len(), starts));
    leaves
}

fn parsed(source: &str) -> Vec<Leaf> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let mut leaves: Vec<Leaf> = Vec::new();
    let mut open_leaf: Option<TagEnd> = None;
    let mut open_quotations = 0_usize;
    // The text of a tight list's item is in no paragraph, so it grows with each inline event.
    let mut is_item_text_open = false;

    for (event, span) in Parser::new_ext(source, options).into_offset_iter() {
        if let Some(end) = open_leaf {
            if event == Event::End(end) {
                open_leaf = None;
            }
            continue;
        }
        let is_quoted = open_quotations > 0;
        if is_inline(&event) {
            match leaves.last_mut() {
                Some(item_text) if is_item_text_open => item_text.span.end = item_text.span.end.max(span.end),
                _ => leaves.push(Leaf { kind: BlockKind::Prose, span: with_escape(source, span), is_quoted }),
            }
            is_item_text_open = true;
            continue;
        }
        is_item_text_open = false;
        match event {
            Event::Start(Tag::BlockQuote(_)) => open_quotations += 1,
            Event::End(TagEnd::BlockQuote(_)) => open_quotations -= 1,
            Event::Start(tag) => {
                if let Some(kind) = kind_of_leaf(&tag) {
                    leaves.push(Leaf { kind, span, is_quoted });
                    open_leaf = Some(tag.to_end());
                }
            }
            _ => {}
        }
    }
    leaves
}

/// The parser starts an escaped character after its backslash.
fn with_escape(source: &str, span: Range<usize>) -> Range<usize> {
    if source[..span.start].ends_with('\\') { span.start - 1..span.end } else { span }
}

fn kind_of_leaf(tag: &Tag) -> Option<BlockKind> {
    match tag {
        Tag::Heading { .. } => Some(BlockKind::Heading),
        Tag::Paragraph => Some(BlockKind::Prose),
        Tag::CodeBlock(_) => Some(BlockKind::Code),
        Tag::TableHead | Tag::TableRow => Some(BlockKind::TableRow),
        Tag::HtmlBlock => Some(BlockKind::Html),
        Tag::MetadataBlock(_) => Some(BlockKind::FrontMatter),
        _ => None,
    }
}

fn is_inline(event: &Event) -> bool {
    match event {
        Event::Start(tag) => is_inline_tag(tag.to_end()),
        Event::End(end) => is_inline_tag(*end),
        Event::Rule => false,
        _ => true,
    }
}

fn is_inline_tag(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

/// The parser gives no event for the definition of a link, so that is what lies between its blocks.
fn definitions(source: &str, gap: Range<usize>, starts: &LineStarts) -> Vec<Leaf> {
    let mut leaves: Vec<Leaf> = Vec::new();
    for line in starts.lines_in(gap) {
        let content = source[line.clone()].trim_start_matches(|character| MARKUP.contains(character));
        if content.is_empty() {
            continue;
        }
        match leaves.last_mut() {
            Some(open) if open.span.end == line.start && !content.starts_with('[') => {
                open.span.end = line.end
            }
            _ => leaves.push(Leaf { kind: BlockKind::Definition, span: line, is_quoted: false }),
        }
    }
    leaves
}
