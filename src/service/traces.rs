//! Reads and deletes traces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::ingest::Report;
use super::slot::Snapshot;
use super::{Service, check_name, compute};
use crate::error::{Code, Error, Result, listed, quoted, refuse};
use crate::store::traces::Head;
use crate::trace::Trace;
use crate::trace::export::{self, Cell, ReplyFormat};
use crate::trace::series::Grid;
use crate::trace::time::{Seconds, Time};

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// `demand` (the default), `usage` or `arrivals` for a job log. A value column for metrics.
    pub target: Option<String>,
    /// What a job log's target counts: `processors` (the default), another numeric column, or `jobs`.
    pub resource: Option<String>,
    /// By default an hour for a job log, and the sampling interval for metrics.
    #[param(inline)]
    pub step: Option<Seconds>,
    /// Needed where a metrics trace has several.
    pub series: Option<String>,
    /// The first step is the one that holds this time. By default the series' first.
    #[param(inline)]
    pub from: Option<Time>,
    /// The last step is over by this time. By default the trace's `as_of`.
    #[param(inline)]
    pub to: Option<Time>,
    /// `csv` gives the columns `timestamp`, `series` (for metrics) and the target. So does `Accept: text/csv`.
    #[param(inline)]
    pub format: Option<ReplyFormat>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Series)]
pub struct SeriesReply {
    pub start: Time,
    /// In seconds.
    pub step: i64,
    /// Null where a step was not observed.
    pub values: Vec<Option<f64>>,
    #[serde(skip)]
    series: String,
    #[serde(skip)]
    target: String,
}

impl SeriesReply {
    /// In the form that an upload takes.
    pub fn csv(&self) -> Result<Vec<u8>> {
        let series = Some(Cell::Text(&self.series)).filter(|_| !self.series.is_empty());
        let header: Vec<_> =
            [Some("timestamp"), series.map(|_| "series"), Some(&self.target)].into_iter().flatten().collect();
        let row = |(&value, index): (_, i64)| {
            [Some(Cell::Time(self.start.0 + index * self.step)), series, Some(Cell::Number(value))]
                .into_iter()
                .flatten()
        };
        export::csv(&header, self.values.iter().zip(0..).map(row))
    }
}

impl SeriesQuery {
    fn answer(&self, trace: &Trace) -> Result<SeriesReply> {
        let target = trace.target(self.target.as_deref(), self.resource.as_deref())?;
        let series = trace.pick_series(self.series.as_deref())?;
        let step = trace.step(self.step)?;
        if self.from.zip(self.to).is_some_and(|(from, to)| from > to) {
            refuse!(InvalidField, "`from` is after `to`: swap them");
        }
        let whole = trace.grid(series, &target, step);
        let (from, to) =
            (self.from.map_or(whole.start, |from| from.0), self.to.map_or(whole.end(), |to| to.0));
        let grid = Grid::between(from, to, step).checked()?;
        Ok(SeriesReply {
            start: Time(grid.start),
            step,
            values: trace.series(series, &target, grid)?.iter().collect(),
            series: series.into(),
            target: target.name,
        })
    }
}

fn no_trace(name: &str) -> Error {
    Code::NotFound.because(format!("there is no trace named {}: GET /traces lists them", quoted(name)))
}

impl Service {
    pub(super) async fn head(&self, name: &str) -> Result<Head> {
        check_name("trace", name).map_err(|_| no_trace(name))?;
        self.store.trace_head(name).await?.ok_or_else(|| no_trace(name))
    }

    /// The trace with every upload that has been acknowledged.
    pub(super) async fn snapshot(&self, name: &str) -> Result<Arc<Snapshot>> {
        self.catalog.trace(self.head(name).await?).await
    }

    pub async fn traces(&self) -> Result<Vec<Report>> {
        self.store.trace_reports(None).await
    }

    pub async fn trace(&self, name: &str) -> Result<Report> {
        self.head(name).await?;
        self.store.trace_reports(Some(name)).await?.pop().ok_or_else(|| no_trace(name))
    }

    pub async fn series(&self, name: &str, query: SeriesQuery) -> Result<SeriesReply> {
        let snapshot = self.snapshot(name).await?;
        compute(move || query.answer(&snapshot.trace)).await
    }

    /// A job log has none.
    pub async fn series_names(&self, name: &str) -> Result<Vec<String>> {
        let snapshot = self.snapshot(name).await?;
        Ok(snapshot
            .trace
            .series_names()
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect())
    }

    pub async fn delete_trace(&self, name: &str) -> Result<()> {
        let id = self.head(name).await?.id;
        let models = self.store.models_of_trace(id).await?;
        if !models.is_empty() {
            refuse!(InUse, "these models use the trace: {}. Delete them first", listed(models));
        }
        self.store.delete_trace(id).await
    }
}
