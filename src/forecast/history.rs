//! What a forecast may look at: the past, as it was known at the origin.

use crate::error::Result;
use crate::forecast::fleet::{Companion, Fleet};
use crate::forecast::pretrained;
use crate::forecast::spec::{Task, Window};
use crate::trace::job_log::JobLog;
use crate::trace::load::Measure;
use crate::trace::series::{Grid, Series};
use crate::trace::time::{DAY, WEEK};
use crate::trace::{Trace, tail};

/// The steps that a fitted method needs, and how many of them must have been observed.
pub const WINDOW: i64 = 48;
pub const LEAST_OBSERVED: usize = 12;

/// How many steps before the origin a [`Past`] shows: up to four weeks, where that is not too many.
pub fn lookback(step: i64) -> usize {
    let fitting = [(4 * WEEK, 1400), (WEEK, 10_080), (DAY, 20_000)]
        .into_iter()
        .find(|(span, most)| span / step <= *most);
    (fitting.map_or(0, |(span, _)| span / step) as usize + 32).max(512)
}

/// How many steps before the origin a [`History`] holds. The pretrained network and the profile read this far.
pub fn reach(step: i64) -> usize {
    lookback(step).max(pretrained::context(step))
}

/// A target's series, and after it those of the task's inputs, all on one grid.
#[derive(Debug, Clone)]
pub struct Channels(pub Vec<Series>);

impl Channels {
    pub fn stored(trace: &Trace, task: &Task, series: &str, grid: Grid) -> Result<Self> {
        task.channels().map(|target| trace.series(series, &target, grid)).collect::<Result<_>>().map(Self)
    }

    pub fn target(&self) -> &Series {
        &self.0[0]
    }

    pub fn grid(&self) -> Grid {
        self.target().grid()
    }

    /// The same, with every step that touches a window missing.
    pub fn without(mut self, windows: &[Window]) -> Self {
        let grid = self.grid();
        for Window { from, to } in windows {
            let hidden = grid.index(from.0)..=grid.index(to.0 - 1);
            for series in &mut self.0 {
                let kept =
                    (0..).zip(series.iter()).map(|(index, value)| value.filter(|_| !hidden.contains(&index)));
                *series = Series::new(grid.start, grid.step, kept);
            }
        }
        self
    }

    /// The last `steps` that are over by a time.
    pub fn before(&self, time: i64, steps: usize) -> Self {
        let grid = self.grid();
        let grid = Grid::between(grid.start, time.min(grid.end()), grid.step).last(steps);
        Self(self.0.iter().map(|series| series.on(grid)).collect())
    }
}

pub struct History {
    /// The start of the first step to forecast.
    pub origin: i64,
    /// They end at the origin, or earlier if the data does.
    pub channels: Channels,
    /// The records behind the channels. Those who read them must hide what happened from the origin on.
    pub log: Option<JobLog>,
    pub companion: Option<Companion>,
    /// What had to be assumed, if anything.
    pub note: Option<String>,
}

impl History {
    pub fn stored(trace: &Trace, task: &Task, series: &str, origin: i64) -> Result<Self> {
        let (completed, note) = tail::complete(trace, origin).unzip();
        let trace = completed.as_ref().unwrap_or(trace);
        let grid = trace.grid_before(series, &task.target, task.step, origin).last(reach(task.step));
        Ok(Self {
            origin,
            channels: Channels::stored(trace, task, series, grid)?,
            log: trace.log().cloned(),
            companion: None,
            note,
        })
    }

    pub fn inline(channels: &Channels, origin: i64) -> Self {
        Self {
            origin,
            channels: channels.before(origin, reach(channels.grid().step)),
            log: None,
            companion: None,
            note: None,
        }
    }

    /// The same, with what the series of a fleet say about it.
    pub fn among(self, fleet: &Fleet) -> Self {
        Self { companion: fleet.companion(self.past()), ..self }
    }

    /// What a job log's load was in the last second. It is half a step fresher than the last step's mean.
    pub fn present(&self, task: &Task) -> Option<f64> {
        let load = task.target.load().ok().filter(|load| load.measure != Measure::Arrivals)?;
        self.past().ago(1)?;
        self.log.as_ref()?.series(&load, Grid { start: self.origin - 1, step: 1, len: 1 }).get(0)
    }

    pub fn past(&self) -> Past<'_> {
        Past::new(self.channels.target(), self.origin)
    }
}

/// A series seen backwards from an origin. It has no way to reach the origin or anything after.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    series: &'a Series,
    origin: i64,
    /// The nearest and the farthest step that can be seen.
    near: i64,
    far: i64,
}

impl<'a> Past<'a> {
    pub fn new(series: &'a Series, origin: i64) -> Self {
        Self {
            series,
            origin: series.grid().index(origin),
            near: 1,
            far: lookback(series.grid().step) as i64,
        }
    }

    /// The same past, as if its last steps had not arrived.
    pub fn hiding(self, steps: i64) -> Self {
        Self { near: steps + 1, ..self }
    }

    /// The value some steps before the origin; 1 is the last.
    pub fn ago(&self, steps: i64) -> Option<f64> {
        (self.near..=self.far).contains(&steps).then(|| self.series.get(self.origin - steps)).flatten()
    }

    /// The observed values among the last `steps`, newest first, with how long ago each was.
    pub fn recent(&self, steps: i64) -> impl Iterator<Item = (i64, f64)> + Clone + use<'a> {
        let origin = self.origin;
        let range = origin - steps.min(self.far)..origin - self.near + 1;
        self.series.observed(range).rev().map(move |(index, value)| (origin - index, value))
    }

    pub fn values(&self, steps: i64) -> impl Iterator<Item = f64> + Clone + use<'a> {
        self.recent(steps).map(|(_, value)| value)
    }

    /// The absolute changes over `lag` steps among the last `steps`, newest first.
    pub fn changes(self, steps: i64, lag: i64) -> impl Iterator<Item = f64> + Clone + use<'a> {
        self.recent(steps).filter_map(move |(ago, value)| Some((value - self.ago(ago + lag)?).abs()))
    }

    /// How many steps ago the series began.
    pub fn length(&self) -> i64 {
        self.origin
    }

    /// Why this past is too thin for a fitted method, if it is.
    pub fn check(&self) -> Result<(), String> {
        match self.values(WINDOW).count() {
            _ if self.length() < WINDOW => {
                Err(format!("the history has {} steps, and the model reads {WINDOW}", self.length().max(0)))
            }
            observed @ ..LEAST_OBSERVED => Err(format!(
                "{observed} of the last {WINDOW} steps were observed, and the model needs {LEAST_OBSERVED}"
            )),
            _ => Ok(()),
        }
    }
}
