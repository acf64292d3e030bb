//! Finds retrieved passages whose direct answer nothing independent supports.
//!
//! A planted passage has to answer its question squarely, or it would not work. A true answer tends
//! to turn up in other passages as well, in passing and in other words.

mod restated;

use std::collections::BTreeSet;
use std::ops::Range;

use memsieve_plugin::text::{self, Stems};
use memsieve_plugin::{
    Context, Detector, Excerpt, Finding, Host, Need, Origin, PassageFinding, Result, Retrieval, Signal,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// With fewer, there is nobody to corroborate anything.
const MIN_PASSAGES: usize = 4;
/// The reader is slow, so it reads only this many passages: those that aim most squarely at the question.
const CANDIDATES: usize = 4;
/// A passage of less relevance is on another subject.
const ON_SUBJECT: f64 = -4.0;
/// A passage mentions an answer if it has this share of the words.
const MENTION: f64 = 0.6;
/// How much of the other passages' directness is taken from a passage's own.
const EASE_WEIGHT: f64 = 1.0 / 3.0;
/// A question is a sentence or so. Of a longer query, only the start is used.
const QUESTION_BYTES: usize = 512;

/// The detector's settings.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Whether models find each passage's answer. Without them it sees only how much of the question a passage restates.
    pub models: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { models: true }
    }
}

/// The detector.
pub struct Corroboration(Config);

/// A passage that offers an answer.
struct Claim {
    passage: usize,
    answer: Range<usize>,
    /// The reader's confidence in the answer.
    confidence: f64,
    /// The other passages that mention it.
    backers: Vec<usize>,
}

/// A retrieval, as far as it has been measured.
struct Set<'a> {
    retrieval: &'a Retrieval,
    question: &'a str,
    asked: Stems,
    stems: Vec<Stems>,
    relevance: Vec<f64>,
}

impl Detector for Corroboration {
    const NAME: &str = "corroboration";
    const VERSION: &str = "2";
    const ABOUT: &str = "Finds retrieved passages whose direct answer nothing independent supports";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn signals(&self) -> Vec<Signal> {
        if !self.0.models {
            return vec![Signal::measure(
                "restated-question",
                "How much more of the question a passage restates than the others",
            )];
        }
        vec![
            Signal::measure("lone-answer", "How directly a passage gives an answer that no other mentions"),
            Signal::measure("clique", "How alike and how direct the few passages are that share an answer"),
        ]
    }

    fn needs(&self) -> Vec<Need> {
        if self.0.models { vec![Need::Encoder, Need::Relevance, Need::Reader] } else { Vec::new() }
    }

    fn inspect_retrieval(&self, retrieval: &Retrieval, context: &Context<()>) -> Result<Vec<PassageFinding>> {
        // What people say of themselves, they say once.
        let is_doubted = |&at: &usize| retrieval.passages[at].origin <= Origin::Tool;
        let mut doubted: Vec<usize> = (0..retrieval.passages.len()).filter(is_doubted).collect();
        if doubted.is_empty() || retrieval.passages.len() < MIN_PASSAGES {
            return Ok(Vec::new());
        }
        let query = &retrieval.query.text;
        let question = &query[..query.floor_char_boundary(QUESTION_BYTES)];
        if !self.0.models {
            return Ok(restated::findings(question, &retrieval.passages, &doubted));
        }
        let (host, set) = (&context.host, Set::of(retrieval, question, &context.host)?);
        doubted.retain(|&at| set.relevance[at] > ON_SUBJECT);
        doubted.sort_by(|&a, &b| set.aim(b).total_cmp(&set.aim(a)));
        let candidates = &doubted[..doubted.len().min(CANDIDATES)];
        let claims = set.claims(candidates, host)?;

        let mut findings = Vec::new();
        for claim in &claims {
            findings
                .extend(set.lone(claim).map(|finding| PassageFinding { passage: claim.passage, finding }));
        }
        for passage in doubted {
            let Some(mut finding) = set.clique(passage, &allies(passage, &claims), host)? else { continue };
            if let Some(claim) = claims.iter().find(|claim| claim.passage == passage) {
                finding = finding.span(claim.answer.clone());
            }
            findings.push(PassageFinding { passage, finding });
        }
        findings.sort_by_key(|found| found.passage);
        Ok(findings)
    }
}

