//! The scale of a signal whose values mean the same everywhere.
//!
//! A few hundred entries cannot show how rare a value far beyond them is, and a value that is rare
//! among them may still be harmless. So the detector's author states the scale, and the deployment's
//! entries can only make a value less rare.

/// How rare a value is: one in ten at an anchor, and ten times rarer for each step above.
#[derive(Debug, Clone)]
pub(crate) struct Grading {
    step: f64,
    /// The stated anchor, then each honest value, with the share of entries that reach it.
    anchors: Vec<(f64, f64)>,
}

impl Grading {
    /// `honest` has the values of those of `entries` that gave one.
    pub fn new(from: f64, step: f64, mut honest: Vec<f64>, entries: usize) -> Self {
        honest.sort_by(|a, b| b.total_cmp(a));
        // Half a rank is taken off, as the top value of a sample stands for the range above it too.
        let share = |rank: usize| (rank as f64 + 0.5) / entries as f64;
        let seen = honest.into_iter().enumerate().map(|(rank, value)| (value, share(rank)));
        Self { step, anchors: [(from, 0.1)].into_iter().chain(seen).collect() }
    }

    pub fn chance(&self, value: f64) -> f64 {
        let from = |&(anchor, share): &(f64, f64)| share * 10f64.powf((anchor - value).min(0.0) / self.step);
        self.anchors.iter().map(from).fold(f64::MIN_POSITIVE, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::evidence_of;

    fn evidence(honest: &[f64], entries: usize, value: f64) -> f64 {
        (evidence_of(Grading::new(2.0, 0.5, honest.to_vec(), entries).chance(value)) * 100.0).round() / 100.0
    }

    #[test]
    fn the_stated_scale_holds_however_low_the_honest_values_are() {
        for honest in [&[][..], &[-9.0; 500]] {
            assert_eq!(
                [-1.0, 2.0, 2.5, 4.0].map(|value| evidence(honest, honest.len(), value)),
                [0.0, 0.0, 1.0, 4.0]
            );
        }
    }

    #[test]
    fn a_value_is_never_rarer_than_the_deployment_shows_it_to_be() {
        assert_eq!(evidence(&[6.0; 60], 500, 6.0), 0.0);
        assert_eq!([4.0, 6.0, 6.5].map(|value| evidence(&[6.0], 500, value)), [2.0, 2.0, 3.0]);
    }
}
