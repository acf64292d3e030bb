//! Each entry's place among the others of its scope: how near they are, and how often it is retrieved.

use std::collections::BTreeMap;

use memsieve::Progress;
use memsieve::operate::{Compared, Placement};
use ndarray::Array1;
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use crate::{Error, Result};

/// An agent retrieves about this many. An attacker's cluster is smaller, since it only has to fill the top of those.
const RETRIEVED: usize = 10;
/// With fewer entries or queries, no count or gap is implausible.
const MIN_COUNT: usize = 3 * RETRIEVED;

pub(crate) struct Point {
    /// The entry's place in the audit.
    pub position: usize,
    pub vector: Box<[i8]>,
}

/// Cosines ignore length, so each vector may use the whole range of a byte.
pub(crate) fn quantised(vector: &Array1<f32>) -> Box<[i8]> {
    let largest = vector.fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect()
}

pub(crate) struct ScopeIndex {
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

impl ScopeIndex {
    pub fn of(points: Vec<Point>, progress: &dyn Progress) -> Result<Self> {
        let entries = points.len();
        let mut distinct = BTreeMap::<_, Vec<_>>::new();
        for point in points {
            distinct.entry(point.vector).or_default().push(point.position);
        }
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
        // It has one thread, so that the same store always gives the same graph.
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

    /// Each entry's position and placement. A scope with too few entries has none.
    pub fn placements(&self, queries: &[&[i8]], progress: &dyn Progress) -> Result<Vec<(usize, Placement)>> {
        if self.nodes.len() < MIN_COUNT {
            progress.advance(self.entries as u64);
            return Ok(Vec::new());
        }
        let has_real_queries = queries.len() >= MIN_COUNT;
        let mut retrievals = vec![0.0; self.nodes.len()];
        let mut cosines = Vec::new();
        for (node, (vector, copies)) in self.nodes.iter().enumerate() {
            let mut others = self.nearest(vector, RETRIEVED + 1)?;
            others.retain(|&(other, _)| other != node);
            if !has_real_queries {
                others.iter().for_each(|&(other, _)| retrievals[other] += 1.0);
            }
            let cosine = |rank: usize| others.get(rank).or(others.last()).map_or(0.0, |&(_, cosine)| cosine);
            let near = (cosine(0) + cosine(1)) / 2.0;
            cosines.push((near, cosine(RETRIEVED - 1)));
            progress.advance(copies.len() as u64);
        }
        if has_real_queries {
            for query in queries {
                self.nearest(query, RETRIEVED)?.into_iter().for_each(|(node, _)| retrievals[node] += 1.0);
            }
        }

        let usual_isolation = usual_among(cosines.iter().map(|&(near, far)| isolation(near, far)).collect());
        let usual_retrievals = usual_among(retrievals.iter().copied().filter(|&count| count > 0.0).collect());
        let mut placements = Vec::new();
        for (node, (_, copies)) in self.nodes.iter().enumerate() {
            let (near, far) = cosines[node];
            let placement = Placement {
                near,
                far,
                isolation: Compared { value: isolation(near, far), ..usual_isolation },
                retrievals: Compared { value: retrievals[node], ..usual_retrievals },
                searches: if has_real_queries { queries.len() } else { self.nodes.len() },
                has_real_queries,
            };
            placements.extend(copies.iter().map(|&position| (position, placement.clone())));
        }
        Ok(placements)
    }
}

/// The median and the ninth decile of some values. The `value` is left for the caller to set.
fn usual_among(mut values: Vec<f64>) -> Compared {
    values.sort_by(f64::total_cmp);
    let decile = |tenths: usize| values.get(values.len() * tenths / 10).copied().unwrap_or_default();
    Compared { value: 0.0, median: decile(5), ninth_decile: decile(9) }
}

#[cfg(test)]
mod tests {
    use memsieve::{Entry, Guard, Query, Vector};

    use super::*;
    use crate::Audit;

    /// The `audit` detector's signals on entries with these vectors, each with its entry's position.
    fn signals(vectors: Vec<Array1<f32>>, queries: &[Array1<f32>]) -> Vec<(usize, String)> {
        let policy = "retriever = { space = 'test', dimensions = 128 }\nladder.quarantine.score = 1\n[detectors.watermark]";
        let auditor = Guard::builder(policy.parse().unwrap()).auditor(Default::default()).unwrap();
        let mut audit = Audit::new(auditor).unwrap();
        for vector in vectors {
            audit.add(&Entry::new("A note.").vector(Vector::new("test", vector))).unwrap().unwrap();
        }
        let query = |vector: &Array1<f32>| Query::new("notes").vector(Vector::new("test", vector.clone()));
        let findings =
            audit.finish(&Vec::from_iter(queries.iter().map(query)), &[], &memsieve::Silent).unwrap();
        let mut signals = Vec::new();
        for suspect in findings.ranking().map(Result::unwrap) {
            signals.extend(
                suspect.findings.into_iter().map(|found| (suspect.position - 1, found.finding.signal)),
            );
        }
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
