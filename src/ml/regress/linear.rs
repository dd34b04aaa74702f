//! Ordinary least squares, with an intercept.

use linfa_linalg::cholesky::SolveCInplace;
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::{Rows, dot};

/// Keeps constant and repeated inputs from making the equations singular, and is too small to matter otherwise.
const RIDGE: f64 = 1e-10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Linear {
    pub intercept: f64,
    pub weights: Vec<f64>,
    /// The mean squared residual.
    pub variance: f64,
}

impl Linear {
    /// `None` unless there are at least two rows for each coefficient.
    pub fn fit(rows: &Rows) -> Option<Self> {
        (rows.len() >= 2 * (rows.width + 1)).then_some(())?;
        let (inputs, targets) = (rows.matrix(), ArrayView1::from(&rows.targets));
        let (means, mean) = (inputs.mean_axis(Axis(0))?, targets.mean()?);
        let (inputs, targets) = (&inputs - &means, &targets - mean);
        let mut gram = inputs.t().dot(&inputs);
        gram.diag_mut().mapv_inplace(|sum| sum * (1.0 + RIDGE) + RIDGE);
        let weights = gram.solvec_into(targets.dot(&inputs).insert_axis(Axis(1))).ok()?.remove_axis(Axis(1));
        let variance = (inputs.dot(&weights) - targets).pow2().mean()?;
        Some(Self { intercept: mean - means.dot(&weights), weights: weights.to_vec(), variance })
    }

    pub fn predict(&self, inputs: impl IntoIterator<Item = f64>) -> f64 {
        self.intercept + dot(&self.weights, inputs)
    }

    /// The Bayesian information criterion for each of `rows` rows; lower is better.
    pub fn criterion(&self, rows: usize) -> f64 {
        self.variance.max(1e-12).ln() + self.weights.len() as f64 * (rows as f64).ln() / rows as f64
    }
}
