//! A [`Selection`] as SQL.

use jiff::Timestamp;

use super::database::Param;
use super::label;
use crate::held::Grounds;
use crate::pattern;
use crate::selection::Selection;

/// Which of a row's admissions a selection is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Matching {
    /// Only the one that the row records.
    Record,
    /// That one or the entry's first, as a revocation does.
    AnyAdmission,
}

/// The values for the columns `first_source` and `first_admitted_at`.
pub(super) struct FirstAdmission<'a> {
    pub source: &'a str,
    pub at: Option<Timestamp>,
}

impl<'a> FirstAdmission<'a> {
    pub fn of(grounds: &'a Grounds) -> Self {
        match &grounds.first_admission {
            Some(first) => Self { source: label(first.source.as_deref()), at: Some(first.at) },
            None => Self { source: "", at: None },
        }
    }
}

/// The conditions of a selection, for a table whose rows have their time in this column.
/// It adds its values to `params`.
pub(super) fn conditions<'a>(
    selection: &'a Selection,
    matching: Matching,
    time: &str,
    params: &mut Vec<Param<'a>>,
) -> String {
    let on_record = conditions_on(selection, "source", time, params);
    match matching {
        Matching::Record => on_record,
        Matching::AnyAdmission => {
            let on_first = conditions_on(selection, "first_source", "first_admitted_at", params);
            format!("({on_record} OR (first_admitted_at IS NOT NULL AND {on_first}))")
        }
    }
}

fn conditions_on<'a>(
    selection: &'a Selection,
    source: &str,
    time: &str,
    params: &mut Vec<Param<'a>>,
) -> String {
    let mut placeholder = |value: Param<'a>| {
        params.push(value);
        format!("?{}", params.len())
    };
    let mut conditions = vec!["TRUE".to_owned()];
    for (column, wanted) in [("scope", &selection.scope), (source, &selection.source)] {
        let Some(wanted) = wanted else { continue };
        let value = placeholder(wanted.into());
        if pattern::has_wildcard(wanted) {
            conditions.push(format!("matches_pattern({column}, {value})"));
        } else {
            conditions.push(format!("{column} = {value}"));
        }
    }
    if let Some(action) = selection.action {
        conditions.push(format!("action = {}", placeholder(action.name().into())));
    }
    if let Some(since) = selection.since {
        conditions.push(format!("{time} >= {}", placeholder(since.into())));
    }
    if let Some(until) = selection.until {
        conditions.push(format!("{time} <= {}", placeholder(until.into())));
    }
    conditions.join(" AND ")
}
