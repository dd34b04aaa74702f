//! The units in which a network sees a series.

use crate::forecast::history::{Past, WINDOW};
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::ml::stats;

/// The steps over which a series' longer habits are summarised.
pub const LONG: i64 = 336;

/// Values are given as distances from the last one, in units of recent volatility,
/// so that one network serves series of any level and size.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub centre: f64,
    pub scale: f64,
}

impl Frame {
    /// `None` if nothing in the window was observed. The scale is zero only if the past is constant.
    pub fn of(past: Past) -> Option<Self> {
        let centre = past.values(WINDOW).next()?;
        let restlessness = |steps, lag| stats::mean(past.changes(steps, lag)).unwrap_or(0.0);
        let long = 0.2;
        let lag = 3;
        let scale = ((1.0 - long) * restlessness(WINDOW, lag) + long * restlessness(LONG, lag))
            + 0.1 * restlessness(WINDOW, 1);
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

    pub fn decode(self, outputs: &[f32]) -> Quantiles {
        let value = |output: f32| self.centre + self.scale * f64::from(output.clamp(-10.0, 10.0).sinh());
        Quantiles(outputs.as_chunks::<{ LEVELS.len() }>().0.iter().map(|step| step.map(value)).collect())
    }
}
