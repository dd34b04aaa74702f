//! The forecasts to beat, which also answer when a model cannot. Their quantiles come from their own recent errors.

use crate::forecast::history::{History, Past};
use crate::forecast::quantiles::{LEVELS, MEDIAN, Quantiles, Step};
use crate::forecast::spec::Task;
use crate::ml::stats;
use crate::trace::time::{DAY, WEEK};

/// How many past errors give the quantiles.
const ERRORS: i64 = 336;
const LEAST_ERRORS: usize = 8;

/// The steps in the shortest natural cycle: a day, or a week where steps are a day or longer.
pub fn season(step: i64) -> i64 {
    (if step < DAY { DAY } else { WEEK } / step).max(1)
}

/// Repeats the last value. `None` if nothing was ever observed.
pub fn naive(history: &History, task: &Task) -> Option<Quantiles> {
    repeat(history, task, |_| None)
}

/// Repeats the last season that has the step, or else the last value.
pub fn seasonal_naive(history: &History, task: &Task) -> Option<Quantiles> {
    let (past, season) = (history.past(), season(task.step));
    repeat(history, task, |ahead| {
        let lags = (1..=7).map(|cycles| (ahead / season + cycles) * season);
        lags.into_iter().find_map(|lag| Some((lag, past.ago(lag - ahead)?)))
    })
}

/// `source` may give a step's value, and how many steps earlier that was observed.
fn repeat(history: &History, task: &Task, source: impl Fn(i64) -> Option<(i64, f64)>) -> Option<Quantiles> {
    let series = history.channels.target();
    let (last_index, last) = series.observed(0..i64::MAX).next_back()?;
    let known = Past::new(series, series.grid().time(last_index as usize + 1));
    let silence = series.grid().index(history.origin) - last_index;
    let mut spread = (0, Step::default());
    let step = |ahead: i64| {
        let (lag, value) = source(ahead).unwrap_or((silence + ahead, last));
        if spread.0 != lag {
            spread = (lag, changes(known, lag));
        }
        spread.1.map(|change| value + change)
    };
    Some(Quantiles((0..task.horizon as i64).map(step).collect()))
}

/// The quantiles of recent changes over `lag` steps, about their median.
/// Where the past is too short for that lag, a shorter one's are widened as for a random walk.
fn changes(past: Past, lag: i64) -> Step {
    let mut tried = lag.min(ERRORS.max(past.length() / 2));
    loop {
        let changes = stats::sorted(
            past.recent(ERRORS).filter_map(|(ago, value)| Some(value - past.ago(ago + tried)?)),
        );
        if changes.len() >= LEAST_ERRORS || tried == 1 {
            let quantiles = LEVELS.map(|level| stats::quantile(&changes, level).unwrap_or(0.0));
            return quantiles.map(|change| (change - quantiles[MEDIAN]) * (lag as f64 / tried as f64).sqrt());
        }
        tried /= 2;
    }
}
