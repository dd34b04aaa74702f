//! Widens or narrows a forecaster's quantiles to fit its errors on data that it did not learn from.

use serde::{Deserialize, Serialize};

use crate::forecast::quantiles::{LEVELS, MEDIAN, Quantiles, Step};
use crate::forecast::score::Outcome;
use crate::ml::stats;

/// With this many independent forecasts, a correction is half believed.
const HALF_TRUST: f64 = 40.0;

/// For each level, the factor on its distance from the median.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration(Step);

impl Default for Calibration {
    fn default() -> Self {
        Self([1.0; LEVELS.len()])
    }
}

impl Calibration {
    /// `independent` is how many of the forecasts do not overlap.
    pub fn fit(outcomes: &[Outcome], independent: f64) -> Self {
        let trust = independent / (independent + HALF_TRUST);
        Self(std::array::from_fn(|index| {
            factor(outcomes, index).map_or(1.0, |factor| factor.clamp(0.5, 4.0).powf(trust))
        }))
    }

    pub fn apply(&self, quantiles: &mut Quantiles) {
        quantiles.0.iter_mut().for_each(|step| *step = stretch(*step, self.0));
    }

    /// A step as it was before `apply`.
    pub fn undo(&self, step: Step) -> Step {
        stretch(step, self.0.map(f64::recip))
    }
}

fn stretch(step: Step, factors: Step) -> Step {
    std::array::from_fn(|level| step[MEDIAN] + factors[level] * (step[level] - step[MEDIAN]))
}

/// The factor that would have left the right share of outcomes beyond a quantile.
fn factor(outcomes: &[Outcome], index: usize) -> Option<f64> {
    // Where a quantile is the median, as at a floor of zero, no factor moves it.
    let apart = outcomes.iter().filter(|outcome| outcome.forecast[index] != outcome.forecast[MEDIAN]);
    let reaches = apart.map(|o| (o.actual - o.forecast[MEDIAN]) / (o.forecast[index] - o.forecast[MEDIAN]));
    stats::quantile(&stats::sorted(reaches), LEVELS[index].max(1.0 - LEVELS[index]))
}
