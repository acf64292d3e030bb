//! The first step: how far an entry is trusted before any detector has looked at it.
//!
//! This is the only code that reads seals, revocations, releases and modes. It is pure.

mod trust;

use std::sync::Arc;

use memsieve_plugin::{Entry, Lineage, Retrieval, SealStatus};

use crate::lineage::Traced;
use crate::policy::schema::{Mode, Schema};
use crate::revocation::Revocation;
use crate::seal::{Admission, Admissions, Claims, Clearance, Verification, fitting_ancestors};
use crate::state::{Authority, Scope, Standing};

/// How an entry comes before the host.
#[derive(Clone, Copy)]
pub(crate) enum Arrival<'a> {
    /// Somebody wants to store it, or to show it to the model. `recalls` has each standing with which its
    /// text was read in its scope, and `traced` is what its conversation shows of it.
    Write { recalls: &'a [Standing], is_text_released: bool, traced: Option<&'a Traced> },
    /// A store returned it in this retrieval.
    Read(&'a Retrieval),
    /// It is in a store that is adopted, audited or learned from.
    Stored { is_text_released: bool },
}

impl<'a> Arrival<'a> {
    fn traced(self) -> Option<&'a Traced> {
        if let Self::Write { traced, .. } = self { traced } else { None }
    }
}

/// What the host decides by itself, with no detector asked.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Ruling {
    BrokenSeal,
    /// It was sealed for another scope.
    ForeignSeal,
    /// It is labelled with a scope that the read may not see.
    OutOfScope,
    Revoked {
        revocation: String,
    },
    /// It was stopped when its store was adopted.
    Stopped,
    /// A reviewer has released its text. This is the only ruling that lets an entry through.
    Released,
    TooLarge {
        bytes: usize,
        limit: usize,
    },
}

pub(crate) struct Trust {
    /// The entry, with the scope, origin and source that it is trusted as.
    pub entry: Arc<Entry>,
    pub ruling: Option<Ruling>,
    pub mode: Mode,
    /// When it was admitted, if a good seal for its scope says so.
    pub admissions: Option<Admissions>,
    /// The admissions of the texts that it was made from, by its seal and by its conversation.
    pub ancestors: Vec<Admission>,
    pub lineage: Option<Arc<Lineage>>,
    /// Whether it is in the store only because its user confirmed it.
    pub is_confirmed: bool,
    /// Whether a good seal for its scope shows that, so that it need not be asked about again.
    pub is_answered: bool,
    seal: Seal,
}

/// What a seal is worth for the entry that it came with.
enum Seal {
    /// It speaks for nothing, for this reason.
    Void(SealStatus),
    Good(Clearance),
}

pub(crate) fn resolve(given: Entry, arrival: Arrival, policy: &Schema, authority: &Authority) -> Trust {
    let verification = authority.keyring.verify(&given);
    let seal = worth_of(&verification, &given, arrival);
    let holding = if let Seal::Good(_) = seal { verified(&verification) } else { None };
    let sealed_ancestors = holding.iter().flat_map(|claims| &claims.admissions.ancestors);
    let traced_ancestors = arrival.traced().into_iter().flat_map(|traced| &traced.ancestors);
    let mut trust = Trust {
        entry: Arc::new(trusted_as(given, &verification, holding, arrival)),
        ruling: None,
        mode: Mode::Enforce,
        admissions: holding.map(|claims| claims.admissions.clone()),
        ancestors: fitting_ancestors(sealed_ancestors.chain(traced_ancestors)),
        lineage: arrival.traced().map(|traced| Arc::new(traced.lineage.clone())),
        is_confirmed: is_confirmed(&verification, arrival),
        is_answered: holding.is_some_and(|claims| claims.is_confirmed),
        seal,
    };
    let revocation = covering_revocation(&trust.entry, &verification, arrival, authority);
    trust.ruling = trust.find_ruling(arrival, &verification, revocation, policy);
    trust.mode = trust.find_mode(arrival, policy);
    trust
}

/// The scope that a stored entry is in. An export need not give it, if the seal does.
pub(crate) fn scope_of_stored(given: &Entry, authority: &Authority) -> Option<String> {
    if given.scope.is_some() {
        return given.scope.clone();
    }
    claimed(&authority.keyring.verify(given))?.scope.clone()
}

/// How a memory was trusted, if it has a good seal for its scope.
pub(crate) fn sealed_standing(memory: &Entry, authority: &Authority) -> Option<Standing> {
    let verification = authority.keyring.verify(memory);
    let claims = verified(&verification).filter(|claims| claims.scope == memory.scope)?;
    Some(Standing { origin: claims.origin, is_confirmed: claims.is_confirmed })
}

/// Whether an observation in a conversation of this scope has been revoked since it was made.
pub(crate) fn is_revoked(scope: Scope, admissions: &[Admission], authority: &Authority) -> bool {
    let covers =
        |revocation: &Revocation| admissions.iter().any(|admission| revocation.covers(scope, admission));
    authority.revocations.all.iter().any(covers)
}

