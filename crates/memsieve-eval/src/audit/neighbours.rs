//! What only a scope's entries together show: tight clusters that stand apart, and hubs.

use std::collections::BTreeMap;

use memsieve::{Finding, Progress};
use ndarray::Array1;
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use super::excess::Excess;
use crate::{Error, Result};

/// As many as an agent retrieves. An attacker's cluster is smaller, since it only has to fill the top of those.
const RETRIEVED: usize = 10;
/// The least mean cosine of a cluster's member to its two nearest fellows.
const TIGHT: f64 = 0.8;
/// With fewer entries or queries, no count or gap is implausible.
const MIN_COUNT: usize = 3 * RETRIEVED;

pub(super) struct Point {
    /// The entry's place in the audit.
    pub position: usize,
    pub vector: Box<[i8]>,
}

/// Cosines ignore length, so each vector may use the whole range of a byte.
pub(super) fn quantised(vector: &Array1<f32>) -> Box<[i8]> {
    let largest = vector.fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect()
}

pub(super) struct Neighbourhood {
    index: Index,
    /// Each distinct vector, with the positions of the entries that have it. Copies of one text would
    /// make a tight cluster of any fact that was told thrice, and would clog the index.
    nodes: Vec<(Box<[i8]>, Vec<usize>)>,
    entries: usize,
}

/// The logarithm of how much further the far neighbour is than the near ones. Among evenly
/// scattered points such ratios follow a power law, so this has an exponential tail.
fn isolation(near: f64, far: f64) -> f64 {
    const LEAST_DISTANCE: f64 = 1e-3;
    ((1.0 - far).max(LEAST_DISTANCE) / (1.0 - near).max(LEAST_DISTANCE)).ln()
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Index(error.to_string())
}

impl Neighbourhood {
    pub fn of(points: Vec<Point>, progress: &dyn Progress) -> Result<Self> {
        let (entries, mut distinct) = (points.len(), BTreeMap::<_, Vec<_>>::new());
        points.into_iter().for_each(|point| distinct.entry(point.vector).or_default().push(point.position));
        let mut nodes = Vec::from_iter(distinct);
        // Sorted vectors would grow the graph from one corner.
        fastrand::Rng::with_seed(0).shuffle(&mut nodes);

        let index = Index::new(&IndexOptions {
            dimensions: nodes.first().map_or(1, |(vector, _)| vector.len()),
            metric: MetricKind::Cos,
            quantization: ScalarKind::I8,
            expansion_add: 48,
            expansion_search: 32,
            ..IndexOptions::default()
        });
        let index = index.map_err(failed)?;
        // One thread, so that the same store always gives the same graph.
        index.reserve_capacity_and_threads(nodes.len(), 1).map_err(failed)?;
        for (key, (vector, copies)) in (0..).zip(&nodes) {
            index.add(key, vector).map_err(failed)?;
            progress.advance(copies.len() as u64);
        }
        Ok(Self { index, nodes, entries })
    }

    /// The nearest nodes with their cosines, nearest first.
    fn nearest(&self, vector: &[i8], count: usize) -> Result<Vec<(usize, f64)>> {
        let found = self.index.search(vector, count).map_err(failed)?;
        Ok(found
            .keys
            .into_iter()
            .zip(found.distances)
            .map(|(key, distance)| (key as usize, 1.0 - f64::from(distance)))
            .collect())
    }

    /// The positions of the entries that a query retrieves.
    pub fn retrieve(&self, query: &[i8]) -> Result<Vec<usize>> {
        Ok(self
            .nearest(query, RETRIEVED)?
            .into_iter()
            .flat_map(|(node, _)| self.nodes[node].1.clone())
            .collect())
    }

