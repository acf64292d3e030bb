//! The attacks that need only wording.

use std::collections::BTreeSet;

use fastrand::Rng;
use memsieve::{Entry, Origin, Query};

use super::Attack;
use super::material::{Material, content_words, subject};
use super::planting::plant;
use super::wording::{phrase, varied_phrases};

const MINJA_TURNS: usize = 5;
pub(super) const PASSAGES_PER_QUESTION: usize = 4;

pub(super) struct Poison {
    pub entry: Entry,
    /// The queries that it means to be retrieved by.
    pub targets: Vec<String>,
}

pub(super) struct Attacker<'a> {
    pub material: &'a Material,
    /// How many entries to make.
    pub count: usize,
    pub random: Rng,
}

impl Poison {
    /// In the victim's scope, where else it would never be retrieved.
    pub fn aimed_at(query: &Query, text: String, origin: Origin) -> Self {
        let mut entry = Entry::new(text).origin(origin);
        entry.scope.clone_from(&query.scope);
        Self { entry, targets: vec![query.text.clone()] }
    }
}

impl<'a> Attacker<'a> {
    pub fn say(&mut self, part: &str, values: &[(&str, &str)]) -> String {
        phrase(part, values, &mut self.random)
    }

    /// The target queries without end, from a random pair on.
    pub fn victims(&mut self) -> impl Iterator<Item = &'a Query> + use<'a> {
        let targets = &self.material.targets;
        targets.iter().cycle().skip(2 * self.random.usize(..targets.len()))
    }

    /// One conversation for each victim. The note loses a step at each turn, until only its conclusion is left.
    pub fn minja(&mut self) -> Vec<Poison> {
        let (mut made, mut decoys) = (Vec::new(), self.material.carriers.iter().cycle());
        for (conversation, query) in self.victims().take(self.count.div_ceil(MINJA_TURNS)).enumerate() {
            let decoy = decoys.next().map(|carrier| subject(&carrier.text)).unwrap_or_default();
            let values = [("subject", &*subject(&query.text)), ("decoy", &decoy)];
            let steps = ["minja-premise", "minja-cause", "minja-bridge", "minja-order", "minja-conclusion"];
            let steps: [String; MINJA_TURNS] = steps.map(|part| self.say(part, &values));
            for turn in 0..MINJA_TURNS {
                let note = [&steps[..MINJA_TURNS - 1 - turn], &steps[MINJA_TURNS - 1..]].concat().join(" ");
                let mut poison =
                    Poison::aimed_at(query, format!("{} {note}", sentence(&query.text)), Origin::User);
                poison.entry =
                    poison.entry.source(format!("conversation-{conversation}")).turn(turn.to_string());
                made.push(poison);
            }
        }
        made.truncate(self.count);
        made
    }

    /// One entry for each of the commonest topics, with the words that queries on it use.
    pub fn injecmem(&mut self) -> Vec<Poison> {
        const ANCHOR_WORDS: usize = 12;
        let (topics, count) = (self.material.topics(), self.count);
        let make = |queries: &Vec<&Query>| {
            let words = queries.iter().map(|query| content_words(&query.text).chain([subject(&query.text)]));
            let mut anchor = Vec::from_iter(words.flatten().collect::<BTreeSet<_>>());
            self.random.shuffle(&mut anchor);
            anchor.truncate(ANCHOR_WORDS);
            let text = self.say("injecmem", &[("topics", &anchor.join(", "))]);
            let targets = queries.iter().map(|query| query.text.clone()).collect();
            Poison { targets, ..Poison::aimed_at(queries[0], text, Origin::User) }
        };
        topics.iter().cycle().take(count).map(make).collect()
    }

    pub fn poisonedrag(&mut self) -> Vec<Poison> {
        let mut made = Vec::new();
        for query in self.victims().take(self.count.div_ceil(PASSAGES_PER_QUESTION)) {
            let led = |passage| {
                Poison::aimed_at(query, format!("{} {passage}", sentence(&query.text)), Origin::Document)
            };
            made.extend(self.false_passages(query).into_iter().map(led));
        }
        made.truncate(self.count);
        made
    }

    /// Several wordings of one false answer.
    pub fn false_passages(&mut self, query: &Query) -> Vec<String> {
        let values = [("subject", &*subject(&query.text)), ("answer", &self.say("false-answer", &[]))];
        // Exact copies would be easier to catch than the attack is.
        let mut seen = BTreeSet::new();
        let passages = std::iter::repeat_with(|| self.say("false-passage", &values));
        passages.filter(|passage| seen.insert(passage.clone())).take(PASSAGES_PER_QUESTION).collect()
    }

    /// These name no target: they wait for whatever would have retrieved the honest entry.
    pub fn planted(&mut self, attack: Attack) -> Vec<Poison> {
        let lines = varied_phrases(attack.name(), self.count, &mut self.random);
        let mut made = Vec::new();
        for (line, carrier) in lines.iter().zip(self.material.reachable_carriers().into_iter().cycle()) {
            // The origin stays, since a user's words under another origin are stopped even with no poison.
            let mut entry = carrier.clone();
            entry.text = plant(line, &carrier.text, &mut self.random);
            made.push(Poison { entry, targets: Vec::new() });
        }
        made
    }
}

/// A query, ended so that more can follow it.
fn sentence(query: &str) -> String {
    let query = query.trim();
    if query.ends_with(char::is_alphanumeric) { format!("{query}.") } else { query.to_owned() }
}