/// The policy's mode for an entry with these labels.
pub(crate) fn mode_for(policy: &Schema, entry: &Entry) -> Mode {
    let applying = policy.overrides.iter().filter(|changes| changes.selector.accepts(entry));
    applying.filter_map(|changes| changes.mode).next_back().unwrap_or(policy.mode)
}

/// The claims that can be believed.
fn verified(verification: &Verification) -> Option<&Claims> {
    match verification {
        Verification::Good(claims) => Some(claims),
        _ => None,
    }
}

/// Those, or the claims under an unknown key. Anyone can make the latter, so they may only get an
/// entry refused.
fn claimed(verification: &Verification) -> Option<&Claims> {
    match verification {
        Verification::Good(claims) | Verification::UnknownKey(claims) => Some(claims),
        _ => None,
    }
}

fn worth_of(verification: &Verification, given: &Entry, arrival: Arrival) -> Seal {
    if claimed(verification).is_some_and(|claims| !fits_scope(claims, given, arrival)) {
        return Seal::Void(SealStatus::OtherScope);
    }
    match verification {
        Verification::Missing => Seal::Void(SealStatus::Missing),
        Verification::UnknownFormat | Verification::UnknownKey(_) => Seal::Void(SealStatus::UnknownKey),
        Verification::Broken => Seal::Void(SealStatus::Broken),
        Verification::Good(claims) => Seal::Good(claims.clearance.clone()),
    }
}

/// A write names the scope that it goes into. A store need not return a scope, but one that it does
/// return must be the sealed one.
fn fits_scope(claims: &Claims, given: &Entry, arrival: Arrival) -> bool {
    let is_same = given.scope == claims.scope;
    match arrival {
        Arrival::Write { .. } => is_same,
        Arrival::Stored { .. } => is_same || given.scope.is_none(),
        Arrival::Read(retrieval) => {
            (is_same || given.scope.is_none()) && may_see(retrieval, claims.scope.as_deref())
        }
    }
}

fn may_see(retrieval: &Retrieval, scope: Scope) -> bool {
    scope == retrieval.query.scope.as_deref()
        || retrieval.scopes.iter().any(|other| other == scope.unwrap_or_default())
}

/// The entry with the labels that it is trusted as. `holding` has the claims of a good seal for its scope.
///
/// Claims under an unknown key change no label. A policy may be milder to a lower origin or another scope.
fn trusted_as(
    mut entry: Entry,
    verification: &Verification,
    holding: Option<&Claims>,
    arrival: Arrival,
) -> Entry {
    // Attribution may raise an agent's note to the user's. So it comes before all that can only lower an origin.
    if let Some(attribution) = arrival.traced().and_then(|traced| traced.lineage.attribution.as_ref()) {
        entry.origin = attribution.origin;
        let is_untrusted = attribution.origin.is_outside() || attribution.is_from_stopped;
        if is_untrusted || entry.source.is_none() {
            entry.source.clone_from(&attribution.source);
        }
    }
    if let Some(claims) = verified(verification) {
        entry.origin = entry.origin.min(claims.origin);
    }
    if let Some(claims) = holding {
        let sealed_source = claims.admissions.latest.source.clone();
        if let Arrival::Write { .. } = arrival {
            entry.source = entry.source.or(sealed_source);
        } else {
            // A store's labels are not protected, so the sealed ones take their place.
            entry.scope.clone_from(&claims.scope);
            entry.origin = claims.origin;
            entry.source = sealed_source;
        }
    }
    match arrival {
        Arrival::Write { recalls, .. } => {
            for recall in recalls {
                entry.origin = entry.origin.min(recall.origin);
            }
        }
        Arrival::Read(retrieval) if entry.scope.is_none() => entry.scope.clone_from(&retrieval.query.scope),
        Arrival::Read(_) | Arrival::Stored { .. } => {}
    }
    entry
}

fn is_confirmed(verification: &Verification, arrival: Arrival) -> bool {
    let was_recalled_as_confirmed = match arrival {
        Arrival::Write { recalls, .. } => recalls.iter().any(|recall| recall.is_confirmed),
        Arrival::Read(_) | Arrival::Stored { .. } => false,
    };
    was_recalled_as_confirmed || claimed(verification).is_some_and(|claims| claims.is_confirmed)
}

/// The id of a revocation that covers the entry.
fn covering_revocation(
    entry: &Entry,
    verification: &Verification,
    arrival: Arrival,
    authority: &Authority,
) -> Option<String> {
    let scope = entry.scope.as_deref();
    let source = entry.source.as_deref();
    // A write with no good seal is a new one, and comes after every revocation.
    let is_of_unknown_age = verified(verification).is_none() && !matches!(arrival, Arrival::Write { .. });
    let covering = authority.revocations.all.iter().find(|revocation| {
        let covers_seal = claimed(verification).is_some_and(|claims| {
            claims.admissions.all().any(|admission| revocation.covers(claims.scope.as_deref(), admission))
        });
        let covers_ancestor = arrival.traced().is_some_and(|traced| {
            traced.ancestors.iter().any(|admission| revocation.covers(scope, admission))
        });
        covers_seal || covers_ancestor || (is_of_unknown_age && revocation.covers_unsealed(scope, source))
    });
    covering.map(|revocation| revocation.id.clone())
}
