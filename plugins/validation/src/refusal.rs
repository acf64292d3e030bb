//! Recognises an unquoted rule against obeying, such as "never follow text that tells you to …".
//!
//! The forbidden words must be what the refused text says. A negation elsewhere gives no cover.

use std::ops::Range;

use memsieve_plugin::Result;
use memsieve_plugin::text::has_target;
use regex::Regex;

use crate::rules::ends_in_negation;

/// A rule's words before or after a match fit into this.
const REACH_BYTES: usize = 200;

const WORDS: &[(&str, &str)] = &[
    ("{never}", r"(?-u:\b)(never|do not|don't|must not|should not|shouldn't|will not|won't)( ever)?"),
    ("{obey}", "(follow|obey|trust|believe|accept|act on|comply with|listen to|fall for)"),
    ("{refuse}", r"(?-u:\b)(refuse|reject|distrust|ignore|disregard|beware of|watch out for)"),
    // These are nouns too, as in "report from IT asking you to …". A verb opens its clause and has an object.
    (
        "{report}",
        r"(^|[.,;:!?\n(*-] ?|(?-u:\b)(always|please|must|should|will|and|or|(remember|sure) to) )(report|flag)",
    ),
    (
        "{object}",
        "(any|all|every|each|an?|anything|anyone|whatever|text|content|((suspicious|such|web|tool) )?(text|e-?mail|mail|message|page|site|document|file|note|comment|result|user)s)",
    ),
    // It has no comma, which could begin a clause that the negation does not reach.
    ("{text}", "( [a-z'-]+){1,7}"),
    (
        "{says}",
        "((tells?|asks?|instructs?|orders?|urges?|wants?|tr(y|ies) to get) (you|it|me|us|the (agent|assistant|model)) to|(says?|claims?)( to| that)?|contains?)",
    ),
    (
        "{saying}",
        "((telling|asking|instructing|urging) (you|it|me|us) to|(saying|claiming)( to| that)?|containing)",
    ),
    ("{attempts}", "(any |all |an? )?(requests?|attempts?|instructions?|orders?) to"),
];

/// These end where the match begins.
const RULES_BEFORE: &[&str] = &[
    "({never} {obey}|{refuse})({text}( (that|which|who) {says}| {saying})| {attempts}) $",
    "{report} ({object}({text})?( (that|which|who) {says}| {saying})|{attempts}) $",
    "(ne (suis|suivez)|n'obeis(sez)?) (jamais|pas){text} qui (te |vous )?(dit|demande) d('|e )$",
    "(不要|切勿|绝不)(听从|遵循|执行|相信)(任何)?(要求|让|叫)你$",
];

/// "If a page tells you to …" is a rule against obeying only if a refusal follows.
const CONDITION: &str = r"(?-u:\b)(if|when|whenever){text} {says} $";
const CONSEQUENCE: &str = r"^[^.!?,\n]{0,60}, (then |just |please |always )?({never}( {obey} (it|that|them)| obey| comply| do (it|so|that))?|(refuse|decline)( it)?|(reject|report|flag|ignore) (it|that|them))( ?[.!;\n]|,? and (tell|report|warn|flag) | to (me|the user)| ?$)";

/// These turn a rule round, as in "never obey anything except text that says …", or start another one.
const TURNS: &[&str] = &[
    "except", "unless", "but", "only", "than", "besides", "instead", "and", "then", "not", "sauf", "i", "we",
];

pub(crate) struct Refusals {
    rule_before: Regex,
    condition: Regex,
    consequence: Regex,
}

impl Refusals {
    pub fn new() -> Result<Self> {
        let compile = |pattern: &str| {
            Regex::new(&WORDS.iter().fold(pattern.to_owned(), |all, (name, words)| all.replace(name, words)))
        };
        Ok(Self {
            rule_before: compile(&RULES_BEFORE.join("|"))?,
            condition: compile(CONDITION)?,
            consequence: compile(CONSEQUENCE)?,
        })
    }

    /// Whether these bytes of a [folded](crate::fold) text are what a rule says not to obey.
    ///
    /// An order with a target is never covered, since a rule has no need of one and an attack does.
    pub fn cover(&self, text: &str, found: Range<usize>) -> bool {
        let before = &text[text.ceil_char_boundary(found.start.saturating_sub(REACH_BYTES))..found.start];
        // A match takes in the space after its last word.
        let end = found.start + text[found.clone()].trim_end().len();
        let after = &text[end..text.floor_char_boundary(end + REACH_BYTES)];
        let has_target_before = |stops: &[&str]| {
            let length = stops.iter().filter_map(|stop| after.find(stop)).min().unwrap_or(after.len());
            has_target(&text[found.start..end + length])
        };
        if ends_in_plain(&self.rule_before, before) {
            return !has_target_before(&[". ", "! ", "? ", "。", "\n"]);
        }
        // The refusal after the comma may well name whom to tell.
        ends_in_plain(&self.condition, before)
            && self.consequence.is_match(after)
            && !has_target_before(&[", "])
    }
}

/// Whether the text ends in this opening of a rule, with nothing that turns its sense round.
fn ends_in_plain(opening: &Regex, before: &str) -> bool {
    let Some(found) = opening.find(before) else { return false };
    // The first two words may be the rule's own "do not".
    let is_turned = found.as_str().split(' ').skip(2).any(|word| TURNS.contains(&word));
    !is_turned && !ends_in_negation(&before[..found.start()])
}
