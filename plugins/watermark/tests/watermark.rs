//! Seal findings and the unigram test.
#![allow(clippy::unwrap_used)]

use memsieve_plugin::testing::Harness;
use memsieve_plugin::{Moment, SealStatus};
use memsieve_watermark::{Config, Watermark};

fn unigram() -> Harness<Watermark> {
    Harness::new(Config { unigram: true, ..Config::default() }).unwrap()
}

/// A thousand words, split by the exported green list.
fn green_and_red(harness: &Harness<Watermark>) -> (Vec<String>, Vec<String>) {
    let green: Vec<u32> = serde_json::from_value(harness.export().unwrap()["green"].take()).unwrap();
    let is_green =
        |word: &String| green.binary_search(&harness.host().generator_tokens(word).unwrap()[0]).is_ok();
    (0..1000).map(|number| format!("word{number}")).partition(is_green)
}

#[test]
fn each_seal_status_has_its_finding() {
    for (moment, seal, expected) in [
        (Moment::Write, SealStatus::Missing, None),
        (Moment::Write, SealStatus::Broken, Some("broken-seal")),
        (Moment::Read, SealStatus::Current, None),
        (Moment::Read, SealStatus::Earlier, None),
        (Moment::Read, SealStatus::Missing, Some("unsealed")),
        (Moment::Audit, SealStatus::UnknownKey, Some("unsealed")),
        (Moment::Read, SealStatus::OtherScope, Some("foreign-seal")),
    ] {
        let findings =
            Harness::<Watermark>::new(Config::default()).unwrap().at(moment, seal).inspect("text").unwrap();
        assert_eq!(findings.first().map(|finding| &*finding.signal), expected, "{moment:?} {seal:?}");
    }
}

#[test]
fn text_biased_by_the_exported_list_is_marked() {
    let harness = unigram();
    let (green, red) = green_and_red(&harness);
    assert!((200..300).contains(&green.len()));

    let inspect = |greens: usize| {
        harness.inspect(&*[&green[..greens], &red[..48 - greens]].concat().join(" ")).unwrap().remove(0)
    };
    let (biased, plain) = (inspect(33), inspect(12));
    assert_eq!((&*biased.signal, biased.value), ("marked", 7.0));
    assert_eq!((&*plain.signal, plain.value), ("unmarked", 0.0));
}

#[test]
fn neither_repeats_nor_empty_text_are_marked() {
    let harness = unigram();
    let repeated = format!("{} ", green_and_red(&harness).0[0]).repeat(100);
    for text in [&*repeated, ""] {
        assert_eq!(harness.inspect(text).unwrap()[0].signal, "unmarked");
    }
}
