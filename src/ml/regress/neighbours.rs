//! The k nearest neighbours, weighted by closeness.

use crate::ml::points::squared_distance;

/// Keeps the weight of an exact match finite.
const EPSILON: f64 = 1e-6;

/// The `k` candidates nearest to a query, with weights of 1 / (ε + distance) that add up to one.
/// A candidate with a NaN in it is passed over.
pub fn nearest<'a>(
    query: &[f64],
    candidates: impl Iterator<Item = (usize, &'a [f64])>,
    k: usize,
) -> Vec<(usize, f64)> {
    let mut best: Vec<(usize, f64)> = Vec::with_capacity(k + 1);
    let mut worst = f64::INFINITY;
    for (index, candidate) in candidates {
        let distance = squared_distance(query, candidate);
        if distance < worst {
            best.insert(best.partition_point(|other| other.1 <= distance), (index, distance));
            best.truncate(k);
            worst = best.get(k - 1).map_or(worst, |last| last.1);
        }
    }
    best.iter_mut().for_each(|(_, weight)| *weight = (EPSILON + weight.sqrt()).recip());
    let total: f64 = best.iter().map(|(_, weight)| weight).sum();
    best.into_iter().map(|(index, weight)| (index, weight / total)).collect()
}
