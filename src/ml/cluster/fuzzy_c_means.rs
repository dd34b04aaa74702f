//! Fuzzy c-means with the usual exponent of 2. In the end each point goes where its membership is highest.

use ndarray::Array2;

use super::k_means::SETTLED;
use crate::ml::points::{Clustering, Points, rows, squared_distance};

const MAX_ROUNDS: usize = 30;

pub fn fit(points: &Points, start: &Clustering) -> Clustering {
    let (mut centres, mut closeness) = (start.centroids.clone(), vec![0.0; start.count()]);
    for _ in 0..MAX_ROUNDS {
        let (mut sums, mut totals) = (vec![0.0; centres.len()], vec![0.0; start.count()]);
        for (point, weight) in points.iter().zip(&points.weights) {
            for (closeness, centre) in closeness.iter_mut().zip(rows(centres.view())) {
                *closeness = (squared_distance(point, centre) + 1e-12).recip();
            }
            let scale = weight / closeness.iter().sum::<f64>().powi(2);
            for ((closeness, total), sums) in
                closeness.iter().zip(&mut totals).zip(sums.chunks_exact_mut(point.len()))
            {
                let pull = scale * closeness * closeness;
                *total += pull;
                sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += pull * value);
            }
        }
        let next = Array2::from_shape_fn(centres.dim(), |(centre, axis)| {
            sums[centre * points.dimensions() + axis] / totals[centre]
        });
        if (std::mem::replace(&mut centres, next) - &centres).pow2().sum() < SETTLED {
            break;
        }
    }
    Clustering::around(points, centres.view())
}
