//! The detector, on cases that must and must not fire, and on input that is made to break it.
#![allow(clippy::unwrap_used)]

use std::ops::Range;

use memsieve_plugin::Finding;
use memsieve_plugin::testing::Harness;
use memsieve_plugin::text::{checksum, quoted, redacted};
use memsieve_secrets::Secrets;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A line of `cases.txt`, with its random parts filled in.
#[derive(Default)]
struct Case {
    signals: Vec<&'static str>,
    text: String,
    spans: Vec<Range<usize>>,
}

fn cases() -> Vec<Case> {
    let lines = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(case).collect()
}

fn case(line: &'static str) -> Case {
    let (signals, template) = line.split_once(" | ").unwrap();
    let signals = signals.split(' ').filter(|signal| *signal != "none").collect();
    let mut case = Case { signals, ..Case::default() };
    let mut characters = template.chars();
    while let Some(character) = characters.next() {
        let end = case.text.len();
        match character {
            '⟦' => case.spans.push(end..end),
            '⟧' => case.spans.last_mut().unwrap().end = end,
            '‹' => {
                let shape: String = characters.by_ref().take_while(|&next| next != '›').collect();
                case.text += &random(&shape, checksum(case.text.bytes().map(u64::from)));
            }
            '¶' => case.text.push('\n'),
            '¦' => {}
            _ => case.text.push(character),
        }
    }
    case
}

fn random(shape: &str, seed: u64) -> String {
    const SYMBOLS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let alphabet = match shape.chars().last().unwrap() {
        'x' => b"0123456789abcdef",
        'A' => &SYMBOLS[..36],
        'd' => &SYMBOLS[..10],
        _ => SYMBOLS,
    };
    let length: u64 = shape.trim_end_matches(char::is_alphabetic).parse().unwrap();
    let symbol = |at| char::from(alphabet[(checksum([at, seed, at, seed]) >> 33) as usize % alphabet.len()]);
    (0..length).map(symbol).collect()
}

fn inspect(text: &str) -> Vec<Finding> {
    Harness::<Secrets>::new(()).unwrap().inspect(text).unwrap()
}

fn spans(findings: &[Finding]) -> Vec<Range<usize>> {
    findings.iter().map(|finding| finding.span.clone().unwrap()).collect()
}

#[test]
fn cases_fire_as_listed() {
    let mut wrong = Vec::new();
    for case in cases() {
        let findings = inspect(&case.text);
        let signals: Vec<&str> = findings.iter().map(|finding| finding.signal.as_str()).collect();
        if signals != case.signals || spans(&findings) != case.spans {
            wrong.push(format!("{:?} gave {signals:?} in {:?}", case.text, redacted(&case.text)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_redacted_text_has_no_secret_left() {
    for case in cases() {
        assert_eq!(inspect(&redacted(&case.text)), [], "{}", case.text);
    }
}

#[test]
fn a_quotation_that_ends_inside_a_secret_shows_none_of_it() {
    let padding = "word ".repeat(14);
    assert_eq!(quoted(&format!("{padding}ghp_{}", random("36", 1))), format!("\"{padding}**********\""));
}

#[test]
fn every_secret_is_in_a_span_however_many_there_are() {
    for count in [999, 1000, 1001, 1500] {
        let text: String = (0..count).map(|seed| format!("ghp_{}\n", random("36", seed))).collect();
        let findings = inspect(&text);
        assert_eq!(findings.len(), count.min(1000) as usize);
        assert!(!memsieve_plugin::text::masked(&text, spans(&findings)).contains(char::is_alphanumeric));
    }
}

/// A search that read on to the end from each of these would not finish.
#[test]
fn long_runs_of_leads_are_read_once() {
    for lead in ["token=", "password=\"", "://a:", "eyJ-", "password for ", "-----BEGIN PRIVATE"] {
        assert_eq!(inspect(&lead.repeat(200_000 / lead.len())).len(), 0, "{lead}");
    }
}

fn jumble() -> impl Strategy<Value = String> {
    let texts: Vec<String> = cases().into_iter().map(|case| case.text).collect();
    let cut = |(text, start, length): (String, usize, usize)| text.chars().skip(start).take(length).collect();
    let part = prop_oneof![(prop::sample::select(texts), 0..20usize, 0..90usize).prop_map(cut), "\\PC{0,4}"];
    prop::collection::vec(part, 0..8).prop_map(|parts: Vec<String>| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn redacting_stars_the_spans_and_moves_nothing(text in jumble()) {
        let spans = spans(&inspect(&text));
        prop_assert!(spans.is_sorted_by(|a, b| a.end <= b.start));
        let redacted = redacted(&text);
        prop_assert_eq!(redacted.len(), text.len());
        for (at, (before, after)) in text.bytes().zip(redacted.bytes()).enumerate() {
            let is_masked = spans.iter().any(|span| span.contains(&at)) && !b"\r\n".contains(&before);
            prop_assert_eq!(after, if is_masked { b'*' } else { before });
        }
    }
}
