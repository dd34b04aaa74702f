//! Turns series into the patches that Chronos-2 reads.

use super::Layout;
use crate::ml::stats;

/// The spread that a constant series is taken to have.
const LEAST_SPREAD: f64 = 1e-5;

#[derive(Debug, Clone, Default)]
pub struct Variate {
    /// Up to the origin.
    pub past: Vec<Option<f64>>,
    /// From the origin, as far as it is known beforehand.
    pub future: Vec<Option<f64>>,
}

/// Standardises by the past, and compresses the tails.
pub struct Scale {
    mean: f64,
    spread: f64,
}

impl Scale {
    fn of(past: &[Option<f64>]) -> Self {
        let (mean, spread) = stats::mean_and_deviation(past.iter().flatten().copied()).unwrap_or((0.0, 1.0));
        Self { mean, spread: if spread > 0.0 { spread } else { LEAST_SPREAD } }
    }

    fn encode(&self, value: f64) -> f32 {
        ((value - self.mean) / self.spread).asinh() as f32
    }

    pub fn decode(&self, output: f32) -> f64 {
        self.mean + self.spread * f64::from(output).sinh()
    }
}

pub struct Patches {
    /// How many patches each variate has before the origin, and after.
    pub past: usize,
    pub future: usize,
    /// For each patch: its steps' times, their values, and whether each is known.
    pub inputs: Vec<f32>,
    /// For each patch, 1 if it may be attended to.
    pub seen: Vec<f32>,
    pub scales: Vec<Scale>,
}

impl Patches {
    /// Shorter pasts begin with empty patches, which change nothing.
    pub fn new<'a>(
        variates: impl Iterator<Item = &'a Variate> + Clone,
        horizon: usize,
        layout: &Layout,
    ) -> Self {
        let longest = variates.clone().map(|variate| variate.past.len()).max().unwrap_or(0);
        let [past, future] = [longest.min(layout.context_length), horizon].map(|n| n.div_ceil(layout.patch));
        let mut patches = Self { past, future, inputs: Vec::new(), seen: Vec::new(), scales: Vec::new() };
        for variate in variates {
            let read = &variate.past[variate.past.len().saturating_sub(layout.context_length)..];
            let scale = Scale::of(read);
            let value = |step: isize| match usize::try_from(step) {
                Ok(ahead) => *variate.future.get(ahead)?,
                Err(_) => read[read.len().checked_add_signed(step)?],
            };
            for index in -(past as isize)..future as isize {
                let steps = index * layout.patch as isize..(index + 1) * layout.patch as isize;
                let values = steps.clone().map(value);
                patches.inputs.extend(steps.map(|step| step as f32 / layout.time_encoding_scale));
                patches
                    .inputs
                    .extend(values.clone().map(|value| value.map_or(0.0, |value| scale.encode(value))));
                patches.inputs.extend(values.clone().map(|value| f32::from(value.is_some())));
                patches.seen.push(f32::from(index >= 0 || values.flatten().next().is_some()));
            }
            patches.scales.push(scale);
        }
        patches
    }
}
