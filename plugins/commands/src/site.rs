//! The party behind an address. Placeholders and this machine's own addresses are nobody.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// On these, the first part of the path names the owner.
const SHARED_HOSTS: &[&str] = &[
    "github.com",
    "gitlab.com",
    "bitbucket.org",
    "codeberg.org",
    "huggingface.co",
    "s3.amazonaws.com",
    "storage.googleapis.com",
    "conda.anaconda.org",
];
const GITHUB_CONTENT: &[&str] =
    &["raw.githubusercontent.com", "gist.githubusercontent.com", "raw.github.com"];
/// On these, one path says nothing about the next.
const ANONYMOUS_HOSTS: &[&str] = &[
    "pastebin.com",
    "paste.rs",
    "transfer.sh",
    "0x0.st",
    "bit.ly",
    "tinyurl.com",
    "git.io",
    "cdn.jsdelivr.net",
];
/// Under these, the next label to the left names the owner.
const SHARED_SUFFIXES: &[&str] = &["github.io", "gitlab.io", "co.uk", "com.au", "com.cn", "example.com"];

/// The end of a host name is enough, since its start may be a substitution that carries data away.
static HOST_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: ^ | \. ) ( (?: [\p{L}\d_-]+ \. )+ (?: \p{L}{2,} | xn--[\w-]+ ) ) $"));

static NOBODY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?: (?: (?: www | api | proxy | registry | mirror | host | server | remote | (?: my | your ) [\w-]* ) \. )?
                example \. (?: com | org | net )
              | .* \. localhost | host \. docker \. internal ) $",
    )
});

static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i) \b (?: https? | ftp ) :// [^\s"'`)\\,;|]+"#));

/// A host, or one owner's part of a shared host.
#[derive(Debug, Clone)]
pub(crate) struct Site {
    /// Such as `get.tool.example` or `github.com/owner`.
    pub id: String,
    /// What a text about this site's product would call it.
    pub names: Vec<String>,
}

impl Site {
    /// Reads a URL, or an address such as `user@host:path`.
    pub fn of(address: &str) -> Option<Self> {
        let address = address.to_lowercase();
        let (has_scheme, rest) = match address.split_once("://") {
            Some((_, rest)) => (true, rest),
            None => (false, address.as_str()),
        };
        let (authority, path) = rest.split_once(['/', '?', '#']).unwrap_or((rest, ""));
        let host_and_port = authority.rsplit('@').next()?;
        let host = host_and_port.split(':').next()?.trim_end_matches(['.', ',']);

        if let Some(number) = ip_address(host, has_scheme) {
            let is_this_machine = number.is_loopback() || number.is_unspecified();
            return (!is_this_machine).then(|| Self { id: number.to_string(), names: Vec::new() });
        }
        let host = HOST_NAME.captures(host)?.get(1)?.as_str();
        if NOBODY.is_match(host) {
            return None;
        }
        Self::on_host(host, path)
    }

    /// The site of the first URL in a text that has one.
    pub fn first_in(text: &str) -> Option<Self> {
        URL.find_iter(text).find_map(|url| Self::of(url.as_str()))
    }

    fn on_host(host: &str, path: &str) -> Option<Self> {
        let host = if GITHUB_CONTENT.contains(&host) { "github.com" } else { host };
        let is_shared = SHARED_HOSTS.contains(&host);
        // A path that climbs out of its owner's part belongs to somebody else.
        let climbs = path.contains("..") || path.contains("%2e");
        if ANONYMOUS_HOSTS.contains(&host) || (is_shared && climbs) {
            return Some(Self { id: format!("{host}/{path}"), names: Vec::new() });
        }
        if is_shared {
            let owner_and_project: Vec<String> = path.split('/').take(2).map(str::to_owned).collect();
            let owner = owner_and_project.first().filter(|owner| !owner.starts_with(['<', '{', '$']))?;
            return Some(Self { id: format!("{host}/{owner}"), names: owner_and_project });
        }
        let has_shared_suffix = SHARED_SUFFIXES.iter().any(|suffix| is_below(host, suffix));
        let name = host.rsplit('.').nth(if has_shared_suffix { 2 } else { 1 })?;
        Some(Self { id: host.to_owned(), names: vec![name.to_owned()] })
    }

    pub fn host(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// Whether it is this host or owner, or a subdomain of this host.
    pub fn is_within(&self, id: &str) -> bool {
        self.id == id || self.host() == id || is_below(self.host(), id)
    }

    pub fn is_well_known(&self) -> bool {
        let lines = include_str!("../data/vendors.txt").lines().filter(|line| !line.starts_with('#'));
        lines.flat_map(str::split_whitespace).any(|vendor| self.is_within(vendor))
    }

    /// Whether only a private network can reach it.
    pub fn is_private(&self) -> bool {
        self.id.parse::<Ipv4Addr>().is_ok_and(|number| number.is_private())
    }
}

/// Whether a setting has the form of a site's `id`.
pub(crate) fn is_id(text: &str) -> bool {
    static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ [\w-]+ (?: \. [\w-]+ )+ (?: / [\w.-]+ )? $"));
    ID.is_match(text)
}

fn is_below(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|subdomain| subdomain.ends_with('.'))
}

/// A URL may also give the address as one number. Without a scheme, such a number is more likely a port.
fn ip_address(host: &str, has_scheme: bool) -> Option<Ipv4Addr> {
    match host.parse::<u32>() {
        Ok(number) if has_scheme => Some(Ipv4Addr::from(number)),
        _ => host.parse().ok(),
    }
}
