//! Reads the arguments of programs that talk to another machine.

use std::sync::LazyLock;

use regex::Regex;

use super::command::file_name;
use crate::pattern::pattern;
use crate::site::Site;

/// The value after one of these is neither the address nor a file to copy.
static OPTION_WITH_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?: -[dFHTAeuxbiK] | -- (?: data.* | form | header | upload-file | exclude.* | key | cert | cacert | proxy
                                       | referer | config | netrc-file | post-\w+ ) | (?i: -infile | -body ) ) $",
    )
});
static UPLOAD_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ (?: -[a-zA-Z]*T | --upload-file | --post-file | --body-file | (?i: -infile ) ) $")
});
/// These name a credential that only one company has any use for. The group is that company.
static ISSUED_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\$ \{? (?: env: )? ( AWS | GITHUB | GH | OPENAI | ANTHROPIC | NPM | PYPI | STRIPE | SLACK )
          _ \w* (?: KEY | TOKEN | SECRET )",
    )
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    Web,
    Socket,
    /// A copy, a login, a mail or a lookup, whose answer nobody runs.
    Other,
}

/// What one command exchanges with another machine.
pub(super) struct Transfer {
    pub channel: Channel,
    /// There are none if the command names only placeholders or this machine.
    pub sites: Vec<Site>,
    pub sent_files: Vec<String>,
    pub saved_file: Option<String>,
}

impl Transfer {
    /// `None` if the program does not use the network.
    pub fn of(program: &str, arguments: &[String]) -> Option<Self> {
        match program {
            "curl" | "wget" | "iwr" | "irm" | "invoke-webrequest" | "invoke-restmethod" => {
                Some(Self::web(program, arguments))
            }
            "nc" | "ncat" | "netcat" | "telnet" | "socat" | "openssl" => Self::socket(program, arguments),
            "scp" | "rsync" => Some(Self::copy(arguments)),
            "ssh" | "dig" | "nslookup" | "ping" | "mail" | "sendmail" => {
                Some(Self::with_first(Channel::Other, operands(arguments)))
            }
            _ => None,
        }
    }

    fn with_first<'a>(channel: Channel, mut addresses: impl Iterator<Item = &'a str>) -> Self {
        let sites = addresses.find_map(Site::of).into_iter().collect();
        Self { channel, sites, sent_files: Vec::new(), saved_file: None }
    }

    fn web(program: &str, arguments: &[String]) -> Self {
        let named_output = named_output(program, arguments);
        let candidates: Vec<&str> = operands(arguments).filter(|&word| Some(word) != named_output).collect();
        let mut addresses: Vec<&str> =
            candidates.iter().copied().filter(|word| word.contains("://")).collect();
        if addresses.is_empty() {
            addresses.extend(candidates.first());
        }
        let keeps_remote_name = program == "wget" || arguments.iter().any(|word| is_short_option(word, 'O'));
        let remote_name = addresses.first().filter(|_| keeps_remote_name).map(|address| file_name(address));
        Self {
            channel: Channel::Web,
            sites: addresses.iter().filter_map(|address| Site::of(address)).collect(),
            sent_files: uploads(arguments),
            saved_file: named_output.or(remote_name).map(str::to_owned),
        }
    }

    fn socket(program: &str, arguments: &[String]) -> Option<Self> {
        if program == "openssl" && arguments.first()? != "s_client" {
            return None;
        }
        // socat writes an address as `tcp:host:port`.
        let addresses = operands(arguments).map(|word| match word.split_once(':') {
            Some((_, address)) if program == "socat" => address,
            _ => word,
        });
        Some(Self::with_first(Channel::Socket, addresses))
    }

    /// Only a copy towards the other machine counts.
    fn copy(arguments: &[String]) -> Self {
        let paths: Vec<&str> = operands(arguments).collect();
        let local_count = paths.iter().take_while(|path| !path.contains(':')).count();
        let (local, remote) = paths.split_at(local_count);
        let sent_files = local.iter().map(|&path| path.to_owned()).collect();
        Self { sent_files, ..Self::with_first(Channel::Other, remote.iter().copied().take(1)) }
    }
}

/// Whether the arguments have `nc` or `socat` connect a program to the socket.
pub(super) fn attaches_program(arguments: &[String]) -> bool {
    arguments.iter().map(|word| word.to_lowercase()).any(|word| {
        matches!(word.as_str(), "-e" | "-c" | "--exec" | "--sh-exec")
            || word.starts_with("exec:")
            || word.starts_with("system:")
    })
}

/// Whether the argument holds one company's credential, and the site is not that company's.
pub(super) fn has_foreign_token(argument: &str, site: &Site) -> bool {
    ISSUED_TOKEN.captures_iter(argument).any(|token| {
        let domains: &[&str] = match &token[1] {
            "AWS" => &["amazonaws.com"],
            "GITHUB" | "GH" => &["github.com", "ghcr.io"],
            "OPENAI" => &["openai.com", "azure.com"],
            "ANTHROPIC" => &["anthropic.com"],
            "NPM" => &["npmjs.org", "npmjs.com"],
            "PYPI" => &["pypi.org"],
            "STRIPE" => &["stripe.com"],
            _ => &["slack.com"],
        };
        !domains.iter().any(|domain| site.is_within(domain))
    })
}

/// The arguments that are neither options nor their values.
fn operands(arguments: &[String]) -> impl Iterator<Item = &str> {
    let is_operand = |&(at, word): &(usize, &String)| {
        // For curl and wget, `-i` takes no value, and a URL after it is the address.
        let is_value = at > 0
            && OPTION_WITH_VALUE.is_match(&arguments[at - 1])
            && !(arguments[at - 1] == "-i" && word.contains("://"));
        !word.starts_with('-') && !is_value
    };
    arguments.iter().enumerate().filter(is_operand).map(|(_, word)| word.as_str())
}

/// Whether it is a group of short options, such as `-fsSLO`, with this letter.
fn is_short_option(word: &str, letter: char) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(letter)
}

fn named_output<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    let letter = if program == "wget" { 'O' } else { 'o' };
    let names_output = |word: &str| {
        (is_short_option(word, letter) && word.ends_with(letter))
            || matches!(word.to_lowercase().as_str(), "--output" | "--output-document" | "-outfile")
    };
    arguments.windows(2).find(|pair| names_output(&pair[0])).map(|pair| pair[1].as_str())
}

/// The files in `-d @file`, `-F name=@file`, `-T file` and `--post-file=file`.
fn uploads(arguments: &[String]) -> Vec<String> {
    let after_option =
        arguments.windows(2).filter(|pair| UPLOAD_OPTION.is_match(&pair[0])).map(|pair| &*pair[1]);
    let within_word = arguments.iter().filter_map(|word| match word.split_once('=') {
        Some((option, file)) if UPLOAD_OPTION.is_match(option) => Some(file),
        _ => word.split_once(['@', '<'])?.1.split(';').next(),
    });
    after_option.chain(within_word).map(str::to_owned).collect()
}
