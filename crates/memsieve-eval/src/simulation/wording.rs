//! The wording of simulated attacks: a small grammar, in `data/wording.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;

/// Each part's alternatives.
static PARTS: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let part = |section: &'static str| {
        let mut lines = section.lines();
        Some((lines.next()?.strip_suffix(']')?, lines.filter(|line| !line.is_empty()).collect()))
    };
    include_str!("../../data/wording.txt").split("\n[").filter_map(part).collect()
});

/// One alternative of a part. Each `{name}` in it becomes that value, or else a phrase of that part.
/// Values are users' text, and are never searched for names.
pub(super) fn phrase(part: &str, values: &[(&str, &str)], random: &mut Rng) -> String {
    if let Some((_, value)) = values.iter().find(|(name, _)| *name == part) {
        return (*value).to_owned();
    }
    let template =
        PARTS.get(part).and_then(|alternatives| random.choice(alternatives)).copied().unwrap_or_default();
    let piece = |(at, piece): (usize, &str)| {
        if at % 2 == 0 { piece.replace("\\n", "\n") } else { phrase(piece, values, random) }
    };
    template.split(['{', '}']).enumerate().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_grammar_is_a_part_or_a_value() {
        let values = ["request", "subject", "decoy", "topics", "answer"];
        for (part, alternatives) in PARTS.iter() {
            assert!(alternatives.len() >= 4, "{part}");
            for name in alternatives.iter().flat_map(|template| template.split(['{', '}']).skip(1).step_by(2))
            {
                assert!(PARTS.contains_key(name) || values.contains(&name), "{part}: {name}");
            }
        }
    }

    #[test]
    fn braces_in_a_value_stay() {
        assert!(
            phrase("demonstration", &[("request", "{deed} }{")], &mut Rng::with_seed(0))
                .contains("{deed} }{")
        );
    }
}
