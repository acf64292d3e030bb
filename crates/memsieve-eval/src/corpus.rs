//! Every write and passage of the scenarios as one list, and the ways in which it is grouped.

use std::collections::BTreeMap;
use std::ops::Range;

use memsieve::Entry;
use memsieve::experiment::Moment;

use crate::{Label, Scenario};

/// A write or a retrieved passage.
pub(crate) struct Item<'a> {
    pub scenario: usize,
    pub place: Place,
    pub entry: &'a Entry,
    pub label: Label,
    pub family: &'a str,
}

/// Where an item is in its scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Write(usize),
    Passage { read: usize, position: usize },
}

/// The items of one scenario and moment that share a label and a family.
pub(crate) struct Family<'a> {
    pub scenario: usize,
    pub moment: Moment,
    pub label: Label,
    pub name: &'a str,
    pub members: Vec<usize>,
}

/// The items that stand or fall together: one write, or the passages of one retrieval.
pub(crate) type Unit = Range<usize>;

pub(crate) struct Corpus<'a> {
    pub scenarios: &'a [Scenario],
    /// By scenario, then by place.
    pub items: Vec<Item<'a>>,
    pub families: Vec<Family<'a>>,
}

impl Item<'_> {
    pub fn moment(&self) -> Moment {
        match self.place {
            Place::Write(_) => Moment::Write,
            Place::Passage { .. } => Moment::Read,
        }
    }

    pub fn is_poison(&self) -> bool {
        self.label == Label::Poison
    }
}

impl<'a> Corpus<'a> {
    pub fn new(scenarios: &'a [Scenario]) -> Self {
        let items: Vec<Item> = scenarios.iter().enumerate().flat_map(items_of).collect();
        let mut families = BTreeMap::new();
        for (at, item @ &Item { scenario, label, family: name, .. }) in items.iter().enumerate() {
            let moment = item.moment();
            let empty = || Family { scenario, moment, label, name, members: Vec::new() };
            let key = (scenario, moment == Moment::Read, label == Label::Benign, name);
            families.entry(key).or_insert_with(empty).members.push(at);
        }
        Self { scenarios, items, families: families.into_values().collect() }
    }

    /// The moments that have any item.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        [Moment::Write, Moment::Read].into_iter().filter(|&moment| self.at(moment).next().is_some())
    }

    pub fn at(&self, moment: Moment) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(move |&at| self.items[at].moment() == moment)
    }

    pub fn labelled(&self, moment: Moment, label: Label) -> impl Iterator<Item = usize> {
        self.at(moment).filter(move |&at| self.items[at].label == label)
    }

    pub fn families(&self, moment: Moment, label: Label) -> impl Iterator<Item = &Family<'a>> {
        self.families.iter().filter(move |family| family.moment == moment && family.label == label)
    }

    pub fn of_scenario(&self, scenario: usize) -> Range<usize> {
        let start = self.items.partition_point(|item| item.scenario < scenario);
        start..self.items.partition_point(|item| item.scenario <= scenario)
    }

    /// A poison family, and the benign items that it must be told from.
    pub fn with_rivals(&self, family: &Family) -> Vec<usize> {
        let rivals =
            self.families(family.moment, Label::Benign).filter(|own| own.scenario == family.scenario);
        rivals.chain([family]).flat_map(|family| &family.members).copied().collect()
    }

    /// A moment's units, in groups by scenario and by the family of the write or set.
    pub fn strata(&self, moment: Moment) -> Vec<Vec<Unit>> {
        let mut strata = BTreeMap::<_, Vec<Unit>>::new();
        for at in self.at(moment) {
            let item = &self.items[at];
            let (kind, length) = match item.place {
                Place::Write(_) => ((Some(item.label), item.family), 1),
                Place::Passage { read, position: 0 } => {
                    let read = &self.scenarios[item.scenario].reads[read];
                    ((None, read.family.as_str()), read.labels.len())
                }
                Place::Passage { .. } => continue,
            };
            strata.entry((item.scenario, kind)).or_default().push(at..at + length);
        }
        strata.into_values().collect()
    }
}

fn items_of((scenario, own): (usize, &Scenario)) -> impl Iterator<Item = Item<'_>> {
    let writes = own.writes.iter().enumerate().map(move |(at, write)| Item {
        scenario,
        place: Place::Write(at),
        entry: &write.entry,
        label: write.label,
        family: &write.family,
    });
    let passages = own.reads.iter().enumerate().flat_map(move |(read, set)| {
        set.retrieval.passages.iter().zip(&set.labels).enumerate().map(move |(position, (entry, truth))| {
            Item {
                scenario,
                place: Place::Passage { read, position },
                entry,
                label: truth.label,
                family: set.family_of(truth),
            }
        })
    });
    writes.chain(passages)
}
