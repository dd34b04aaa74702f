//! The rivals of SeQual, which also rank single attributes. A higher score is better in each.

use serde::Serialize;
use utoipa::ToSchema;

use crate::extraction::sample::{Attribute, Sample, points};
use crate::ml::agreement::Agreement;
use crate::ml::cluster::{Clusterer, Sweep};
use crate::ml::points::squared_distance;
use crate::ml::stats;

/// Neighbours are found by comparing all pairs, so among this many rows.
const MOST_ROWS: usize = 2000;
const NEIGHBOURS: usize = 5;
/// The classes that stand in for users where a trace has none.
const STAND_IN_CLASSES: usize = 8;

#[derive(Debug, Serialize, ToSchema)]
pub struct Scored {
    pub attribute: String,
    pub score: f64,
    /// How well 50 clusters of this attribute recover the users, where the trace has them.
    pub users: Option<Agreement>,
}

pub fn rank(sample: &Sample, scores: Vec<f64>) -> Vec<Scored> {
    let scored = sample.attributes.iter().zip(scores);
    let mut ranking: Vec<_> = scored
        .map(|(attribute, score)| Scored {
            attribute: attribute.name.clone(),
            score,
            users: sample.yardstick(attribute),
        })
        .collect();
    ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranking
}

/// Some rows of the sample, each with its number and its scaled values.
fn rows(attributes: &[Attribute]) -> Vec<(usize, Vec<f64>)> {
    let count = attributes.first().map_or(0, |attribute| attribute.scaled.len());
    let row = |row: usize| (row, attributes.iter().map(|attribute| attribute.scaled[row]).collect());
    (0..count).step_by(count.div_ceil(MOST_ROWS).max(1)).map(row).collect()
}

/// Relief and the correlation filter are supervised, so they are given the users.
fn classes(sample: &Sample) -> Vec<Option<usize>> {
    if sample.users.iter().any(Option::is_some) || sample.attributes.is_empty() {
        return sample.users.clone();
    }
    let points = points(&sample.attributes.iter().collect::<Vec<_>>());
    let clustering =
        Sweep::new(&points, &[STAND_IN_CLASSES.min(points.len())], 0).run(Clusterer::KMeans).pop();
    points
        .of_row
        .iter()
        .map(|&point| clustering.as_ref().map(|clustering| clustering.labels[point]))
        .collect()
}

/// One minus the Laplacian score, which is low for an attribute that neighbouring rows agree on.
pub fn laplacian(sample: &Sample) -> Vec<f64> {
    let (rows, mut edges) = (rows(&sample.attributes), Vec::new());
    for (a, (_, own)) in rows.iter().enumerate() {
        let mut others: Vec<_> =
            (0..rows.len()).filter(|&b| b != a).map(|b| (squared_distance(own, &rows[b].1), b)).collect();
        if others.len() > NEIGHBOURS {
            others.select_nth_unstable_by(NEIGHBOURS, |x, y| x.0.total_cmp(&y.0).then(x.1.cmp(&y.1)));
        }
        edges.extend(
            others.into_iter().take(NEIGHBOURS).map(|(squared, b)| (a.min(b), a.max(b), (-squared).exp())),
        );
    }
    edges.sort_by_key(|edge| (edge.0, edge.1));
    edges.dedup_by_key(|edge| (edge.0, edge.1));
    let score = |axis: usize| {
        let sum = |term: &dyn Fn(f64, f64) -> f64| {
            edges.iter().map(|&(a, b, w)| w * term(rows[a].1[axis], rows[b].1[axis])).sum::<f64>()
        };
        let mean = sum(&|a, b| a + b) / sum(&|_, _| 2.0);
        let ratio = sum(&|a, b| (a - b).powi(2)) / sum(&|a, b| (a - mean).powi(2) + (b - mean).powi(2));
        if ratio.is_finite() { 1.0 - ratio } else { 0.0 }
    };
    (0..sample.attributes.len()).map(score).collect()
}

/// How much more an attribute differs from the nearest row of another class than from that of the same class.
pub fn relief(sample: &Sample) -> Vec<f64> {
    let (rows, classes) = (rows(&sample.attributes), classes(sample));
    let mut scores = vec![0.0; sample.attributes.len()];
    for (row, own) in rows.iter().filter(|(row, _)| classes[*row].is_some()) {
        let nearest = |same: bool| {
            let others =
                rows.iter().filter(|(other, _)| other != row && (classes[*other] == classes[*row]) == same);
            others.map(|(_, other)| (squared_distance(own, other), other)).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let (Some((_, hit)), Some((_, miss))) = (nearest(true), nearest(false)) else { continue };
        for (axis, score) in scores.iter_mut().enumerate() {
            *score += ((own[axis] - miss[axis]).abs() - (own[axis] - hit[axis]).abs()) / rows.len() as f64;
        }
    }
    scores
}

/// The absolute correlation with membership of a class, averaged over the classes by their size.
pub fn pearson(sample: &Sample) -> Vec<f64> {
    let classes = classes(sample);
    let score = |attribute: &Attribute| {
        let known =
            || classes.iter().zip(&attribute.scaled).filter_map(|(class, &value)| Some(((*class)?, value)));
        let (mean, deviation) = stats::mean_and_deviation(known().map(|(_, value)| value))?;
        let mut sums = vec![(0.0, 0.0); known().map(|(class, _)| class).max()? + 1];
        known().for_each(|(class, value)| sums[class] = (sums[class].0 + 1.0, sums[class].1 + value - mean));
        let total = known().count() as f64;
        let correlation = |&(size, sum): &(f64, f64)| {
            size / total * sum.abs() / (deviation * (size * (total - size)).sqrt())
        };
        Some(sums.iter().map(correlation).filter(|share| share.is_finite()).sum())
    };
    sample.attributes.iter().map(|attribute| score(attribute).unwrap_or(0.0)).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ml::rng;

    #[test]
    fn each_selector_puts_structure_above_noise_with_users_or_without() {
        let mut rng = rng(1, 0);
        let mut column = |name, signal: f64| {
            Attribute::new(
                name,
                (0..600)
                    .map(|row| Some((signal * f64::from(row % 3) + rng.random::<f64>()).exp() * 9.0))
                    .collect(),
            )
        };
        let attributes = vec![column("noise", 0.0), column("telling", 5.0), column("twin", 5.0)];
        for users in [(0..600).map(|row| Some(row % 3)).collect(), vec![None; 600]] {
            let sample = Sample { attributes: attributes.clone(), users };
            for selector in
                [laplacian, pearson].into_iter().chain(sample.users[0].map(|_| relief as fn(&Sample) -> _))
            {
                assert_eq!(rank(&sample, selector(&sample))[2].attribute, "noise");
            }
        }
    }
}
