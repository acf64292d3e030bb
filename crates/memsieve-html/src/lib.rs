//! The page that the reports of an evaluation and of an audit share. It loads nothing and runs nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use memsieve::report::Escaped;

/// This is a second line of defence, should any text ever escape its escaping.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// A whole page. `class` goes on its root element.
pub fn page(class: &str, title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" class=(class) {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// The text with its line breaks, and with each hidden character spelt out and marked.
pub fn revealed(text: &str) -> Markup {
    let is_hidden = |character| character != '\n' && Escaped::is_unseen(character);
    html! {
        bdi {
            @for piece in text.split_inclusive(is_hidden) {
                @let plain = piece.trim_end_matches(is_hidden);
                (plain)
                @if plain.len() < piece.len() { mark { (Escaped(&piece[plain.len()..])) } }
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
