//! The latest load that a trace shows.

use crate::error::Result;
use crate::trace::load::Measure;
use crate::trace::series::{Grid, floor};
use crate::trace::{Data, Target, Trace};

pub struct Observation {
    /// Where the series' data ends.
    pub until: i64,
    /// The latest sample or the last complete step, whichever is higher.
    pub load: f64,
}

/// How often the load can be read anew. Arrivals and requests are sums, which mean something else over less than a step.
pub(super) fn resolution(trace: &Trace, target: &Target, step: i64) -> i64 {
    match &trace.data {
        Data::Jobs(_) if target.name != Measure::Arrivals.name() => step.min(60),
        Data::Metrics(metrics) if !trace.traits.counted => metrics.interval().unwrap_or(step),
        _ => step,
    }
}

impl Observation {
    pub fn before(
        time: i64,
        trace: &Trace,
        series: &str,
        target: &Target,
        step: i64,
    ) -> Result<Option<Self>> {
        let last = |end: i64, step: i64| -> Result<_> {
            Ok(trace.series(series, target, Grid { start: floor(end, step) - step, step, len: 1 })?.get(0))
        };
        let known = trace.as_of.min(time);
        let latest = match &trace.data {
            Data::Metrics(metrics) if !trace.traits.counted => metrics
                .latest(series, &target.name, time)
                .map(|(sampled, load)| (known.clamp(sampled, floor(sampled, step) + step), load)),
            _ => last(known, resolution(trace, target, step))?.map(|load| (known, load)),
        };
        let Some((until, load)) = latest else { return Ok(None) };
        Ok(Some(Self { until, load: last(until, step)?.map_or(load, |mean| mean.max(load)) }))
    }
}
