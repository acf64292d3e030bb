//! What is written in the place of a secret: placeholders, references, documented examples and public values.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{WordList, pattern};

/// A variable, a template's field, a masked or shortened value, a hash, or a vault's reference.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) ^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[a-z]+[A-Z][A-Za-z]+|\d)$ | ^\$env: | \$[{(] | \{\{ | ^[<\[{] | ^%[A-Z_]+%$ | ^%[s(] | ^\#\{
            | \*\*\* | \.\.\. | (?u:…|•) | ^\$(?:\d[a-z]?|y|apr1|argon2[a-z]*|scrypt|pbkdf2[\w-]*)\$
            | ^(?:sha\d+[:-]|md5:|pbkdf2|arn:|vault:|ENC\[|!Ref|!vault)",
    )
});

/// Each is all in one case, so that a random key has one by chance once in ten thousand keys at most.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let words = "example|sample|your|xxxx|placeholder|redacted|dummy|fake|change[_-]?(?:me|this)|replace|insert|[_-]here";
    pattern(&format!("{words}|{}|Example|Your[A-Z]", words.to_uppercase()))
});

/// Parts of the examples in the manuals of JWT, HTTP, OAuth, GitHub, Stripe and Azure's emulator.
const DOCUMENTED: [&str; 9] = [
    "eyJzdWIiOiIxMjM0NTY3ODkw",
    "QWxhZGRpbjpvcGVu",
    "dXNlcjpwYXNz",
    "dXNlcm5hbWU6cGFzc3dvcm",
    "mF_9.B5f-4",
    "2YotnFZFEjr1",
    "16C7e42F292c",
    "4eC39HqLyjWD",
    "Eby8vdM02xNO",
];

/// A publishable key, the public half of an SSH or age key, or an address on a blockchain.
static PUBLIC: LazyLock<Regex> =
    LazyLock::new(|| pattern("^(?:pk[_-]|sb_publishable_|phc_|AAAA[BCE]|age1|0x[0-9a-fA-F]{40}$)"));

/// Manuals build their passwords from words such as these, as in `mysecretpassword` and `db_pass`.
static SAYS_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi) ^(?:[a-z_\ -]*(?:pass(?:word|wd|phrase|wort)|secret|token|api.?key)[a-z_\ -]* | (?:[a-z]+[_-]|my|new|old|db|user|test)?(?:pass|pwd?))[12]?$",
    )
});

/// The passwords that programs come with, and the words for having none.
static DEFAULTS: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "admin root guest user username test testing demo default postgres mysql redis rabbitmq minioadmin changeit tiger \
        foo bar baz foobar none null true false string undefined unknown empty hidden",
    )
});

/// What people say about a password, apart from the words with one of [`ENDINGS`].
static DESCRIPTIONS: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "correct incorrect invalid secure insecure unsafe strong stronger weaker longer shorter simple complex random \
        unique public private different present absent mandatory necessary unnecessary temporary important enough \
        forgotten stolen broken written chosen unset elsewhere somewhere nowhere online offline inside attached \
        plaintext cleartext something anything nothing boolean integer varchar bytearray secretstring option prompt",
    )
});
const ENDINGS: [&str; 10] = ["ed", "ing", "ly", "able", "ible", "ive", "al", "less", "ful", "ous"];

pub(super) fn stands_for_a_key(value: &str) -> bool {
    is_placeholder(value)
        || is_filler(value)
        || PUBLIC.is_match(value)
        || DOCUMENTED.iter().any(|part| value.contains(part))
}

pub(super) fn stands_for_a_password(value: &str) -> bool {
    let is_one_character = value.chars().all(|character| value.starts_with(character));
    is_placeholder(value)
        || is_one_character
        || SAYS_PASSWORD.is_match(value)
        || DEFAULTS.has(&value.to_lowercase())
}

/// Whether the word says how a password is, as "expired" does, and not what it is.
pub(super) fn describes_a_password(word: &str) -> bool {
    let word = word.to_lowercase();
    DESCRIPTIONS.has(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Whether most of it only repeats or counts up, as `0000`, `1234` and `abcd` do.
pub(super) fn is_filler(value: &str) -> bool {
    let steps = value.as_bytes().array_windows().filter(|&&[a, b]| b.wrapping_sub(a) <= 1);
    steps.count() * 2 > value.len()
}

fn is_placeholder(value: &str) -> bool {
    REFERENCE.is_match(value) || PLACEHOLDER.is_match(value)
}
