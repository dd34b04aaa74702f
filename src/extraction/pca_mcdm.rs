//! The rival of EFection: principal components, with the clustering chosen by TOPSIS over the internal scores.

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::extraction::efection::{Candidate, Search};
use crate::extraction::sample::Sample;
use crate::ml::cluster::Sweep;
use crate::ml::pca;
use crate::ml::points::{Points, distance};
use crate::ml::scores;
use crate::progress::Share;

const VARIANCE_KEPT: f64 = 0.9;

#[derive(Debug, Serialize, ToSchema)]
pub struct Alternative {
    #[serde(flatten)]
    pub candidate: Candidate,
    pub silhouette: f64,
    /// From 0, the worst on every score, to 1, the best on every score.
    pub closeness: f64,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct PcaMcdm {
    /// The share of the variance in each component that was kept.
    pub components: Vec<f64>,
    /// The best first.
    pub alternatives: Vec<Alternative>,
}

pub fn search(sample: &Sample, search: &Search, share: Share) -> Result<PcaMcdm> {
    let columns: Vec<_> = sample.attributes.iter().map(|attribute| attribute.scaled.as_slice()).collect();
    let Some((columns, components)) = pca::components(&columns, VARIANCE_KEPT) else {
        return Ok(PcaMcdm::default());
    };
    let points = Points::from_columns(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let (sweep, all) =
        (Sweep::new(&points, search.counts, search.seed), sample.attributes.iter().collect::<Vec<_>>());
    let assess = |&method| {
        share.one_of(search.methods.len()).done()?;
        let alternative = |clustering| Alternative {
            candidate: Candidate::new(&all, method, &points, &clustering, sample),
            silhouette: scores::sampled_silhouette(&points, &clustering),
            closeness: 0.0,
        };
        Ok(sweep.run(method).into_iter().map(alternative).collect::<Vec<_>>())
    };
    let mut alternatives: Vec<_> =
        search.methods.par_iter().map(assess).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let criteria = alternatives
        .iter()
        .map(|a| [a.silhouette, -a.candidate.davies_bouldin, a.candidate.calinski_harabasz]);
    let closeness = topsis(criteria.collect());
    alternatives
        .iter_mut()
        .zip(closeness)
        .for_each(|(alternative, closeness)| alternative.closeness = closeness);
    alternatives.sort_by(|a, b| b.closeness.total_cmp(&a.closeness));
    Ok(PcaMcdm { components, alternatives })
}

/// Each row's closeness to the ideal, with criteria of equal weight where higher is better.
fn topsis(mut rows: Vec<[f64; 3]>) -> Vec<f64> {
    for criterion in 0..3 {
        let norm = rows.iter().map(|row| row[criterion].powi(2)).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        rows.iter_mut().for_each(|row| row[criterion] /= norm);
    }
    let extreme = |pick: fn(f64, f64) -> f64| {
        [0, 1, 2].map(|criterion| rows.iter().map(|row| row[criterion]).fold(f64::NAN, pick))
    };
    let (best, worst) = (extreme(f64::max), extreme(f64::min));
    rows.iter()
        .map(|row| {
            distance(row, &worst) / (distance(row, &worst) + distance(row, &best)).max(f64::MIN_POSITIVE)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn topsis_runs_from_the_dominated_row_to_the_dominant_one_whatever_the_units() {
        let closeness = super::topsis(vec![[1.0, -3.0, 100.0], [2.0, -2.0, 200.0], [3.0, -1.0, 300.0]]);
        assert!(
            closeness.iter().zip([0.0, 0.5, 1.0]).all(|(found, expected)| (found - expected).abs() < 1e-12)
        );
    }
}
