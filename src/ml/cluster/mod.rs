//! Clustering methods, all on weighted points.

mod agglomerative;
mod competitive;
mod farthest_first;
mod fuzzy_c_means;
mod gaussian_mixture;
mod k_means;
mod x_means;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ml::line::Line;
use crate::ml::points::{Clustering, Points};
use crate::ml::{rng, scores};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Clusterer {
    KMeans,
    XMeans,
    CascadeKMeans,
    FarthestFirst,
    FuzzyCMeans,
    SelfOrganisingMap,
    Lvq,
    GaussianMixture,
    Agglomerative,
}

impl Clusterer {
    pub const ALL: [Self; 9] = [
        Self::KMeans,
        Self::XMeans,
        Self::CascadeKMeans,
        Self::FarthestFirst,
        Self::FuzzyCMeans,
        Self::SelfOrganisingMap,
        Self::Lvq,
        Self::GaussianMixture,
        Self::Agglomerative,
    ];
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

    /// A method's clustering for each count, or its only one if it picks the count itself. Each has several clusters.
    pub fn run(&self, method: Clusterer) -> Vec<Clustering> {
        let (points, rng) = (self.points, || rng(self.seed, 0));
        let each = |fit: &dyn Fn(usize, &Clustering) -> Clustering| {
            self.k_means.iter().map(|(k, start)| fit(*k, start)).collect()
        };
        let Some(most) = self.k_means.iter().map(|(k, _)| *k).max() else { return Vec::new() };
        let mut clusterings: Vec<_> = match method {
            Clusterer::KMeans => each(&|_, k_means| k_means.clone()),
            Clusterer::XMeans => vec![x_means::fit(points, most, &mut rng())],
            Clusterer::CascadeKMeans => {
                let scored = self
                    .k_means
                    .iter()
                    .map(|(_, clustering)| (scores::calinski_harabasz(points, clustering), clustering));
                scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best.clone()).into_iter().collect()
            }
            Clusterer::FarthestFirst => each(&|k, _| farthest_first::fit(points, k, &mut rng())),
            Clusterer::FuzzyCMeans => each(&|_, start| fuzzy_c_means::fit(points, start)),
            Clusterer::SelfOrganisingMap => {
                each(&|k, _| competitive::self_organising_map(points, k, &mut rng()))
            }
            Clusterer::Lvq => each(&|k, _| competitive::lvq(points, k, &mut rng())),
            Clusterer::GaussianMixture => each(&|_, start| gaussian_mixture::fit(points, start)),
            Clusterer::Agglomerative => {
                let tree = agglomerative::Tree::new(points);
                each(&|k, _| tree.cut(points, k))
            }
        };
        clusterings.retain(|clustering| clustering.count() > 1);
        clusterings
    }
}

fn centres(points: &Points, chosen: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn((chosen.len(), points.dimensions()), |(centre, axis)| {
        points.get(chosen[centre])[axis]
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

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
                let fit = || Sweep::new(&points, &[3], 7).run(method).pop().unwrap().labels;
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
