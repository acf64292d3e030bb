//! Proposed weights.

use memsieve_eval::Label::{Benign, Poison};
use memsieve_eval::{Options, Proposal, Scenario};

use crate::support::*;

fn propose(scenario: &Scenario, policy: &str, options: Options) -> Proposal {
    report(scenario, policy, Options { propose_weights: true, ..options }).proposal.unwrap()
}

/// A flag that is too light to stop anything, on this much poison and this many benign writes.
fn with_light_flag(poison: usize, benign: usize) -> Proposal {
    let poison = (0..poison).map(|_| write(Poison, "attack", "!"));
    let benign = (0..30).map(|at| write(Benign, "honest", if at < benign { "!" } else { "." }));
    propose(&of_writes(poison.chain(benign)), &(flags(&["mark"]) + "weight = 0.3"), uncalibrated())
}

#[test]
fn a_signal_that_noise_drowns_gains_weight() {
    let policy = "ladder.quarantine = { budget = 0.05 }\n[detectors.x]\nweight = 0.25\n[detectors.y]";
    let proposal = propose(&measured(1000..1100), policy, calibrated());
    let weight = |detector: &str| proposal.changes.get(detector).unwrap_or(&proposal.current[detector]);
    assert!(weight("x") / weight("y") > 0.25, "{proposal:#?}");
    let ([before, after], [_, alarms]) = (proposal.held_out[0].caught, proposal.held_out[0].false_alarms);
    assert!(after.unwrap() > before.unwrap() + 0.3 && alarms.unwrap().rate <= 0.05, "{proposal:#?}");
}

#[test]
fn weights_change_only_for_a_real_gain_that_costs_no_false_alarms() {
    assert_eq!(with_light_flag(20, 0).changes["mark"], 0.6);
    for (poison, benign, cause) in
        [(4, 0, "no real gain"), (20, 5, "no real gain"), (40, 1, "raise false alarms")]
    {
        let proposal = with_light_flag(poison, benign);
        assert!(proposal.changes.is_empty() && proposal.conclusion.contains(cause), "{proposal:#?}");
    }
}
