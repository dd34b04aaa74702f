//! SeQual: ranks single attributes by the silhouette that k-means gives them as k grows.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::extraction::sample::{Attribute, MOST_CLUSTERS, Sample, points};
use crate::ml::agreement::{Agreement, entropy};
use crate::ml::line::Line;
use crate::ml::stats;

const SHARPNESS_WEIGHT: f64 = 0.1;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rank {
    pub attribute: String,
    /// (`mean_silhouette` + `sharpness` / 10) × √`balance`.
    pub score: f64,
    pub mean_silhouette: f64,
    /// The largest change in silhouette within two steps of k.
    pub sharpness: f64,
    /// The silhouette for k = 2, 3, and so on.
    pub curve: Vec<f64>,
    /// The entropy of the clusters' sizes at the largest k, from 0 for one giant cluster to 1 for 50 equal ones.
    pub balance: f64,
    /// How well those clusters recover the users, where the trace has them. It plays no part in the score.
    pub users: Option<Agreement>,
}

/// The attributes, best first.
pub fn rank(sample: &Sample) -> Vec<Rank> {
    let mut ranking: Vec<_> =
        sample.attributes.par_iter().map(|attribute| assess(attribute, sample)).collect();
    ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranking
}

fn assess(attribute: &Attribute, sample: &Sample) -> Rank {
    let points = points(&[attribute]);
    let line = Line::new(&points);
    let partitions = line.k_means(MOST_CLUSTERS);
    let curve: Vec<_> = partitions.iter().map(|partition| line.silhouette(partition)).collect();
    let finest = partitions.last().map(|partition| line.clustering(partition));
    let balance = finest.as_ref().map_or(0.0, |finest| entropy(&finest.sizes) / (MOST_CLUSTERS as f64).ln());
    let users = finest.and_then(|finest| sample.recovery(&points, &finest));
    let mean_silhouette = stats::mean(curve.iter().copied()).unwrap_or(0.0);
    let changes = [1, 2].into_iter().flat_map(|apart| curve.iter().zip(curve.iter().skip(apart)));
    let sharpness = changes.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    // The silhouette alone favours an attribute where one cluster holds nearly everything.
    let score = (mean_silhouette + SHARPNESS_WEIGHT * sharpness) * balance.sqrt();
    Rank { attribute: attribute.name.clone(), score, mean_silhouette, sharpness, curve, balance, users }
}
