//! `memsieve scan`.

use std::path::Path;

use anyhow::{Result, ensure};
use memsieve::{Policy, Progress};
use memsieve_scan::{Accepted, Found, MemoryFile, Problem, Project, Revision, Scanner, Wanted, sarif};

use super::setup;
use crate::args::{Scan, ScanFormat};
use crate::{Bar, Status, output};

pub fn run(args: &Scan) -> Result<Status> {
    let project = Project::around(Path::new("."));
    let policy = Policy::load(&args.policy)?;
    let revision = args.since.as_deref().map(|name| Revision::named(name, &project)).transpose()?;
    let mut accepted = Accepted::of(&project)?;
    let Found { files, mut errors } = memsieve_scan::find(&args.paths, wanted(args), &project);

    let mut problems = Vec::new();
    if !files.is_empty() {
        let cache = if args.no_cache { None } else { Scanner::usual_cache() };
        let scanner = Scanner::open(setup::stateless(policy), project.clone(), cache)?;
        for outcome in scan_each(&scanner, &files, revision.as_ref()) {
            match outcome {
                Ok(found) => problems.extend(found),
                Err(error) => errors.push(error),
            }
        }
    }

    accept(args, &problems, &mut accepted)?;
    let (quiet, problems): (Vec<Problem>, Vec<Problem>) =
        problems.into_iter().partition(|problem| !args.show_accepted && accepted.has(problem));
    match args.format {
        ScanFormat::Text => output::problem::list(&problems, &project)?,
        ScanFormat::Jsonl => problems.iter().try_for_each(output::json_line)?,
        ScanFormat::Sarif => output::json_line(&sarif::log(&problems, &errors))?,
    }
    errors.iter().for_each(output::error);
    summarise(args, files.len(), &problems, quiet.len());

    Ok(if !errors.is_empty() {
        Status::Error
    } else if problems.iter().any(|problem| problem.action >= args.fail_on) {
        Status::Flagged
    } else {
        Status::Done
    })
}

fn wanted(args: &Scan) -> Wanted {
    if args.all_markdown {
        Wanted::AndAllMarkdown
    } else if args.only_memory {
        Wanted::MemoryFiles
    } else {
        Wanted::AndNamedFiles
    }
}

fn scan_each(
    scanner: &Scanner,
    files: &[MemoryFile],
    revision: Option<&Revision>,
) -> Vec<memsieve_scan::Result<Vec<Problem>>> {
    let progress: &dyn Progress = &Bar::default();
    let scan = |file: &MemoryFile| {
        let text = memsieve_scan::read(&file.path)?;
        let earlier = revision.map(|revision| revision.loaded_text(file)).unwrap_or_default();
        scanner.scan(&file.path, &text, &earlier, progress)
    };
    let bytes = files.iter().flat_map(|file| file.path.metadata()).map(|metadata| metadata.len()).sum();
    let task = format!("scanning {}", counted(files.len(), "file"));
    progress.task(&task, Some(bytes), || files.iter().map(scan).collect())
}

fn accept(args: &Scan, problems: &[Problem], accepted: &mut Accepted) -> Result<()> {
    for id in &args.accept {
        let is_known = problems.iter().any(|problem| problem.id == *id);
        ensure!(is_known, "no problem in these files has the id `{id}`; its text may have changed");
    }
    for problem in problems.iter().filter(|problem| args.accept_all || args.accept.contains(&problem.id)) {
        accepted.add(problem)?;
    }
    Ok(())
}

fn summarise(args: &Scan, files: usize, problems: &[Problem], accepted: usize) {
    if files == 0 && !args.only_memory {
        return output::note("found no memory, rule or skill file; name a file, or give --all-markdown");
    }
    let mut summary = format!("{} in {}", counted(problems.len(), "problem"), counted(files, "file"));
    if accepted > 0 {
        summary += &format!(", and {accepted} accepted in {}", Accepted::FILE);
    }
    output::note(summary);
    if !problems.is_empty() && args.format == ScanFormat::Text {
        output::note("to keep one that is honest, run this again with --accept ID");
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
