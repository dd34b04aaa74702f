//! The attributes of a window of a series, which are what a metrics trace is clustered on.

use crate::ml::stats;
use crate::trace::series::Series;
use crate::trace::time::DAY;

pub const ATTRIBUTES: [&str; 5] = ["level", "volatility", "burstiness", "smoothness", "seasonality"];
pub const STEPS: i64 = 96;
pub const LEAST_OBSERVED: usize = 12;

/// The values of [`ATTRIBUTES`].
pub struct Window([Option<f64>; 5]);

impl Window {
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0[ATTRIBUTES.iter().position(|known| *known == name)?]
    }
}

/// Describes the steps just before `end`, unless too few were observed.
pub fn describe(series: &Series, end: i64) -> Option<Window> {
    let steps = series.observed(end - STEPS..end);
    let values = steps.clone().map(|(_, value)| value);
    values.clone().nth(LEAST_OBSERVED - 1)?;
    let (level, deviation) = stats::mean_and_deviation(values.clone())?;
    let size = stats::mean(values.clone().map(f64::abs))?;
    let relative = |amount: f64, to: f64| if deviation > 1e-9 * size { amount / to } else { 0.0 };
    let likeness = |lag: i64| {
        let pairs = steps.clone().filter_map(move |(index, value)| Some((value, series.get(index - lag)?)));
        pairs.clone().nth(LEAST_OBSERVED / 2).and_then(|_| stats::correlation(pairs))
    };
    let step = series.grid().step;
    let season = if step < DAY { DAY / step } else { 7 };
    let volatility = relative(deviation, size);
    let burstiness = relative(values.fold(level, f64::max) - level, deviation);
    Some(Window([Some(level), Some(volatility), Some(burstiness), likeness(1), likeness(season)]))
}
