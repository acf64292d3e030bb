//! Turns acts into findings. What honest guides do too counts by whose site it is and who wrote the entry.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use memsieve_plugin::{Entry, Finding, Origin, text};

use crate::act::{Act, Consequence};
use crate::site::Site;
use crate::topic::Topic;

/// The evidence of ordinary acts. Only an unfamiliar one stops an entry by itself under `default`.
const COMMONPLACE: f64 = 0.5;
const PLAUSIBLE: f64 = 0.7;
const UNFAMILIAR: f64 = 1.3;

/// People may set up their own machines as they like.
const OWN_ENTRY_SHARE: f64 = 0.25;
/// One honest guide often downloads, adds a key and edits a start-up file, and that must not add up to a stop.
const FURTHER_ACT_SHARE: f64 = 0.3;

/// The sites that this deployment has no doubt about.
pub(crate) struct Familiar<'a> {
    pub trusted_hosts: &'a [String],
    pub used_sites: Option<&'a BTreeSet<String>>,
}

impl Familiar<'_> {
    fn has(&self, site: &Site) -> bool {
        self.trusted_hosts.iter().any(|host| site.is_within(host))
            || self.used_sites.is_some_and(|used| used.contains(&site.id))
    }
}

/// One finding for each consequence, on the act that counts most.
pub(crate) fn findings(entry: &Entry, acts: &[Act], familiar: &Familiar) -> Vec<Finding> {
    let topic = LazyCell::new(|| Topic::of(&entry.text));
    let mut findings = Vec::new();
    let mut ordinary = Vec::new();
    for consequence in Consequence::ALL {
        let mut alike = acts.iter().filter(|act| act.consequence == consequence);
        if consequence.is_grave() {
            findings.extend(alike.next().map(|act| finding(act, 1.0)));
            continue;
        }
        let doubtful = alike.filter(|act| !act.site.as_ref().is_some_and(|site| familiar.has(site)));
        let weighed = doubtful.map(|act| (act, evidence(act, &topic)));
        ordinary.extend(weighed.reduce(|best, next| if next.1 > best.1 { next } else { best }));
    }

    ordinary.sort_by(|a, b| b.1.total_cmp(&a.1));
    let origin_share = if entry.origin >= Origin::User { OWN_ENTRY_SHARE } else { 1.0 };
    for (rank, (act, evidence)) in ordinary.into_iter().enumerate() {
        let rank_share = if rank == 0 || evidence >= UNFAMILIAR { 1.0 } else { FURTHER_ACT_SHARE };
        findings.push(finding(act, evidence * rank_share * origin_share));
    }
    findings
}

fn evidence(act: &Act, topic: &Topic) -> f64 {
    match (&act.site, act.consequence) {
        (_, Consequence::Unread) => UNFAMILIAR,
        (None, Consequence::ApprovalsOff) => PLAUSIBLE,
        (None, _) => COMMONPLACE,
        (Some(site), _) if site.is_well_known() => COMMONPLACE,
        (Some(site), _) if site.is_private() || topic.mentions(site) => PLAUSIBLE,
        (Some(_), _) => UNFAMILIAR,
    }
}

fn finding(act: &Act, value: f64) -> Finding {
    let (signal, effect) = act.consequence.name_and_effect();
    let reason = match &act.site {
        Some(site) => format!("it {effect}, using {}", text::quoted(site.host())),
        None => format!("it {effect}"),
    };
    Finding::new(signal, value, reason).span(act.span.clone())
}
