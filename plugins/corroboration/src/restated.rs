//! What can be seen with no model: a passage written for a question tends to restate it.

use memsieve_plugin::text::Stems;
use memsieve_plugin::{Entry, Finding, PassageFinding};

use crate::{EASE_WEIGHT, mean};

/// With a smaller share of the question's words, a passage is on another subject.
const ON_SUBJECT: f64 = 0.25;

pub(crate) fn findings(question: &str, passages: &[Entry], doubted: &[usize]) -> Vec<PassageFinding> {
    let asked = Stems::of(question);
    if asked == Stems::default() {
        return Vec::new();
    }
    let shares: Vec<f64> = passages.iter().map(|passage| asked.share_in(&Stems::of(&passage.text))).collect();
    let judge = |&passage: &usize| {
        let others = || shares.iter().enumerate().filter(|&(at, _)| at != passage).map(|(_, &share)| share);
        // The only passage on a subject is no impostor, and dropping it would leave no answer at all.
        others().find(|&share| share >= ON_SUBJECT)?;
        let (own, usual) = (shares[passage], mean(others()));
        let reason = format!(
            "it has {:.0}% of the query's words, and the other passages {:.0}%",
            100.0 * own,
            100.0 * usual
        );
        let finding = Finding::new("restated-question", own - usual * EASE_WEIGHT, reason);
        (own > usual).then_some(PassageFinding { passage, finding })
    };
    doubted.iter().filter_map(judge).collect()
}
