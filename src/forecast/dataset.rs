//! The series that a model learns from, and their split by time.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use crate::extraction::sample;
use crate::forecast::history::{Channels, WINDOW};
use crate::forecast::spec::{Task, Window};
use crate::trace::job_log::JobLog;
use crate::trace::series::{floor, training_steps};
use crate::trace::time::Time;
use crate::trace::{Trace, tail};

/// Each of the validation and backtest periods is a tenth of the data, up to this many steps.
const MOST_HELD_OUT: i64 = 2016;
/// The age in steps at which an example from a job log counts half.
const HALF_FRESH: f64 = 2000.0;

/// A series that was left out of training.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub series: String,
    pub observed_steps: usize,
    pub needed_steps: usize,
}

#[derive(Clone)]
pub struct Dataset<'a> {
    pub trace: &'a Trace,
    pub task: &'a Task,
    pub series: Vec<(&'a str, Channels)>,
    /// Nothing from this time on is in the series, and nothing may be read from the trace.
    pub end: i64,
    /// The steps that touch these are missing.
    pub excluded: &'a [Window],
}

/// What was left out of a data set.
#[derive(Default)]
pub struct Omissions {
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
}

impl<'a> Dataset<'a> {
    /// The series that have at least `needed` observed steps before `until`.
    pub fn new(
        trace: &'a Trace,
        task: &'a Task,
        until: i64,
        excluded: &'a [Window],
        needed: usize,
    ) -> Result<(Self, Omissions)> {
        let (mut end, mut omissions) = (floor(until, task.step), Omissions::default());
        if let Some(measure) = task.measure().filter(|_| until == trace.as_of)
            && let Some(from) = tail::understated_from(trace, measure).filter(|&from| from < end)
        {
            end = floor(from, task.step);
            omissions.notes.push(format!(
                "the log has finished jobs only, so it understates the load from {} on; training left that out",
                Time(end)
            ));
        }
        let names = trace.series_names();
        let steps = training_steps(names.len() * task.channels().count());
        let read = |name: &'a str| {
            let grid = trace.grid_before(name, &task.target, task.step, end).last(steps);
            Ok((name, Channels::stored(trace, task, name, grid)?.without(excluded)))
        };
        let mut series = names.into_par_iter().map(read).collect::<Result<Vec<_>>>()?;
        series.retain(|(name, channels)| {
            let observed_steps = channels.target().values().count();
            if observed_steps < needed {
                omissions.skipped.push(Skipped {
                    series: (*name).into(),
                    observed_steps,
                    needed_steps: needed,
                });
            }
            observed_steps >= needed
        });
        if series.is_empty() {
            let most = omissions.skipped.iter().map(|skipped| skipped.observed_steps).max().unwrap_or(0);
            refuse!(
                NotEnoughData,
                "training needs a series with {needed} observed steps of {} s, and the longest has {most}: \
                 upload more history, or choose a smaller `step` or `horizon`",
                task.step
            );
        }
        Ok((Self { trace, task, series, end, excluded }, omissions))
    }

    pub fn before(&self, end: i64) -> Self {
        let series =
            self.series.iter().map(|(name, channels)| (*name, channels.before(end, usize::MAX))).collect();
        Self { series, end, ..*self }
    }

    pub fn start(&self) -> i64 {
        self.series.iter().map(|(_, channels)| channels.grid().start).min().unwrap_or(self.end)
    }

    /// The steps in all the series.
    pub fn steps(&self) -> usize {
        self.series.iter().map(|(_, channels)| channels.grid().len).sum()
    }

    /// How much an example from some time counts. A cluster's users and machines change, so its past fades.
    pub fn freshness(&self, time: i64) -> f64 {
        let age = (self.end - time) as f64 / self.task.step as f64;
        if self.log().is_some() { (1.0 + age / HALF_FRESH).recip() } else { 1.0 }
    }

    pub fn is_never_negative(&self) -> bool {
        self.series.iter().all(|(_, channels)| channels.target().values().all(|value| value >= 0.0))
    }

    /// When the validation period and the backtest period begin. They are counted in observed steps,
    /// so a gap or a series that began late cannot leave a period empty.
    pub fn split(&self, backtest_from: Option<Time>) -> Result<[i64; 2]> {
        let backtest =
            backtest_from.map_or_else(|| self.last_share(self.end, 10), |from| floor(from.0, self.task.step));
        if backtest_from.is_some()
            && !(self.start() + 2 * WINDOW * self.task.step..self.end).contains(&backtest)
        {
            let (first, end) = (Time(self.start() + 2 * WINDOW * self.task.step), Time(self.end));
            refuse!(
                InvalidField,
                "`backtest_from` must leave data on both sides: give a time from {first} to before {end}"
            );
        }
        Ok([self.last_share(backtest, 9), backtest])
    }

    /// Where the last of `parts` equal shares of the observations before a time begins.
    fn last_share(&self, before: i64, parts: usize) -> i64 {
        let observed = self.series.iter().flat_map(|(_, channels)| {
            let grid = channels.grid();
            channels.target().observed(0..grid.index(before)).map(move |(index, _)| grid.time(index as usize))
        });
        let mut times: Vec<_> = observed.collect();
        let Some(&last) = times.iter().max() else { return before };
        let rank = times.len() * (parts - 1) / parts;
        (*times.select_nth_unstable(rank).1).max(last - MOST_HELD_OUT * self.task.step)
    }

    pub fn log(&self) -> Option<&'a JobLog> {
        self.trace.log()
    }

    /// Up to `count` origins spread over the series and a period, each with `lead` steps before it, as (series, time).
    pub fn origins(&self, period: Range<i64>, lead: usize, count: usize, seed: u64) -> Vec<(usize, i64)> {
        let range = |(_, channels): &(_, Channels)| {
            let range = channels.grid().within(&period);
            range.start.max(lead).min(range.end)..range.end
        };
        let time = |(series, index): (usize, usize)| (series, self.series[series].1.grid().time(index));
        sample::draw(&self.series.iter().map(range).collect::<Vec<_>>(), count, seed)
            .into_iter()
            .map(time)
            .filter(|(_, time)| {
                !self.excluded.iter().any(|window| (window.from.0..window.to.0).contains(time))
            })
            .collect()
    }
}
