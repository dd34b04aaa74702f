//! Ways to divide rows for cross-validation.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ml::Rng;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Folding {
    /// Each class is shuffled and dealt out evenly.
    Stratified,
    /// Runs of neighbouring rows, with equally many of the rarer class in each. Near copies then share a fold,
    /// so that remembering rows earns nothing.
    Blocked,
}

impl Folding {
    /// The fold of each row.
    pub fn assign(self, labels: &[bool], folds: usize, rng: &mut Rng) -> Vec<usize> {
        let mut assigned = vec![0; labels.len()];
        match self {
            Self::Stratified => {
                let mut order: Vec<_> = (0..labels.len()).collect();
                order.shuffle(rng);
                order.sort_by_key(|&row| labels[row]);
                order.into_iter().enumerate().for_each(|(turn, row)| assigned[row] = turn % folds);
            }
            Self::Blocked => {
                let positives = labels.iter().filter(|&&label| label).count();
                let (count, rarer) = (positives, true).min((labels.len() - positives, false));
                let mut seen = 0;
                for (fold, &label) in assigned.iter_mut().zip(labels) {
                    *fold = (seen * folds / count.max(1)).min(folds - 1);
                    seen += usize::from(label == rarer);
                }
            }
        }
        assigned
    }
}
