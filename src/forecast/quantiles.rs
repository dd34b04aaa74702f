//! A forecast's distribution at each step, held as a fixed set of quantiles.

use crate::error::{Result, refuse};
use crate::ml::stats::logit;

pub const LEVELS: [f64; 13] = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
pub const MEDIAN: usize = 6;
/// Where in `LEVELS` the nine deciles are.
pub const DECILES: std::ops::Range<usize> = 2..11;

/// The quantiles of one step, at `LEVELS`.
pub type Step = [f64; LEVELS.len()];

#[derive(Debug, Clone, PartialEq)]
pub struct Quantiles(pub Vec<Step>);

/// A level that can be asked for.
#[derive(Debug, Clone, Copy)]
pub struct Level {
    below: usize,
    fraction: f64,
}

impl Level {
    pub fn new(level: f64) -> Result<Self> {
        if !(LEVELS[0]..=LEVELS[LEVELS.len() - 1]).contains(&level) {
            refuse!(
                InvalidField,
                "`quantiles` has {level}: give levels from 0.01 to 0.99, as rarer ones cannot be calibrated"
            );
        }
        let below = LEVELS.partition_point(|&known| known <= level).min(LEVELS.len() - 1) - 1;
        if level == LEVELS[below] {
            return Ok(Self { below, fraction: 0.0 });
        }
        // Tails are close to straight on the logistic scale.
        let [low, at, high] = [LEVELS[below], level, LEVELS[below + 1]].map(logit);
        Ok(Self { below, fraction: (at - low) / (high - low) })
    }

    pub fn of(self, step: &Step) -> f64 {
        let (low, high) = (step[self.below], step[self.below + 1]);
        (low + (high - low) * self.fraction).min(high)
    }
}

/// The mean of the deciles. Unlike medians, these nearly add up across segments.
pub fn centre(step: &Step) -> f64 {
    step[DECILES].iter().sum::<f64>() / DECILES.len() as f64
}

pub fn pinball(level: f64, forecast: f64, actual: f64) -> f64 {
    (level * (actual - forecast)).max((level - 1.0) * (actual - forecast))
}

/// Twice the mean quantile loss over the deciles, which for a point forecast is the absolute error.
pub fn loss(step: &Step, actual: f64) -> f64 {
    2.0 * DECILES.map(|index| pinball(LEVELS[index], step[index], actual)).sum::<f64>() / DECILES.len() as f64
}

impl Quantiles {
    pub fn constant(value: f64, horizon: usize) -> Self {
        Self(vec![[value; LEVELS.len()]; horizon])
    }

    pub fn at(&self, level: Level) -> Vec<f64> {
        self.0.iter().map(|step| level.of(step)).collect()
    }

    pub fn median(&self) -> Vec<f64> {
        self.0.iter().map(|step| step[MEDIAN]).collect()
    }

    /// Puts each step's quantiles in order, and none below `floor`.
    pub fn tidy(&mut self, floor: f64) {
        for step in &mut self.0 {
            step.sort_unstable_by(f64::total_cmp);
            step.iter_mut().for_each(|value| *value = value.max(floor) + 0.0);
        }
    }
}

/// The weighted mean, quantile by quantile. Parts that agree give exactly their value.
pub fn blend<'a>(parts: impl IntoIterator<Item = (&'a Step, f64)>) -> Step {
    let (mut mean, mut total) = (Step::default(), 0.0);
    for (part, weight) in parts.into_iter().filter(|(_, weight)| *weight > 0.0) {
        total += weight;
        mean.iter_mut().zip(part).for_each(|(mean, value)| *mean += (value - *mean) * (weight / total));
    }
    mean
}

/// Shares a total among parts by reading all their distributions at one level, so each stays plausible.
pub fn apportion(total: f64, parts: &[&Step]) -> Vec<f64> {
    let sums: Step = std::array::from_fn(|level| parts.iter().map(|part| part[level]).sum());
    let below = sums.partition_point(|&sum| sum <= total).clamp(1, LEVELS.len() - 1) - 1;
    let fraction =
        ((total - sums[below]) / (sums[below + 1] - sums[below]).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let shares: Vec<_> = parts.iter().map(|part| Level { below, fraction }.of(part)).collect();
    match shares.iter().sum::<f64>() {
        0.0 => vec![total / parts.len() as f64; parts.len()],
        sum => shares.iter().map(|share| share * (total / sum)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_between_the_stored_ones_follow_a_normal_distribution() {
        let normal = [
            -2.3263, -1.6449, -1.2816, -0.8416, -0.5244, -0.2533, 0.0, 0.2533, 0.5244, 0.8416, 1.2816,
            1.6449, 2.3263,
        ];
        for (level, expected) in
            [(0.01, -2.3263), (0.25, -0.6745), (0.9, 1.2816), (0.975, 1.96), (0.99, 2.3263)]
        {
            assert!((Level::new(level).unwrap().of(&normal) - expected).abs() < 0.02, "{level}");
        }
        assert!(Level::new(0.999).is_err() && Level::new(f64::NAN).is_err());
    }

    #[test]
    fn parts_add_up_to_any_total_and_stay_positive() {
        let (steady, bursty) =
            (LEVELS.map(|level| 10.0 + level), LEVELS.map(|level| 100.0 * (level - 0.7_f64).max(0.0)));
        for total in [0.0, 5.0, 10.5, 25.0, 1000.0] {
            let parts = apportion(total, &[&steady, &bursty]);
            assert!(
                (parts.iter().sum::<f64>() - total).abs() < 1e-9 && parts.iter().all(|&part| part >= 0.0)
            );
        }
        assert_eq!(apportion(10.5, &[&steady, &bursty]), [10.5, 0.0]);
    }
}
