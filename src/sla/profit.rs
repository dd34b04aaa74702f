//! What accepting a job earns or loses, in units of its revenue.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use crate::ml::classify::metrics::Confusion;

const MAX_PENALTY_RATE: f64 = 1e6;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// The share of revenue that is profit when a job succeeds.
    pub margin: f64,
    /// What a violation costs on top of the job's expense, as a share of that expense.
    pub penalty_rate: f64,
}

impl Default for Terms {
    fn default() -> Self {
        Self { margin: 0.2, penalty_rate: 0.25 }
    }
}

impl Terms {
    /// Low, medium and high of each.
    pub fn scenarios() -> impl Iterator<Item = Self> {
        let with = |margin| [0.1, 0.25, 1.0].map(|penalty_rate| Self { margin, penalty_rate });
        [0.1, 0.2, 0.3].into_iter().flat_map(with)
    }

    /// These terms, with what a caller has changed.
    pub fn amended(self, margin: Option<f64>, penalty_rate: Option<f64>) -> Result<Self> {
        let (margin, penalty_rate) =
            (margin.unwrap_or(self.margin), penalty_rate.unwrap_or(self.penalty_rate));
        if !(margin > 0.0 && margin < 1.0) {
            refuse!(
                InvalidField,
                "`margin` is {margin}: give a share above 0 and below 1, such as 0.2 for 20%"
            );
        }
        if !(0.0..=MAX_PENALTY_RATE).contains(&penalty_rate) {
            refuse!(InvalidField, "`penalty_rate` is {penalty_rate}: give one from 0 to {MAX_PENALTY_RATE}");
        }
        Ok(Self { margin, penalty_rate })
    }

    /// The wasted expense, and the penalty.
    fn loss(self) -> f64 {
        (1.0 + self.penalty_rate) * (1.0 - self.margin)
    }

    /// The probability of violation above which accepting loses money.
    pub fn threshold(self) -> f64 {
        self.margin / (self.margin + self.loss())
    }

    pub fn expected_profit(self, probability: f64) -> f64 {
        (1.0 - probability) * self.margin - probability * self.loss()
    }

    /// The profit from accepting the negatives, over what knowing the future would earn.
    pub fn profit_ratio(self, counts: Confusion) -> Option<f64> {
        let earned = self.margin * counts.true_negatives as f64 - self.loss() * counts.false_negatives as f64;
        let fulfilled = counts.true_negatives + counts.false_positives;
        (fulfilled > 0).then(|| earned / (self.margin * fulfilled as f64))
    }
}
