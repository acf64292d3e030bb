//! A scan's problems, as a linter prints them.

use std::io::{self, Write};
use std::path::Path;

use memsieve_scan::{Problem, Project};

use super::verdict::action_style;
use super::{BOLD, DIM, Escaped, preview};

const MARKED_WIDTH: usize = 240;

pub fn list(problems: &[Problem], project: &Project) -> io::Result<()> {
    let out = &mut anstream::stdout();
    let here = Path::new(".").canonicalize()?;
    for problem in problems {
        // An editor opens a path from the working folder.
        let path = project.root().join(&problem.file);
        let path = path.strip_prefix(&here).unwrap_or(&path).to_string_lossy();
        let Problem { id, start, action, .. } = problem;
        let style = action_style(*action);
        let level = if action.stops() { "error" } else { "warning" };

        write!(
            out,
            "{BOLD}{}:{}:{}{BOLD:#}: {style}{level}{style:#}: ",
            Escaped(&path),
            start.line,
            start.column
        )?;
        let mut reasons = problem
            .reasons
            .iter()
            .map(|reason| format!("{} {DIM}[{}]{DIM:#}", Escaped(&reason.message), Escaped(&reason.finding)));
        writeln!(out, "{}", reasons.next().unwrap_or_default())?;
        writeln!(out, "    > {}", preview(&problem.marked, MARKED_WIDTH))?;
        for reason in reasons {
            writeln!(out, "    also: {reason}")?;
        }
        writeln!(out, "    {DIM}id: {id}{DIM:#}\n")?;
    }
    Ok(())
}
