//! Binary classifiers, and what it takes to validate and calibrate them.

mod bins;
mod blend;
mod boosting;
pub mod calibration;
mod examples;
pub mod folds;
mod forest;
mod grower;
mod logistic;
pub mod metrics;
mod neural;
mod tree;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ml::Rng;
use blend::Blend;
use boosting::Boosting;
pub use examples::Examples;
use forest::Forest;
use logistic::Logistic;
use neural::Neural;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    GradientBoosting,
    RandomForest,
    LogisticRegression,
    NeuralNetwork,
    /// Boosting averaged with logistic regression.
    Blend,
}

impl Classifier {
    pub const ALL: [Self; 5] = [
        Self::Blend,
        Self::GradientBoosting,
        Self::RandomForest,
        Self::LogisticRegression,
        Self::NeuralNetwork,
    ];

    /// The inputs should be standardised, and none may be NaN.
    pub fn fit(self, examples: &Examples, rng: &mut Rng) -> Fitted {
        match self {
            Self::GradientBoosting => Fitted::Boosting(Boosting::fit(examples, rng)),
            Self::RandomForest => Fitted::Forest(Forest::fit(examples, rng)),
            Self::LogisticRegression => Fitted::Logistic(Logistic::fit(examples, 1.0)),
            Self::Blend => Fitted::Blend(Blend::fit(examples, rng).into()),
            Self::NeuralNetwork => Fitted::Neural(Neural::fit(examples, rng)),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fitted {
    Boosting(Boosting),
    Forest(Forest),
    Logistic(Logistic),
    Neural(Neural),
    Blend(Box<Blend>),
}

impl Fitted {
    /// The log-odds that a row is positive, at the balance of classes that the fit saw.
    pub fn score(&self, row: &[f64]) -> f64 {
        match self {
            Self::Boosting(model) => model.score(row),
            Self::Forest(model) => model.score(row),
            Self::Logistic(model) => model.score(row),
            Self::Neural(model) => model.score(row),
            Self::Blend(model) => model.score(row),
        }
    }

    /// How far each input moves a row's score from an ordinary row's.
    pub fn effects(&self, row: &[f64]) -> Vec<f64> {
        match self {
            Self::Boosting(model) => model.effects(row),
            Self::Forest(model) => model.effects(row),
            Self::Blend(model) => model.effects(row),
            Self::Logistic(model) => model.weights.iter().zip(row).map(|(weight, x)| weight * x).collect(),
            Self::Neural(_) => {
                // Zero is a standardised input's mean.
                let (score, mut altered) = (self.score(row), row.to_vec());
                let effect = |input: usize| {
                    altered[input] = 0.0;
                    let without = self.score(&altered);
                    altered[input] = row[input];
                    score - without
                };
                (0..row.len()).map(effect).collect()
            }
        }
    }
}
