//! How good forecasts were, on observed values alone.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::forecast::quantiles::{self, DECILES, MEDIAN, Step};
use crate::ml::stats;

/// One step of one forecast, and what happened.
#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    /// 0 is the first step.
    pub ahead: usize,
    pub forecast: Step,
    pub actual: f64,
    /// The mean absolute change from one step to the next before the origin.
    pub scale: f64,
}

/// A score is null where it is undefined.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Scores {
    /// The weighted quantile loss over the nine deciles: the headline score. Lower is better.
    pub loss: Option<f64>,
    pub mae: Option<f64>,
    pub rmse: Option<f64>,
    /// The absolute error over that of a one-step naive forecast before the origin.
    pub mase: Option<f64>,
    pub r_squared: Option<f64>,
    /// In percent. Null if any actual value is zero.
    pub mape: Option<f64>,
    /// The share of actual values at or under the 0.9 quantile.
    pub cover90: Option<f64>,
    /// The share between the 0.1 and the 0.9 quantile.
    pub cover_band: Option<f64>,
}

pub fn ratio(numerator: f64, denominator: f64) -> Option<f64> {
    Some(numerator / denominator).filter(|ratio| ratio.is_finite())
}

pub fn total_loss(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|outcome| quantiles::loss(&outcome.forecast, outcome.actual)).sum()
}

pub fn cover90(outcomes: &[Outcome]) -> Option<f64> {
    stats::mean(outcomes.iter().map(|outcome| f64::from(outcome.actual <= outcome.forecast[DECILES.end - 1])))
}

impl Scores {
    pub fn of(outcomes: &[Outcome]) -> Self {
        let mean = |value: &dyn Fn(&Outcome) -> f64| {
            stats::mean(outcomes.iter().map(value)).filter(|mean| mean.is_finite())
        };
        let error = |outcome: &Outcome| (outcome.actual - outcome.forecast[MEDIAN]).abs();
        let (mae, squared) = (mean(&error), mean(&|outcome| error(outcome).powi(2)));
        let deviation = stats::mean_and_deviation(outcomes.iter().map(|outcome| outcome.actual))
            .map(|(_, deviation)| deviation);
        let band = |outcome: &Outcome| outcome.forecast[DECILES.start]..=outcome.forecast[DECILES.end - 1];
        Self {
            loss: ratio(total_loss(outcomes), outcomes.iter().map(|outcome| outcome.actual.abs()).sum()),
            mae,
            rmse: squared.map(f64::sqrt),
            mase: mae.zip(mean(&|outcome| outcome.scale)).and_then(|(mae, scale)| ratio(mae, scale)),
            r_squared: squared
                .zip(deviation)
                .and_then(|(squared, d)| ratio(squared, d * d))
                .map(|unexplained| 1.0 - unexplained),
            mape: mean(&|outcome| 100.0 * error(outcome) / outcome.actual.abs()),
            cover90: cover90(outcomes),
            cover_band: mean(&|outcome| f64::from(band(outcome).contains(&outcome.actual))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_match_a_worked_example() {
        let outcome = |forecast, actual| Outcome { ahead: 0, forecast: [forecast; 13], actual, scale: 4.0 };
        let scores = Scores::of(&[outcome(9.0, 10.0), outcome(23.0, 20.0)]);
        let expected = [4.0 / 30.0, 2.0, 5_f64.sqrt(), 0.5, 0.8, 12.5, 0.5];
        let Scores { loss, mae, rmse, mase, r_squared, mape, cover90, .. } = scores;
        for (score, expected) in [loss, mae, rmse, mase, r_squared, mape, cover90].into_iter().zip(expected) {
            assert!((score.unwrap() - expected).abs() < 1e-12, "{score:?} is not {expected}");
        }
        let idle = Scores::of(&[outcome(1.0, 0.0)]);
        assert_eq!((idle.loss, idle.mape, idle.r_squared), (None, None, None));
    }
}
