//! How a calibrated model did on jobs that it never saw, beside simpler rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::features::Layer;
use super::profit::Terms;
use super::search::Balance;
use crate::ml::classify::metrics::{self, Confusion, Cut, Metrics};
use crate::ml::stats::mean;
use crate::trace::time::Time;

const CURVE_POINTS: usize = 100;
const RELIABILITY_GROUPS: usize = 10;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = SlaEvaluation)]
pub struct Evaluation {
    /// The first submit among the jobs. Null for a table with no times.
    pub from: Option<Time>,
    pub jobs: Balance,
    /// The probability above which a job is rejected, under the model's margin and penalty rate.
    pub threshold: f64,
    #[serde(flatten)]
    pub model: Metrics,
    /// Accepting every job.
    pub baseline: Metrics,
    pub ideal: Metrics,
    /// Rejecting a job if its user's last job failed. Null where the trace cannot tell.
    pub last_failed: Option<Metrics>,
    /// The mean squared error of the probabilities, and that of the training jobs' failure rate.
    pub brier: f64,
    pub baseline_brier: f64,
    /// Precision, recall and the ROC curve, from the highest threshold, at about each hundredth of recall.
    pub curve: Vec<Cut>,
    /// Ten groups of jobs, from the lowest probabilities.
    pub reliability: Vec<Reliability>,
    pub profit: Vec<Scenario>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Reliability {
    pub jobs: usize,
    pub predicted: f64,
    pub observed: f64,
}

/// Profit as a share of the ideal classifier's.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Scenario {
    #[serde(flatten)]
    pub terms: Terms,
    pub threshold: f64,
    pub model: Option<f64>,
    pub baseline: Option<f64>,
    pub ideal: Option<f64>,
    pub last_failed: Option<f64>,
}

/// What is known of the jobs to judge by. There is at least one.
pub(super) struct Judged<'a> {
    pub from: Option<Time>,
    pub probabilities: Vec<f64>,
    pub labels: &'a [bool],
    pub last_failed: Option<Vec<f64>>,
    pub base_rate: f64,
}

impl Judged<'_> {
    pub fn evaluate(&self, terms: Terms) -> Evaluation {
        let Self { probabilities, labels, .. } = self;
        let (baseline, ideal) = (Metrics::baseline(labels), Metrics::ideal(labels));
        let last_failed = self.last_failed.as_ref().map(|flags| Metrics::new(flags, labels, 0.5));
        let scenario = |terms: Terms| Scenario {
            terms,
            threshold: terms.threshold(),
            model: terms.profit_ratio(Confusion::new(probabilities, labels, terms.threshold())),
            baseline: terms.profit_ratio(baseline.confusion),
            ideal: terms.profit_ratio(ideal.confusion),
            last_failed: last_failed.as_ref().and_then(|rule| terms.profit_ratio(rule.confusion)),
        };
        let mut pairs: Vec<_> =
            probabilities.iter().copied().zip(labels.iter().copied().map(f64::from)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let over =
            |pairs: &[(f64, f64)], of: &dyn Fn(&(f64, f64)) -> f64| mean(pairs.iter().map(of)).unwrap_or(0.0);
        let reliability = |group: &[(f64, f64)]| Reliability {
            jobs: group.len(),
            predicted: over(group, &|pair| pair.0),
            observed: over(group, &|pair| pair.1),
        };
        Evaluation {
            from: self.from,
            jobs: Balance::of(labels),
            threshold: terms.threshold(),
            model: Metrics::new(probabilities, labels, terms.threshold()),
            brier: over(&pairs, &|(predicted, observed)| (predicted - observed).powi(2)),
            baseline_brier: over(&pairs, &|(_, observed)| (self.base_rate - observed).powi(2)),
            curve: thinned(metrics::curve(probabilities, labels)),
            reliability: pairs.chunks(pairs.len().div_ceil(RELIABILITY_GROUPS)).map(reliability).collect(),
            profit: Terms::scenarios().map(scenario).collect(),
            baseline,
            ideal,
            last_failed,
        }
    }
}

fn thinned(mut curve: Vec<Cut>) -> Vec<Cut> {
    let last = curve.pop();
    curve.dedup_by_key(|cut| (cut.recall * CURVE_POINTS as f64) as usize);
    curve.extend(last);
    curve
}

/// Shares of the model's mean absolute effects, the largest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Importance {
    pub features: Vec<FeatureShare>,
    pub layers: Vec<LayerShare>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FeatureShare {
    pub feature: String,
    pub layer: Layer,
    pub share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LayerShare {
    pub layer: Layer,
    pub share: f64,
}

impl Importance {
    pub(super) fn new(features: &[(String, Layer)], effects: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut sums = vec![0.0; features.len()];
        effects.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, effect)| *sum += effect.abs()));
        let (total, mut layers) = (sums.iter().sum::<f64>().max(f64::MIN_POSITIVE), BTreeMap::new());
        let share = |(&(ref feature, layer), sum): (&(String, Layer), f64)| {
            *layers.entry(layer).or_default() += sum / total;
            FeatureShare { feature: feature.clone(), layer, share: sum / total }
        };
        let mut features: Vec<_> = features.iter().zip(sums).map(share).collect();
        let mut layers: Vec<_> =
            layers.into_iter().map(|(layer, share)| LayerShare { layer, share }).collect();
        features.sort_by(|a, b| b.share.total_cmp(&a.share));
        layers.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self { features, layers }
    }
}
