//! Turns scores into probabilities, by Platt's method.

use serde::{Deserialize, Serialize};

use super::Examples;
use super::logistic::Logistic;
use crate::ml::stats::sigmoid;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Calibration {
    pub slope: f64,
    intercept: f64,
}

impl Calibration {
    /// The scores must be of rows that the classifier never saw, and that were not resampled.
    pub fn fit(scores: &[f64], labels: &[bool]) -> Self {
        let fit = |scores: Vec<f64>| {
            let line = Logistic::fit(&Examples::new(1, scores, labels.to_vec()), 1.0);
            Self { slope: line.weights[0], intercept: line.intercept }
        };
        // Scores that rank backwards did so by chance, and the base rate is all that is known.
        Some(fit(scores.to_vec()))
            .filter(|line| line.slope > 0.0)
            .unwrap_or_else(|| fit(vec![0.0; labels.len()]))
    }

    pub fn probability(&self, score: f64) -> f64 {
        sigmoid(self.log_odds(score))
    }

    pub fn log_odds(&self, score: f64) -> f64 {
        self.intercept + self.slope * score
    }
}
