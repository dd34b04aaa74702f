//! A random forest: deep trees on bootstrap samples, each split chosen among a few inputs.

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Examples;
use super::bins::Binned;
use super::grower::{Grower, Growth, Item};
use super::tree::{self, Tree};
use crate::ml::stats::logit;
use crate::ml::{self, Rng};

const TREES: u64 = 100;
/// Keeps the log-odds of a unanimous vote finite.
const DOUBT: f64 = 0.002;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forest {
    trees: Vec<Tree>,
}

impl Forest {
    pub fn fit(examples: &Examples, rng: &mut Rng) -> Self {
        let (columns, rows, seed) = (Binned::columns(examples), examples.len(), rng.random());
        let growth = Growth {
            max_depth: 32,
            // A leaf of one row can say only 0 or 1. Growing with the rows also bounds the forest's size.
            min_leaf_weight: (rows / 2000).max(5) as f64,
            inputs_tried: examples.width().isqrt(),
            ridge: 0.0,
            shrinkage: 1.0,
        };
        let grow = |stream| {
            let (mut rng, mut draws) = (ml::rng(seed, stream), vec![0.0; rows]);
            (0..rows).for_each(|_| draws[rng.random_range(0..rows)] += 1.0);
            let mut items: Vec<_> = (0..)
                .zip(draws.into_iter().zip(examples.labels()))
                .filter(|(_, (weight, _))| *weight > 0.0)
                .map(|(row, (weight, &label))| Item { row, target: weight * f32::from(label), weight })
                .collect();
            Grower::new(&columns, growth).grow(&mut items, &mut rng, |_, _| ())
        };
        Self { trees: (0..TREES).into_par_iter().map(grow).collect() }
    }

    pub fn score(&self, row: &[f64]) -> f64 {
        self.log_odds(tree::sum(&self.trees, row))
    }

    /// The trees' effects are in votes, so they are stretched to add up to the change in log-odds.
    pub fn effects(&self, row: &[f64]) -> Vec<f64> {
        let effects = tree::effects(&self.trees, row);
        let ordinary: f64 = self.trees.iter().map(|tree| f64::from(tree.0[0].value)).sum();
        let change: f64 = effects.iter().sum();
        let change = change.abs().max(1e-6).copysign(change);
        let stretch = (self.log_odds(ordinary + change) - self.log_odds(ordinary)) / change;
        effects.into_iter().map(|effect| effect * stretch).collect()
    }

    fn log_odds(&self, votes: f64) -> f64 {
        logit(DOUBT + (1.0 - 2.0 * DOUBT) * votes / self.trees.len() as f64)
    }
}
