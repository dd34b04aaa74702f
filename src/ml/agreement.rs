//! How well a clustering recovers known classes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Agreement {
    /// 0 is chance and 1 is exact.
    pub adjusted_rand: f64,
    /// The share of rows in their cluster's commonest class. Many tiny clusters maximise it.
    pub precision: f64,
    /// The share of rows in their class's commonest cluster. One giant cluster maximises it.
    pub inverse_precision: f64,
    /// The classes' entropy within a cluster, over their entropy overall. Lower is better.
    pub entropy: f64,
}

/// The entropy of counts, in nats.
pub fn entropy(counts: &[f64]) -> f64 {
    let total: f64 = counts.iter().sum();
    counts.iter().filter(|&&count| count > 0.0).map(|count| count / total * (total / count).ln()).sum()
}

impl Agreement {
    /// From each row's cluster and class. `None` with fewer than two classes.
    pub fn of(rows: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable();
        let cells: Vec<_> = rows.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect();
        // For each cluster, and for each class: its size, and its largest cell.
        let [clusters, classes] = [false, true].map(|by_class| {
            let mut margin = BTreeMap::<usize, (f64, f64)>::new();
            for &((cluster, class), count) in &cells {
                let (size, largest) = margin.entry(if by_class { class } else { cluster }).or_default();
                (*size, *largest) = (*size + count, largest.max(count));
            }
            margin.into_values().unzip::<_, _, Vec<_>, Vec<_>>()
        });
        let (counts, total): (Vec<_>, _) = (cells.iter().map(|cell| cell.1).collect(), rows.len() as f64);
        let pairs = |counts: &[f64]| counts.iter().map(|count| count * (count - 1.0) / 2.0).sum::<f64>();
        let expected = pairs(&clusters.0) * pairs(&classes.0) / pairs(&[total]);
        let room = (pairs(&clusters.0) + pairs(&classes.0)) / 2.0 - expected;
        (classes.0.len() > 1).then(|| Self {
            adjusted_rand: if room > 0.0 { (pairs(&counts) - expected) / room } else { 1.0 },
            precision: clusters.1.iter().sum::<f64>() / total,
            inverse_precision: classes.1.iter().sum::<f64>() / total,
            entropy: (entropy(&counts) - entropy(&clusters.0)) / entropy(&classes.0),
        })
    }
}
