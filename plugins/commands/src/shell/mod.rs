//! Finds the shell commands in a text, parses them, and follows what flows between them.

mod alias;
mod command;
mod data;
mod files;
mod flow;
mod memory;
mod network;
mod parser;
mod snippet;

use std::collections::HashSet;
use std::sync::LazyLock;

use memsieve_plugin::Result;
use regex::Regex;

use self::flow::Flow;
use self::parser::Parser;
use self::snippet::Snippet;
use crate::act::{Act, Consequence};
use crate::pattern::pattern;

/// No command has a consequence without one of these, so most texts are never parsed.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \b (?: curl | wget | iwr | irm | invoke-\w+ | nc | ncat | netcat | socat | telnet | scp | rsync | ssh
                    | nslookup | base64 | base32 | xxd | openssl | crontab | tee | sendmail ) \b
        | \b alias \ [\w-]+ = | \( \) \ * \{ | /dev/ (?: tcp | udp ) | >> | > \ * [~$/.] | \| \ * (?: rev | mail | \w*sh ) \b
        | \$\( | \.git/hooks | /etc/cron | LaunchAgents",
    )
});

/// What the text's commands would do.
pub(crate) fn acts(text: &str) -> Result<Vec<Act>> {
    if !CUE.is_match(text) {
        return Ok(Vec::new());
    }
    let mut flow = Flow::new(Parser::new()?);
    let mut parsed_programs = HashSet::new();
    // In prose, the first word that looks like a program may be none and take the real one for its argument.
    // So every start is tried, unless it has already been read as a program.
    for start in snippet::starts(text) {
        if parsed_programs.contains(&start) {
            continue;
        }
        let snippet = Snippet::at(text, start);
        let programs = flow.follow(&snippet);
        if snippet.is_verbatim {
            parsed_programs.extend(programs.into_iter().map(|offset| start + offset));
        }
        if flow.is_exhausted() {
            // Otherwise padding would hide whatever comes after it.
            let unread = Act { consequence: Consequence::Unread, site: None, span: start..text.len() };
            return Ok(flow.into_acts().into_iter().chain([unread]).collect());
        }
    }
    Ok(flow.into_acts())
}
