//! Serves forecasts from memory.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::Deserialize;
use utoipa::ToSchema;

use super::Service;
use super::catalog::{Identity, Served};
use super::cores::note_call;
use super::forecasts::{Forecasts, Made};
use super::inline::{self, InlineHistory, Record};
use super::instant::Baseline;
use super::models::{ModelVersion, Version};
use super::reply::{self, Levels, Rendered};
use super::slot::Snapshot;
use super::threads::compute;
use crate::error::{Result, refuse};
use crate::forecast::history::History;
use crate::trace::export::ReplyFormat;
use crate::trace::series::floor;
use crate::trace::time::{Seconds, Time};

const CACHE_BYTES: u64 = 32 << 20;
/// The series in one call, and the numbers in its reply.
const MOST: (usize, usize) = (10_000, 5_000_000);
/// How many of one call's series are under way at once, so that other callers get their turns.
const AT_ONCE: usize = 2;
const QUICK_STEPS: usize = 4096;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PredictRequest, example = json!({"model": "cluster", "quantiles": [0.5, 0.9]}))]
pub struct Request {
    /// Required, unless `trace` is given.
    pub model: Option<String>,
    /// A trace to forecast at once, with no trained model.
    pub trace: Option<String>,
    /// With `trace`, as for a model.
    pub target: Option<String>,
    /// With `trace`, as for a model.
    pub resource: Option<String>,
    /// With `trace`, as for a model.
    pub step: Option<Seconds>,
    /// With `trace`, as for a model.
    pub horizon: Option<usize>,
    /// A stored series, needed where the trace has several. With a list, the reply has an outcome for each.
    pub series: Option<Names>,
    /// The same, for every series of the trace.
    #[serde(default)]
    pub all_series: bool,
    /// The start of the first step, rounded down to the grid. Only data from before it is used.
    /// By default the end of the last complete step.
    pub at: Option<Time>,
    /// Levels from 0.01 to 0.99. By default 0.1, 0.5 and 0.9.
    pub quantiles: Option<Vec<f64>>,
    /// A series to forecast in place of a stored one.
    pub history: Option<InlineHistory>,
    /// Jobs to forecast from in place of the stored ones, with the fields of the canonical CSV.
    #[schema(value_type = Option<Vec<Object>>)]
    pub records: Option<Vec<Record>>,
    /// By default CSV if the `Accept` header is `text/csv`, and otherwise JSON.
    pub format: Option<ReplyFormat>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
#[schema(as = SeriesNames)]
pub enum Names {
    One(String),
    Many(Vec<String>),
}

/// Everything that a reply about stored data depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    model: Identity,
    revision: i32,
    series: String,
    origin: i64,
    levels: Option<Vec<u64>>,
}

#[derive(Clone)]
struct Size;

impl Weighter<Key, Arc<Rendered>> for Size {
    fn weight(&self, _: &Key, rendered: &Arc<Rendered>) -> u64 {
        rendered.size() as u64
    }
}

pub(super) struct ReplyCache(Cache<Key, Arc<Rendered>, Size>);

impl Default for ReplyCache {
    fn default() -> Self {
        Self(Cache::with_weighter(10_000, CACHE_BYTES, Size))
    }
}

/// What the series of one call have in common.
struct Call {
    served: Arc<Served>,
    snapshot: Arc<Snapshot>,
    request: Request,
    levels: Levels,
}

impl Service {
    /// The body of the reply, in the request's format.
    pub async fn predict(&self, mut request: Request) -> Result<Bytes> {
        note_call();
        let served = self.served_for(&request).await?;
        let snapshot = served.trace.snapshot()?;
        let (format, names) = (request.format.unwrap_or(ReplyFormat::Json), request.series.take());
        let call =
            Arc::new(Call { levels: Levels::new(request.quantiles.as_deref())?, served, snapshot, request });
        let (trace, now) = (&call.snapshot.trace, self.clock.now());
        let is_inline = call.request.history.is_some() || call.request.records.is_some();
        let many = match (names, call.request.all_series) {
            (Some(_), true) => refuse!(InvalidField, "send `series` or `all_series`, not both"),
            (Some(Names::Many(_)), _) | (_, true) if is_inline => {
                refuse!(InvalidField, "inline data is one series: leave out `series` and `all_series`")
            }
            (Some(Names::Many(names)), _) => names,
            (None, true) => trace.series_names().into_iter().map(String::from).collect(),
            (_, false) if call.is_quick(&self.forecasts) => {
                return call.inline(&self.forecasts)?.body("", format, now);
            }
            (_, false) if is_inline => {
                return self
                    .forecasts
                    .in_turn(move |forecasts| call.inline(forecasts)?.body("", format, now))
                    .await;
            }
            (None, _) => return self.one(&call, trace.pick_series(None)?, format).await,
            (Some(Names::One(name)), _) => {
                return self.one(&call, trace.pick_series(Some(&name))?, format).await;
            }
        };
        let most = MOST.0.min(MOST.1 / (call.served.model.task.horizon * (1 + call.levels.count())));
        if many.len() > most {
            refuse!(
                InvalidField,
                "{} series are over the limit of {most} for one call: list fewer in `series`",
                many.len()
            );
        }
        let origin = call.origin()?;
        let outcome = async |name: String| {
            let asked = Some(name.as_str()).filter(|name| !name.is_empty() || trace.log().is_none());
            let rendered = async { self.stored(&call, trace.pick_series(asked)?, origin).await }.await;
            (name, rendered)
        };
        let outcomes: Vec<_> = Box::pin(stream::iter(many).map(outcome).buffered(AT_ONCE).collect()).await;
        compute(move || reply::of_many(&outcomes, format, now)).await
    }

