//! Traces: their file formats, their rows, and the series that a model sees.

pub mod chunk;
mod coverage;
mod events;
pub mod export;
pub mod import;
pub mod job_log;
mod labels;
pub mod load;
mod merge;
pub mod metrics;
pub mod pseudonyms;
pub mod records;
pub mod retention;
pub mod series;
pub mod synthetic;
pub mod tail;
pub mod time;
mod timeline;
mod upload;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, listed, refuse};
use coverage::Coverage;
use job_log::JobLog;
use load::{Load, Measure};
use metrics::Metrics;
use series::{Grid, Series};
use time::{HOUR, Seconds, Zone};
pub use upload::{Manifest, Rows, Traits, Upload};

/// CPU usage in Bitbrains and Materna, and in Alibaba's machines and containers.
const CPU_USAGE: [&str; 4] =
    ["CPU usage [MHZ]", "cpu_util_percent", "used percent of cpus(%)", "used percent of requested cpus(%)"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Jobs,
    Metrics,
}

/// All uploads of a trace, merged. A clone shares the rows.
#[derive(Debug, Clone)]
pub struct Trace {
    pub data: Data,
    /// The moment up to which the trace is complete.
    pub as_of: i64,
    pub zone: Zone,
    pub traits: Traits,
    /// When requests were being counted.
    counting: Coverage,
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
        let Manifest { as_of, zone, traits, .. } = first.manifest.clone();
        let mut trace = Self { data, as_of, zone, traits, counting: Coverage::default() };
        trace.append(first)?;
        Ok(trace)
    }

    pub fn append(&mut self, upload: &Upload) -> Result<()> {
        let Manifest { columns, since, as_of, traits, .. } = &upload.manifest;
        match (&mut self.data, &upload.rows) {
            (Data::Jobs(log), Rows::Records(blocks)) => log.upsert(blocks, columns, *since, *as_of),
            (Data::Metrics(metrics), Rows::Samples(runs)) => {
                metrics.upsert(runs, *as_of);
                if self.traits.counted {
                    let first =
                        runs.iter().map(|run| timeline::times(&run.samples)[0].div_euclid(1000)).min();
                    self.counting.add(*since, first, *as_of);
                }
            }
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
        self.traits.capacity = traits.capacity.or(self.traits.capacity);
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
            Data::Metrics(metrics) => Ok(Target {
                name: metrics.pick_target(name.or(self.default_target()))?.into(),
                resource: None,
            }),
        }
    }

    /// What is forecast if a request does not say: for metrics the only value column, or a VM's CPU usage.
    pub fn default_target(&self) -> Option<&str> {
        let Data::Metrics(metrics) = &self.data else { return Some(Measure::Demand.name()) };
        let targets = || metrics.targets().iter().map(String::as_str);
        let mut values = targets().filter(|target| !self.counts(target));
        match (values.next(), values.next()) {
            (only, None) => only.or(targets().next()),
            _ => targets().find(|target| CPU_USAGE.iter().any(|cpu| cpu.eq_ignore_ascii_case(target))),
        }
    }

    /// Whether a target is the count of an event log.
    fn counts(&self, target: &str) -> bool {
        self.traits.counted && target == events::COUNT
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
        let from = time::Time(tail::understated_from(self, Measure::Demand)?);
        Some(format!(
            "the log has finished jobs only, so it understates the load from about {from}; training leaves that out"
        ))
    }

    /// A warning, if the default target looks like a running total in some series.
    pub fn counter_note(&self) -> Option<String> {
        let (Data::Metrics(metrics), Some(target)) = (&self.data, self.default_target()) else { return None };
        let rising: Vec<_> =
            metrics.names().filter(|series| metrics.looks_like_counter(series, target)).collect();
        let note = || {
            format!("{} only rise of late, as counters do: if they are, export their rate", listed(&rising))
        };
        (!rising.is_empty()).then(note)
    }

    /// The step that a request means, in seconds.
    pub fn step(&self, asked: Option<Seconds>) -> Result<i64> {
        let usual = || match &self.data {
            Data::Jobs(_) => Some(HOUR),
            Data::Metrics(_) if self.traits.counted => Some(events::DEFAULT_STEP),
            Data::Metrics(metrics) => metrics.interval(),
        };
        match asked.map(|step| step.0).or_else(usual) {
            Some(step) => Ok(step),
            None => refuse!(InvalidField, "no series has two samples to tell the interval by: set `step`"),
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
            Data::Metrics(metrics) if !self.counts(&target.name) => {
                metrics.last_before(series, &target.name, end).map_or(grid.start, |last| last + step)
            }
            _ => end,
        };
        Grid::between(grid.start, end, step)
    }

    pub fn series(&self, series: &str, target: &Target, grid: Grid) -> Result<Series> {
        Ok(match &self.data {
            Data::Jobs(log) => log.series(&target.load()?, grid),
            Data::Metrics(metrics) if self.counts(&target.name) => {
                events::counts(metrics, &self.counting, series, grid)
            }
            Data::Metrics(metrics) => metrics.series(series, &target.name, grid, self.as_of),
        })
    }
}
