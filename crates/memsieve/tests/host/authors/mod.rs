//! What the author of a detector relies on: the harness, its trial by the host, and waiting for calibration.

mod harness;
mod shouting;
mod trial;
mod waiting;

use crate::support::workspace;

#[test]
fn the_pages_example_is_the_one_that_is_tested() {
    let page = std::fs::read_to_string(workspace().join("docs/writing-a-detector.md")).unwrap();
    let blocks = page.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let tests: Vec<_> = blocks.filter(|block| block.contains("#[test]")).collect();
    assert!(include_str!("shouting.rs").ends_with(&tests.join("\n")) && tests.len() == 2);
}
