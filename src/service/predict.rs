//! Serves forecasts from memory.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::Deserialize;
use utoipa::ToSchema;

use super::catalog::Served;
use super::inline::{self, InlineHistory, Record};
use super::models::no_model;
use super::reply::{Levels, Reply};
use super::{Service, compute};
use crate::error::{Error, Result, refuse};
use crate::forecast::history::History;
use crate::trace::Trace;
use crate::trace::series::floor;
use crate::trace::time::Time;

const CACHE_BYTES: u64 = 32 << 20;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PredictRequest, example = json!({"model": "cluster", "quantiles": [0.5, 0.9]}))]
pub struct Request {
    pub model: String,
    /// A stored series. Needed where the trace has several.
    pub series: Option<String>,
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
}

/// Everything that a forecast of stored data depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    model: (i64, i32),
    revision: i32,
    series: Option<String>,
    origin: i64,
    levels: Option<Vec<u64>>,
}

/// A reply and its JSON, which is written again only when the data's age has moved on.
struct Rendered {
    data_end: i64,
    latest: Mutex<(Reply, Bytes)>,
}

impl Rendered {
    fn new(served: &Served, history: &History, levels: &Levels) -> Result<Self> {
        let forecast = served.model.forecast(history)?;
        let reply = Reply::new(&served.active, history.origin, served.model.task.step, forecast, levels);
        Ok(Self { data_end: history.channels.grid().end(), latest: Mutex::new((reply, Bytes::new())) })
    }

    fn json(&self) -> Result<Bytes> {
        let age = (Time::now().0 - self.data_end).max(0);
        let (reply, json) = &mut *self.latest.lock();
        if json.is_empty() || reply.data_age_seconds != age {
            reply.data_age_seconds = age;
            *json = serde_json::to_vec(reply).map_err(Error::internal)?.into();
        }
        Ok(json.clone())
    }
}

#[derive(Clone)]
struct Size;

impl Weighter<Key, Arc<Rendered>> for Size {
    fn weight(&self, _: &Key, rendered: &Arc<Rendered>) -> u64 {
        let reply = &rendered.latest.lock().0;
        (1024 + 28 * reply.point.len() * (1 + reply.quantiles.len()) * (1 + reply.segments.len())) as u64
    }
}

pub(super) struct ReplyCache(Cache<Key, Arc<Rendered>, Size>);

impl Default for ReplyCache {
    fn default() -> Self {
        Self(Cache::with_weighter(10_000, CACHE_BYTES, Size))
    }
}

impl Service {
    /// The forecast, as the JSON of a [`Reply`].
    pub async fn predict(&self, request: Request) -> Result<Bytes> {
        let served = self.catalog.model(&request.model).ok_or_else(|| no_model(&request.model))?;
        let snapshot = served.trace.get().ok_or_else(|| no_model(&request.model))?;
        let levels = Levels::new(request.quantiles.as_deref())?;
        if request.history.is_some() || request.records.is_some() {
            return self
                .forecast(move || from_inline(&served, &snapshot.trace, &request, &levels)?.json())
                .await;
        }

        let (step, trained_until) = (served.model.task.step, served.model.trained_until);
        let origin = floor(request.at.map_or(snapshot.trace.as_of, |at| at.0), step);
        if origin < trained_until {
            refuse!(
                SeenInTraining,
                "`at` is {}, and the model was trained on data until {}, so it has seen the answer: \
                 read its backtest at GET /models/{}, or train one with an earlier `until`",
                Time(origin),
                Time(trained_until),
                request.model
            );
        }
        let key = Key {
            model: (served.active.id, served.active.version),
            revision: snapshot.head.revision,
            series: request.series,
            origin,
            levels: request.quantiles.map(|levels| levels.into_iter().map(f64::to_bits).collect()),
        };
        let fresh = async {
            let series = key.series.clone();
            let render = move || {
                let history = History::stored(
                    &snapshot.trace,
                    &served.model.task,
                    snapshot.trace.pick_series(series.as_deref())?,
                    origin,
                )?;
                Rendered::new(&served, &history, &levels).map(Arc::new)
            };
            self.forecast(render).await
        };
        self.replies.0.get_or_insert_async(&key, fresh).await?.json()
    }

    async fn forecast<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.forecasting.acquire().await.map_err(Error::internal)?;
        compute(work).await
    }
}

fn from_inline(served: &Served, stored: &Trace, request: &Request, levels: &Levels) -> Result<Rendered> {
    let task = &served.model.task;
    let origin = |data_end| floor(request.at.map_or(data_end, |at| at.0), task.step);
    match (&request.history, &request.records) {
        (Some(history), None) => {
            let channels = history.channels(task)?;
            Rendered::new(served, &History::inline(&channels, origin(channels.grid().end())), levels)
        }
        (None, Some(records)) => {
            let trace = inline::trace_of(records, stored, task, request.at)?;
            Rendered::new(served, &History::stored(&trace, task, "", origin(trace.as_of))?, levels)
        }
        _ => refuse!(InvalidField, "send `history` or `records`, not both"),
    }
}
