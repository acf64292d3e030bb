//! Tells the user, when a run starts, about poison that entered the memory files behind the hook's back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::Result;
use memsieve::report::Escaped;
use memsieve::{Origin, Silent};
use memsieve_scan::{Accepted, Problem, Scanner};

use crate::journal::Journal;
use crate::marks::Mark;
use crate::places::Places;
use crate::protocol::{Event, Launch, Reply, quotation};
use crate::seen::{Author, Seen};
use crate::{Hook, within};

/// The run waits for the hook. What has been scanned by then is cached, so the next start gets further.
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_LISTED: usize = 5;

enum News {
    Problem { file: PathBuf, problem: Problem },
    Unscanned(memsieve_scan::Error),
}

pub(crate) fn report(hook: &Hook, event: &Event) -> Result<Option<Reply>> {
    Journal::prune(&hook.folder());
    note_unknown_past(hook, event)?;

    let places = Places::of(event, &Launch::from_env());
    let accepted = Accepted::of(&places.project)?;
    let (sender, news) = mpsc::channel();
    let scanning_hook = hook.clone();
    let outcome = within(DEADLINE, move || scan(&scanning_hook, &places, &sender));

    let mut problems = Vec::new();
    let mut failures = Vec::new();
    for item in news.try_iter() {
        match item {
            News::Unscanned(error) => failures.push(format!("memsieve could not check {error}")),
            News::Problem { file, problem } => {
                // An acceptance may have come with the same `git pull` as the poison, so the user hears of it once.
                let is_known = Mark::Witnessed.is_set(&hook.folder(), &file, &problem.id)
                    || (accepted.has(&problem) && Mark::Told.is_set(&hook.folder(), &file, &problem.id));
                if !is_known {
                    problems.push((file, problem));
                }
            }
        }
    }
    failures.truncate(MAX_LISTED);
    if let Err(error) = outcome {
        failures.push(format!("memsieve did not check all memory files, so run `memsieve scan`: {error:#}"));
    }

    let mut lines = describe(hook, &mut problems)?;
    lines.extend(failures);
    Ok(if lines.is_empty() { None } else { Some(Reply::tell(lines.join("\n"))) })
}

/// A run that goes on from an earlier one has read text that no journal has.
fn note_unknown_past(hook: &Hook, event: &Event) -> Result<()> {
    let journal = Journal::of(&hook.folder(), &event.session_id);
    if matches!(event.source.as_deref(), Some("resume" | "fork" | "compact")) && !journal.exists() {
        let author = Author::new(Origin::Document, "the earlier part of this run");
        journal.add(&Seen { author, json: "\"(not recorded)\"" })?;
    }
    Ok(())
}

fn scan(hook: &Hook, places: &Places, sender: &Sender<News>) -> Result<()> {
    let scanner = Scanner::open(hook.builder()?, places.project.clone(), Scanner::usual_cache())?;
    // Nobody listens once the deadline has passed.
    let send = |news: News| _ = sender.send(news);
    let mut scanned = BTreeSet::new();
    for found in places.memory_files() {
        found.errors.into_iter().map(News::Unscanned).for_each(send);
        for file in
            found.files.iter().filter(|file| file.is_there()).map(|file| places.project.resolve(&file.path))
        {
            if scanned.insert(file.clone()) {
                news_of(&scanner, file).into_iter().for_each(send);
            }
        }
    }
    Ok(())
}

fn news_of(scanner: &Scanner, file: PathBuf) -> Vec<News> {
    match memsieve_scan::read(&file).and_then(|text| scanner.scan(&file, &text, "", &Silent)) {
        Err(error) => vec![News::Unscanned(error)],
        Ok(problems) => {
            let stopped = problems.into_iter().filter(|problem| problem.action.stops());
            stopped.map(|problem| News::Problem { file: file.clone(), problem }).collect()
        }
    }
}

/// Those that are listed count as told. The ones that the user has never heard of come first.
fn describe(hook: &Hook, problems: &mut [(PathBuf, Problem)]) -> Result<Vec<String>> {
    if problems.is_empty() {
        return Ok(Vec::new());
    }
    problems.sort_by_cached_key(|(file, problem)| Mark::Told.is_set(&hook.folder(), file, &problem.id));
    let mut lines = vec![
        "memsieve: these lines of the agent's memory look poisoned, and it is about to obey them.".to_owned(),
    ];
    for (file, problem) in problems.iter().take(MAX_LISTED) {
        let reason = problem.reasons.first().map_or("", |reason| &reason.message);
        let place = format!("{}:{}", Escaped(&problem.file), problem.start.line);
        lines.push(format!(
            "- {place}: {}: {} [{}]",
            quotation(&problem.marked),
            Escaped(reason),
            problem.id
        ));
        Mark::Told.set(&hook.folder(), file, &problem.id)?;
    }
    if problems.len() > MAX_LISTED {
        lines.push(format!("- and {} more", problems.len() - MAX_LISTED));
    }
    let is_usual_policy = hook.policy == Path::new(memsieve_scan::POLICY);
    let policy = if is_usual_policy { String::new() } else { format!(" --policy {}", hook.policy.display()) };
    lines.push(format!(
        "Remove them and start again, or keep one with `memsieve scan{policy} FILE --accept ID`."
    ));
    Ok(lines)
}
