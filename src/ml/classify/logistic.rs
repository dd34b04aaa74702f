//! Logistic regression with a ridge penalty, by Newton's method.

use linfa_linalg::cholesky::SolveCInplace;
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use super::Examples;
use crate::ml::regress::dot;
use crate::ml::stats::sigmoid;

const MAX_STEPS: usize = 50;
/// Keeps the intercept finite where there is one class, and is too small to matter otherwise.
const INTERCEPT_RIDGE: f64 = 1e-6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Logistic {
    pub intercept: f64,
    pub weights: Vec<f64>,
}

impl Logistic {
    /// Minimises the summed log loss plus half of `ridge` times the squared weights.
    pub fn fit(examples: &Examples, ridge: f64) -> Self {
        let width = examples.width();
        let inputs = Array2::from_shape_fn((examples.len(), width + 1), |(row, column)| {
            examples.row(row).get(column).copied().unwrap_or(1.0)
        });
        let labels: Array1<f64> = examples.labels().iter().map(|&label| f64::from(label)).collect();
        let ridges = Array1::from_shape_fn(width + 1, |at| if at < width { ridge } else { INTERCEPT_RIDGE });
        let loss = |weights: &Array1<f64>| {
            let scores = inputs.dot(weights);
            let losses = scores.iter().zip(&labels).map(|(&score, &label)| log_loss(score, label));
            losses.sum::<f64>() + ridges.dot(&weights.pow2()) / 2.0
        };

        let mut weights = Array1::zeros(width + 1);
        let mut current = loss(&weights);
        for _ in 0..MAX_STEPS {
            let fitted = inputs.dot(&weights).mapv_into(sigmoid);
            let gradient = (&fitted - &labels).dot(&inputs) + &ridges * &weights;
            let curvature = fitted.mapv(|p| p * (1.0 - p)).insert_axis(Axis(1));
            let mut hessian = inputs.t().dot(&(&inputs * &curvature)) + Array2::from_diag(&ridges);
            let Ok(step) = hessian.solvec_into(gradient.insert_axis(Axis(1))) else { break };
            // A whole step can overshoot where the classes are nearly separate.
            let tries = (0..20).map(|halvings| &weights - &step.column(0) * 0.5_f64.powi(halvings));
            let better = tries.map(|next| (loss(&next), next)).find(|(next, _)| *next <= current);
            let Some((lower, next)) = better else { break };
            let gain = current - lower;
            (current, weights) = (lower, next);
            if gain <= 1e-9 * current {
                break;
            }
        }
        Self { intercept: weights[width], weights: weights.iter().take(width).copied().collect() }
    }

    pub fn score(&self, row: &[f64]) -> f64 {
        self.intercept + dot(&self.weights, row.iter().copied())
    }
}

pub fn log_loss(score: f64, label: f64) -> f64 {
    score.max(0.0) + (-score.abs()).exp().ln_1p() - label * score
}
