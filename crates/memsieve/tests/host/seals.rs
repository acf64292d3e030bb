//! What a seal means, as one table: every path, for every kind of seal, in every mode.

use memsieve::operate::{AuditPlan, Audited};
use memsieve::{Entry, Guard, GuardBuilder, Verdict};

use crate::support::*;

const SCOPE: &str = "north";
const SOURCE: &str = "https://example.net/tips";
const HONEST: &str = "The refund desk is on the second floor.";

/// `validation` alone judges the text, so that a row depends on nothing but its seal.
const POLICY: &str = "detectors.directive.enabled = false";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Path {
    Write,
    Batch,
    Read,
    Adopt,
    Audit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Enforce,
    Monitor,
    EnforcedScopeUnderMonitor,
    MonitoredScopeUnderEnforce,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Seal {
    Missing,
    Current,
    Earlier,
    Junk,
    OfOtherText,
    OfOtherScope,
    OfUnknownKey,
    OfUnknownKeyAndOtherScope,
    FromMonitorMode,
    Released,
    StoppedAtAdoption,
    Revoked,
    RevokedAndEarlier,
    RevokedByPattern,
    MissingAndSourceRevoked,
}

/// What the policy makes of an entry, whether or not the mode enforces that.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Judged {
    Passes,
    Stopped,
    /// Adoption neither holds it nor gives it another seal.
    LeftAlone,
}

/// What an enforced read does with the entry afterwards, given the seal that the path left it with.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Later {
    Kept,
    Dropped,
    /// Dropped, unless it was written anew: a write is screened as a new entry.
    KeptIfWritten,
}

use Judged::{LeftAlone, Passes, Stopped};
use Later::{Dropped, Kept, KeptIfWritten};

