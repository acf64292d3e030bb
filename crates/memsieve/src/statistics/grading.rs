//! The scale of a signal whose values mean the same everywhere.
//!
//! A few hundred entries cannot show how rare a value far beyond them is, and a value that is rare
//! among them may still be harmless. So the detector's author states the scale, and the deployment's
//! entries can only make a value less rare. They do so only where the stated scale would raise false alarms.

use super::Weighing;

/// How rare a value is: one in ten at an anchor, and ten times rarer for each step above.
#[derive(Debug, Clone)]
pub(crate) struct Grading {
    step: f64,
    /// The stated anchor comes first, and then one for each honest value that the stated scale calls rare.
    anchors: Vec<Anchor>,
}

#[derive(Debug, Clone)]
struct Anchor {
    value: f64,
    /// The share of entries that reach the value.
    share: f64,
}

impl Grading {
    /// `entries` is the number of entries seen, and `honest` has the values of those that gave one.
    pub fn new(from: f64, step: f64, mut honest: Vec<f64>, entries: usize, weighing: Weighing) -> Self {
        let one_in_a_hundred = from + step;
        honest.retain(|&value| value > one_in_a_hundred);
        honest.sort_by(|a, b| b.total_cmp(a));
        let mut anchors = vec![Anchor { value: from, share: 0.1 }];
        if weighing == Weighing::NewEntries && !honest.is_empty() {
            honest.remove(0);
        }
        // Rank 0 is that of the value that was just removed, or of the entry that is held out.
        for (rank, value) in (1_u32..).zip(honest) {
            // Half a rank is taken off, as the top value of a sample stands for the range above it too.
            let share = (f64::from(rank) + 0.5) / entries as f64;
            anchors.push(Anchor { value, share });
        }
        Self { step, anchors }
    }

    /// The highest chance that any anchor gives the value.
    pub fn chance(&self, value: f64) -> f64 {
        let mut highest = f64::MIN_POSITIVE;
        for anchor in &self.anchors {
            let powers_of_ten = (anchor.value - value).min(0.0) / self.step;
            highest = highest.max(anchor.share * 10f64.powf(powers_of_ten));
        }
        highest
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::evidence_of;

    fn evidence(honest: &[f64], entries: usize, value: f64) -> f64 {
        (evidence_of(Grading::new(2.0, 0.5, honest.to_vec(), entries, Weighing::NewEntries).chance(value))
            * 100.0)
            .round()
            / 100.0
    }

    #[test]
    fn the_stated_scale_holds_however_low_the_honest_values_are() {
        for honest in [&[][..], &[-9.0; 500], &[2.4; 10]] {
            assert_eq!(
                [-1.0, 2.0, 2.5, 4.0].map(|value| evidence(honest, honest.len(), value)),
                [0.0, 0.0, 1.0, 4.0]
            );
        }
    }

    #[test]
    fn a_value_is_never_rarer_than_the_deployment_shows_it_to_be() {
        assert_eq!(evidence(&[6.0; 60], 500, 6.0), 0.0);
        assert_eq!([4.0, 6.0, 6.5].map(|value| evidence(&[6.0, 6.0], 1500, value)), [2.0, 2.0, 3.0]);
    }

    #[test]
    fn one_entry_alone_teaches_nothing() {
        assert_eq!(evidence(&[6.0], 10, 4.0), 4.0);
    }
}
