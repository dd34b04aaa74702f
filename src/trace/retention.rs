//! What sets a live trace apart: it forgets its old samples, and they may be counters.

use crate::trace::series::floor;
use crate::trace::time::HOUR;

/// How many of a series' latest samples tell whether it is a counter. Over a few, so would a rising load seem.
pub(super) const COUNTER_EVIDENCE: usize = 1000;
const LEAST_EVIDENCE: usize = 30;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Keeping {
    /// In seconds. With none, everything is kept.
    pub retention: Option<i64>,
    /// Whether the samples are running totals, to be read as rates.
    pub counter: bool,
}

impl Keeping {
    /// The first millisecond to keep. It moves once an hour, since each move touches every series.
    pub fn cutoff(&self, as_of: i64) -> Option<i64> {
        self.retention.map(|retention| floor(as_of - retention, HOUR) * 1000)
    }
}

/// The increase a second from one sample of a counter to the next. A fall is a restart from zero.
/// Beside a sample with no value, such as the end of a series, it is NaN.
pub(super) fn rate((then, before): (i64, f64), (now, after): (i64, f64)) -> f64 {
    let increase = if after < before { after } else { after - before };
    increase * 1000.0 / (now - then) as f64
}

/// Whether values mostly rise, and hardly ever fall.
pub(super) fn looks_like_counter(values: &[f64]) -> bool {
    let changes =
        |is: fn(&f64, &f64) -> bool| values.windows(2).filter(|pair| is(&pair[1], &pair[0])).count();
    values.len() >= LEAST_EVIDENCE
        && changes(f64::lt) <= 1 + values.len() / 200
        && 2 * changes(f64::gt) > values.len()
}
