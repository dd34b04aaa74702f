//! The units in which a network sees a series.

use crate::forecast::history::{Past, WINDOW};
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::ml::stats;

/// The steps over which a series' longer habits are summarised.
pub const LONG: i64 = 336;

/// Values are given as distances from the present level, in units of recent volatility,
/// so that one network serves series of any level and size.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub centre: f64,
    pub scale: f64,
}

impl Frame {
    /// `None` if nothing in the window was observed. The scale is zero only if the past is constant.
    pub fn of(past: Past) -> Option<Self> {
        let last = past.values(WINDOW).next()?;
        let restlessness = |steps, lag| stats::mean(past.changes(steps, lag)).unwrap_or(0.0);
        let jumpiness = restlessness(WINDOW, 1);

        // Where a series moves as far in one step as it ever strays, its last value is mostly noise.
        let median = stats::quantile(&stats::sorted(past.values(WINDOW)), 0.5)?;
        let straying = stats::mean(past.values(WINDOW).map(|value| (value - median).abs()))?;
        let noise = if straying > 0.0 { ((jumpiness / straying - 0.7) / 0.6).clamp(0.0, 1.0) } else { 0.0 };
        let centre = last + noise * (median - last);

        // Nor does its recent volatility say much, since one spike sets it.
        let recent = 0.8 * (1.0 - 0.85 * noise);
        let scale =
            recent * (restlessness(WINDOW, 3) + jumpiness / 8.0) + (1.0 - recent) * restlessness(LONG, 3);
        let spread = || stats::mean(past.values(i64::MAX).map(|value| (value - centre).abs())).unwrap_or(0.0);
        Some(Self { centre, scale: if scale > 0.0 { scale } else { spread() } })
    }

    /// A difference, compressed so that a spike cannot swamp the other inputs.
    pub fn change(self, difference: f64) -> f32 {
        let x = if self.scale > 0.0 { (difference / self.scale).clamp(-1e4, 1e4) as f32 } else { 0.0 };
        (x.abs() + (x * x + 1.0).sqrt()).ln().copysign(x)
    }

    /// How another measure of volatility compares with the scale.
    pub fn ratio(self, size: Option<f64>) -> f32 {
        size.map_or(0.0, |size| 0.7 * ((size / self.scale).min(1e4) as f32 + 0.02).ln())
    }

    pub fn encode(self, value: f64) -> f32 {
        self.change(value - self.centre)
    }

    /// A quantile of some sorted values. With none, it is the present level.
    pub fn quantile(self, sorted: &[f64], level: f64) -> f32 {
        stats::quantile(sorted, level).map_or(0.0, |value| self.encode(value))
    }

    pub fn decode(self, outputs: &[f32]) -> Quantiles {
        let value = |output: f32| self.centre + self.scale * f64::from(output.clamp(-10.0, 10.0).sinh());
        Quantiles(outputs.as_chunks::<{ LEVELS.len() }>().0.iter().map(|step| step.map(value)).collect())
    }
}
