//! How hard to train. Little data needs protecting from being memorised, and much data repays more steps.

use crate::forecast::dataset::Dataset;
use crate::ml::network::{Pool, Schedule, Shape};
use crate::trace::load::Measure;

/// The most numbers in all the real examples that are held at once.
const MOST_NUMBERS: usize = 48_000_000;
const EXAMPLES_PER_STEP: usize = 30;
const STEPS: std::ops::RangeInclusive<usize> = 800..=3000;
/// The largest share of a batch that is real, and the steps of data at which it is half that.
const MOST_REAL: f64 = 0.9;
const HALF_REAL: f64 = 9000.0;
/// The noise on the inputs when no data is real.
const JITTER: f64 = 0.45;
const WEIGHT_DECAY: f64 = 0.1;
/// Training stops after this many passes over the examples.
const MOST_PASSES: usize = 6;

#[derive(Debug, Clone, Copy)]
pub enum Phase {
    /// From random weights.
    First,
    /// Onward, with the data that had been held out.
    Again,
    /// From the shared networks, on one segment.
    Tuning,
}

#[derive(Clone, Copy)]
pub struct Regimen {
    shape: Shape,
    steps: usize,
    /// The share of each batch that is real, and not a variation.
    pub real: f64,
}

/// The units of the cell and of the head, and the networks in a committee. A fleet has the data for more of each.
pub fn size(data: &Dataset) -> ((usize, usize), usize) {
    if data.steps() > 100_000 { ((32, 48), 4) } else { ((24, 32), 2) }
}

impl Regimen {
    pub fn new(data: &Dataset, shape: Shape, batches: Option<usize>) -> Self {
        // A job log's segments are further series to learn from, but a load that lasts repeats itself from step to step.
        let worth = match data.task.measure() {
            Some(Measure::Arrivals) => 6.0,
            Some(_) => 1.5,
            None => 1.0,
        };
        let size = worth * data.steps() as f64;
        let steps = ((4.5 * size.sqrt()) as usize).clamp(*STEPS.start(), *STEPS.end());
        Self { shape, steps: batches.unwrap_or(steps), real: MOST_REAL * size / (size + HALF_REAL) }
    }

    pub fn real_examples(self) -> usize {
        (EXAMPLES_PER_STEP * self.steps).min(MOST_NUMBERS / self.shape.inputs())
    }

    pub fn varied_examples(self) -> usize {
        (self.real_examples() as f64 * (2.0 * (1.0 - self.real)).min(1.0)) as usize
    }

    /// The share of real examples in tuning a segment that has this many.
    pub fn real_in_tuning(examples: usize) -> f64 {
        examples as f64 / (examples as f64 + 2000.0)
    }

    pub fn schedule(self, phase: Phase, pools: &[Pool]) -> Schedule {
        let (most, rate) = match phase {
            Phase::First => (self.steps, 0.01),
            Phase::Again => (self.steps / 2, 0.005),
            Phase::Tuning => (self.steps / 8, 0.002),
        };
        let passes = MOST_PASSES * pools.iter().map(Pool::len).sum::<usize>() / self.shape.batch();
        let jitter = (JITTER * (1.0 - self.real)) as f32;
        Schedule { steps: passes.clamp(most / 8, most), rate, decay: WEIGHT_DECAY, jitter }
    }
}
