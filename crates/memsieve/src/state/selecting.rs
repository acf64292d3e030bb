//! A [`Selection`] as SQL.

use super::database::{Param, json};
use super::label;
use crate::error::Result;
use crate::held::Grounds;
use crate::pattern;
use crate::selection::Selection;

/// Which of a row's admissions a selection is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Matching {
    /// Only the one that the row records.
    Record,
    /// That one, the entry's first or an ancestor's, as a revocation does.
    AnyAdmission,
}

/// The value for the column `earlier`.
pub(super) fn earlier_admissions(grounds: &Grounds) -> Result<String> {
    let mut earlier = Vec::new();
    for admission in grounds.first_admission.iter().chain(&grounds.ancestors) {
        // PostgreSQL refuses JSON that holds a NUL.
        let source = label(admission.source.as_deref()).replace('\0', "\u{fffd}");
        earlier.push(serde_json::json!({ "source": source, "at": admission.at.as_second() }));
    }
    json(&earlier)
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
            let source = "(value ->> 'source')";
            let on_earlier = conditions_on(selection, source, "CAST(value ->> 'at' AS BIGINT)", params);
            format!(
                "({on_record} OR (earlier != '[]' AND EXISTS (SELECT 1 FROM json_each(earlier) WHERE {on_earlier})))"
            )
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
