//! Epsilon support vector regression with an RBF kernel, for standardised data.

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_svm::Svm;
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::Rows;
use crate::ml::points::squared_distance;

/// Fitting takes memory and time quadratic in the rows, so only this many, evenly spread, are used.
pub const MOST_ROWS: usize = 1000;
const C: f64 = 1.0;
const EPSILON: f64 = 0.1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Svr {
    /// The squared distance at which the kernel has fallen to 1/e.
    reach: f64,
    intercept: f64,
    /// Each support vector, with its weight.
    support: Vec<(f64, Vec<f64>)>,
}

impl Svr {
    pub fn fit(rows: &Rows) -> Option<Self> {
        (rows.len() >= 2).then_some(())?;
        let count = rows.len().min(MOST_ROWS);
        let rows = rows
            .select((0..count).map(|index| index * rows.len() / count), &(0..rows.width).collect::<Vec<_>>());
        let reach = rows.width as f64;
        let data = Dataset::new(rows.matrix().to_owned(), Array1::from(rows.targets.clone()));
        let svm = Svm::<f64, f64>::params()
            .c_svr(C, Some(EPSILON))
            .gaussian_kernel(reach)
            .eps(1e-3)
            .fit(&data)
            .ok()?;
        let weighted = svm.alpha.iter().enumerate().filter(|(_, weight)| weight.abs() > 1e-12);
        let support = weighted.map(|(row, &weight)| (weight, rows.row(row).to_vec())).collect();
        Some(Self { reach, intercept: -svm.rho, support }).filter(|svr| svr.intercept.is_finite())
    }

    pub fn predict(&self, inputs: &[f64]) -> f64 {
        let pull = |(weight, vector): &(f64, Vec<f64>)| {
            weight * (-squared_distance(inputs, vector) / self.reach).exp()
        };
        self.intercept + self.support.iter().map(pull).sum::<f64>()
    }
}
