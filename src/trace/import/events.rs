//! Event logs: one row a request, at whatever moment it came.

use super::table::find;
use super::times::Hint;
use crate::trace::events::COUNT;

/// Whether rows, given as their series and time, are requests. Samples come at a steady pace, and requests do not.
pub fn recognises<T: Ord>(
    headers: &[String],
    has_values: bool,
    rows: impl Iterator<Item = (T, i64)>,
) -> bool {
    if find(headers, &["value", "count", COUNT]).is_some() {
        return false;
    }
    let mut rows: Vec<_> = rows.take(2000).collect();
    rows.sort_unstable();
    let neighbours = rows.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let mut gaps: Vec<_> = neighbours.map(|pair| pair[1].1 - pair[0].1).collect();
    gaps.sort_unstable();
    let Some(&usual) = gaps.get(gaps.len() / 2) else { return false };
    let steady = gaps.iter().filter(|&&gap| (gap - usual).abs() * 4 <= usual).count() * 100 / gaps.len();
    match has_values {
        // Under 45% of the gaps between random arrivals are near the median, even when they are rounded to seconds.
        // Rows that mostly share their times may as well be many series, which is for the caller to say.
        true => steady < 45 && gaps.len() >= 30,
        // Steady rows with no numbers are more likely samples whose values cannot be read.
        false => steady < 90 || usual == 0,
    }
}

/// A log is in order only roughly, as a request is written down when it is over.
pub fn hint(last: i64) -> Hint {
    Hint::From(last.saturating_sub(30 * 60_000))
}

/// Makes one sample of the rows that share a time: counts add up, and other values give their mean.
pub fn fold(target: &str, (times, values): (Vec<i64>, Vec<f64>)) -> (Vec<i64>, Vec<f64>) {
    let mut rows: Vec<_> = times.into_iter().zip(values).collect();
    rows.sort_by_key(|&(time, _)| time);
    let fold = |rows: &[(i64, f64)]| {
        let known = rows.iter().map(|&(_, value)| value).filter(|value| !value.is_nan());
        let divisor = if target == COUNT { 1 } else { known.clone().count() };
        (rows[0].0, known.sum::<f64>() / divisor as f64)
    };
    rows.chunk_by(|a, b| a.0 == b.0).map(fold).unzip()
}
