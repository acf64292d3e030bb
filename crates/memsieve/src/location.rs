//! Whether a state's name means a folder or a database, and whether it is safe to show.
//!
//! A folder's name is shown in messages, and is made on disk. So a database's address that is
//! mistyped must never be taken for one.

use std::path::Path;
use std::sync::LazyLock;

use regex::RegexSet;

/// The forms of a database's address, right or wrong. The classes are ASCII's, which compile far faster.
const ADDRESSES: [&str; 6] = [
    "://",
    // A program that takes a URL for a path drops one of its slashes.
    r"(?i)(^[[:^word:]]*|/)postgres(ql)?:",
    // These two have `user:password@host`, with no scheme or a broken one.
    r"^[^/\\]{2,}:.*@",
    r"^([[:word:]:]+/|postgres(ql)?)/.*:.*@",
    r"(?i)password\s*=",
    r"(?i)^\s*([[:word:]]+\s*=.*[\s;])?(host|hostaddr|port|dbname|user|passfile|service|ssl[[:word:]]+|schema|pool_size)\s*=",
];
/// The signs of a password in an address.
const PASSWORDS: [&str; 4] = [
    r"(?i)password\s*=",
    // A colon before an `@` begins one, unless it is the scheme's.
    r"(?s):/?[^/].*@",
    r"(?s):.*:.*@",
    // A port that is no number is one whose host was left out.
    r":/+[^/\[]*:[0-9]*[^0-9/?,]",
];

static ADDRESS: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(ADDRESSES).ok());
static PASSWORD: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(PASSWORDS).ok());

/// Whether this name of a state means a folder. Anything else is a database's address, or an attempt at one.
pub fn is_folder(state: &Path) -> bool {
    ADDRESS.as_ref().is_some_and(|address| !address.is_match(&state.to_string_lossy()))
}

/// Whether this may be a database's address with a password in it, which no message should quote.
pub fn may_hold_password(text: &Path) -> bool {
    !is_folder(text) && PASSWORD.as_ref().is_none_or(|password| password.is_match(&text.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_may_have_an_odd_name() {
        let folders = [
            "state",
            "postgres",
            "/var/lib/postgres/state",
            "tenant=north/state",
            "./user=ann",
            "states/user:ann@example.com",
            r"C:\Users\ann@example.com\state",
            "backup-12:30",
        ];
        for folder in folders {
            assert!(is_folder(folder.as_ref()) && !may_hold_password(folder.as_ref()), "{folder}");
        }
    }

    #[test]
    fn an_address_is_no_folder_however_it_is_mistyped() {
        let with_password = [
            "postgres://ann:secret@db/agents",
            "postgers://ann:secret@db/agents",
            "postgres:/ann:secret@db/agents",
            "postgres//ann:secret@db/agents",
            "postgers:/ann:secret@db/agents",
            "/home/ann/postgres:/ann:secret@db/agents",
            "postgres/ann:secret@db/agents",
            "postgres://ann:secret/agents",
            "ann:secret@db/agents",
            "db/agents?password=secret",
            "hots=db password = secret",
            "Server=db;Password=secret",
        ];
        for address in with_password {
            assert!(!is_folder(address.as_ref()) && may_hold_password(address.as_ref()), "{address}");
        }
        for address in
            ["postgres://ann@db:5432/agents", "host=/tmp", " service = agents", "hots=db dbname=agents"]
        {
            assert!(!is_folder(address.as_ref()) && !may_hold_password(address.as_ref()), "{address}");
        }
    }
}
