//! The metrics of an event log. Its count is summed over a step, and a step with no row had no requests.

use crate::trace::coverage::Coverage;
use crate::trace::metrics::Metrics;
use crate::trace::series::{Grid, Series};

/// The target that counts the rows.
pub const COUNT: &str = "requests";
pub const DEFAULT_STEP: i64 = 60;

pub fn counts(metrics: &Metrics, coverage: &Coverage, series: &str, grid: Grid) -> Series {
    let mut sums = vec![0.0; grid.len];
    for (time, count) in metrics.samples(series, COUNT, grid.start * 1000..grid.end() * 1000) {
        sums[grid.index(time.div_euclid(1000)) as usize] += count;
    }
    let covered = |index| coverage.covers(grid.time(index)..grid.time(index + 1));
    Series::new(
        grid.start,
        grid.step,
        sums.into_iter().enumerate().map(|(index, sum)| covered(index).then_some(sum)),
    )
}