    async fn served_for(&self, request: &Request) -> Result<Arc<Served>> {
        let Request { target, resource, step, horizon, .. } = request;
        match (&request.model, &request.trace) {
            (Some(_), None)
                if target.is_some() || resource.is_some() || step.is_some() || horizon.is_some() =>
            {
                refuse!(
                    InvalidField,
                    "a model has its own `target`, `resource`, `step` and `horizon`: leave them out"
                )
            }
            (Some(model), None) => {
                self.catalog.recall(model).await?.ok_or_else(|| ModelVersion::missing(model))
            }
            (None, Some(trace)) => {
                let baseline = Baseline {
                    trace: trace.clone(),
                    target: target.clone(),
                    resource: resource.clone(),
                    step: *step,
                };
                let (slot, horizon) =
                    (self.catalog.slot(Box::pin(self.snapshot(trace)).await?.head.id), *horizon);
                compute(move || baseline.serve(slot, |_| horizon)).await
            }
            _ => refuse!(InvalidField, "give either `model`, or `trace` for a forecast with no training"),
        }
    }

    async fn one(&self, call: &Arc<Call>, series: &str, format: ReplyFormat) -> Result<Bytes> {
        self.stored(call, series, call.origin()?).await?.body(series, format, self.clock.now())
    }

    async fn stored(&self, call: &Arc<Call>, series: &str, origin: i64) -> Result<Arc<Rendered>> {
        let key = Key {
            model: call.served.identity.clone(),
            revision: call.snapshot.head.revision,
            series: series.into(),
            origin,
            levels: call
                .request
                .quantiles
                .as_ref()
                .map(|levels| levels.iter().map(|level| level.to_bits()).collect()),
        };
        if let Some(rendered) = self.replies.0.get(&key) {
            return Ok(rendered);
        }
        let fresh = async {
            let (call, series) = (call.clone(), series.to_owned());
            self.forecasts
                .in_turn(move |forecasts| call.stored(forecasts, &series, origin).map(Arc::new))
                .await
        };
        // The slow paths are boxed, so that the future of a cached reply is small to move.
        Box::pin(self.replies.0.get_or_insert_async(&key, fresh)).await
    }
}

impl Call {
    /// Whether it is inline data that is better forecast at once. Handing it to another thread would take
    /// as long, and can leave it waiting behind a training job.
    fn is_quick(&self, forecasts: &Forecasts) -> bool {
        let Some(history) = &self.request.history else { return false };
        let origin = self.origin_after(history.grid(&self.served.model.task).end());
        history.values.len() <= QUICK_STEPS
            && history.inputs.is_empty()
            && self.served.model.is_quick()
            && forecasts.fleet_at_hand(&self.served, &self.snapshot, origin).is_some()
    }

    fn origin_after(&self, data_end: i64) -> i64 {
        floor(self.request.at.map_or(data_end, |at| at.0), self.served.model.task.step)
    }

    fn origin(&self) -> Result<i64> {
        let (origin, trained_until) =
            (self.origin_after(self.snapshot.trace.as_of), self.served.model.trained_until);
        if let Some(active) = self.served.active.as_ref().filter(|_| origin < trained_until) {
            refuse!(
                SeenInTraining,
                "`at` is {}, and the model was trained on data until {}, so it has seen the answer: \
                 read its backtest at GET /models/{}, or train one with an earlier `until`",
                Time(origin),
                Time(trained_until),
                active.name
            );
        }
        Ok(origin)
    }

    fn stored(&self, forecasts: &Forecasts, series: &str, origin: i64) -> Result<Rendered> {
        let made = forecasts.make(&self.served, &self.snapshot, series, origin)?;
        forecasts.keep(&self.served, &self.snapshot, series, &made);
        Rendered::new(&self.served, &made, &self.levels)
    }

    fn inline(&self, forecasts: &Forecasts) -> Result<Rendered> {
        let (task, stored) = (&self.served.model.task, &self.snapshot.trace);
        let render = |history: &History| {
            Rendered::new(
                &self.served,
                &Made::new(history, self.served.model.forecast(history)),
                &self.levels,
            )
        };
        match (&self.request.history, &self.request.records) {
            (Some(history), None) => {
                let (channels, origin) =
                    (history.channels(task)?, self.origin_after(history.grid(task).end()));
                let fleet = forecasts.fleet(&self.served, &self.snapshot, origin)?;
                render(&History::inline(&channels, origin).among(&fleet))
            }
            (None, Some(records)) => {
                let trace = inline::trace_of(records, stored, task, self.request.at)?;
                render(&History::stored(&trace, task, "", self.origin_after(trace.as_of))?)
            }
            _ => refuse!(InvalidField, "send `history` or `records`, not both"),
        }
    }
}
