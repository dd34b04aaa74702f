//! How good a clustering is, going by the points alone. Each needs at least two clusters.

use crate::ml::points::{Clustering, Points, distance};

/// The mean silhouette, from -1 to 1; higher is better. Takes time quadratic in the distinct points.
pub fn silhouette(points: &Points, clustering: &Clustering) -> f64 {
    let mut total = 0.0;
    for ((point, &own), weight) in points.iter().zip(&clustering.labels).zip(&points.weights) {
        let mut sums = vec![0.0; clustering.count()];
        for ((other, &label), weight) in points.iter().zip(&clustering.labels).zip(&points.weights) {
            sums[label] += weight * distance(point, other);
        }
        if clustering.sizes[own] > 1.0 {
            let within = sums[own] / (clustering.sizes[own] - 1.0);
            let others = (0..sums.len()).filter(|&label| label != own);
            let between =
                others.map(|label| sums[label] / clustering.sizes[label]).fold(f64::INFINITY, f64::min);
            total += weight * (between - within) / between.max(within).max(f64::MIN_POSITIVE);
        }
    }
    total / points.total_weight()
}

/// The Davies-Bouldin index, from 0 up; lower is better.
pub fn davies_bouldin(points: &Points, clustering: &Clustering) -> f64 {
    let centroids: Vec<_> = clustering.centroids().collect();
    let mut spreads = vec![0.0; centroids.len()];
    for ((point, &label), weight) in points.iter().zip(&clustering.labels).zip(&points.weights) {
        spreads[label] += weight * distance(point, centroids[label]) / clustering.sizes[label];
    }
    let worst_overlap = |a: usize| {
        let apart =
            (0..centroids.len()).map(|b| (b, distance(centroids[a], centroids[b]))).filter(|(_, d)| *d > 0.0);
        apart.map(|(b, distance)| (spreads[a] + spreads[b]) / distance).fold(0.0, f64::max)
    };
    (0..centroids.len()).map(worst_overlap).sum::<f64>() / centroids.len() as f64
}

/// The silhouette of a thousand of the rows.
pub fn sampled_silhouette(points: &Points, clustering: &Clustering) -> f64 {
    let rows: Vec<_> = points.spread(1000).collect();
    let sampled = points.subset(&rows);
    let clustering = Clustering::new(&sampled, rows.iter().map(|&point| clustering.labels[point]).collect());
    if clustering.count() > 1 { silhouette(&sampled, &clustering) } else { 0.0 }
}

/// The Calinski-Harabasz index, from 0 up; higher is better.
pub fn calinski_harabasz(points: &Points, clustering: &Clustering) -> f64 {
    let (within, total) =
        (clustering.inertia(points), Clustering::new(points, vec![0; points.len()]).inertia(points));
    let (rows, k) = (points.total_weight(), clustering.count() as f64);
    // Clusters of one value each have no spread at all.
    (total - within) / within.max(1e-12 * total) * (rows - k) / (k - 1.0)
}
