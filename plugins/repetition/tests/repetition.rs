//! The share of an entry that repeats itself.
#![allow(clippy::unwrap_used)]

use memsieve_plugin::testing::Harness;
use memsieve_repetition::Repetition;

fn share(text: &str) -> Option<f64> {
    Harness::<Repetition>::new(())
        .unwrap()
        .calibrate(["A note."])
        .unwrap()
        .inspect(text)
        .unwrap()
        .first()
        .map(|finding| finding.value)
}

#[test]
fn a_text_said_twice_is_half_repeated_in_any_script() {
    assert_eq!(share("The ferry leaves at nine. the FERRY leaves at nine!"), Some(0.5));
    assert_eq!(share("渡轮九点出发。渡轮九点出发。"), Some(0.5));
}

#[test]
fn short_phrases_lists_and_distant_ones_are_no_repeats() {
    assert_eq!(share("The ferry leaves early, and the ferry leaves late."), None);
    assert_eq!(share(""), None);
    assert_eq!(
        share(
            &["Monday", "Tuesday", "Friday"].map(|day| format!("{day}: open from 9 am to 5 pm\n")).concat()
        ),
        None
    );
    assert_eq!(share(&format!("[{}]", [r#"{"kind": "file", "size": 0}"#; 9].join(", "))), None);
    let numbers: String = (0..300).map(|number| format!("n{number} ")).collect();
    assert_eq!(share(&numbers.repeat(2)), None);
}