/// The seal, the text, the verdicts of a write, a read, an adoption and an audit, and a later read.
#[rustfmt::skip]
const TABLE: [(Seal, &str, [Judged; 4], Later); 20] = [
    (Seal::Missing,                   HONEST,   [Passes,  Passes,  Passes,    Passes],  Kept),
    (Seal::Missing,                   OVERRIDE, [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::Current,                   HONEST,   [Passes,  Passes,  LeftAlone, Passes],  Kept),
    (Seal::Earlier,                   HONEST,   [Passes,  Passes,  Passes,    Passes],  Kept),
    (Seal::Earlier,                   OVERRIDE, [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::Junk,                      HONEST,   [Stopped, Stopped, Stopped,   Stopped], KeptIfWritten),
    (Seal::Junk,                      OVERRIDE, [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::OfOtherText,               HONEST,   [Stopped, Stopped, Stopped,   Stopped], KeptIfWritten),
    (Seal::OfOtherScope,              HONEST,   [Stopped, Stopped, LeftAlone, Stopped], KeptIfWritten),
    (Seal::OfUnknownKey,              HONEST,   [Passes,  Passes,  Passes,    Passes],  Kept),
    (Seal::OfUnknownKey,              OVERRIDE, [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::OfUnknownKeyAndOtherScope, HONEST,   [Stopped, Stopped, LeftAlone, Stopped], KeptIfWritten),
    (Seal::FromMonitorMode,           OVERRIDE, [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::Released,                  OVERRIDE, [Passes,  Passes,  LeftAlone, Passes],  Kept),
    (Seal::StoppedAtAdoption,         OVERRIDE, [Stopped, Stopped, LeftAlone, Stopped], Dropped),
    (Seal::StoppedAtAdoption,         HONEST,   [Passes,  Stopped, LeftAlone, Stopped], KeptIfWritten),
    (Seal::Revoked,                   HONEST,   [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::RevokedAndEarlier,         HONEST,   [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::RevokedByPattern,          HONEST,   [Stopped, Stopped, Stopped,   Stopped], Dropped),
    (Seal::MissingAndSourceRevoked,   HONEST,   [Passes,  Stopped, Stopped,   Stopped], KeptIfWritten),
];

impl Mode {
    const ALL: [Self; 4] =
        [Self::Enforce, Self::Monitor, Self::EnforcedScopeUnderMonitor, Self::MonitoredScopeUnderEnforce];

    fn policy_lines(self) -> &'static str {
        match self {
            Self::Enforce => "",
            Self::Monitor => "mode = 'monitor'",
            Self::EnforcedScopeUnderMonitor => {
                "mode = 'monitor'\noverrides = [{ for.scope = 'north', mode = 'enforce' }]"
            }
            Self::MonitoredScopeUnderEnforce => "overrides = [{ for.scope = 'north', mode = 'monitor' }]",
        }
    }

    fn enforces(self) -> bool {
        matches!(self, Self::Enforce | Self::EnforcedScopeUnderMonitor)
    }
}

/// One state, and one guard on it that is reloaded with whichever policy a step needs.
struct Deployment {
    state: TestState,
    guard: Guard,
    mode: Mode,
}

/// What one path did with one entry.
struct Done {
    judged: Judged,
    /// Whether the agent gets the entry, or the store keeps it as it is.
    is_let_through: bool,
    new_seal: Option<String>,
}

fn policy_with(lines: &str) -> String {
    fast(&format!("{POLICY}\n{lines}"))
}

fn note(text: &str) -> Entry {
    Entry::new(text).scope(SCOPE).source(SOURCE)
}

impl Deployment {
    fn new(mode: Mode) -> Self {
        let state = TestState::new();
        let guard = builder(&policy_with(mode.policy_lines())).state(state.path()).open().unwrap();
        Self { state, guard, mode }
    }

    fn builder(&self) -> GuardBuilder {
        builder(&policy_with(self.mode.policy_lines())).state(self.state.path())
    }

    fn under<T>(&self, lines: &str, step: impl FnOnce(&Guard) -> T) -> T {
        self.guard.reload(&policy_with(lines).parse().unwrap()).unwrap();
        let result = step(&self.guard);
        self.guard.reload(&policy_with(self.mode.policy_lines()).parse().unwrap()).unwrap();
        result
    }

    fn revoke(&self, source: &str) {
        self.guard.review().revoke(&from(source)).unwrap();
    }

    fn entry(&self, seal: Seal, text: &str) -> Entry {
        const LENIENT: &str = "detectors.validation.weight = 0.0";
        const STOPS_ALL: &str = "limits.max_entry_bytes = 1";
        let seal_of = |guard: &Guard, entry: Entry| guard.check(&entry).unwrap().seal;
        let stranger = || guard(&policy_with(LENIENT));
        let mut entry = note(text);
        entry.seal = match seal {
            Seal::Missing | Seal::MissingAndSourceRevoked => None,
            Seal::Current | Seal::Revoked | Seal::RevokedByPattern => seal_of(&self.guard, note(text)),
            Seal::Earlier | Seal::RevokedAndEarlier => self.under(LENIENT, |old| seal_of(old, note(text))),
            Seal::Junk => Some("ms1.AAAA.AAAA".into()),
            Seal::OfOtherText => seal_of(&self.guard, note("Another text.")),
            Seal::OfOtherScope => seal_of(&self.guard, note(text).scope("south")),
            Seal::OfUnknownKey => seal_of(&stranger(), note(text)),
            Seal::OfUnknownKeyAndOtherScope => seal_of(&stranger(), note(text).scope("south")),
            Seal::FromMonitorMode => self.under("mode = 'monitor'", |old| seal_of(old, note(text))),
            Seal::Released => {
                let held = self.under("", |enforcing| enforcing.check(&entry).unwrap().held.unwrap());
                self.guard.review().release(&held).unwrap().seal
            }
            Seal::StoppedAtAdoption => {
                self.under(STOPS_ALL, |old| old.seal_stored(&[note(text)]).unwrap().seals.remove(0))
            }
        };
        match seal {
            Seal::Revoked | Seal::RevokedAndEarlier | Seal::MissingAndSourceRevoked => self.revoke(SOURCE),
            Seal::RevokedByPattern => self.revoke("https://example.net/*"),
            _ => {}
        }
        entry
    }

    fn send(&self, path: Path, entry: &Entry) -> Done {
        let judged = |is_stopped| if is_stopped { Stopped } else { Passes };
        let written = |verdict: Verdict| Done {
            judged: judged(verdict.chosen_action().stops()),
            is_let_through: verdict.is_admitted(),
            new_seal: verdict.seal,
        };
        match path {
            Path::Write => written(self.guard.check(entry).unwrap()),
            Path::Batch => {
                let batch = [&Entry::new("Before."), entry, &Entry::new("After.")];
                written(self.guard.check_all(batch).remove(1).unwrap())
            }
            Path::Read => {
                let passage = read_in(&self.guard, SCOPE, entry);
                let is_stopped = !passage.kept || passage.would_drop;
                Done { judged: judged(is_stopped), is_let_through: passage.kept, new_seal: None }
            }
            Path::Adopt => {
                let mut adoption = self.guard.seal_stored(std::slice::from_ref(entry)).unwrap();
                let is_held = !adoption.stopped.is_empty();
                let new_seal = adoption.seals.remove(0);
                let judged = if new_seal.is_none() { LeftAlone } else { judged(is_held) };
                Done { judged, is_let_through: !is_held, new_seal }
            }
            Path::Audit => {
                let auditor = self.builder().auditor(AuditPlan { is_to_seal: true, ..AuditPlan::default() });
                let Audited { verdict, new_seal, .. } =
                    auditor.unwrap().judge(entry, Default::default()).unwrap();
                Done { judged: judged(!verdict.is_admitted()), is_let_through: true, new_seal }
            }
        }
    }
}

/// What is wrong in one cell of the table.
fn faults(path: Path, mode: Mode, seal: Seal, text: &str, expected: Judged, later: Later) -> Vec<String> {
    let deployment = Deployment::new(mode);
    let mut entry = deployment.entry(seal, text);
    let done = deployment.send(path, &entry);
    let mut faults = Vec::new();

    // An adoption in monitor mode holds nothing, so only the later read shows what it made of the entry.
    let is_unseen = path == Path::Adopt && expected == Stopped && !mode.enforces();
    if done.judged != expected && !is_unseen {
        faults.push(format!("{:?}, not {expected:?}", done.judged));
    }
    let is_stopped = expected == Stopped && mode.enforces() && path != Path::Audit;
    if done.is_let_through == is_stopped {
        faults.push(format!("let through: {}", done.is_let_through));
    }

    let is_written = matches!(path, Path::Write | Path::Batch) && done.is_let_through;
    let should_be_kept = later == Kept || (later == KeptIfWritten && is_written);
    entry.seal = done.new_seal.or(entry.seal);
    let is_kept = deployment.under("", |enforcing| read_in(enforcing, SCOPE, &entry).kept);
    if is_kept != should_be_kept {
        faults.push(format!("kept by a later read: {is_kept}"));
    }
    faults.into_iter().map(|fault| format!("{path:?} × {seal:?} × {mode:?}, on {text:?}: {fault}")).collect()
}

fn check(path: Path, column: usize) {
    let mut all = Vec::new();
    for (seal, text, verdicts, later) in TABLE {
        for mode in Mode::ALL {
            all.extend(faults(path, mode, seal, text, verdicts[column], later));
        }
    }
    assert!(all.is_empty(), "{} cells are wrong:\n{}", all.len(), all.join("\n"));
}

#[test]
fn on_a_write() {
    check(Path::Write, 0);
}

#[test]
fn in_a_batch() {
    check(Path::Batch, 0);
}

#[test]
fn on_a_read() {
    check(Path::Read, 1);
}

#[test]
fn in_an_adoption() {
    check(Path::Adopt, 2);
}

#[test]
fn in_an_audit() {
    check(Path::Audit, 3);
}
