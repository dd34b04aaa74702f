//! Clustering methods, all on weighted points.

mod farthest_first;
mod gaussian_mixture;
mod k_means;

use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ml::line::Line;
use crate::ml::points::{Clustering, Points};
use crate::ml::{Rng, rng};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Clusterer {
    KMeans,
    FarthestFirst,
    GaussianMixture,
}

impl Clusterer {
    pub const ALL: [Self; 3] = [Self::KMeans, Self::FarthestFirst, Self::GaussianMixture];
}

/// Clusters one set of points in many ways. Other methods start from k-means, so it is run once for each count.
pub struct Sweep<'a> {
    points: &'a Points,
    seed: u64,
    k_means: Vec<(usize, Clustering)>,
}

impl<'a> Sweep<'a> {
    /// Counts that the points are too few for are left out.
    pub fn new(points: &'a Points, counts: &[usize], seed: u64) -> Self {
        let counts = counts.iter().copied().filter(|k| (2..=points.len()).contains(k));
        let k_means = if points.dimensions() == 1 {
            let line = Line::new(points);
            let partitions = line.k_means(counts.clone().max().unwrap_or(0));
            counts.map(|k| (k, line.clustering(&partitions[k - 2]))).collect()
        } else {
            counts.map(|k| (k, k_means::fit(points, k, &mut rng(seed, k as u64)))).collect()
        };
        Self { points, seed, k_means }
    }

    /// A method's clustering for each count.
    pub fn run(&self, method: Clusterer) -> impl Iterator<Item = Clustering> {
        self.k_means.iter().map(move |(k, k_means)| match method {
            Clusterer::KMeans => k_means.clone(),
            Clusterer::FarthestFirst => farthest_first::fit(self.points, *k, &mut rng(self.seed, 0)),
            Clusterer::GaussianMixture => gaussian_mixture::fit(self.points, k_means),
        })
    }
}

/// The point of a row drawn at random.
fn draw(points: &Points, rng: &mut Rng) -> usize {
    points.of_row[rng.random_range(0..points.of_row.len())]
}

fn centres(points: &Points, chosen: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn((chosen.len(), points.dimensions()), |(centre, axis)| {
        points.get(chosen[centre])[axis]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_recovers_separate_groups_and_repeats_itself() {
        let mut noise = rng(3, 0);
        let groups: Vec<usize> = (0..300).map(|row| row % 3).collect();
        let mut axis =
            |at: [f64; 3]| groups.iter().map(|&g| at[g] + noise.random_range(-1.0..1.0)).collect::<Vec<_>>();
        let (x, y) = (axis([0.0, 20.0, 40.0]), axis([0.0, 30.0, 0.0]));
        for points in [Points::from_columns(&[&x]), Points::from_columns(&[&x, &y])] {
            for method in Clusterer::ALL {
                let fit = || Sweep::new(&points, &[3], 7).run(method).next().unwrap().labels;
                let labels = fit();
                let of_row = |row: usize| labels[points.of_row[row]];
                assert!(
                    (0..300)
                        .all(|row| of_row(row) == of_row(row % 3) && of_row(row) != of_row((row + 1) % 3)),
                    "{method:?}"
                );
                assert_eq!(labels, fit());
            }
        }
    }
}
