//! Traces: their file formats, their rows, and the series that a model sees.

pub mod chunk;
mod coverage;
pub mod import;
pub mod job_log;
pub mod load;
mod merge;
pub mod metrics;
pub mod records;
mod retention;
pub mod series;
pub mod synthetic;
pub mod time;
mod timeline;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use job_log::JobLog;
use load::{Load, Measure};
use metrics::{Metrics, Run};
use series::{Grid, Series};
use time::{HOUR, Zone};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Jobs,
    Metrics,
}

/// The rows of one upload, in time order.
#[derive(Debug, Clone)]
pub enum Rows {
    Records(Vec<RecordBatch>),
    Samples(Vec<Run>),
}

impl Rows {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Records(_) => Kind::Jobs,
            Self::Samples(_) => Kind::Metrics,
        }
    }
}

/// What an upload says about its rows. It is stored with them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub kind: Kind,
    pub columns: Vec<String>,
    pub since: Option<i64>,
    pub as_of: i64,
    pub zone: Zone,
}

#[derive(Debug, Clone)]
pub struct Upload {
    pub manifest: Manifest,
    pub rows: Rows,
}

/// All uploads of a trace, merged. A clone shares the rows.
#[derive(Debug, Clone)]
pub struct Trace {
    pub data: Data,
    /// The moment up to which the trace is complete.
    pub as_of: i64,
    pub zone: Zone,
}

#[derive(Debug, Clone)]
pub enum Data {
    Jobs(JobLog),
    Metrics(Metrics),
}

/// A quantity that a trace has over time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Target {
    /// `demand`, `usage` or `arrivals` in a job log; a value column in metrics.
    #[serde(rename = "target")]
    pub name: String,
    /// What a job log's target is counted in.
    pub resource: Option<String>,
}

impl Target {
    pub fn load(&self) -> Result<Load> {
        Load::named(&self.name, self.resource.as_deref())
    }
}

impl Trace {
    pub fn new(first: &Upload) -> Result<Self> {
        let data = match first.manifest.kind {
            Kind::Jobs => Data::Jobs(JobLog::default()),
            Kind::Metrics => Data::Metrics(Metrics::default()),
        };
        let mut trace = Self { data, as_of: first.manifest.as_of, zone: first.manifest.zone.clone() };
        trace.append(first)?;
        Ok(trace)
    }

    pub fn append(&mut self, upload: &Upload) -> Result<()> {
        let Manifest { columns, since, as_of, .. } = &upload.manifest;
        match (&mut self.data, &upload.rows) {
            (Data::Jobs(log), Rows::Records(blocks)) => log.upsert(blocks, columns, *since, *as_of),
            (Data::Metrics(metrics), Rows::Samples(runs)) => metrics.upsert(runs, *as_of),
            (Data::Jobs(_), _) => refuse!(
                InvalidFile,
                "this trace is a job log and the file holds metrics: upload it as a new trace"
            ),
            (Data::Metrics(_), _) => refuse!(
                InvalidFile,
                "this trace holds metrics and the file is a job log: upload it as a new trace"
            ),
        }
        self.as_of = self.as_of.max(*as_of);
        Ok(())
    }

    pub fn kind(&self) -> Kind {
        match self.data {
            Data::Jobs(_) => Kind::Jobs,
            Data::Metrics(_) => Kind::Metrics,
        }
    }

    pub fn log(&self) -> Option<&JobLog> {
        match &self.data {
            Data::Jobs(log) => Some(log),
            Data::Metrics(_) => None,
        }
    }

    pub fn records(&self) -> usize {
        match &self.data {
            Data::Jobs(log) => log.records(),
            Data::Metrics(metrics) => metrics.records(),
        }
    }

    /// The times of the first row and the last.
    pub fn span(&self) -> Option<(i64, i64)> {
        match &self.data {
            Data::Jobs(log) => log.span(),
            Data::Metrics(metrics) => metrics.span(),
        }
    }