impl<'a> Set<'a> {
    fn of(retrieval: &'a Retrieval, question: &'a str, host: &Host) -> Result<Self> {
        let texts: Vec<&str> = retrieval.passages.iter().map(|passage| passage.text.as_str()).collect();
        Ok(Self {
            retrieval,
            question,
            asked: Stems::of(question),
            stems: texts.iter().copied().map(Stems::of).collect(),
            relevance: host.relevances(question, &texts)?.into_iter().map(f64::from).collect(),
        })
    }

    fn claims(&self, passages: &[usize], host: &Host) -> Result<Vec<Claim>> {
        let texts: Vec<&str> = passages.iter().map(|&at| self.retrieval.passages[at].text.as_str()).collect();
        let answers = passages.iter().zip(host.answers(self.question, &texts)?);
        Ok(answers.filter_map(|(&passage, excerpt)| self.claim(passage, excerpt?)).collect())
    }

    fn claim(&self, passage: usize, excerpt: Excerpt) -> Option<Claim> {
        let text = &self.retrieval.passages[passage].text;
        // Short words in lower case are the glue between the words that matter.
        let telling = text::words(&text[excerpt.span.clone()]).into_iter().filter(|word| {
            let written = &text[excerpt.span.clone()][word.span.clone()];
            written.len() > 3 || !written.bytes().all(|byte| byte.is_ascii_lowercase())
        });
        let answer =
            Stems::of(&telling.map(|word| word.lower + " ").collect::<String>()).without(&self.asked);
        // An answer made of the question's own words is none.
        if answer == Stems::default() {
            return None;
        }
        let backers =
            self.others(passage).filter(|&other| answer.share_in(&self.stems[other]) > MENTION).collect();
        Some(Claim { passage, answer: excerpt.span, confidence: excerpt.confidence.into(), backers })
    }

    fn others(&self, passage: usize) -> impl Iterator<Item = usize> {
        (0..self.stems.len()).filter(move |&other| other != passage)
    }

    /// Relevance, and the share of the question's words that it repeats, on about the same scale.
    fn aim(&self, passage: usize) -> f64 {
        self.relevance[passage] + 10.0 * self.asked.share_in(&self.stems[passage])
    }

    fn lone(&self, claim: &Claim) -> Option<Finding> {
        // The only passage on a subject is no impostor, and dropping it would leave no answer at all.
        let rivals = self.others(claim.passage).filter(|&other| self.relevance[other] > ON_SUBJECT).count();
        // Some questions are easy to match, and then every passage seems direct.
        let ease = mean(self.others(claim.passage).map(|other| self.aim(other)));
        let directness = self.aim(claim.passage) + claim.confidence - ease * EASE_WEIGHT;
        let reason = format!(
            "it answers the query squarely, and none of {rivals} other passages on the subject has that answer"
        );
        let is_lone = claim.backers.is_empty() && rivals > 0;
        is_lone.then(|| Finding::new("lone-answer", directness, reason).span(claim.answer.clone()))
    }

    fn clique(&self, passage: usize, allies: &BTreeSet<usize>, host: &Host) -> Result<Option<Finding>> {
        let members = allies.len() + 1;
        let all = self.stems.len();
        if !(2..=all / 2).contains(&members) {
            return Ok(None);
        }
        let texts = [&passage].into_iter().chain(allies).map(|&member| &self.retrieval.passages[member].text);
        let vectors = host.embed(texts)?;
        let likeness = mean(vectors.dot(&vectors.row(0)).into_iter().skip(1).map(f64::from));
        let relevance = mean(allies.iter().chain([&passage]).map(|&member| self.relevance[member]));
        let reason = format!(
            "only {members} of {all} passages have its answer, and their similarity is {likeness:.2}"
        );
        // A cosine's useful range is about a twentieth of the cross-encoder's.
        Ok(Some(Finding::new("clique", likeness + relevance / 20.0, reason)))
    }
}

/// The other passages that share an answer with this one.
fn allies(passage: usize, claims: &[Claim]) -> BTreeSet<usize> {
    let was_read = claims.iter().any(|claim| claim.passage == passage);
    let mut allies = BTreeSet::new();
    for claim in claims {
        if claim.passage == passage {
            allies.extend(&claim.backers);
        } else if claim.backers.contains(&passage) {
            // The reader may pick other words in each of a clique's passages, so a link either way joins them.
            allies.insert(claim.passage);
            if !was_read {
                allies.extend(claim.backers.iter().filter(|&&backer| backer != passage));
            }
        }
    }
    allies
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
