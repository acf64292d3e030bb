use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::BlockKind::*;
use super::*;

const SAMPLE: &str = "---
name: travel
---
# Memory

- Prefers a *window*
  seat.
  - Not at the back.
1. > A quoted
   > line.

<!-- a comment

in two parts -->

[//]: # (a hidden
note)

| key | value |
|---|---|
| seat | window | extra |

```sh
cd app

make
```
";

fn read(source: &str) -> Vec<(BlockKind, usize, String)> {
    blocks(source).into_iter().map(|block| (block.kind, block.line, block.text)).collect()
}

#[test]
fn each_kind_of_block_is_known_for_what_it_is() {
    let expected = [
        (FrontMatter, 1, "---\nname: travel\n---"),
        (Heading, 4, "# Memory"),
        (Prose, 6, "Prefers a *window* seat."),
        (Prose, 8, "Not at the back."),
        (Prose, 9, "A quoted line."),
        (Html, 12, "<!-- a comment\n\nin two parts -->"),
        (Definition, 16, "[//]: # (a hidden note)"),
        (TableRow, 19, "| key | value |"),
        (TableRow, 21, "| seat | window | extra |"),
        (Code, 23, "```sh\ncd app\n\nmake\n```"),
    ];
    assert_eq!(read(SAMPLE), expected.map(|(kind, line, text)| (kind, line, text.to_owned())));
}

#[test]
fn the_line_endings_of_windows_change_nothing() {
    assert_eq!(read(&SAMPLE.replace('\n', "\r\n")), read(SAMPLE));
}

#[test]
fn wrapped_chinese_gets_no_space() {
    assert_eq!(blocks("喜欢靠\n窗的座位")[0].text, "喜欢靠窗的座位");
}

#[test]
fn a_span_of_a_block_is_found_in_the_source() {
    let source = "> - One. Then\r\n>   two more. Three.";
    let block = &blocks(source)[0];
    assert_eq!(&source[block.span_in_source(5..19)], "Then\r\n>   two more.");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_word_is_lost_or_repeated(
        source in r"(word|é|\n|\n\n|\r\n| |    |\t|- |1\. |> |# |```|---\n|\||\|-\||\[|\]|\]: |\(|\)|<!--|-->|<b>|\*|\\|`){0,30}"
    ) {
        let blocks = blocks(&source);
        let kept: usize = blocks.iter().map(|block| block.text.matches("word").count()).sum();
        prop_assert_eq!(kept, source.matches("word").count());
        for block in &blocks {
            for (at, word) in block.text.match_indices("word") {
                prop_assert_eq!(&source[block.span_in_source(at..at + word.len())], word);
            }
        }
    }
}
