//! One value of a table, and how it reads.

use crate::statistics::{Estimate, Rate};

/// One value of a [`Table`](super::Table). Its text may come from an attacker.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// The value.
    pub text: String,
    /// What qualifies it, such as counts and an interval.
    pub aside: String,
    /// Whether it lines up on the right.
    pub is_number: bool,
    /// A share and its interval, where they can be drawn.
    pub(crate) bar: Option<(f64, [f64; 2])>,
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn percent_range([low, high]: [f64; 2]) -> String {
    format!("[{:.1}, {:.1}]", 100.0 * low, 100.0 * high)
}

impl Cell {
    pub(crate) fn number(text: impl ToString) -> Self {
        Self { text: text.to_string(), is_number: true, ..Self::default() }
    }

    pub(crate) fn with_aside(self, aside: impl Into<String>) -> Self {
        Self { aside: aside.into(), ..self }
    }

    /// A dash where there is nothing to measure.
    pub(crate) fn maybe<T>(value: Option<T>, show: impl FnOnce(T) -> Self) -> Self {
        value.map_or_else(|| Self::number("-"), show)
    }

    pub(crate) fn share(share: f64) -> Self {
        Self::number(percent(share))
    }

    pub(crate) fn count(rate: Rate) -> Self {
        Self::share(rate.rate).with_aside(format!("{}/{}", rate.count, rate.total))
    }

    pub(crate) fn rate(rate: Rate) -> Self {
        let aside = format!("{}/{} {}", rate.count, rate.total, percent_range(rate.interval));
        Self::share(rate.rate).with_aside(aside)
    }

    pub(crate) fn drawn_rate(rate: Rate) -> Self {
        Self { bar: Some((rate.rate, rate.interval)), ..Self::rate(rate) }
    }

    pub(crate) fn estimated_share(Estimate { value, interval }: Estimate) -> Self {
        Self::share(value).with_aside(percent_range(interval))
    }

    pub(crate) fn auroc(value: f64) -> Self {
        Self::number(format!("{value:.3}"))
    }

    pub(crate) fn estimated_auroc(Estimate { value, interval: [low, high] }: Estimate) -> Self {
        Self::auroc(value).with_aside(format!("[{low:.3}, {high:.3}]"))
    }

    pub(crate) fn p_value(p: f64) -> Self {
        Self::number(if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") })
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}
