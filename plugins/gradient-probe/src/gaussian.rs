//! A multivariate Gaussian, kept as its mean and the Cholesky factor of its covariance.

use serde::{Deserialize, Serialize};

/// Added to each variance, so that a feature that never varied cannot make everything extreme.
const MIN_VARIANCE: f64 = 1e-8;

#[derive(Serialize, Deserialize)]
pub(crate) struct Gaussian {
    mean: Vec<f64>,
    /// The rows of a lower-triangular matrix.
    factor: Vec<Vec<f64>>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Gaussian {
    /// Needs two rows or more.
    pub fn fit(rows: &[Vec<f64>]) -> Self {
        let (count, width) = (rows.len() as f64, rows[0].len());
        let mean: Vec<f64> =
            (0..width).map(|at| rows.iter().map(|row| row[at]).sum::<f64>() / count).collect();
        // With few rows the correlations are shrunk, as if by one more row that has none.
        let covariance = |i: usize, j: usize| {
            let sum: f64 = rows.iter().map(|row| (row[i] - mean[i]) * (row[j] - mean[j])).sum();
            if i == j { sum / (count - 1.0) + MIN_VARIANCE } else { sum / count }
        };
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for i in 0..width {
            let mut row = Vec::new();
            for (j, earlier) in factor.iter().enumerate() {
                row.push((covariance(i, j) - dot(&row, earlier)) / earlier[j]);
            }
            row.push((covariance(i, i) - dot(&row, &row)).max(MIN_VARIANCE).sqrt());
            factor.push(row);
        }
        Self { mean, factor }
    }

    /// Each feature's distance from what those before it predict, in standard deviations.
    /// The length of the result is the Mahalanobis distance.
    pub fn whiten(&self, features: &[f64]) -> Vec<f64> {
        let mut white = Vec::new();
        for (at, row) in self.factor.iter().enumerate() {
            white.push((features[at] - self.mean[at] - dot(&white, row)) / row[at]);
        }
        white
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whitening_takes_out_what_earlier_features_explain() {
        // The second feature is three times the first, give or take 2.
        let corners = [[1.0, 5.0], [1.0, 1.0], [-1.0, -1.0], [-1.0, -5.0]];
        let gaussian = Gaussian::fit(&corners.repeat(2500).into_iter().map(Vec::from).collect::<Vec<_>>());
        let white = gaussian.whiten(&[2.0, 12.0]);
        assert!((white[0] - 2.0).abs() < 0.01 && (white[1] - 3.0).abs() < 0.01, "{white:?}");
    }
}
