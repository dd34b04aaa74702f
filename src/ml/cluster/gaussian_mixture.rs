//! A mixture of Gaussians with diagonal covariances, fitted by expectation-maximisation.

use std::f64::consts::TAU;

use crate::ml::points::{Clustering, Points};

const MAX_ROUNDS: usize = 100;
/// The gain in mean log-likelihood below which the fit has converged.
const CONVERGED: f64 = 1e-3;
/// Added to each variance, so that a component on one repeated value keeps a finite density.
const LEAST_VARIANCE: f64 = 1e-6;
/// A component this far below the best in log-density has no share worth computing.
const NEGLIGIBLE: f64 = -20.0;

/// The weighted sums from which the components are estimated.
struct Sums {
    dimensions: usize,
    weights: Vec<f64>,
    /// The first and second moments, component by component.
    moments: Vec<[f64; 2]>,
}

impl Sums {
    fn new(components: usize, dimensions: usize) -> Self {
        Self {
            dimensions,
            weights: vec![1e-15; components],
            moments: vec![[0.0; 2]; components * dimensions],
        }
    }

    fn add(&mut self, component: usize, point: &[f64], weight: f64) {
        self.weights[component] += weight;
        for ([first, second], value) in self.moments[component * self.dimensions..].iter_mut().zip(point) {
            *first += weight * value;
            *second += weight * value * value;
        }
    }

    fn mixture(&self) -> Mixture {
        let total: f64 = self.weights.iter().sum();
        let mut offsets: Vec<_> = self.weights.iter().map(|weight| (weight / total).ln()).collect();
        let mut axes = vec![(Vec::new(), Vec::new()); self.dimensions];
        for (index, [first, second]) in self.moments.iter().enumerate() {
            let (component, (means, precisions)) =
                (index / self.dimensions, &mut axes[index % self.dimensions]);
            let mean = first / self.weights[component];
            let variance = (second / self.weights[component] - mean * mean).max(0.0) + LEAST_VARIANCE;
            offsets[component] -= 0.5 * (TAU * variance).ln();
            means.push(mean);
            precisions.push(0.5 / variance);
        }
        Mixture { offsets, axes }
    }
}

struct Mixture {
    offsets: Vec<f64>,
    /// For each axis, the components' means and half-precisions.
    axes: Vec<(Vec<f64>, Vec<f64>)>,
}

impl Mixture {
    /// Writes each component's weighted log-density at a point, and returns the likeliest component.
    fn log_densities(&self, point: &[f64], densities: &mut [f64]) -> usize {
        densities.copy_from_slice(&self.offsets);
        for (value, (means, precisions)) in point.iter().zip(&self.axes) {
            for ((density, mean), precision) in densities.iter_mut().zip(means).zip(precisions) {
                *density -= (value - mean) * (value - mean) * precision;
            }
        }
        (1..densities.len()).fold(0, |best, next| if densities[next] > densities[best] { next } else { best })
    }
}

pub fn fit(points: &Points, start: &Clustering) -> Clustering {
    let mut sums = Sums::new(start.count(), points.dimensions());
    for ((point, &label), &weight) in points.iter().zip(&start.labels).zip(&points.weights) {
        sums.add(label, point, weight);
    }
    let (mut shares, mut previous) = (vec![0.0; start.count()], f64::NEG_INFINITY);
    for _ in 0..MAX_ROUNDS {
        let mixture = std::mem::replace(&mut sums, Sums::new(start.count(), points.dimensions())).mixture();
        let mut likelihood = 0.0;
        for (point, weight) in points.iter().zip(&points.weights) {
            let likeliest = mixture.log_densities(point, &mut shares);
            let peak = shares[likeliest];
            shares.iter_mut().for_each(|share| {
                *share = if *share - peak > NEGLIGIBLE { (*share - peak).exp() } else { 0.0 }
            });
            let total: f64 = shares.iter().sum();
            likelihood += weight * (peak + total.ln()) / points.total_weight();
            for (component, share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
                sums.add(component, point, weight / total * share);
            }
        }
        if (likelihood - previous).abs() < CONVERGED {
            break;
        }
        previous = likelihood;
    }
    let mixture = sums.mixture();
    Clustering::new(points, points.iter().map(|point| mixture.log_densities(point, &mut shares)).collect())
}
