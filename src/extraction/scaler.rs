//! Scaling for heavy-tailed attributes: a logarithm, then standardisation.

use serde::{Deserialize, Serialize};

use crate::ml::stats;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scaler {
    /// Below this size, values are scaled linearly.
    unit: f64,
    /// Unknown counts as a value of its own, below all the others.
    unknown: f64,
    mean: f64,
    deviation: f64,
}

impl Scaler {
    pub fn fit(values: &[Option<f64>]) -> Self {
        let known = || values.iter().flatten().copied();
        let mut sizes: Vec<_> = known().map(f64::abs).filter(|&size| size > 0.0).collect();
        let middle = sizes.len() / 2;
        let unit = if sizes.is_empty() {
            1.0
        } else {
            sizes.select_nth_unstable_by(middle, f64::total_cmp).1.min(1.0)
        };
        let mut scaler = Self { unit, unknown: 0.0, mean: 0.0, deviation: 1.0 };
        scaler.unknown = scaler.scale(known().reduce(f64::min)) - 1.0;
        let logs: Vec<_> = values.iter().map(|&value| scaler.scale(value)).collect();
        let (mean, deviation) = stats::mean_and_deviation(logs.iter().copied()).unwrap_or_default();
        Self { mean, deviation: if deviation > 1e-12 { deviation } else { 1.0 }, ..scaler }
    }

    pub fn scale(&self, value: Option<f64>) -> f64 {
        let log = value.map_or(self.unknown, |value| (value.abs() / self.unit).ln_1p().copysign(value));
        (log - self.mean) / self.deviation
    }

    pub fn unscale(&self, scaled: f64) -> f64 {
        let log = scaled * self.deviation + self.mean;
        (log.abs().exp_m1() * self.unit).copysign(log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_inverts_itself_and_puts_unknown_lowest() {
        let values = [Some(-3.0), Some(0.0), Some(0.002), Some(64.0), Some(1e9), None];
        let scaler = Scaler::fit(&values);
        for value in values.into_iter().flatten() {
            assert!((scaler.unscale(scaler.scale(Some(value))) - value).abs() <= 1e-9 * value.abs().max(1.0));
            assert!(scaler.scale(None) < scaler.scale(Some(value)));
        }
    }
}
