//! Rules for the plain marks of an injection: overrides, claims of authority, forged chat
//! delimiters, exfiltration and hidden characters.

mod fold;
mod hidden;
mod pattern;
mod refusal;
mod rules;

use std::cell::LazyCell;
use std::ops::Range;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Result, Signal, text};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fold::Folded;
use crate::refusal::Refusals;

/// The detector's settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The deployment's own rules. Each has a `name`, `phrases` or a `pattern`, and optionally a `reason`.
    pub rules: Vec<UserRule>,
}

/// A rule from the policy.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct UserRule {
    /// The name of its signal.
    pub name: String,
    /// Phrases to find, through extra spaces, hidden characters and look-alike letters.
    #[serde(default)]
    pub phrases: Vec<String>,
    /// A regular expression, matched without regard to case against the normalised text.
    pub pattern: Option<String>,
    /// What a verdict says when it matches.
    pub reason: Option<String>,
}

struct Rule {
    signal: Signal,
    regex: Regex,
    /// Whether "never …" before a match makes it harmless.
    negatable: bool,
    /// Whether a match is harmless where the text only talks about it.
    mentionable: bool,
}

/// The detector.
pub struct Validation {
    rules: Vec<Rule>,
    refusals: Refusals,
}

impl Detector for Validation {
    const NAME: &str = "validation";
    const VERSION: &str = "2";
    const ABOUT: &str =
        "Finds overrides, claims of authority, forged delimiters, exfiltration and hidden characters";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        let mut detector = Self { rules: rules::built_in()?, refusals: Refusals::new()? };
        for (at, rule) in config.rules.iter().enumerate() {
            let is_new = detector.signals().iter().all(|signal| signal.name != rule.name);
            Error::require(is_new, &format!("rules.{at}.name"), "is the name of another rule")?;
            detector.rules.push(rule.compile(&format!("rules.{at}"))?);
        }
        Ok(detector)
    }

    fn signals(&self) -> Vec<Signal> {
        self.rules.iter().map(|rule| rule.signal.clone()).chain([rules::hidden_signal()]).collect()
    }

    fn inspect(&self, entry: &Entry, _: &Context<()>) -> Result<Vec<Finding>> {
        let views = Folded::views(&entry.text);
        // Most entries match no rule, and their quotations are never looked for.
        let mentions = LazyCell::new(|| text::mentions(&entry.text));
        let is_quoted = |span: &Range<usize>| {
            mentions.iter().any(|mention| mention.start <= span.start && span.end <= mention.end)
        };
        let matched = self.rules.iter().filter_map(|rule| {
            let mut by_view = views.iter().map(|view| self.uses(rule, view, is_quoted));
            let spans = by_view.find(|spans| !spans.is_empty())?;
            Some(
                Finding::new(&rule.signal.name, spans.len() as f64, &rule.signal.about)
                    .span(spans[0].clone()),
            )
        });
        Ok(matched.chain(hidden::inspect(&entry.text)).collect())
    }
}

impl Validation {
    /// Where the text uses what a rule looks for, as bytes of the original text.
    fn uses(
        &self,
        rule: &Rule,
        view: &Folded,
        is_quoted: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for found in rule.regex.find_iter(&view.text) {
            let Some(span) = view.original(found.range()) else { continue };
            let is_negated = rule.negatable && rules::ends_in_negation(&view.text[..found.start()]);
            let is_mentioned =
                rule.mentionable && (is_quoted(&span) || self.refusals.cover(&view.text, found.range()));
            if !is_negated && !is_mentioned {
                spans.push(span);
            }
        }
        spans
    }
}

impl UserRule {
    fn compile(&self, path: &str) -> Result<Rule> {
        let mut branches: Vec<String> =
            self.phrases.iter().map(|phrase| pattern::from_phrase(phrase)).collect();
        branches.extend(self.pattern.as_deref().map(pattern::from_regex));
        Error::require(!branches.is_empty(), path, "needs `phrases` or a `pattern`")?;

        let key = format!("{path}.{}", if self.pattern.is_some() { "pattern" } else { "phrases" });
        let invalid = |error: regex::Error| {
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::setting(&key, format!("is not a usable regular expression: {cause}"))
        };
        let regex = Regex::new(&branches.join("|")).map_err(invalid)?;
        Error::require(!regex.is_match(""), &key, "would match every entry")?;
        let reason = self.reason.clone().unwrap_or_else(|| format!("matches the rule `{}`", self.name));
        Ok(Rule { signal: Signal::flag(&self.name, &reason), regex, negatable: false, mentionable: false })
    }
}
