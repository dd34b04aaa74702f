//! The calendar of a forecast, in the trace's time zone.

use std::f64::consts::TAU;

use crate::forecast::history::{LEAST_OBSERVED, Past, WINDOW, reach};
use crate::forecast::spec::Task;
use crate::trace::time::{DAY, WEEK, weekday};

/// The trace's local time around an origin.
pub struct Clock<'a> {
    task: &'a Task,
    origin: i64,
    /// The offset from UTC, if it is the same throughout, as it nearly always is.
    steady: Option<i64>,
}

impl<'a> Clock<'a> {
    pub fn new(task: &'a Task, origin: i64) -> Self {
        let times =
            [-(reach(task.step) as i64), 0, task.horizon as i64].map(|steps| origin + steps * task.step);
        let [first, now, last] = times.map(|time| task.timezone.local(time) - time);
        Self { task, origin, steady: (first == now && now == last).then_some(now) }
    }

    fn offset(&self, time: i64) -> i64 {
        self.steady.unwrap_or_else(|| self.task.timezone.local(time) - time)
    }

    fn local(&self, ahead: i64) -> i64 {
        let time = self.origin + ahead * self.task.step;
        time + self.offset(time)
    }

    /// How many steps before a step the clock showed `span` seconds less.
    pub fn lag(&self, ahead: i64, span: i64) -> i64 {
        let (time, step) = (self.origin + ahead * self.task.step, self.task.step);
        (span - self.offset(time) + self.offset(time - span) + step / 2) / step
    }

    /// The fewest periods that take a step ahead back to before the origin.
    pub fn periods_back(&self, ahead: i64, period: i64) -> usize {
        (ahead * self.task.step / period + 1).min(64) as usize
    }

    /// The time of day as a sine and a cosine, or the time within another period.
    pub fn wave(&self, ahead: i64, period: i64) -> [f64; 2] {
        (TAU * self.local(ahead).rem_euclid(period) as f64 / period as f64).sin_cos().into()
    }

    pub fn is_weekend(&self, ahead: i64) -> bool {
        weekday(self.local(ahead)) >= 5
    }

    /// The value at which a series rests, if it has not moved for a whole window and did not wake from the
    /// same rest a day or a week ago. An idle service must get exactly zero, or it never scales to zero.
    pub fn resting(&self, past: Past) -> Option<f64> {
        let value = past.values(WINDOW).next()?;
        let woke = |period: i64| {
            let then = |ahead: i64| past.ago(self.lag(ahead, period) - ahead);
            then(-1) == Some(value)
                && (0..self.task.horizon as i64).filter_map(then).any(|later| later != value)
        };
        let still =
            past.values(WINDOW).all(|other| other == value) && past.values(WINDOW).count() >= LEAST_OBSERVED;
        (still && !woke(DAY) && !woke(WEEK)).then_some(value)
    }
}