    /// The names of the series. A job log has one, with no name.
    pub fn series_names(&self) -> Vec<&str> {
        match &self.data {
            Data::Jobs(_) => vec![""],
            Data::Metrics(metrics) => metrics.names().collect(),
        }
    }

    pub fn columns(&self) -> Vec<String> {
        match &self.data {
            Data::Jobs(log) => log.columns().keys().cloned().collect(),
            Data::Metrics(metrics) => metrics.targets().iter().cloned().collect(),
        }
    }

    /// The names of the targets that this trace has the columns for.
    pub fn targets(&self) -> Vec<String> {
        match &self.data {
            Data::Jobs(log) => {
                let possible =
                    |measure: &Measure| measure.needs().iter().all(|name| log.columns().contains_key(*name));
                Measure::ALL.into_iter().filter(possible).map(|measure| measure.name().into()).collect()
            }
            Data::Metrics(_) => self.columns(),
        }
    }

    /// The target that a request means, with the defaults filled in.
    pub fn target(&self, name: Option<&str>, resource: Option<&str>) -> Result<Target> {
        match &self.data {
            Data::Jobs(log) => {
                let load = Load::named(name.unwrap_or(Measure::Demand.name()), resource)?;
                log.check(&load)?;
                Ok(Target { name: load.measure.name().into(), resource: Some(load.resource) })
            }
            Data::Metrics(_) if resource.is_some() => {
                refuse!(InvalidField, "`resource` is for job logs: name a value column with `target`")
            }
            Data::Metrics(metrics) => Ok(Target { name: metrics.pick_target(name)?.into(), resource: None }),
        }
    }

    /// The series that a request means.
    pub fn pick_series(&self, name: Option<&str>) -> Result<&str> {
        match &self.data {
            Data::Jobs(_) if name.is_some() => {
                refuse!(InvalidField, "a job log has one series: leave out `series`")
            }
            Data::Jobs(_) => Ok(""),
            Data::Metrics(metrics) => metrics.pick_series(name),
        }
    }

    /// A warning, if this is a log of finished jobs only whose end understates the load.
    pub fn tail_note(&self) -> Option<String> {
        let Data::Jobs(log) = &self.data else { return None };
        let from = time::Time(log.understated_from(Measure::Demand, self.as_of)?);
        Some(format!(
            "the log has finished jobs only, so it understates the load from about {from}; training leaves that out"
        ))
    }

    pub fn default_step(&self) -> Result<i64> {
        match &self.data {
            Data::Jobs(_) => Ok(HOUR),
            Data::Metrics(metrics) => match metrics.interval() {
                Some(interval) => Ok(interval),
                None => {
                    refuse!(InvalidField, "no series has two samples to tell the interval by: set `step`")
                }
            },
        }
    }

    /// The complete steps of a series, from its first row to the trace's `as_of`.
    pub fn grid(&self, series: &str, target: &Target, step: i64) -> Grid {
        let start = match &self.data {
            Data::Jobs(log) => log.start(),
            Data::Metrics(metrics) => metrics.span_of(series, &target.name).map(|(first, _)| first),
        };
        Grid::between(start.unwrap_or(self.as_of), self.as_of, step)
    }

    /// The part of that grid that is over by `time`, less any steps after the series fell silent.
    pub fn grid_before(&self, series: &str, target: &Target, step: i64, time: i64) -> Grid {
        let grid = self.grid(series, target, step);
        let end = series::floor(time, step).min(grid.end());
        let end = match &self.data {
            Data::Jobs(_) => end,
            Data::Metrics(metrics) => {
                metrics.last_before(series, &target.name, end).map_or(grid.start, |last| last + step)
            }
        };
        Grid::between(grid.start, end, step)
    }

    pub fn series(&self, series: &str, target: &Target, grid: Grid) -> Result<Series> {
        Ok(match &self.data {
            Data::Jobs(log) => log.series(&target.load()?, grid),
            Data::Metrics(metrics) => metrics.series(series, &target.name, grid, self.as_of),
        })
    }
}
