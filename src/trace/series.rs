//! Values on a regular grid of time steps.

use crate::error::{Result, refuse};
use crate::trace::time::Time;

/// The longest grid that a request may ask for.
pub const MAX_STEPS: usize = 1_000_000;

/// How many of their latest steps to learn from, so that any number of series fit in memory.
pub fn training_steps(series: usize) -> usize {
    (30_000_000 / series.max(1)).min(100_000)
}

/// Steps aligned to multiples of `step` since the Unix epoch, each labelled by its start.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grid {
    pub start: i64,
    pub step: i64,
    pub len: usize,
}

/// The start of the step that holds `time`.
pub fn floor(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}

impl Grid {
    /// From the step that holds `from` to the last one that is over by `to`.
    pub fn between(from: i64, to: i64, step: i64) -> Self {
        let start = floor(from, step);
        Self { start, step, len: ((to - start) / step).max(0) as usize }
    }

    pub fn checked(self) -> Result<Self> {
        if self.len > MAX_STEPS {
            refuse!(
                InvalidField,
                "{} to {} is {} steps of {} s, and the limit is {MAX_STEPS}: choose a larger `step` or a shorter range",
                Time(self.start),
                Time(self.end()),
                self.len,
                self.step
            );
        }
        Ok(self)
    }

    /// The last `len` steps, or all where there are fewer.
    pub fn last(self, len: usize) -> Self {
        let len = len.min(self.len);
        Self { start: self.time(self.len - len), len, ..self }
    }

    /// The indices of the steps in a period whose ends are on the grid.
    pub fn within(&self, period: &std::ops::Range<i64>) -> std::ops::Range<usize> {
        let [from, to] =
            [period.start, period.end].map(|time| self.index(time.clamp(self.start, self.end())) as usize);
        from..to.max(from)
    }

    pub fn time(&self, index: usize) -> i64 {
        self.start + index as i64 * self.step
    }

    pub fn end(&self) -> i64 {
        self.time(self.len)
    }

    /// The step that holds `time`, which may lie outside the grid.
    pub fn index(&self, time: i64) -> i64 {
        (time - self.start).div_euclid(self.step)
    }
}

/// One value a step, where one was observed. Nothing is ever filled in.
#[derive(Debug, Clone)]
pub struct Series {
    grid: Grid,
    /// NaN marks a missing step, at half the size of an `Option`.
    values: Vec<f64>,
}

impl Series {
    pub fn new(start: i64, step: i64, values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect();
        Self { grid: Grid { start: floor(start, step), step, len: values.len() }, values }
    }

    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// The value of a step. Steps outside the grid are missing.
    pub fn get(&self, index: i64) -> Option<f64> {
        self.values.get(usize::try_from(index).ok()?).copied().filter(|value| !value.is_nan())
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<f64>> + '_ {
        self.values.iter().map(|&value| (!value.is_nan()).then_some(value))
    }

    /// The observed steps in a range of indices, oldest first.
    pub fn observed(
        &self,
        range: std::ops::Range<i64>,
    ) -> impl DoubleEndedIterator<Item = (i64, f64)> + Clone {
        let clip = |index: i64| index.clamp(0, self.grid.len as i64) as usize;
        let (from, to) = (clip(range.start), clip(range.end.max(range.start)));
        let steps = self.values[from..to].iter().enumerate();
        steps
            .filter(|(_, value)| !value.is_nan())
            .map(move |(offset, &value)| ((from + offset) as i64, value))
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = f64> + Clone {
        self.values.iter().copied().filter(|value| !value.is_nan())
    }

    /// The same values on another grid of the same step.
    pub fn on(&self, grid: Grid) -> Self {
        let first = self.grid.index(grid.start);
        Self::new(grid.start, grid.step, (0..grid.len as i64).map(|index| self.get(first + index)))
    }
}
