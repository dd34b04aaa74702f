//! A network with one hidden layer of three tanh units, trained by Adam on the log loss.
//!
//! It is far too small to gain from libtorch, whose cost for each call exceeds a whole batch here.

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Examples;
use super::logistic::log_loss;
use crate::ml::Rng;
use crate::ml::stats::sigmoid;

const HIDDEN: usize = 3;
const BATCH: usize = 200;
const LEARNING_RATE: f64 = 0.01;
/// Training ends once this many epochs in a row have failed to lower the mean loss by `TOLERANCE`.
const PATIENCE: usize = 5;
const TOLERANCE: f64 = 1e-4;
const MAX_EPOCHS: usize = 200;

type Units = [f64; HIDDEN];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Neural {
    /// The weights from each input to the hidden units; then their biases, their weights to the output,
    /// and the output's bias, which is the sum of the last entry.
    parameters: Vec<Units>,
}

impl Neural {
    pub fn fit(examples: &Examples, rng: &mut Rng) -> Self {
        let bound = (6.0 / (examples.width() + HIDDEN) as f64).sqrt();
        let draw = |_| std::array::from_fn(|_| rng.random_range(-bound..bound));
        let mut network = Self { parameters: (0..examples.width() + 3).map(draw).collect() };
        let mut adam = Adam { moments: vec![(0.0, 0.0); HIDDEN * network.parameters.len()], steps: 0 };
        let mut order: Vec<_> = (0..examples.len()).collect();
        let (mut best, mut stale) = (f64::INFINITY, 0);
        for _ in 0..MAX_EPOCHS {
            order.shuffle(rng);
            let mut loss = 0.0;
            for batch in order.chunks(BATCH) {
                let mut gradient = vec![[0.0; HIDDEN]; network.parameters.len()];
                for &index in batch {
                    loss += network.backward(examples.row(index), examples.labels()[index], &mut gradient);
                }
                adam.step(network.parameters.as_flattened_mut(), gradient.as_flattened());
            }
            loss /= examples.len() as f64;
            stale = if loss > best - TOLERANCE { stale + 1 } else { 0 };
            best = best.min(loss);
            if stale == PATIENCE {
                break;
            }
        }
        network
    }

    pub fn score(&self, row: &[f64]) -> f64 {
        self.forward(row).1
    }

    fn forward(&self, row: &[f64]) -> (Units, f64) {
        let (weights, rest) = self.parameters.split_at(row.len());
        let mut sums = rest[0];
        weights.iter().zip(row).for_each(|(weights, &input)| add(&mut sums, weights, input));
        // The same as tanh, at a third of the cost.
        let hidden = sums.map(|sum| 2.0 * sigmoid(2.0 * sum) - 1.0);
        (hidden, (0..HIDDEN).map(|unit| hidden[unit] * rest[1][unit] + rest[2][unit]).sum())
    }

    /// Adds one row's gradient, and returns its loss.
    fn backward(&self, row: &[f64], label: bool, gradient: &mut [Units]) -> f64 {
        let (hidden, score) = self.forward(row);
        let (error, outgoing) = (sigmoid(score) - f64::from(label), self.parameters[row.len() + 1]);
        let slopes = std::array::from_fn(|unit| outgoing[unit] * (1.0 - hidden[unit] * hidden[unit]));
        let (weights, rest) = gradient.split_at_mut(row.len());
        weights.iter_mut().zip(row).for_each(|(sums, input)| add(sums, &slopes, error * input));
        for (sums, terms) in rest.iter_mut().zip([slopes, hidden, [1.0; HIDDEN]]) {
            add(sums, &terms, error);
        }
        log_loss(score, label.into())
    }
}

fn add(sums: &mut Units, terms: &Units, factor: f64) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

struct Adam {
    /// The running mean of each parameter's gradient, and of its square.
    moments: Vec<(f64, f64)>,
    steps: i32,
}

impl Adam {
    fn step(&mut self, parameters: &mut [f64], gradient: &[f64]) {
        self.steps += 1;
        let rate =
            LEARNING_RATE * (1.0 - 0.999_f64.powi(self.steps)).sqrt() / (1.0 - 0.9_f64.powi(self.steps));
        for ((parameter, slope), (mean, square)) in parameters.iter_mut().zip(gradient).zip(&mut self.moments)
        {
            *mean += 0.1 * (slope - *mean);
            *square += 0.001 * (slope * slope - *square);
            *parameter -= rate * *mean / (square.sqrt() + 1e-8);
        }
    }
}
