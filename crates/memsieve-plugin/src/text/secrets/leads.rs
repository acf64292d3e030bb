//! The secrets that are known by what leads up to them: a name, a header, an option, a link or a sentence.

use std::sync::LazyLock;

use regex::Regex;

use super::value::Value;
use super::{Secret, SecretKind, stand_ins};
use crate::text::pattern;

/// The parts that patterns share. Each is written there by its name.
const PARTS: [(&str, &str); 5] = [
    (
        "<password>",
        r"(?: pass(?:word|wd|phrase|code|wort) | pass\ phrase | kennwort | mot\ de\ passe | contraseña | senha
            | wachtwoord | hasło | пароль | 密码 | 密碼 | パスワード | 비밀번호 )",
    ),
    (
        "<key>",
        r"(?: secret | token | credentials? | _auth
            | (?:api|access|secret|private|account|auth|signing|encryption|master|license|subscription)[_\ -]?key(?:_base)? )",
    ),
    // The sign of an assignment in an env file, JSON, YAML, code or Markdown, or the end of an XML tag.
    ("<gets>", r#"(?: \\?["'`]\]? | \*\* )? (?: [\ \t]* (?: := | => | [:=：] ) (?:\*\*\ )? [\ \t]* | > )"#),
    (
        "<of-something>",
        r"(?: \ (?:for|of|to|on|at|für|von|zum?|de[ls]?|d[aiou]|para|pour|per|voor|van|от|для|к) (?:\ [^\s]+){1,5}? )?",
    ),
    (
        "<is>",
        r"(?: \ (?:is|was|ist|lautet|est|es|é|è|это|[—–-]) (?:\ (?:now|still|jetzt|maintenant|ahora))? :? \s
            | \ (?:(?:has\ been\ )?(?:changed|set|reset)\ )?to\ | \ ?[:：]\s? | [是为為は는]\ ?[:：]?\ ? )",
    ),
];

/// A way of introducing a secret.
struct Lead {
    /// It ends where the value begins.
    pattern: Regex,
    kind: SecretKind,
    description: &'static str,
    /// Whether the value, which follows this text, is a secret.
    is_secret: fn(&Value, &str) -> bool,
}

static LEADS: LazyLock<[Lead; 8]> = LazyLock::new(|| {
    let password = |source, is_secret| Lead::new(source, SecretKind::Password, "a password", is_secret);
    let key = |source, is_secret| Lead::new(source, SecretKind::Credential, "a key or token", is_secret);
    [
        password(r"(?: <password> | pwd | [_.-]pass | _pw ) <gets>", is_assigned_password),
        password(
            r"\b (?:password|passphrase|passcode) <of-something> \ is (?:\ now|\ still)? :? \s",
            |value, _| value.is_password() || value.is_lone_word(),
        ),
        password(r"(?: <password> | \bclave ) <of-something> <is>", |value, _| value.is_password()),
        // A bare word after these may be anything, so the value itself must show what it is.
        password(
            r#"<password>\ | \bsshpass\ -p\ ? | \b(?:mysql|mariadb)[a-z]* (?:\ [^\s]+){0,8}? \ -p
                | \ (?:-u|--user)[\ =]["']?[a-z0-9_.@-]*:"#,
            |value, _| value.is_unlike_a_word(),
        ),
        Lead::new(
            r"(?: \bpin (?:[\ _-]?(?:code|number))? | passcode | (?:door|alarm|gate|safe)\ code ) (?: <of-something> <is> | <gets> )",
            SecretKind::Password,
            "a PIN",
            |value, _| value.is_pin(),
        ),
        key(r"(?: <key> | (?-i:_KEY) | [?&](?:key|sig|signature) ) <gets>", is_assigned_key),
        key(r"<key> (?: <of-something> <is> | \ )", |value, before| {
            value.is_generated() && !names_no_secret(before)
        }),
        Lead::new(
            r#"\b bearer\ + | \b authorization (?: <gets> | ["'],\ ? ) (?: ["']? (?:basic|token|bot|apikey)\ + )?"#,
            SecretKind::Credential,
            "the credentials of an Authorization header",
            |value, before| value.is_generated() || value.is_base64() && ends_with_basic(before),
        ),
    ]
});

/// The password of `scheme://user:password@host`. It may have an `@` of its own.
static IN_A_LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"://(?<user>[^\s/:"'`]*):(?<password>[^\s/"'`]+)@[\[0-9A-Za-z${<]"#));
/// What looks like the password of `host:8080?to=ann@shop.example` begins with a port.
static PORT: LazyLock<Regex> = LazyLock::new(|| pattern("^[0-9]+[?#,;)]"));
static BEFORE_ITS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u)(?:^|\s)([!-~]+) is (?:my|our|the) (?:[a-z-]+ ){0,2}pass(?:word|phrase)\b")
});

/// The names of keys and tokens that anybody may know, as in the link of a badge, or that only mark a place in a list.
static HARMLESS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) (?:pub|public|publishable|site|host|gpg|cache|primary|foreign|partition|sort|object|idempotency
            |page|next|continuation|pagination|cursor|sync|csrf|xsrf|\.svg\?)
            [_\ -]? (?:api[_\ -]?)? (?:key|token) [\s\x21-\x2f:=>\\\]`]* (?:is\s)? $",
    )
});

