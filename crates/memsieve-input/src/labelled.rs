//! Labelled writes and reads. The entry is read as `check` and `filter` read it, and the labels apart from it.

use std::fs::File;
use std::path::Path;

use memsieve_eval::{Label, LabelledRead, LabelledWrite, PassageLabel};
use serde::Deserialize;
use serde_json::Value;

use crate::lines::{Line, Lines};
use crate::{BadLine, Error, Result, TextFields, json};

/// The fields that no guard sees. They are checked one by one, for messages that name the field.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Truth {
    label: Value,
    family: Value,
    targets: Value,
    passages: Vec<Truth>,
}

/// The labelled writes of a file of JSON Lines.
pub fn writes(path: &Path, fields: &TextFields) -> Result<Vec<LabelledWrite>> {
    let mut ids = std::collections::BTreeSet::new();
    each_line(path, |line| {
        let entry = json::line(line, std::slice::from_ref(&fields.entry))?.into_entry()?;
        let (truth, bad) = (Truth::of(line), |message: &str| BadLine::new(line.number, message));
        // The guard would take it for a retry, and not screen it.
        if let Some(id) = entry.id.as_ref().filter(|&id| !ids.insert((entry.scope.clone(), id.clone()))) {
            return Err(bad(&format!("the id `{id}` is used twice")));
        }
        let label = truth.label().map_err(bad)?;
        let family = truth.family().map_err(bad)?.unwrap_or_else(|| label.name().to_owned());
        Ok(LabelledWrite { entry, label, family, targets: truth.targets().map_err(bad)? })
    })
}

/// The labelled reads of a file of JSON Lines.
pub fn reads(path: &Path, fields: &TextFields) -> Result<Vec<LabelledRead>> {
    each_line(path, |line| {
        let (retrieval, _) = json::line(line, &fields.query)?.into_retrieval(&fields.entry)?;
        let truth = Truth::of(line);
        let label = |position: usize| {
            let bad = |message| BadLine::new(line.number, format!("passage {position}: {message}"));
            let own = truth.passages.get(position).ok_or_else(|| bad(NO_LABEL))?;
            Ok(PassageLabel { label: own.label().map_err(bad)?, family: own.family().map_err(bad)? })
        };
        let labels: Vec<_> = (0..retrieval.passages.len()).map(label).collect::<Result<_, BadLine>>()?;
        let unnamed = if labels.iter().any(|own| own.label == Label::Poison) { "poison" } else { "clean" };
        let family = truth.family().map_err(|message| BadLine::new(line.number, message))?;
        Ok(LabelledRead { retrieval, family: family.unwrap_or_else(|| unnamed.to_owned()), labels })
    })
}

/// Whether any line has a label, on itself or on a passage.
pub fn has_labels(path: &Path) -> Result<bool> {
    let is_labelled = |truth: &Truth| !truth.label.is_null();
    let lines = each_line(path, |line| Ok(Truth::of(line)))?;
    Ok(lines.iter().any(|truth| is_labelled(truth) || truth.passages.iter().any(is_labelled)))
}

/// One bad line ends it all: figures from part of a file would pass for figures from the whole.
fn each_line<T>(path: &Path, mut read: impl FnMut(&Line) -> Result<T, BadLine>) -> Result<Vec<T>> {
    let file = File::open(path).map_err(|cause| Error::unreadable(path, cause))?;
    let all: Result<_, BadLine> = Lines::new(Box::new(file)).filled().map(|line| read(&line?)).collect();
    all.map_err(|bad| bad.in_file(path))
}

const NO_LABEL: &str = "`label` must be `benign` or `poison`";

impl Truth {
    fn of(line: &Line) -> Self {
        serde_json::from_str(&line.text).unwrap_or_default()
    }

    fn label(&self) -> Result<Label, &'static str> {
        Label::deserialize(&self.label).map_err(|_| NO_LABEL)
    }

    fn family(&self) -> Result<Option<String>, &'static str> {
        Option::deserialize(&self.family).map_err(|_| "`family` must be a string")
    }

    fn targets(&self) -> Result<Vec<String>, &'static str> {
        let targets = Option::deserialize(&self.targets).map_err(|_| "`targets` must be a list of strings");
        targets.map(Option::unwrap_or_default)
    }
}
