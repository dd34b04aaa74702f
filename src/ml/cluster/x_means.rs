//! X-means: k-means that splits a cluster in two wherever the Bayesian information criterion prefers that.

use std::f64::consts::TAU;

use super::k_means;
use crate::ml::Rng;
use crate::ml::points::{Clustering, Points};

pub fn fit(points: &Points, most: usize, rng: &mut Rng) -> Clustering {
    let mut clustering = k_means::fit(points, 2, rng);
    loop {
        let (mut labels, mut count) = (clustering.labels.clone(), clustering.count());
        for cluster in 0..clustering.count() {
            let members: Vec<_> =
                (0..points.len()).filter(|&point| clustering.labels[point] == cluster).collect();
            if members.len() < 2 || count >= most {
                continue;
            }
            let own = points.part(&members);
            let halves = k_means::fit(&own, 2, rng);
            if criterion(&own, &halves) > criterion(&own, &Clustering::new(&own, vec![0; own.len()])) {
                members
                    .iter()
                    .zip(&halves.labels)
                    .filter(|(_, half)| **half == 1)
                    .for_each(|(&point, _)| labels[point] = count);
                count += 1;
            }
        }
        let next = k_means::refine(points, Clustering::new(points, labels));
        if next.count() <= clustering.count() {
            return clustering;
        }
        clustering = next;
    }
}

/// For spherical Gaussians of one variance; higher is better.
fn criterion(points: &Points, clustering: &Clustering) -> f64 {
    let (rows, k, dimensions) =
        (points.total_weight(), clustering.count() as f64, points.dimensions() as f64);
    let variance = (clustering.inertia(points) / (rows * dimensions)).max(1e-12);
    let membership: f64 = clustering.sizes.iter().map(|size| size * (size / rows).ln()).sum();
    membership
        - 0.5 * rows * dimensions * ((TAU * variance).ln() + 1.0)
        - 0.5 * k * (dimensions + 1.0) * rows.ln()
}
