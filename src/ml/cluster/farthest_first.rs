//! Farthest-first traversal: each centre is the point farthest from the centres so far.

use crate::ml::Rng;
use crate::ml::points::{Clustering, Points, squared_distance};

pub fn fit(points: &Points, k: usize, rng: &mut Rng) -> Clustering {
    let (mut labels, mut distances) = (vec![0; points.len()], vec![f64::INFINITY; points.len()]);
    let mut centre = points.draw(rng);
    for cluster in 0..k {
        for (index, point) in points.iter().enumerate() {
            let distance = squared_distance(point, points.get(centre));
            if distance < distances[index] {
                (labels[index], distances[index]) = (cluster, distance);
            }
        }
        centre = (0..points.len()).max_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(centre);
    }
    Clustering::new(points, labels)
}
