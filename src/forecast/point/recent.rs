//! The recent past as plain, standardised arrays, which is how the classical methods read it.

use crate::forecast::history::{Channels, Past};
use crate::ml::stats;

/// The most steps that they read.
const STEPS: i64 = 1024;

pub struct Recent {
    /// The target, then the inputs, up to the origin. NaN is missing.
    pub variables: Vec<Vec<f64>>,
    pub origin: i64,
    mean: f64,
    deviation: f64,
}

impl Recent {
    pub fn new(channels: &Channels, origin: i64) -> Self {
        let pasts: Vec<_> = channels.0.iter().map(|series| Past::new(series, origin)).collect();
        let len = pasts[0].recent(STEPS).last().map_or(0, |(ago, _)| ago);
        let scale = |past: &Past| {
            let (mean, deviation) = stats::mean_and_deviation(past.values(len)).unwrap_or_default();
            (mean, if deviation > 1e-12 * mean.abs() { deviation } else { 1.0 })
        };
        let standardised = |past: &Past| {
            let (mean, deviation) = scale(past);
            // An input that is absent altogether is a constant, which no method can make anything of.
            let gap = if past.values(len).next().is_some() { f64::NAN } else { 0.0 };
            (1..=len).rev().map(|ago| past.ago(ago).map_or(gap, |value| (value - mean) / deviation)).collect()
        };
        let (mean, deviation) = scale(&pasts[0]);
        Self { variables: pasts.iter().map(standardised).collect(), origin, mean, deviation }
    }

    pub fn target(&self) -> &[f64] {
        &self.variables[0]
    }

    /// Back in the target's units. A recursion can run away, so it is held near what has been seen.
    pub fn restore(&self, standardised: f64) -> f64 {
        self.mean + self.deviation * if standardised.is_nan() { 0.0 } else { standardised.clamp(-40.0, 40.0) }
    }
}

/// Values with each gap at the value before it. For a forecast's inputs only.
pub fn held(values: &[f64]) -> Vec<f64> {
    let mut last = 0.0;
    let hold = |&value: &f64| {
        last = if value.is_nan() { last } else { value };
        last
    };
    values.iter().map(hold).collect()
}
