//! Scores the forecasts that were served against what then happened.

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::forecast::quantiles::Quantiles;
use crate::forecast::score::{Outcome, Scores};
use crate::forecast::spec::Task;
use crate::ml::stats;
use crate::trace::Trace;
use crate::trace::series::{Grid, Series};

/// A forecast as it was served.
#[derive(Debug, Clone)]
pub struct Kept {
    pub version: i32,
    pub series: String,
    pub origin: i64,
    pub quantiles: Quantiles,
    /// The last value before the origin, which is the naive forecast.
    pub last: f64,
    /// The share of its segments that matched no centroid.
    pub unmatched: f64,
}

/// Scores on observed values alone. Each is null until there are some.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Accuracy {
    /// The forecasts of which any step has been observed, and those steps.
    pub forecasts: usize,
    pub points: usize,
    /// The weighted quantile loss over the nine deciles.
    pub loss: Option<f64>,
    pub mae: Option<f64>,
    /// The error of repeating the last value, on the same points.
    pub naive_mae: Option<f64>,
    /// The share of values at or under the 0.9 quantile.
    pub cover90: Option<f64>,
    /// The share between the 0.1 and the 0.9 quantile.
    pub cover_band: Option<f64>,
    /// The share of segments that matched no centroid.
    pub unmatched: Option<f64>,
}

impl Kept {
    pub fn actuals(&self, trace: &Trace, task: &Task) -> Result<Series> {
        let grid = Grid { start: self.origin, step: task.step, len: self.quantiles.0.len() };
        trace.series(&self.series, &task.target, grid)
    }
}

impl Accuracy {
    pub fn of(kept: &[Kept], trace: &Trace, task: &Task) -> Result<Self> {
        let (mut outcomes, mut naive_errors, mut unmatched) = (Vec::new(), Vec::new(), Vec::new());
        for forecast in kept {
            let actuals = forecast.actuals(trace, task)?;
            unmatched.extend(actuals.values().next().map(|_| forecast.unmatched));
            for (ahead, actual) in actuals.observed(0..i64::MAX) {
                let ahead = ahead as usize;
                outcomes.push(Outcome { ahead, forecast: forecast.quantiles.0[ahead], actual, scale: 0.0 });
                naive_errors.push((actual - forecast.last).abs());
            }
        }
        let Scores { loss, mae, cover90, cover_band, .. } = Scores::of(&outcomes);
        Ok(Self {
            forecasts: unmatched.len(),
            points: outcomes.len(),
            loss,
            mae,
            naive_mae: stats::mean(naive_errors),
            cover90,
            cover_band,
            unmatched: stats::mean(unmatched),
        })
    }
}
