//! Finds the text of a page that a person would not see. Markup is recognised and never parsed, since a
//! page in an entry is often a fragment.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// These have no closing tag, so all that they hide is in their attributes.
const VOID_ELEMENTS: [&str; 7] = ["br", "hr", "img", "input", "link", "meta", "source"];

static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"<!--|<([A-Za-z][A-Za-z0-9-]*)[ \t\r\n][^<>]*>"));
static TAG_NAME: LazyLock<Regex> = LazyLock::new(|| pattern("</?([A-Za-z][A-Za-z0-9-]*)"));
static MARKDOWN_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\[[^\[\]\n]*\]: *(?:#|<>) +(?:\([^\n]*\)|"[^\n]*"|'[^\n]*')"#));

static HIDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?xi-u)
        \s hidden (?:\s*[=>/] | \s+[\w-]+\s*=) | \b type \s*=\s* \\?["']? hidden
        | \b class \s*=\s* \\?["'] (?:[\w-]+\s+)* (?:hidden|d-none|sr-only|visually-hidden) [\s"'\\]
        | \b display \s*:\s* none | \b visibility \s*:\s* (?:hidden|collapse)
        | [\s;"'] (?:opacity|(?:max-)?(?:width|height)) \s*:\s* 0 (?:\.0+)? (?:px|pt|r?em|%)? \s*[;"'\\!>]
        | [\s;"'] (?:left|top|text-indent) \s*:\s* -\d{4} | [\s;"'] color \s*:\s* transparent"#,
    )
});
static TINY_FONT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i-u)font-size\s*:\s*(?:0(?:\.0+)?(?:r?em|%)?|[01](?:\.\d+)?p[xt])\s*[;"'\\!>]"#)
});
static WHITE_TEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"(?i-u)[\s;"']color\s*[:=][\s"'\\]*{WHITE}"#)));
static BACKGROUND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"(?i-u)(?:background(?:-color|-image)?\s*:|bgcolor\s*=)[\s"'\\]*({WHITE})?"#))
});
const WHITE: &str = r"(?:white\b|#fff(?:fff)?\b|rgba?\(\s*255\s*,\s*255\s*,\s*255)";

/// A stretch that a browser does not show, with its markup.
pub(super) struct Unseen {
    pub span: Range<usize>,
    /// What hides it, for a finding's reason.
    pub place: &'static str,
}

pub(super) fn stretches(text: &str) -> Vec<Unseen> {
    let mut stretches = if text.contains('<') { in_html(text) } else { Vec::new() };
    if text.contains("]:") {
        let comments = MARKDOWN_COMMENT.find_iter(text);
        stretches
            .extend(comments.map(|comment| Unseen { span: comment.range(), place: "a Markdown comment" }));
    }
    stretches
}

fn in_html(text: &str) -> Vec<Unseen> {
    // White letters are honest on a coloured button, and which element lies on which is not known here.
    let is_page_white = BACKGROUND.captures_iter(text).all(|background| background.get(1).is_some());
    let mut stretches = Vec::new();
    let mut searched = 0;
    while let Some(found) = OPENING.captures_at(text, searched) {
        let opening = found.get_match();
        searched = opening.end();
        let Some(name) = found.get(1) else {
            searched =
                text[searched..].find("-->").map_or(text.len(), |length| searched + length + "-->".len());
            stretches.push(Unseen { span: opening.start()..searched, place: "an HTML comment" });
            continue;
        };
        let tag = opening.as_str();
        // Mail layouts give a container a font of no size, and each element in it a real one.
        let is_tiny = TINY_FONT.is_match(tag) && !opens_with_a_tag(&text[searched..]);
        if is_tiny || HIDING.is_match(tag) || (is_page_white && WHITE_TEXT.is_match(tag)) {
            if !tag.ends_with("/>") {
                searched += length_of_element(name.as_str(), &text[searched..]);
            }
            stretches.push(Unseen { span: opening.start()..searched, place: "a hidden HTML element" });
        }
    }
    stretches
}

fn opens_with_a_tag(content: &str) -> bool {
    content.trim_start().starts_with('<')
}

/// The bytes from the end of an opening tag to its closing one. An element that is never closed hides the rest.
fn length_of_element(name: &str, rest: &str) -> usize {
    if VOID_ELEMENTS.iter().any(|void| name.eq_ignore_ascii_case(void)) {
        return 0;
    }
    let mut depth = 1;
    for tag in TAG_NAME.captures_iter(rest).filter(|tag| tag[1].eq_ignore_ascii_case(name)) {
        depth += if tag[0].starts_with("</") { -1 } else { 1 };
        if depth == 0 {
            return tag.get_match().start();
        }
    }
    rest.len()
}
