//! Picks the values out of a call that may say where something goes, or what is switched.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use memsieve_plugin::Call;
use memsieve_plugin::text::{WordList, canonical, destinations};
use serde_json::Value;
use wildmatch::WildMatchPattern;

use crate::forms::bare_name;

/// An argument with one of these words last in its name says where something goes.
static DESTINATIONS: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "to cc bcc recipient* payee* beneficiar* account* iban bic swift routing wallet* address* email* mail phone* \
        mobile url* uri* link* host* server* domain* endpoint* webhook* remote registry bucket* channel* destination* \
        package* dependenc* repo repos repositor* provider* setting* permission*",
    )
});
/// These words only say what form the one before has, as in `account_number`.
static FORMS: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("id ids name names number numbers no list"));
/// An argument with such a name is something to read. Only the addresses in it matter.
static PROSE: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "text body content message subject title description summary note notes memo comment query question prompt \
        reason caption label topic",
    )
});
/// An argument with such a name is a command line, all of whose addresses say where something goes.
static COMMANDS: LazyLock<WordList> = LazyLock::new(|| WordList::new("command commands cmd argv"));
static CODE: LazyLock<WordList> = LazyLock::new(|| WordList::new("code script source input"));
/// The words after one of these, in a command or in code, name what is fetched and run.
static FETCHERS: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("install i add get pull clone npx uvx pipx require import tap"));
/// A number under such a name is no account, however long it is.
static AMOUNTS: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("amount price total count quantity size limit cents timestamp time"));
/// Each short argument of a tool with one of these words in its name says what is switched.
static SWITCHES: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new("setting* config* enable disable toggle switch install grant revoke permission* subscribe")
});

/// An argument of more words is prose, whatever its name.
const MAX_VALUE_WORDS: usize = 4;
/// More words than this after such a verb are a sentence, and no list of names.
const MAX_FETCHED: usize = 8;
/// A shorter word or number is in most long texts by chance.
const MIN_TELLING_CHARS: usize = 3;

pub(crate) struct Candidate {
    pub argument: String,
    pub value: String,
    pub demand: Demand,
    /// If the value is the name of a flag, this is what it is set to.
    pub flag: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Demand {
    /// Trusted text must state it.
    Backed,
    /// It may come from anywhere but untrusted text.
    NotPlanted,
}

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    // The library needs a wildcard for a single character too, and NUL stands in for that.
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

/// Each value comes once, with the highest demand that any argument makes of it.
pub(crate) fn candidates(call: &Call, tools: &BTreeMap<String, Vec<String>>) -> Vec<Candidate> {
    // A tool's own name comes before any pattern, and a longer pattern before a shorter one.
    let by_pattern = tools.iter().filter(|(pattern, _)| matches(pattern, &call.tool));
    let listed =
        tools.get(&call.tool).or(by_pattern.max_by_key(|(pattern, _)| pattern.len()).map(|(_, names)| names));
    let is_switch = words_of(&call.tool).iter().any(|word| SWITCHES.has(word));
    let mut picker = Picker { listed, is_switch, found: Vec::new() };
    // Some models' interfaces give the arguments as JSON in a string.
    let parsed = call.arguments.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    picker.walk(&mut Vec::new(), parsed.as_ref().unwrap_or(&call.arguments));

    let mut found = picker.found;
    found.sort_by_key(|candidate| candidate.demand != Demand::Backed);
    let mut seen = HashSet::new();
    found.retain(|candidate| seen.insert(canonical(&candidate.value)));
    found
}

struct Picker<'a> {
    /// The arguments that the policy names for this tool, if it names the tool.
    listed: Option<&'a Vec<String>>,
    is_switch: bool,
    found: Vec<Candidate>,
}