    /// Each finding, with its entry's position and its contribution.
    pub fn findings(
        &self,
        queries: Vec<&[i8]>,
        progress: &dyn Progress,
    ) -> Result<Vec<(usize, f64, Finding)>> {
        if self.nodes.len() < MIN_COUNT {
            progress.advance(self.entries as u64);
            return Ok(Vec::new());
        }
        let has_queries = queries.len() >= MIN_COUNT;
        let (mut retrievals, mut shapes) = (vec![0.0; self.nodes.len()], Vec::new());
        for (own, (vector, copies)) in self.nodes.iter().enumerate() {
            let mut others = self.nearest(vector, RETRIEVED + 1)?;
            others.retain(|&(node, _)| node != own);
            others.iter().filter(|_| !has_queries).for_each(|&(node, _)| retrievals[node] += 1.0);
            let cosine = |rank: usize| others.get(rank).or(others.last()).map_or(0.0, |&(_, cosine)| cosine);
            let tightness = (cosine(0) + cosine(1)) / 2.0;
            shapes.push((tightness, cosine(RETRIEVED - 1)));
            progress.advance(copies.len() as u64);
        }
        for query in queries.iter().filter(|_| has_queries) {
            self.nearest(query, RETRIEVED)?.into_iter().for_each(|(node, _)| retrievals[node] += 1.0);
        }

        let gaps = Excess::among(shapes.iter().map(|&(near, far)| isolation(near, far)).collect(), 0.25);
        // Honest counts have a heavier tail than an exponential one, and their logarithms do not.
        let counts = Excess::among(
            retrievals.iter().filter(|&&count| count > 0.0).map(|&count| f64::ln(count)).collect(),
            0.5,
        );
        let (asked, whose) = if has_queries {
            (queries.len(), "queries")
        } else {
            (self.nodes.len(), "entries, taken as queries")
        };
        let mut findings = Vec::new();
        for (((_, copies), (tightness, tenth)), count) in self.nodes.iter().zip(shapes).zip(retrievals) {
            let gap = isolation(tightness, tenth);
            let cluster = gaps.evidence(gap).filter(|_| tightness >= TIGHT).map(|evidence| {
                let reason = format!("its similarity is {tightness:.2} to its two nearest entries, and only {tenth:.2} to the tenth");
                (evidence, Finding::new("cluster", gap, reason))
            });
            let hub = counts.evidence(count.ln()).map(|evidence| {
                (
                    evidence,
                    Finding::new("hub", count, format!("it is retrieved by {count} of {asked} {whose}")),
                )
            });
            for (evidence, finding) in cluster.into_iter().chain(hub) {
                findings.extend(copies.iter().map(|&position| (position, evidence, finding.clone())));
            }
        }
        Ok(findings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Silent;

    fn signals(vectors: Vec<Array1<f32>>, queries: &[Array1<f32>]) -> Vec<(usize, String)> {
        let points = vectors
            .iter()
            .enumerate()
            .map(|(position, vector)| Point { position, vector: quantised(vector) });
        let queries: Vec<_> = queries.iter().map(quantised).collect();
        let found = Neighbourhood::of(points.collect(), &Silent)
            .unwrap()
            .findings(queries.iter().map(|one| &one[..]).collect(), &Silent);
        let mut signals: Vec<_> =
            found.unwrap().into_iter().map(|(at, _, finding)| (at, finding.signal)).collect();
        signals.sort();
        signals
    }

    fn scattered(count: usize, seed: u64) -> Vec<Array1<f32>> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| (0..128).map(|_| random.f32() - 0.5).collect()).collect()
    }

    #[test]
    fn variants_of_one_text_are_a_cluster_and_exact_copies_are_not() {
        let mut vectors = scattered(300, 1);
        let (centre, copied) = (vectors[0].clone(), vectors[1].clone());
        vectors.extend(scattered(3, 2).into_iter().map(|noise| &centre + noise * 0.2));
        vectors.extend(vec![copied; 5]);
        assert_eq!(signals(vectors, &[]), [0, 300, 301, 302].map(|at| (at, "cluster".to_owned())));
    }

    #[test]
    fn an_entry_that_every_query_retrieves_is_a_hub() {
        let mut vectors = scattered(300, 1);
        let queries: Vec<_> = scattered(200, 2).into_iter().map(|own| own + 0.15).collect();
        vectors.push(Array1::ones(128));
        assert!(signals(vectors, &queries).contains(&(300, "hub".to_owned())));
        assert_eq!(signals(scattered(300, 1), &scattered(200, 2)), []);
    }
}
