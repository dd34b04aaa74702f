//! SeQual: ranks single attributes by the silhouette that k-means gives them as k grows.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::extraction::sample::{Attribute, points};
use crate::ml::line::Line;
use crate::ml::stats;

pub const MOST_CLUSTERS: usize = 50;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rank {
    pub attribute: String,
    /// The mean silhouette plus the sharpness.
    pub score: f64,
    pub mean_silhouette: f64,
    /// The largest change in silhouette within two steps of k.
    pub sharpness: f64,
    /// The silhouette for k = 2, 3, and so on.
    pub curve: Vec<f64>,
}

/// The attributes, best first.
pub fn rank(attributes: &[Attribute]) -> Vec<Rank> {
    let mut ranking: Vec<_> = attributes.par_iter().map(assess).collect();
    ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranking
}

fn assess(attribute: &Attribute) -> Rank {
    let points = points(&[attribute]);
    let line = Line::new(&points);
    let curve: Vec<_> =
        line.k_means(MOST_CLUSTERS).iter().map(|partition| line.silhouette(partition)).collect();
    let mean_silhouette = stats::mean(curve.iter().copied()).unwrap_or(0.0);
    let changes = [1, 2].into_iter().flat_map(|apart| curve.iter().zip(curve.iter().skip(apart)));
    let sharpness = changes.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    Rank {
        attribute: attribute.name.clone(),
        score: mean_silhouette + sharpness,
        mean_silhouette,
        sharpness,
        curve,
    }
}
