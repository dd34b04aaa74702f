//! Lloyd's k-means, from a greedy k-means++ start.

use rand::RngExt;

use super::centres;
use crate::ml::Rng;
use crate::ml::points::{Clustering, Points, nearest, squared_distance};

const MAX_ROUNDS: usize = 100;
/// The total squared movement of the centroids, on standardised points, below which they have settled.
pub const SETTLED: f64 = 1e-4;

pub fn fit(points: &Points, k: usize, rng: &mut Rng) -> Clustering {
    refine(points, Clustering::around(points, centres(points, &seeds(points, k, rng)).view()))
}

pub fn refine(points: &Points, mut clustering: Clustering) -> Clustering {
    for _ in 0..MAX_ROUNDS {
        let next = Clustering::around(points, clustering.centroids.view());
        let moved: f64 = next.centroids().map(|centroid| nearest(centroid, clustering.centroids()).1).sum();
        clustering = next;
        if moved < SETTLED {
            break;
        }
    }
    clustering
}

/// Each seed is the best of a few points drawn in proportion to their squared distance from the seeds so far.
pub fn seeds(points: &Points, k: usize, rng: &mut Rng) -> Vec<usize> {
    let costs_with = |seed: usize, costs: &[f64]| -> Vec<f64> {
        let weighted = points
            .iter()
            .zip(&points.weights)
            .map(|(point, w)| w * squared_distance(point, points.get(seed)));
        weighted.zip(costs).map(|(new, &old)| new.min(old)).collect()
    };
    let mut seeds = vec![points.draw(rng)];
    let mut costs = costs_with(seeds[0], &vec![f64::INFINITY; points.len()]);
    while seeds.len() < k {
        let total: f64 = costs.iter().sum();
        let trials = (0..2 + (k as f64).ln() as usize).map(|_| {
            let mut remaining = rng.random::<f64>() * total;
            let drawn = costs.iter().position(|cost| {
                remaining -= cost;
                remaining < 0.0
            });
            let seed = drawn.unwrap_or(points.len() - 1);
            let costs = costs_with(seed, &costs);
            (costs.iter().sum::<f64>(), seed, costs)
        });
        let (_, seed, best) =
            trials.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are at least two trials");
        seeds.push(seed);
        costs = best;
    }
    seeds
}
