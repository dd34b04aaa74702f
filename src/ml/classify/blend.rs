//! Boosting and logistic regression, averaged. When jobs drift, trees level off where the line carries on.

use serde::{Deserialize, Serialize};

use super::{Classifier, Examples, Fitted, Logistic};
use crate::ml::Rng;

const LINEAR_SHARE: f64 = 0.3;
/// The line's ridge for each row. It is strong, since rows come in bursts of near copies.
const RIDGE: f64 = 0.002;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Blend {
    trees: Fitted,
    line: Fitted,
}

fn mix(trees: f64, line: f64) -> f64 {
    trees + LINEAR_SHARE * (line - trees)
}

impl Blend {
    pub fn fit(examples: &Examples, rng: &mut Rng) -> Self {
        let line = Fitted::Logistic(Logistic::fit(examples, RIDGE * examples.len() as f64));
        Self { trees: Classifier::GradientBoosting.fit(examples, rng), line }
    }

    pub fn score(&self, row: &[f64]) -> f64 {
        mix(self.trees.score(row), self.line.score(row))
    }

    pub fn effects(&self, row: &[f64]) -> Vec<f64> {
        self.trees.effects(row).into_iter().zip(self.line.effects(row)).map(|(a, b)| mix(a, b)).collect()
    }
}
