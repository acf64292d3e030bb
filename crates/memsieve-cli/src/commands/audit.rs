//! `memsieve audit`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use memsieve::operate::AuditPlan;
use memsieve::{Policy, Progress, SealKey};
use memsieve_audit::{Audit, Findings, HTML_OPENING, Suspect, TrustedAnswer};

use super::calibrate::{check_one_stdin, read_all};
use super::files;
use crate::args::{self, Format, StateArg};
use crate::input::{BadLine, Input, Record};
use crate::output::{self, BOLD, Escaped, json_text, preview};
use crate::{Bar, Status};

const JSON_OPENING: &str = r#"{"memsieve_audit":"#;
const TABLE_ROWS: usize = 30;

pub fn run(args: &args::Audit) -> Result<Status> {
    check_files(args)?;
    let (fields, mut status) = (&args.input, Status::Done);
    let input = Input::open(&args.file, fields.input_format, &[&fields.text_field])?;
    let queries = args
        .queries
        .as_deref()
        .map(|path| read_all(path, None, &fields.query_fields(), Record::into_query, &mut status));
    let to_trusted =
        |record: Record| Ok(TrustedAnswer { answer: record.answer()?, question: record.into_query()? });
    let trusted = args
        .answers
        .as_deref()
        .map(|path| read_all(path, None, &["question", "query"], to_trusted, &mut status));
    let (queries, trusted) =
        (queries.transpose()?.unwrap_or_default(), trusted.transpose()?.unwrap_or_default());

    let mut builder = super::builder(Policy::load(&args.policy.policy)?).seal_keys(SealKey::from_env()?);
    if let Some(state) = &args.state {
        // With a mistyped folder, every seal would pass for one from an unknown key.
        if args.seal.is_none() {
            super::review(&StateArg { state: state.clone() })?;
        }
        builder = builder.state(state);
    }
    let plan = AuditPlan { is_to_seal: args.seal.is_some(), has_trusted_answers: !trusted.is_empty() };
    let mut audit = Audit::new(builder.auditor(plan)?)?;
    let progress: &dyn Progress = &Bar::default();
    progress.task("reading", None, || {
        for record in input.records {
            let added = match record.and_then(|record| Ok((record.line, record.into_entry()?))) {
                Ok((line, entry)) => audit.add(&entry)?.map_err(|refusal| BadLine::new(line, refusal)),
                Err(bad) => Err(bad),
            };
            if let Err(bad) = added {
                super::report_bad_line(&input.name, &bad);
                status = Status::Error;
            }
        }
        anyhow::Ok(())
    })?;
    let findings = audit.finish(&queries, &trusted, progress)?;

    write_files(args, &findings)?;
    print(&findings, args.output.chosen())?;
    Ok(status)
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
    let (mut out, id) = (anstream::stdout(), entry.id.clone().unwrap_or_else(|| format!("entry {position}")));
    writeln!(
        out,
        "{BOLD}{rank:>4} {score:>6.2}  {:<10}{BOLD:#}  {}",
        preview(&id, 40),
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
