//! A [`Selection`] as SQL.

use super::database::Param;
use crate::pattern;
use crate::selection::Selection;

/// Which of a row's times a selection is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Dated {
    /// The time at which the row was made.
    ByRecord,
    /// The time of the entry's first admission, as a revocation does.
    ByAdmission,
}

impl Dated {
    /// The SQL for that time, in a table whose rows have their own time in this column.
    pub(super) fn time_of(self, column: &str) -> String {
        match self {
            Self::ByRecord => column.to_owned(),
            Self::ByAdmission => format!("coalesce(admitted_at, {column})"),
        }
    }
}

/// The conditions of a selection, where `time` is the SQL for a row's time. It adds its values to `params`.
pub(super) fn conditions<'a>(selection: &'a Selection, time: &str, params: &mut Vec<Param<'a>>) -> String {
    let mut placeholder = |value: Param<'a>| {
        params.push(value);
        format!("?{}", params.len())
    };
    let mut conditions = vec!["TRUE".to_owned()];
    for (column, wanted) in [("scope", &selection.scope), ("source", &selection.source)] {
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
