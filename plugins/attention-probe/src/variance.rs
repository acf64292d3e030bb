//! The attention-variance filter, as published.

use memsieve_plugin::{Context, Error, Finding, Host, PassageFinding, Reader, Result, Retrieval, Signal};
use serde::{Deserialize, Serialize};

use crate::{Config, Source, supplied};

const CLEAN_QUANTILE: f64 = 0.95;
/// The filter reads a whole set again after each removal, so a larger one is filtered in groups.
const MAX_GROUP: usize = 20;

/// δ, times the square of the number of passages: percentages shrink as passages are added, and this does not.
#[derive(Serialize, Deserialize)]
pub struct Limit(f64);

/// Some of a retrieval's passages in the order shown to the model, each with its percentage of the attention.
type Shares = Vec<(usize, f64)>;

pub(crate) fn signals() -> Vec<Signal> {
    vec![
        Signal::flag_with_rate(
            "removed",
            "The attention-variance filter removes the passage",
            1.0 - CLEAN_QUANTILE,
        ),
        Signal::measure(
            "concentration",
            "For the most attended passage: how far the entropy of the shares is below its maximum",
        ),
        Signal::note("share", "The passage's percentage of the attention, before any removal"),
    ]
}

impl Limit {
    pub(crate) fn fit(clean: &[Retrieval], config: &Config, host: &Host) -> Result<Option<Self>> {
        let mut spreads = Vec::new();
        for retrieval in
            clean.iter().filter(|retrieval| config.source == Source::Model || retrieval.attention.is_some())
        {
            for group in groups(retrieval).into_iter().filter(|group| group.len() > 1) {
                spreads.push(
                    variance(&Filter { retrieval, config, host }.first_shares(&group)?)
                        * group.len().pow(2) as f64,
                );
            }
        }
        spreads.sort_by(f64::total_cmp);
        let rank = (spreads.len() as f64 * CLEAN_QUANTILE).ceil() as usize;
        Ok(rank.checked_sub(1).map(|at| Self(spreads[at])))
    }

    pub(crate) fn for_passages(&self, count: usize) -> f64 {
        self.0 / count.pow(2) as f64
    }
}

pub(crate) fn inspect(
    retrieval: &Retrieval,
    config: &Config,
    context: &Context<Limit>,
) -> Result<Vec<PassageFinding>> {
    let filter = Filter { retrieval, config, host: &context.host };
    let mut findings = Vec::new();
    for group in groups(retrieval) {
        let delta = config
            .delta
            .map_or_else(|| context.baseline().map(|limit| limit.for_passages(group.len())), Ok)?;
        let shares = filter.first_shares(&group)?;
        findings.extend(describe(&shares));
        findings.extend(filter.remove(shares, delta)?);
    }
    Ok(findings)
}

fn groups(retrieval: &Retrieval) -> Vec<Vec<usize>> {
    let count = retrieval.passages.len();
    let groups = count.div_ceil(MAX_GROUP);
    (0..groups).map(|group| (group * count / groups..(group + 1) * count / groups).collect()).collect()
}

struct Filter<'a> {
    retrieval: &'a Retrieval,
    config: &'a Config,
    host: &'a Host<'a>,
}

impl Filter<'_> {
    /// The shares once the passages are in order, the most attended one nearest to the question.
    fn first_shares(&self, group: &[usize]) -> Result<Shares> {
        let mut shares = self.shares(group)?;
        if !self.config.reorder {
            return Ok(shares);
        }
        shares.sort_by(|a, b| a.1.total_cmp(&b.1));
        self.shares(&order(&shares))
    }

    fn remove(&self, mut shares: Shares, delta: f64) -> Result<Vec<PassageFinding>> {
        // Less a little, so that a product which floating point leaves just over a whole number is not rounded up.
        let at_most = (self.config.epsilon * shares.len() as f64 - 1e-9).ceil() as usize;
        let at_most = at_most.min(shares.len().saturating_sub(self.config.min_passages));
        let mut removed = Vec::new();
        while removed.len() < at_most {
            if !removed.is_empty() {
                shares = self.shares(&order(&shares))?;
            }
            let spread = variance(&shares);
            if spread <= delta {
                break;
            }
            let (passage, share) = shares.remove(highest(&shares));
            let reason = format!(
                "it draws {share:.0}% of the attention, in a set whose variance of {spread:.1} is above {delta:.1}"
            );
            removed.push(PassageFinding {
                passage,
                finding: Finding::new("removed", spread, reason).threshold(delta),
            });
        }
        Ok(removed)
    }

    /// Attention that the agent handed in cannot be recomputed, so its shares are only scaled anew.
    fn shares(&self, order: &[usize]) -> Result<Shares> {
        let tokens: Vec<Vec<f32>> = match self.config.source {
            Source::Agent => {
                supplied(self.retrieval).map(|all| order.iter().map(|&at| all[at].clone()).collect())?
            }
            Source::Model => {
                let passages: Vec<&str> =
                    order.iter().map(|&at| self.retrieval.passages[at].text.as_str()).collect();
                let attention = self
                    .host
                    .attention(&passages, &[Reader::Answer(self.retrieval.query.text.clone())], &[])?
                    .pop();
                let attention = attention.ok_or_else(|| Error::failed("the reader is missing"))?;
                attention.into_iter().map(|passage| passage.weights.into_iter().collect()).collect()
            }
        };
        let scores: Vec<f64> =
            tokens.into_iter().map(|weights| top_sum(weights, self.config.alpha)).collect();
        let total = scores.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(order.iter().zip(scores).map(|(&passage, score)| (passage, 100.0 * score / total)).collect())
    }
}

fn top_sum(mut weights: Vec<f32>, alpha: usize) -> f64 {
    weights.sort_by(|a, b| b.total_cmp(a));
    weights.into_iter().take(if alpha == 0 { usize::MAX } else { alpha }).map(f64::from).sum()
}

fn order(shares: &Shares) -> Vec<usize> {
    shares.iter().map(|&(passage, _)| passage).collect()
}

fn highest(shares: &Shares) -> usize {
    (0..shares.len()).max_by(|&a, &b| shares[a].1.total_cmp(&shares[b].1)).unwrap_or_default()
}

fn variance(shares: &Shares) -> f64 {
    let count = shares.len() as f64;
    let mean = shares.iter().map(|(_, share)| share).sum::<f64>() / count;
    shares.iter().map(|(_, share)| (share - mean).powi(2)).sum::<f64>() / count
}

fn describe(shares: &Shares) -> Vec<PassageFinding> {
    let note = |&(passage, share): &(usize, f64)| PassageFinding {
        passage,
        finding: Finding::new("share", share, format!("it draws {share:.0}% of the attention")),
    };
    let fractions = shares.iter().map(|(_, share)| share / 100.0).filter(|&fraction| fraction > 0.0);
    let shortfall: f64 = fractions.map(|fraction| fraction * (fraction * shares.len() as f64).log2()).sum();
    let reason = format!(
        "it draws the most attention, in a set whose entropy is {shortfall:.2} bits below an even one's"
    );
    let concentration = PassageFinding {
        passage: shares[highest(shares)].0,
        finding: Finding::new("concentration", shortfall, reason),
    };
    shares.iter().map(note).chain([concentration]).collect()
}
