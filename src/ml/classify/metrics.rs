//! How well scores separate two classes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Confusion {
    pub true_positives: usize,
    pub false_positives: usize,
    pub true_negatives: usize,
    pub false_negatives: usize,
}

impl Confusion {
    /// Scores above the threshold are called positive.
    pub fn new(scores: &[f64], labels: &[bool], threshold: f64) -> Self {
        let mut counts = Self::default();
        for (&score, &label) in scores.iter().zip(labels) {
            *match (score > threshold, label) {
                (true, true) => &mut counts.true_positives,
                (true, false) => &mut counts.false_positives,
                (false, false) => &mut counts.true_negatives,
                (false, true) => &mut counts.false_negatives,
            } += 1;
        }
        counts
    }
}

/// A ratio with nothing to count is 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ClassifierMetrics)]
pub struct Metrics {
    pub accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub f2: f64,
    /// From the scores, whatever the threshold. Null unless there are both classes.
    pub average_precision: Option<f64>,
    /// The area under the ROC curve, likewise.
    pub roc_auc: Option<f64>,
    pub confusion: Confusion,
}

impl Metrics {
    pub fn new(scores: &[f64], labels: &[bool], threshold: f64) -> Self {
        let confusion = Confusion::new(scores, labels, threshold);
        let Confusion {
            true_positives: hits,
            false_positives: alarms,
            true_negatives,
            false_negatives: misses,
        } = confusion;
        let (mut precision_area, mut roc_area, mut last) = (0.0, 0.0, Cut::default());
        for cut in curve(scores, labels) {
            precision_area += (cut.recall - last.recall) * cut.precision;
            roc_area +=
                (cut.false_positive_rate - last.false_positive_rate) * cut.recall.midpoint(last.recall);
            last = cut;
        }
        let both = hits + misses > 0 && alarms + true_negatives > 0;
        Self {
            accuracy: ratio(hits + true_negatives, labels.len()),
            precision: ratio(hits, hits + alarms),
            recall: ratio(hits, hits + misses),
            f2: ratio(5 * hits, 5 * hits + 4 * misses + alarms),
            average_precision: both.then_some(precision_area),
            roc_auc: both.then_some(roc_area),
            confusion,
        }
    }

    /// Of calling every row negative.
    pub fn baseline(labels: &[bool]) -> Self {
        Self::new(&vec![0.0; labels.len()], labels, 0.5)
    }

    /// Of knowing the answers.
    pub fn ideal(labels: &[bool]) -> Self {
        Self::new(&labels.iter().map(|&label| label.into()).collect::<Vec<_>>(), labels, 0.5)
    }
}

/// What comes of calling every score from a threshold up positive.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Cut {
    pub threshold: f64,
    pub precision: f64,
    pub recall: f64,
    pub false_positive_rate: f64,
}

/// A cut at each distinct score, from the highest.
pub fn curve(scores: &[f64], labels: &[bool]) -> Vec<Cut> {
    let mut ranked: Vec<_> = scores.iter().copied().zip(labels.iter().copied()).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let positives = |rows: &[(f64, bool)]| rows.iter().filter(|row| row.1).count();
    let (all, mut hits, mut called) = (positives(&ranked), 0, 0);
    let cut = |tied: &[(f64, bool)]| {
        (hits, called) = (hits + positives(tied), called + tied.len());
        Cut {
            threshold: tied[0].0,
            precision: ratio(hits, called),
            recall: ratio(hits, all),
            false_positive_rate: ratio(called - hits, labels.len() - all),
        }
    };
    ranked.chunk_by(|a, b| a.0 == b.0).map(cut).collect()
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
