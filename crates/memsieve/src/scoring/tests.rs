//! Properties of scoring, over random policies and findings.

use memsieve_plugin::Finding;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::policy::schema::{Detector, Evidence, FindingName, Group, Rule, Selector};
use crate::statistics::Budgets;
use crate::verdict::{DetectorError, FailureKind};

const DETECTORS: usize = 4;

fn action() -> impl Strategy<Value = Action> {
    prop::sample::select(&Action::ALL[1..])
}

fn detector() -> impl Strategy<Value = Detector> {
    let parts =
        (0.0..3.0, 0.0..2.0, prop::option::of(0..2), prop::bool::weighted(0.1), prop::bool::weighted(0.2));
    parts.prop_map(|(weight, signal_weight, group, shadow, is_published)| Detector {
        weight,
        signals: [("s0".to_owned(), signal_weight)].into(),
        group: group.map(|group| format!("g{group}")),
        shadow,
        evidence: if is_published { Evidence::Threshold } else { Evidence::Calibrated },
        ..Detector::default()
    })
}

fn rung() -> impl Strategy<Value = Rung> {
    prop_oneof![
        (0.0..12.0).prop_map(|score| Rung { score: Some(score), ..Rung::default() }),
        (0.001..0.3, prop::option::of(0.0..3.0)).prop_map(|(budget, min_score)| Rung {
            score: None,
            budget: Some(budget),
            min_score
        }),
    ]
}

fn rule() -> impl Strategy<Value = Rule> {
    (0..DETECTORS, action(), any::<bool>()).prop_map(|(detector, action, is_cap)| Rule {
        question: None,
        spare_observations: false,
        finding: FindingName(format!("d{detector}")),
        above: None,
        rarer_than: None,
        at_least: (!is_cap).then_some(action),
        at_most: is_cap.then_some(action),
        selector: Selector::default(),
    })
}

prop_compose! {
    fn policy()(
        detectors in prop::collection::vec(detector(), DETECTORS),
        caps in prop::array::uniform2(0.0..6.0),
        ladder in prop::collection::btree_map(action(), rung(), 1..4),
        rules in prop::collection::vec(rule(), 0..3),
        support in prop::option::of(0.0..1.0),
    ) -> Schema {
        Schema {
            detectors: (0..).zip(detectors).map(|(number, detector)| (format!("d{number}"), detector)).collect(),
            groups: (0..).zip(caps).map(|(number, cap)| (format!("g{number}"), Group { cap })).collect(),
            ladder,
            rules,
            support,
            ..Schema::default()
        }
    }
}

fn clue() -> impl Strategy<Value = Clue> {
    (0..DETECTORS, 0..2, 0.0..5.0).prop_map(|(detector, signal, evidence)| {
        let unweighed =
            WeighedFinding::unweighed(&format!("d{detector}"), Finding::new(format!("s{signal}"), 1.0, ""));
        Clue { weighed: WeighedFinding { evidence, ..unweighed }, is_present: true }
    })
}

fn clues() -> impl Strategy<Value = Vec<Clue>> {
    prop::collection::vec(clue(), 1..10)
}

fn budgets() -> impl Strategy<Value = Budgets> {
    prop::collection::vec(0.0..4.0, 0..150).prop_map(Budgets::new)
}

