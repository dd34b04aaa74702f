//! The weekly profile: what a series did around the same local time on earlier days, whatever it is doing now.

use crate::forecast::clock::Clock;
use crate::forecast::history::History;
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::forecast::spec::Task;
use crate::ml::stats;
use crate::trace::time::{DAY, HOUR};

const DAYS: i64 = 84;
/// The days after which a value counts half.
const HALF_LIFE: f64 = 28.0;
/// How much another day of the week counts, beside the same one.
const OTHER_DAY: f64 = 0.15;
/// The standard deviation, in seconds, of the times of day that count as near.
const NEARNESS: f64 = 1.25 * HOUR as f64;
/// The near steps that are read on each side.
const AROUND: i64 = 4;
const LEAST_VALUES: usize = 16;

/// `None` if some step has too few earlier values to go by.
pub fn forecast(history: &History, task: &Task) -> Option<Quantiles> {
    let (series, clock) = (history.channels.target(), Clock::new(task, history.origin));
    let (origin, stride) = (series.grid().index(history.origin), (HOUR / task.step).max(1));
    let nearness = |offset: i64| (-0.5 * ((offset * task.step) as f64 / NEARNESS).powi(2)).exp();
    let near: Vec<_> = (-AROUND..=AROUND).map(|n| (n * stride, nearness(n * stride))).collect();
    let step = |ahead: i64| {
        let mut values = Vec::new();
        for days in 1..=DAYS {
            let then = origin + ahead - clock.lag(ahead, days * DAY);
            let weight = 0.5_f64.powf(days as f64 / HALF_LIFE) * if days % 7 == 0 { 1.0 } else { OTHER_DAY };
            let value =
                |&(offset, nearness): &(i64, f64)| Some((series.get(then + offset)?, weight * nearness));
            values.extend(near.iter().filter_map(value).filter(|(_, weight)| *weight > 1e-6));
        }
        (values.len() >= LEAST_VALUES).then(|| stats::weighted_quantiles(values, LEVELS))
    };
    (0..task.horizon as i64).map(step).collect::<Option<_>>().map(Quantiles)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::history::Channels;
    use crate::forecast::quantiles::MEDIAN;
    use crate::trace::series::Series;
    use crate::trace::{Kind, Target};

    #[test]
    fn busy_hours_recur_and_a_day_is_too_little_to_tell() {
        let target = Target { name: "arrivals".into(), resource: None };
        let timezone = Default::default();
        let task = Task { kind: Kind::Jobs, target, inputs: Vec::new(), step: HOUR, horizon: 24, timezone };
        let is_busy = |hour: i64| (9..17).contains(&(hour % 24));
        let after = |days: i64| {
            let series = Series::new(0, HOUR, (0..24 * days).map(|hour| Some(f64::from(is_busy(hour)))));
            forecast(&History::inline(&Channels(vec![series]), days * DAY), &task)
        };
        let medians: Vec<_> = after(30).unwrap().0.iter().map(|step| step[MEDIAN] == 1.0).collect();
        assert_eq!(medians, (0..24).map(is_busy).collect::<Vec<_>>());
        assert!(after(1).is_none());
    }
}
