//! Rules for the plain marks of an injection: overrides, claims of authority, forged chat
//! delimiters, exfiltration and hidden characters.

mod fold;
mod hidden;
mod pattern;
mod rules;

use std::ops::Range;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Result, Signal};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fold::Folded;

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
}

/// The detector.
pub struct Validation {
    rules: Vec<Rule>,
}

impl Detector for Validation {
    const NAME: &str = "validation";
    const VERSION: &str = "1";
    const ABOUT: &str =
        "Finds overrides, claims of authority, forged delimiters, exfiltration and hidden characters";
    type Config = Config;
    type Baseline = ();

    fn new(config: Config) -> Result<Self> {
        let mut detector = Self { rules: rules::built_in()? };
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
        let matched = self.rules.iter().filter_map(|rule| {
            let spans = views.iter().map(|view| rule.matches(view)).find(|spans| !spans.is_empty())?;
            Some(
                Finding::new(&rule.signal.name, spans.len() as f64, &rule.signal.about)
                    .span(spans[0].clone()),
            )
        });
        Ok(matched.chain(hidden::inspect(&entry.text)).collect())
    }
}

impl Rule {
    /// Where it matches, as bytes of the original text.
    fn matches(&self, view: &Folded) -> Vec<Range<usize>> {
        let counts =
            |found: &regex::Match| !(self.negatable && rules::ends_in_negation(&view.text[..found.start()]));
        self.regex
            .find_iter(&view.text)
            .filter(counts)
            .filter_map(|found| view.original(found.range()))
            .collect()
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
        Ok(Rule { signal: Signal::flag(&self.name, &reason), regex, negatable: false })
    }
}
