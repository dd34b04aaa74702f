//! Tests of whether a series keeps returning to one level. NaN is a missing value.

use super::linear::Linear;
use super::{Rows, dot, lagged};
use crate::ml::stats;

/// The 5% critical value of `dickey_fuller` in large samples. A series below it is stationary.
pub const STATIONARY_BELOW: f64 = -2.86;

/// The augmented Dickey-Fuller statistic with a constant, and the lags of Schwert's long rule.
pub fn dickey_fuller(values: &[f64]) -> Option<f64> {
    let lags = (12.0 * (values.len() as f64 / 100.0).powf(0.25)) as usize;
    let change = |t: usize, lag: usize| lagged(values, t, lag) - lagged(values, t, lag + 1);
    let mut rows = Rows::new(1 + lags);
    for t in 0..values.len() {
        rows.push(
            [lagged(values, t, 1)].into_iter().chain((1..=lags).map(|lag| change(t, lag))),
            change(t, 0),
        );
    }
    // The level's t statistic is the root of the F statistic for leaving it out.
    let (with, without) =
        (Linear::fit(&rows)?, Linear::fit(&rows.select(0..rows.len(), &(1..=lags).collect::<Vec<_>>()))?);
    let f = (without.variance / with.variance - 1.0).max(0.0) * (rows.len() - lags - 2) as f64;
    Some(f.sqrt().copysign(with.weights[0])).filter(|statistic| statistic.is_finite() && with.variance > 0.0)
}

/// The KPSS statistic for a constant level, with the lags of Schwert's short rule. Over 0.463, a series
/// is not stationary at the 5% level.
pub fn kpss(values: &[f64]) -> f64 {
    let observed = values.iter().copied().filter(|value| !value.is_nan());
    let mean = stats::mean(observed.clone()).unwrap_or(0.0);
    let errors: Vec<_> = observed.map(|value| value - mean).collect();
    let (count, lags) = (errors.len() as f64, (4.0 * (errors.len() as f64 / 100.0).powf(0.25)) as usize);
    let covariance = |lag: usize| dot(&errors, errors.iter().skip(lag).copied()) / count;
    let variance = covariance(0)
        + (1..=lags).map(|lag| 2.0 * (1.0 - lag as f64 / (lags + 1) as f64) * covariance(lag)).sum::<f64>();
    let sums = errors.iter().scan(0.0, |sum, error| {
        *sum += error;
        Some(*sum * *sum)
    });
    if variance > 0.0 { sums.sum::<f64>() / (count * count * variance) } else { 0.0 }
}