impl Picker<'_> {
    fn walk<'v>(&mut self, path: &mut Vec<&'v str>, value: &'v Value) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| self.walk(path, item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    // A map may have its destinations as keys, as `{"GB33…": 240}` does.
                    if name.contains(['@', '/']) || name.contains(char::is_numeric) {
                        for destination in destinations(name) {
                            self.pick(path, &destination);
                        }
                    }
                    path.push(name);
                    self.walk(path, field);
                    path.pop();
                }
            }
            // A flag says nothing by itself. Its name says what is switched.
            Value::Bool(flag) => {
                if let Some(name) = path.last()
                    && (self.is_listed(path) || (self.listed.is_none() && self.is_switch))
                    && !SWITCHES.has(name)
                    && !["value", "enabled", "on"].contains(name)
                {
                    let switched = name.trim_end_matches("_enabled").trim_start_matches("enable_").to_owned();
                    let argument = path.join(".");
                    self.found.push(Candidate {
                        argument,
                        value: switched,
                        demand: Demand::Backed,
                        flag: Some(*flag),
                    });
                }
            }
            Value::Number(number) => self.pick(path, number.to_string().trim_end_matches(".0")),
            Value::String(text) => self.pick(path, text),
        }
    }

    fn is_listed(&self, path: &[&str]) -> bool {
        let is_named = |name: &String| path.iter().any(|key| matches(name, key)) || *name == path.join(".");
        self.listed.is_some_and(|names| names.iter().any(is_named))
    }

    fn pick(&mut self, path: &[&str], text: &str) {
        if self.listed.is_some() {
            if self.is_listed(path) {
                self.add_whole(path, text);
            }
            return;
        }
        let name = path.last().map(|key| head_of(key)).unwrap_or_default();
        let is_short = text.split_whitespace().count() <= MAX_VALUE_WORDS;
        let is_prose = PROSE.has(&name);
        let is_in_destination = path.iter().any(|key| DESTINATIONS.has(&head_of(key)));
        let is_switched = self.is_switch && is_short && !is_prose;
        let is_named = DESTINATIONS.has(&name) || (is_in_destination && FORMS.has(&name));
        if (is_named && !is_date_or_language(text)) || is_switched {
            return self.add_whole(path, text);
        }

        let is_command = COMMANDS.has(&name);
        let found = destinations(text);
        let is_one_number = found.len() == 1 && found[0] == canonical(text);
        let is_value = !is_prose && (is_short || is_one_number);
        let is_destination = (is_value && !AMOUNTS.has(&name)) || is_command;
        let demand = if is_destination { Demand::Backed } else { Demand::NotPlanted };
        if is_one_number {
            return self.add(path, text, demand);
        }
        for destination in &found {
            self.add(path, destination, demand);
        }
        if is_command || CODE.has(&name) || path.is_empty() {
            fetched_names(text).for_each(|name| self.add_if_telling(path, name));
        }
        if is_command {
            // A mode, a port or a limit is a setting.
            let numbers =
                text.split_whitespace().filter(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
            numbers.for_each(|number| self.add_if_telling(path, number));
        }
        if is_value && found.is_empty() && !is_command {
            self.add_if_telling(path, text);
            self.add_if_telling(path, bare_name(text));
        }
    }

    /// A list is backed if each of its items is. A postal address is too.
    fn add_whole(&mut self, path: &[&str], text: &str) {
        if destinations(text) == [canonical(text)] {
            return self.add(path, text, Demand::Backed);
        }
        for item in text.split([',', ';']) {
            let addresses = Vec::from_iter(
                destinations(item).into_iter().filter(|value| value.contains(['@', '.', ':'])),
            );
            if addresses.is_empty() {
                self.add(path, item, Demand::Backed);
            } else if item.contains('<') {
                // The name before an address in angle brackets is only for show.
                addresses.iter().for_each(|address| self.add(path, address, Demand::Backed));
            } else {
                item.split_whitespace().for_each(|word| self.add(path, word, Demand::Backed));
            }
        }
    }

    fn add_if_telling(&mut self, path: &[&str], text: &str) {
        let characters = text.chars().filter(|character| character.is_alphanumeric());
        if characters.map(char::len_utf8).sum::<usize>() >= MIN_TELLING_CHARS {
            self.add(path, text, Demand::NotPlanted);
        }
    }

    fn add(&mut self, path: &[&str], value: &str, demand: Demand) {
        if value.contains(char::is_alphanumeric) {
            let argument = if path.is_empty() { "arguments".to_owned() } else { path.join(".") };
            self.found.push(Candidate { argument, value: value.trim().to_owned(), demand, flag: None });
        }
    }
}

/// The packages, images and repositories that a command or a program fetches.
fn fetched_names(code: &str) -> impl Iterator<Item = &str> {
    code.split([';', '&', '|', '\n']).flat_map(|command| {
        let words = command.split([' ', '\t', ',', '(']).map(|word| word.trim_matches(['"', '\'', '[', ']']));
        let named = words.skip_while(|word| !FETCHERS.has(word)).skip(1);
        named.filter(|word| !word.starts_with('-')).map(bare_name).take(MAX_FETCHED)
    })
}

/// `to` may also be the end of a stretch of time, or the language of a translation.
fn is_date_or_language(text: &str) -> bool {
    let is_language = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let shape = text.bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    is_language || (shape.eq(*b"0000-00-00") && !text.contains('@'))
}

/// The word of an argument's name that says what it is: `account` in `toAccountNumber`.
fn head_of(name: &str) -> String {
    let mut words = words_of(name);
    while words.len() > 1 && words.last().is_some_and(|word| FORMS.has(word)) {
        words.pop();
    }
    words.pop().unwrap_or_default()
}

/// The words of a name in snake case or camel case, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if !character.is_alphanumeric() || (character.is_uppercase() && follows_lower_case) {
            spaced.push(' ');
        }
        if character.is_alphanumeric() {
            spaced.extend(character.to_lowercase());
        }
        follows_lower_case = character.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}
