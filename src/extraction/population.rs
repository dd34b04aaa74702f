//! Everything in a trace that can be clustered: the records of a job log, or the windows of its series.

use std::collections::HashMap;

use crate::error::Result;
use crate::extraction::sample::{self, Sample};
use crate::extraction::window;
use crate::trace::load::Measure;
use crate::trace::records::PROCESSORS;
use crate::trace::series::{Series, training_steps};
use crate::trace::time::{HOUR, Seconds};
use crate::trace::{Target, Trace};

/// In going through a series, a window ends every this many steps, and stands for them.
const STRIDE: i64 = 12;

pub struct Population<'a> {
    pub trace: &'a Trace,
    /// What its load is, if the trace has the columns for any.
    target: Option<Target>,
    step: i64,
}

/// A record, or a window.
pub struct Item<'a> {
    /// The record's `job_id`, or the window's series.
    pub id: &'a str,
    /// The record's submit, or the start of the steps that the window stands for.
    pub time: i64,
    /// The record's user, or the window's series.
    pub owner: Option<&'a str>,
    /// Processor-seconds, or else processors, or the sum of the steps.
    pub load: f64,
    pub values: &'a [Option<f64>],
}

impl<'a> Population<'a> {
    /// `target` and `step` matter only for metrics.
    pub fn new(trace: &'a Trace, target: Option<&str>, step: Option<Seconds>) -> Result<Self> {
        Ok(match trace.log() {
            Some(_) => {
                let target = [Measure::Demand, Measure::Arrivals]
                    .into_iter()
                    .find_map(|load| trace.target(Some(load.name()), None).ok());
                Self { trace, target, step: HOUR }
            }
            None => Self { trace, target: Some(trace.target(target, None)?), step: trace.step(step)? },
        })
    }

    /// The last steps of up to `count` of its series.
    pub fn series(&self, count: usize, steps: usize) -> Result<Vec<Series>> {
        let (trace, names) = (self.trace, self.trace.series_names());
        let Some(target) = &self.target else { return Ok(Vec::new()) };
        let some = names.iter().step_by(names.len().div_ceil(count).max(1));
        some.map(|name| trace.series(name, target, trace.grid(name, target, self.step).last(steps))).collect()
    }

    fn every_series(&self) -> Result<Vec<Series>> {
        self.series(usize::MAX, training_steps(self.trace.series_names().len()))
    }

    pub fn sample(&self, names: &[&str], size: usize, seed: u64) -> Result<Sample> {
        Ok(match self.trace.log() {
            Some(log) => sample::of_records(log, names, i64::MIN..i64::MAX, size, seed),
            None => sample::of_windows(
                &self.every_series()?.iter().collect::<Vec<_>>(),
                names,
                self.trace.as_of,
                size,
                seed,
            ),
        })
    }

    /// Shows every item to `visit`, with its values of some attributes.
    pub fn each(&self, names: &[String], mut visit: impl FnMut(Item) -> Result<()>) -> Result<()> {
        let mut values = Vec::new();
        for records in self.trace.log().iter().flat_map(|log| log.all()) {
            let columns: Vec<_> = names.iter().map(|name| records.number(name)).collect();
            let (ids, users, sizes) =
                (records.label("job_id"), records.label("user"), records.number(PROCESSORS));
            let timed = self.target.as_ref().is_some_and(|target| target.name == Measure::Demand.name());
            for row in records.rows() {
                let life = records.life(row);
                let end = if life.open { self.trace.as_of } else { life.reach() };
                let load = sizes.get(row).unwrap_or(0.0)
                    * if timed { (end - life.submit).max(0) as f64 } else { 1.0 };
                values.splice(.., columns.iter().map(|column| column.get(row)));
                visit(Item {
                    id: ids.get(row).unwrap_or_default(),
                    time: life.submit,
                    owner: users.get(row),
                    load,
                    values: &values,
                })?;
            }
        }
        let series = if self.trace.log().is_some() { Vec::new() } else { self.every_series()? };
        for (name, series) in self.trace.series_names().into_iter().zip(&series) {
            for end in (STRIDE..=series.grid().len as i64).step_by(STRIDE as usize) {
                let own = series.observed(end - STRIDE..end);
                let Some(window) = own.clone().next().and_then(|_| window::describe(series, end)) else {
                    continue;
                };
                let (time, load) =
                    (series.grid().time((end - STRIDE) as usize), own.map(|(_, value)| value.abs()).sum());
                values.splice(.., names.iter().map(|name| window.get(name)));
                visit(Item { id: name, time, owner: Some(name), load, values: &values })?;
            }
        }
        Ok(())
    }
}

/// Adds to a name's total, allocating only for a new name.
pub fn credit(totals: &mut HashMap<String, f64>, name: &str, amount: f64) {
    match totals.get_mut(name) {
        Some(total) => *total += amount,
        None => _ = totals.insert(name.into(), amount),
    }
}
