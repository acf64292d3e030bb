//! How well scores put poison above benign items, whatever the threshold.

/// Items from the highest score down. It is sorted once, so that each resample costs one pass.
pub(crate) struct Ranking(Vec<Ranked>);

struct Ranked {
    item: usize,
    score: f64,
    is_poison: bool,
}

impl Ranking {
    /// `describe` gives an item's score, and whether it is poison.
    pub fn new(items: impl IntoIterator<Item = usize>, describe: impl Fn(usize) -> (f64, bool)) -> Self {
        let rank = |item| {
            let (score, is_poison) = describe(item);
            // A capped group sums to its cap only up to rounding, which must not break a tie.
            Ranked { item, score: (score * 1e9).round(), is_poison }
        };
        let mut ranked: Vec<_> = items.into_iter().map(rank).collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self(ranked)
    }

    /// The chance that poison outscores a benign item, a tie counting half. It needs both kinds.
    pub fn auroc(&self) -> Option<f64> {
        self.auroc_of(|_| 1.0)
    }

    /// The same with each item counted `copies` times.
    pub fn auroc_of(&self, copies: impl Fn(usize) -> f64) -> Option<f64> {
        let (mut area, mut last) = (0.0, [0.0; 2]);
        for next in self.counts_above(copies) {
            area += (next[0] - last[0]) * (next[1] + last[1]) / 2.0;
            last = next;
        }
        (last[0] > 0.0 && last[1] > 0.0).then(|| area / (last[0] * last[1]))
    }

    /// The corners of the ROC curve, as shares of benign items and of poison. Empty without both kinds.
    pub fn curve(&self) -> Vec<[f64; 2]> {
        let counts: Vec<_> = [[0.0; 2]].into_iter().chain(self.counts_above(|_| 1.0)).collect();
        let Some(all) = counts.last().filter(|all| all[0] > 0.0 && all[1] > 0.0) else { return Vec::new() };
        let is_corner = |&at: &usize| {
            let neighbours = at.checked_sub(1).map(|before| counts[before]).zip(counts.get(at + 1));
            neighbours.is_none_or(|(before, after)| before[0] != after[0] && before[1] != after[1])
        };
        (0..counts.len())
            .filter(is_corner)
            .map(|at| [counts[at][0] / all[0], counts[at][1] / all[1]])
            .collect()
    }

    /// For each distinct score, the benign and poison items that reach it.
    fn counts_above(&self, copies: impl Fn(usize) -> f64) -> impl Iterator<Item = [f64; 2]> {
        self.0.chunk_by(|a, b| a.score == b.score).scan([0.0; 2], move |counts, tied| {
            tied.iter().for_each(|ranked| counts[usize::from(ranked.is_poison)] += copies(ranked.item));
            Some(*counts)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranking(benign: &[f64], poison: &[f64]) -> Ranking {
        let scores = [benign, poison].concat();
        Ranking::new(0..scores.len(), |at| (scores[at], at >= benign.len()))
    }

    #[test]
    fn auroc_is_the_share_of_pairs_in_the_right_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |count, top| (0..count).map(|_| f64::from(random.u8(..top))).collect::<Vec<_>>();
        let (benign, poison) = (draw(60, 6), draw(25, 9));
        let wins = |own: &f64| {
            benign.iter().map(|other| f64::from(own.total_cmp(other) as i8 + 1) / 2.0).sum::<f64>()
        };
        let expected = poison.iter().map(wins).sum::<f64>() / (60.0 * 25.0);
        assert!((ranking(&benign, &poison).auroc().unwrap() - expected).abs() < 1e-12);
        assert_eq!(ranking(&[1.0, 1.0], &[1.0]).auroc(), Some(0.5));
        assert_eq!(ranking(&[1.0], &[]).auroc(), None);
    }

    #[test]
    fn a_curve_keeps_only_its_corners() {
        let curve = ranking(&[0.0, 2.0], &[0.0, 3.0, 4.0, 5.0]).curve();
        assert_eq!(curve, [[0.0, 0.0], [0.0, 0.75], [0.5, 0.75], [1.0, 1.0]]);
    }
}
