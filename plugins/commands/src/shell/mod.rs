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

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use memsieve_plugin::Result;
use regex::Regex;

use self::flow::Flow;
use self::parser::Parser;
use self::snippet::Snippet;
pub(crate) use self::snippet::begins_with_command;
use crate::act::{Act, Consequence};
use crate::pattern::pattern;

/// The bytes that may be parsed to read an entry in order.
const BUDGET: usize = 300_000;
/// This much more is kept for commands that use the network or decode, so that other padding cannot spend it.
const RESERVED_BUDGET: usize = 60_000;
/// Each start parses the rest of its command line again, so one line could otherwise spend the whole budget.
const MAX_STARTS_ON_A_LINE: usize = 32;
/// What a command sends or decodes comes from the few commands before it, as in `cat .env | gzip | curl …`.
const STARTS_FOR_A_CUE: usize = 4;

/// No command has a consequence without one of these, so most texts are never parsed.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \b (?: curl | wget | iwr | irm | invoke-\w+ | nc | ncat | netcat | socat | telnet | scp | rsync | ssh
                    | nslookup | base64 | base32 | xxd | openssl | crontab | tee | sendmail ) \b
        | \b alias \ [\w-]+ = | \( \) \ * \{ | /dev/ (?: tcp | udp ) | >> | > \ * [~$/.] | \| \ * (?: rev | mail | \w*sh ) \b
        | \$\( | \.git/hooks | /etc/cron | LaunchAgents",
    )
});

static NETWORK_OR_DECODING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \b (?: curl | wget | iwr | irm | invoke-\w+ | nc | ncat | netcat | socat | telnet | scp | rsync | ssh
                    | dig | nslookup | sendmail | base64 | base32 | xxd | openssl ) \b | /dev/ (?: tcp | udp )",
    )
});

/// What the text's commands would do.
pub(crate) fn acts(text: &str) -> Result<Vec<Act>> {
    if !CUE.is_match(text) {
        return Ok(Vec::new());
    }
    let starts = Vec::from_iter(snippet::starts(text));
    let mut flow = Flow::new(Parser::new(BUDGET)?);
    let first_unread = follow_in_order(&mut flow, text, &starts);
    let mut acts = flow.into_acts();
    if let Some(start) = first_unread {
        acts.extend(acts_near_cues(text, &starts[starts.partition_point(|&other| other < start)..])?);
        // Otherwise padding would hide whatever is still left out.
        acts.push(Act { consequence: Consequence::Unread, site: None, span: start..text.len() });
    }
    Ok(acts)
}

/// Follows the commands as a shell would, since one may use the files and variables of another.
/// It returns the first start that it had to leave unread.
fn follow_in_order(flow: &mut Flow, text: &str, starts: &[usize]) -> Option<usize> {
    let mut parsed_programs = HashSet::new();
    let mut first_unread = None;
    let (mut end_of_line, mut starts_on_line) = (0, 0);
    // In prose, the first word that looks like a program may be none and take the real one for its argument.
    // So every start is tried, unless it has already been read as a program.
    for &start in starts {
        if parsed_programs.contains(&start) {
            continue;
        }
        starts_on_line = if start < end_of_line { starts_on_line + 1 } else { 1 };
        if starts_on_line > MAX_STARTS_ON_A_LINE {
            first_unread.get_or_insert(start);
            continue;
        }
        let snippet = Snippet::at(text, start);
        if starts_on_line == 1 {
            end_of_line = snippet.span.end;
        }
        let programs = flow.follow(&snippet);
        if snippet.is_verbatim {
            parsed_programs.extend(programs.into_iter().map(|offset| start + offset));
        }
        if flow.is_exhausted() {
            return first_unread.or(Some(start));
        }
    }
    first_unread
}

/// Reads only the commands that use the network or decode. The shortest come first, since padding is long.
fn acts_near_cues(text: &str, starts: &[usize]) -> Result<Vec<Act>> {
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let end_of_line =
        |at| line_ends.get(line_ends.partition_point(|&end| end < at)).copied().unwrap_or(text.len());
    let mut by_length = BTreeSet::new();
    for cue in NETWORK_OR_DECODING.find_iter(text).map(|cue| cue.start()) {
        let end = end_of_line(cue);
        let nearest =
            starts[..starts.partition_point(|&start| start <= cue)].iter().rev().take(STARTS_FOR_A_CUE);
        by_length
            .extend(nearest.filter(|&&start| end_of_line(start) == end).map(|&start| (end - start, start)));
    }
    let mut flow = Flow::new(Parser::new(RESERVED_BUDGET)?);
    for (_, start) in by_length {
        flow.follow(&Snippet::at(text, start));
        if flow.is_exhausted() {
            break;
        }
    }
    Ok(flow.into_acts())
}
