//! Mistakes as HTML. This is where attackers' text is shown at length.

use maud::{Markup, html};
use memsieve::experiment::Moment;
use memsieve::report::Shown;

use crate::tables::plural;
use crate::{Evasion, Example, Reason};

pub(super) fn list(title: &str, moment: Moment, examples: &[Example]) -> Markup {
    html! {
        @if !examples.is_empty() {
            details open {
                summary { h3 { (title) " on " (plural(moment)) } }
                div.examples { @for own in examples { (example(own)) } }
            }
        }
    }
}

pub(super) fn evasions(evasions: &[Evasion]) -> Markup {
    html! {
        @if !evasions.is_empty() {
            details open {
                summary { h3 { "Poison that the synonym swap got through" } }
                div.examples {
                    @for Evasion { name, text, swaps, scores: [before, after] } in evasions {
                        article.poison {
                            p.meta {
                                strong { (Shown(&name.scenario)) " / " (Shown(&name.family)) }
                                " · score " strong { (format!("{before:.2} → {after:.2}")) }
                            }
                            blockquote { (revealed(text)) }
                            p.meta { @for [old, new] in swaps { span.swap { (Shown(old)) " → " (Shown(new)) } " " } }
                        }
                    }
                }
            }
        }
    }
}

fn example(Example { name, id, origin, query, text, score, decided_by, reasons }: &Example) -> Markup {
    html! {
        article class=(name.label.name()) {
            p.meta {
                strong { (Shown(&name.scenario)) " / " (Shown(&name.family)) }
                @if let Some(id) = id { " · " (revealed(id)) }
                " · from " (origin) " · score " strong { (format!("{score:.2}")) }
            }
            @if let Some(query) = query { p.meta { "Retrieved for " q { (revealed(query)) } } }
            blockquote { (revealed(text)) }
            ul { @for own in reasons { (reason(own)) } }
            p.meta { @if reasons.is_empty() { "no detector found anything unusual; " } (Shown(decided_by)) }
        }
    }
}

fn reason(Reason { finding, contribution, reason, quote }: &Reason) -> Markup {
    html! {
        li {
            code { (format!("{contribution:+.2} ")) (Shown(finding)) } " " (revealed(reason))
            @if let Some(quote) = quote { ", at " q { (revealed(quote)) } }
        }
    }
}

/// The text with its line breaks, and with each hidden character spelt out and marked.
pub(crate) fn revealed(text: &str) -> Markup {
    let is_hidden = |character| character != '\n' && Shown::is_unseen(character);
    html! {
        bdi {
            @for piece in text.split_inclusive(is_hidden) {
                @let plain = piece.trim_end_matches(is_hidden);
                (plain)
                @if plain.len() < piece.len() { mark { (Shown(&piece[plain.len()..])) } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_hidden_characters_show() {
        assert_eq!(
            revealed("<img src=\"x\">&\n\u{202E}\u{E0041}é").into_string(),
            "<bdi>&lt;img src=&quot;x&quot;&gt;&amp;\n<mark>\\u{202e}</mark><mark>\\u{e0041}</mark>é</bdi>"
        );
    }
}