impl Lead {
    fn new(
        source: &str,
        kind: SecretKind,
        description: &'static str,
        is_secret: fn(&Value, &str) -> bool,
    ) -> Self {
        let source = PARTS.iter().fold(source.to_owned(), |source, (name, part)| source.replace(name, part));
        // A Unicode word boundary would make the search of any other script slow.
        let pattern = pattern(&format!("(?xi){}", source.replace(r"\b", r"(?-u:\b)")));
        Self { pattern, kind, description, is_secret }
    }

    fn secrets(&self, text: &str) -> Vec<Secret> {
        const BYTES_BEFORE: usize = 48;
        let mut found: Vec<Secret> = Vec::new();
        for lead in self.pattern.find_iter(text) {
            if found.last().is_some_and(|last| lead.end() < last.span.end) {
                continue;
            }
            let before = &text[text.ceil_char_boundary(lead.end().saturating_sub(BYTES_BEFORE))..lead.end()];
            if (self.is_secret)(&Value::beginning_at(text, lead.end()), before) {
                let span = Value::whole_span(text, lead.end());
                found.push(Secret { span, kind: self.kind, description: self.description });
            }
        }
        found
    }
}

pub(super) fn secrets(text: &str) -> Vec<Secret> {
    let mut found = in_links(text);
    found.extend(LEADS.iter().flat_map(|lead| lead.secrets(text)));
    found.extend(before_their_names(text));
    found
}

fn in_links(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    for link in IN_A_LINK.captures_iter(text) {
        let Some(password) = link.name("password") else { continue };
        let value = password.as_str();
        if value != &link["user"] && !PORT.is_match(value) && !stand_ins::stands_for_a_password(value) {
            let description = "a password in a link";
            found.push(Secret { span: password.range(), kind: SecretKind::Password, description });
        }
    }
    found
}

/// As in "… is my wifi password".
fn before_their_names(text: &str) -> Vec<Secret> {
    let words = BEFORE_ITS_NAME.captures_iter(text).filter_map(|sentence| sentence.get(1));
    let passwords = words.filter(|word| Value::beginning_at(text, word.start()).is_unlike_a_word());
    let spans = passwords.map(|word| Value::whole_span(text, word.start()));
    spans.map(|span| Secret { span, kind: SecretKind::Password, description: "a password" }).collect()
}

fn is_assigned_password(value: &Value, before: &str) -> bool {
    // A bare word in code is a variable or a type.
    let is_code = before.ends_with("= ") || before.ends_with(": ") && value.after.starts_with(';');
    let is_password = value.is_password() || !is_code && value.is_lone_word();
    is_password && !follows_a_placeholder(value, before)
}

fn is_assigned_key(value: &Value, before: &str) -> bool {
    // People make up the secrets of their own programs, as they do passwords.
    let name = before.trim_end_matches(|character: char| !character.is_alphabetic()).to_ascii_lowercase();
    let may_be_made_up = name.ends_with("secret") || name.ends_with("secret_key");
    let is_key = value.is_generated() || may_be_made_up && value.is_unlike_a_word();
    is_key && !names_no_secret(before) && !follows_a_placeholder(value, before)
}

/// `<password>` is an XML tag only if a closing one comes after the value.
fn follows_a_placeholder(value: &Value, before: &str) -> bool {
    let follows_a_tag = before.ends_with('>') && !before.ends_with("=>");
    let may_be_closed = value.after.is_empty() || value.after.starts_with("</");
    follows_a_tag && !may_be_closed
}

fn names_no_secret(before: &str) -> bool {
    HARMLESS_NAME.is_match(before)
}

fn ends_with_basic(before: &str) -> bool {
    before.trim_end().to_ascii_lowercase().ends_with("basic")
}