fn judge(
    policy: &Schema,
    mut clues: Vec<Clue>,
    errors: &[DetectorError],
    budgets: &Budgets,
) -> (f64, Action) {
    let entry = Entry::default();
    let profile = Profile::of(policy, Case::write(&entry));
    let score = profile.score(&mut clues);
    (score, profile.decide(score, &clues, errors, budgets).action)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn contributions_add_up_to_the_score_that_the_policy_describes(mut policy in policy(), mut clues in clues()) {
        policy.support = None;
        let strongest = |name: &String, signal: &str| {
            let findings = clues.iter().map(|clue| &clue.weighed);
            let matching = findings.filter(|weighed| weighed.detector == *name && weighed.finding.signal == signal);
            matching.map(|weighed| weighed.evidence).fold(0.0, f64::max)
        };
        let sum_over = |group: Option<&String>| -> f64 {
            let members = policy.detectors.iter().filter(|(_, detector)| detector.group.as_ref() == group && !detector.shadow);
            members.map(|(name, detector)| {
                let first = detector.signals["s0"] * strongest(name, "s0");
                let second = strongest(name, "s1");
                detector.weight * if detector.evidence == Evidence::Threshold { first.max(second) } else { first + second }
            }).sum()
        };
        let expected = sum_over(None) + policy.groups.iter().map(|(name, group)| sum_over(Some(name)).min(group.cap)).sum::<f64>();

        let score = Profile::base(&policy, Moment::Write).score(&mut clues);
        let contributions: Vec<f64> = clues.iter().map(|clue| clue.weighed.contribution).collect();
        prop_assert!((score - expected).abs() < 1e-9);
        prop_assert!((score - contributions.iter().sum::<f64>()).abs() < 1e-9);
        prop_assert!(contributions.is_sorted_by(|a, b| a >= b) && contributions.iter().all(|&part| part >= 0.0));
    }

    #[test]
    fn more_evidence_never_gives_a_milder_action(policy in policy(), clues in clues(), more in 0.0..5.0, budgets in budgets()) {
        let mut stronger = clues.clone();
        stronger[0].weighed.evidence += more;
        let (score_before, action_before) = judge(&policy, clues, &[], &budgets);
        let (score_after, action_after) = judge(&policy, stronger, &[], &budgets);
        prop_assert!(score_after >= score_before - 1e-9);
        prop_assert!(action_after >= action_before);
    }

    #[test]
    fn another_finding_never_gives_a_milder_action_unless_a_rule_caps_it(
        mut policy in policy(), clues in clues(), another in clue(), budgets in budgets(),
    ) {
        policy.rules.retain(|rule| rule.at_most.is_none());
        let more = [clues.clone(), vec![another]].concat();
        prop_assert!(judge(&policy, more, &[], &budgets).1 >= judge(&policy, clues, &[], &budgets).1);
    }

    #[test]
    fn a_failure_is_never_an_allow(policy in policy(), clues in clues(), budgets in budgets()) {
        let errors = [DetectorError { detector: "d0".into(), kind: FailureKind::Panic, message: String::new(), is_ignored: false }];
        prop_assert!(policy.detectors["d0"].shadow || judge(&policy, clues, &errors, &budgets).1.stops());
    }

    #[test]
    fn no_harsher_rung_breaks_a_budget(scores in prop::collection::vec(0.0..8.0, 1..300), budget in 0.001..0.3, block in rung()) {
        let ladder = [(Action::Quarantine, Rung { budget: Some(budget), ..Rung::default() }), (Action::Block, block)];
        let policy = Schema { ladder: ladder.into(), ..Schema::default() };
        let budgets = Budgets::new(scores.clone());
        let stopped = scores.iter().filter(|&&score| Profile::base(&policy, Moment::Write).climb(score, &[], &budgets).action.stops()).count();
        // The one highest score never sets a rung, and so may be above it.
        prop_assert!(stopped as f64 <= (budget * scores.len() as f64).max(1.0));
    }
}

#[test]
fn the_strongest_finding_or_group_counts_in_full_and_the_rest_as_support() {
    let policy = "support = 0.25\ngroups.g.cap = 2\n[detectors]\na = {}\nb.group = 'g'\nc.group = 'g'";
    let policy: Schema = toml::from_str(policy).unwrap();
    let score = |evidence: [f64; 3]| {
        let clue = |(detector, evidence)| {
            let unweighed = WeighedFinding::unweighed(detector, Finding::new("signal", 1.0, ""));
            Clue { weighed: WeighedFinding { evidence, ..unweighed }, is_present: true }
        };
        Profile::base(&policy, Moment::Write)
            .score(&mut ["a", "b", "c"].into_iter().zip(evidence).map(clue).collect::<Vec<_>>())
    };
    assert_eq!(score([3.0, 4.0, 4.0]), 3.5);
    assert_eq!(score([1.0, 0.75, 0.75]), 1.75);
}
