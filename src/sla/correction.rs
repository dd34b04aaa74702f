//! Moves a fitted probability towards how the user's similar jobs have lately fared.
//! Without it, a user whose long clean record has just ended would go on being trusted.

use serde::{Deserialize, Serialize};

use super::features::Layer;
use super::precedent::{FRESH, RECENT_RATE};
use crate::ml::stats::logit;

/// The share of a probability that is the plain failure rate of the last days.
const RECENT_SHARE: f64 = 0.2;
/// With this many jobs that ended in the last minutes, their failure rate counts half.
const HALF_FRESH: f64 = 15.0;

/// The places of the two rates in a row. The fresh one is followed by its number of jobs.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Correction {
    recent_rate: Option<usize>,
    fresh_rate: Option<usize>,
}

impl Correction {
    pub fn new(features: &[(String, Layer)]) -> Self {
        let place = |run: &[&str]| {
            features.windows(run.len()).position(|some| some.iter().map(|(name, _)| name).eq(run))
        };
        Self { recent_rate: place(&[RECENT_RATE]), fresh_rate: place(&FRESH) }
    }

    /// What each rate changes is added to its effect.
    pub fn apply(&self, mut probability: f64, row: &[f64], effects: &mut [f64]) -> f64 {
        let recent = self.recent_rate.map(|place| (place, RECENT_SHARE));
        let fresh = self.fresh_rate.map(|place| (place, row[place + 1] / (row[place + 1] + HALF_FRESH)));
        let odds = |probability: f64| logit(probability.clamp(1e-12, 1.0 - 1e-12));
        for (place, share) in recent.into_iter().chain(fresh) {
            let moved = probability + share * (row[place] - probability);
            effects[place] += odds(moved) - odds(probability);
            probability = moved;
        }
        probability
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fresh_outcomes_count_as_far_as_they_are_many() {
        let correction = Correction { recent_rate: None, fresh_rate: Some(0) };
        let corrected = |jobs| correction.apply(0.1, &[0.9, jobs], &mut [0.0; 2]);
        assert_eq!((corrected(0.0), corrected(HALF_FRESH)), (0.1, 0.5));
    }
}
