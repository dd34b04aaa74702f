//! Gradient boosting: shallow trees, each a damped Newton step on the log loss of those before it.

use serde::{Deserialize, Serialize};

use super::Examples;
use super::bins::Binned;
use super::grower::{Grower, Growth, Item};
use super::tree::{self, Tree};
use crate::ml::Rng;
use crate::ml::stats::{logit, sigmoid};

const TREES: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Boosting {
    prior: f64,
    trees: Vec<Tree>,
}

impl Boosting {
    pub fn fit(examples: &Examples, rng: &mut Rng) -> Self {
        // Rows come in bursts of near copies, so the evidence that a leaf needs grows with their number.
        let evidence = examples.len() as f64 / 1000.0;
        let growth = Growth {
            max_depth: 6,
            min_leaf_weight: (evidence / 4.0).max(1.0),
            // Among many inputs most have near copies, and trees that differ average out more noise.
            inputs_tried: (examples.width() / 10).max(4),
            ridge: evidence.max(1.0),
            shrinkage: 0.04,
        };
        let prior = logit((examples.class(true).len() + 1) as f64 / (examples.len() + 2) as f64);
        let (columns, mut scores) = (Binned::columns(examples), vec![prior; examples.len()]);
        let mut grower = Grower::new(&columns, growth);
        let grow = |_| {
            let item = |(row, (&score, &label)): (u32, (&f64, &bool))| {
                let fitted = sigmoid(score);
                Item {
                    row,
                    target: (f64::from(label) - fitted) as f32,
                    weight: (fitted * (1.0 - fitted)) as f32,
                }
            };
            let mut items: Vec<_> = (0..).zip(scores.iter().zip(examples.labels())).map(item).collect();
            grower.grow(&mut items, rng, |items, value| {
                items.iter().for_each(|item| scores[item.row as usize] += f64::from(value));
            })
        };
        Self { prior, trees: (0..TREES).map(grow).collect() }
    }

    pub fn score(&self, row: &[f64]) -> f64 {
        self.prior + tree::sum(&self.trees, row)
    }

    pub fn effects(&self, row: &[f64]) -> Vec<f64> {
        tree::effects(&self.trees, row)
    }
}
