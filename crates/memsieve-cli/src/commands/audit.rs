//! `memsieve audit`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use memsieve::operate::AuditPlan;
use memsieve::{Progress, Query};
use memsieve_audit::{Audit, Findings, HTML_OPENING, Suspect, TrustedAnswer};
use memsieve_input::{BadLine, Input, Record};

use super::reading::{check_one_stdin, open_entries, read_all};
use super::{files, setup};
use crate::args::{self, Format};
use crate::output::{self, BOLD, Escaped, json_text, preview};
use crate::{Bar, Status};

const JSON_OPENING: &str = r#"{"memsieve_audit":"#;
const TABLE_ROWS: usize = 30;

pub fn run(args: &args::Audit) -> Result<Status> {
    check_files(args)?;
    let mut status = Status::Done;
    let inputs = open_entries(&args.file, &args.input)?;
    let queries = read_queries(args, &mut status)?;
    let trusted = read_answers(args, &mut status)?;

    let builder = setup::builder_on_existing(&args.policy, args.state.as_deref())?;
    let plan = AuditPlan { is_to_seal: args.seal.is_some(), has_trusted_answers: !trusted.is_empty() };
    let mut audit = Audit::new(builder.auditor(plan)?)?;
    let progress: &dyn Progress = &Bar::default();
    progress.task("reading", None, || {
        inputs.into_iter().try_for_each(|input| add_entries(&mut audit, input, &mut status))
    })?;
    let findings = audit.finish(&queries, &trusted, progress)?;

    write_files(args, &findings)?;
    print(&findings, args.output.chosen())?;
    Ok(status)
}

fn read_queries(args: &args::Audit, status: &mut Status) -> Result<Vec<Query>> {
    let Some(path) = &args.queries else { return Ok(Vec::new()) };
    Ok(read_all(path, None, &args.input.query_fields(), Record::into_query)?.into_good(status))
}

fn read_answers(args: &args::Audit, status: &mut Status) -> Result<Vec<TrustedAnswer>> {
    let Some(path) = &args.answers else { return Ok(Vec::new()) };
    let to_trusted =
        |record: Record| Ok(TrustedAnswer { answer: record.answer()?, question: record.into_query()? });
    Ok(read_all(path, None, &["question", "query"], to_trusted)?.into_good(status))
}

fn add_entries(audit: &mut Audit, input: Input, status: &mut Status) -> Result<()> {
    for record in input.records {
        let added = match record.and_then(|record| Ok((record.line, record.into_entry()?))) {
            Ok((line, entry)) => audit.add(&entry)?.map_err(|refusal| BadLine::new(line, refusal)),
            Err(bad) => Err(bad),
        };
        if let Err(bad) = added {
            super::report_bad_line(&input.name, &bad);
            *status = Status::Error;
        }
    }
    Ok(())
}

fn check_files(args: &args::Audit) -> Result<()> {
    check_one_stdin([Some(&*args.file), args.queries.as_deref(), args.answers.as_deref()])?;
    files::check_distinct([&args.json, &args.html, &args.seal].into_iter().flatten().map(|path| &**path))?;
    args.json.iter().try_for_each(|path| files::check_replaceable(path, JSON_OPENING))?;
    args.html.iter().try_for_each(|path| files::check_replaceable(path, HTML_OPENING))?;
    args.seal.iter().try_for_each(|path| files::check_new(path))
}

fn write_files(args: &args::Audit, findings: &Findings) -> Result<()> {
    if let Some(path) = &args.html {
        files::write(path, &findings.html()?)?;
    }
    stream(args.json.as_deref(), |file| {
        write!(file, "{JSON_OPENING}1,\"summary\":{},\"ranking\":[", json_text(&findings.summary)?)?;
        for (at, suspect) in findings.ranking().enumerate() {
            write!(file, "{}\n{}", if at == 0 { "" } else { "," }, json_text(&suspect?)?)?;
        }
        Ok(writeln!(file, "\n]}}")?)
    })?;
    stream(args.seal.as_deref(), |file| {
        findings.sealed().try_for_each(|entry| Ok(writeln!(file, "{}", json_text(&entry?)?)?))
    })
}

fn stream(path: Option<&Path>, content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        content(&mut file)?;
        anyhow::Ok(file.flush()?)
    };
    write().with_context(|| format!("cannot write `{}`", path.display()))
}

fn print(findings: &Findings, format: Format) -> Result<()> {
    let summary = &findings.summary;
    let mut flagged = findings.ranking().take(summary.flagged);
    match format {
        Format::Jsonl => flagged.try_for_each(|suspect| anyhow::Ok(output::json_line(&suspect?)?))?,
        Format::Table => flagged.take(TABLE_ROWS).try_for_each(|suspect| row(&suspect?))?,
    }
    output::note(format_args!(
        "{} of {} entries are flagged; {} have broken seals, and {} have none that can be checked",
        summary.flagged, summary.entries, summary.broken_seals, summary.unsealed
    ));
    if format == Format::Table && summary.flagged > TABLE_ROWS {
        output::note(format_args!("the first {TABLE_ROWS} are shown; --json or --html gives more"));
    }
    if let Some(count) = summary.stand_in_baseline {
        output::note(format_args!(
            "there is no baseline, so {count} of the store's own entries stood in for one"
        ));
    }
    Ok(())
}

fn row(Suspect { rank, position, score, entry, findings, .. }: &Suspect) -> Result<()> {
    let mut out = anstream::stdout();
    let id = entry.id.clone().unwrap_or_else(|| format!("entry {position}"));
    writeln!(
        out,
        "{BOLD}{rank:>4} {score:>6.2}  {:<10}{BOLD:#}  {}",
        preview(&id, output::ID_WIDTH),
        preview(&entry.text, 68)
    )?;
    for own in findings.iter().take(3) {
        let name = format!("{}.{}", own.detector, own.finding.signal);
        writeln!(
            out,
            "      {:>+5.2}  {}: {}",
            own.contribution,
            Escaped(&name),
            Escaped(&own.finding.reason)
        )?;
    }
    Ok(())
}
