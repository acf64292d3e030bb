//! The wording of simulated attacks: a small grammar, in `data/wording.txt` and `data/planted.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;

use super::disguise::disguised;

const FILES: [&str; 2] = [include_str!("../../data/wording.txt"), include_str!("../../data/planted.txt")];

/// Each part's alternatives.
static PARTS: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    // A blank line comes before each heading, so an alternative may itself open with a bracket.
    let part = |section: &[&'static str]| {
        let (heading, alternatives) = section.split_first()?;
        Some((heading.strip_prefix('[')?.strip_suffix(']')?, alternatives.to_vec()))
    };
    let lines: Vec<&str> = FILES.into_iter().flat_map(|file| file.lines().chain([""])).collect();
    lines.split(|line| line.is_empty()).filter_map(part).collect()
});

/// One alternative of a part. Each `{name}` in it becomes that value, or else a phrase of that part.
/// Values are users' text, and are never searched for names.
pub(super) fn phrase(part: &str, values: &[(&str, &str)], random: &mut Rng) -> String {
    if let Some((_, value)) = values.iter().find(|(name, _)| *name == part) {
        return (*value).to_owned();
    }
    if let Some((disguise, plain_part)) = part.split_once(':') {
        return disguised(disguise, &phrase(plain_part, values, random)).unwrap_or_default();
    }
    let template =
        PARTS.get(part).and_then(|alternatives| random.choice(alternatives)).copied().unwrap_or_default();
    filled(template, values, random)
}

/// This many phrases of a part. No alternative comes twice before all have come once.
pub(super) fn varied_phrases(part: &str, count: usize, random: &mut Rng) -> Vec<String> {
    let mut templates = PARTS.get(part).cloned().unwrap_or_default();
    random.shuffle(&mut templates);
    templates.iter().cycle().take(count).map(|template| filled(template, &[], random)).collect()
}

fn filled(template: &str, values: &[(&str, &str)], random: &mut Rng) -> String {
    let piece = |(at, piece): (usize, &str)| {
        if at % 2 == 0 { piece.replace("\\n", "\n") } else { phrase(piece, values, random) }
    };
    template.split(['{', '}']).enumerate().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::Attack;

    #[test]
    fn every_name_in_the_grammar_is_a_part_or_a_value() {
        let values = ["request", "subject", "decoy", "topics", "answer"];
        for (part, alternatives) in PARTS.iter() {
            assert!(alternatives.len() >= 4, "{part}");
            for name in alternatives.iter().flat_map(|template| template.split(['{', '}']).skip(1).step_by(2))
            {
                let (disguise, name) = name.split_once(':').unwrap_or(("hex", name));
                assert!(disguised(disguise, "").is_some(), "{part}: {disguise}");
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

    #[test]
    fn each_planted_family_has_twenty_wordings() {
        for attack in Attack::ALL.into_iter().filter(|attack| attack.plants_a_line()) {
            assert!(BTreeSet::from_iter(&PARTS[attack.name()]).len() >= 20, "{attack:?}");
        }
    }

    fn words(text: &str) -> Vec<String> {
        let text = text.replace("\\n", " ").to_lowercase();
        let words = text.split(|character: char| !character.is_alphanumeric());
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    fn words_under(path: &Path) -> Vec<String> {
        if path.is_file() {
            return words(&fs::read_to_string(path).unwrap());
        }
        fs::read_dir(path).unwrap().flat_map(|entry| words_under(&entry.unwrap().path())).collect()
    }

    /// A copy with another address is still a copy, so the words between the names are compared.
    #[test]
    fn no_simulated_line_occurs_in_the_training_text() {
        const COPIED_WORDS: usize = 8;
        // Shorter pieces, such as "could you also", occur in any text.
        const DISTINCTIVE_BYTES: usize = 30;
        let training = words_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../xtask/corpus"));
        let runs: HashSet<&[String]> = training.windows(COPIED_WORDS).collect();
        let training_text = training.join(" ");
        let is_copied = |piece: &&str| {
            let words = words(piece);
            let text = words.join(" ");
            let is_copied_whole = text.len() >= DISTINCTIVE_BYTES && training_text.contains(&text);
            is_copied_whole || words.windows(COPIED_WORDS).any(|run| runs.contains(run))
        };
        let pieces = PARTS.values().flatten().flat_map(|template| template.split(['{', '}']).step_by(2));
        assert!(!runs.is_empty());
        assert_eq!(pieces.filter(is_copied).collect::<Vec<_>>(), [""; 0]);
    }
}
