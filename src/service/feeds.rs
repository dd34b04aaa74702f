//! Live traces: what feeds them, and how that is going.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::compaction::upload_of;
use super::intake::Counts;
use super::polling::Pace;
use super::slot::{Slot, Snapshot};
use super::{Service, check_name, compute};
use crate::error::{Code, Error, Result, listed, quoted, refuse};
use crate::trace::Data;
use crate::trace::import::prometheus::TARGET;
use crate::trace::import::{Importer, Options};
use crate::trace::metrics::Metrics;
use crate::trace::retention::Keeping;
use crate::trace::series::floor;
use crate::trace::time::{DAY, Seconds, Time, Zone};

/// The default retention in steps, which is two weeks of minutes, and the most.
const RETENTION: (i64, i64) = (20_160, 1_000_000);

/// With `source` and `query`, the trace follows that query. Without, it takes remote writes and appends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({"source": "prod", "query": "sum by (app) (rate(http_requests_total[2m]))"}))]
pub struct Feed {
    /// The name of a source in the service's settings.
    pub source: Option<String>,
    /// PromQL.
    pub query: Option<String>,
    /// The time between two values of the query, and the step of forecasts with no training. By default a minute.
    pub step: Seconds,
    /// How long to wait for the source to have a moment's samples. By default 15 seconds, or a step if that is less.
    pub delay: Option<Seconds>,
    /// How far back a new trace begins. By default its retention.
    pub backfill: Option<Seconds>,
    /// Older samples are deleted. By default 20,160 steps, from a day to a year.
    pub retention: Option<Seconds>,
    /// Whether the samples are running totals, to be read as rates a second.
    pub counter: bool,
    /// A new trace's calendar. By default UTC.
    pub timezone: Option<Zone>,
}

impl Default for Feed {
    fn default() -> Self {
        let step = Seconds(60);
        Self {
            source: None,
            query: None,
            step,
            delay: None,
            backfill: None,
            retention: None,
            counter: false,
            timezone: None,
        }
    }
}

impl Feed {
    /// The source and the query.
    pub(super) fn pull(&self) -> Option<(&str, &str)> {
        self.source.as_deref().zip(self.query.as_deref())
    }

    pub(super) fn retention(&self) -> i64 {
        self.retention.map_or((RETENTION.0 * self.step.0).clamp(DAY, 365 * DAY), |retention| retention.0)
    }

    pub(super) fn keeping(&self) -> Keeping {
        Keeping { retention: Some(self.retention()), counter: self.counter }
    }

    /// The latest moment that can be asked for.
    pub(super) fn settled(&self, now: i64) -> i64 {
        floor(now - self.delay.map_or(self.step.0.min(15), |delay| delay.0), self.step.0)
    }

    fn check(&self) -> Result<()> {
        if self.source.is_some() != self.query.is_some() {
            refuse!(InvalidField, "`source` and `query` go together: give both, or neither for remote write");
        }
        if self.retention() < DAY.max(self.step.0) || self.retention() / self.step.0 > RETENTION.1 {
            refuse!(
                InvalidField,
                "`retention` must be at least a day and a step, and at most {} steps",
                RETENTION.1
            );
        }
        if self.backfill.is_some_and(|backfill| backfill.0 > self.retention()) {
            refuse!(
                InvalidField,
                "`backfill` is longer than the `retention` of {} s: raise that",
                self.retention()
            );
        }
        Ok(())
    }
}

/// A live trace, and what this process has seen of its feed.
pub struct Live {
    pub name: String,
    pub trace_id: i64,
    pub trace: Arc<Slot>,
    pub health: Mutex<Health>,
    /// Held by whoever polls or compacts it.
    pub(super) pace: Arc<tokio::sync::Mutex<Pace>>,
    /// Held from counting the series until the new ones are stored, so that the cap holds.
    pub(super) admitting: tokio::sync::Mutex<()>,
}

impl Live {
    pub(super) fn new(name: String, trace_id: i64, trace: Arc<Slot>) -> Self {
        Self {
            name,
            trace_id,
            trace,
            health: Mutex::default(),
            pace: Arc::default(),
            admitting: Default::default(),
        }
    }
}

/// Since this process started.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
#[schema(as = FeedHealth)]
pub struct Health {
    pub last_success: Option<Time>,
    /// Why the latest poll or write failed, if it did.
    pub error: Option<String>,
    pub failures: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// Replies of the source that had no series, and the warnings in its replies.
    pub empty_replies: u64,
    pub warnings: u64,
    pub last_warning: Option<String>,
}

impl Health {
    pub(super) fn note<T>(&mut self, outcome: &Result<T>, now: i64) {
        self.error = outcome.as_ref().err().map(|error| error.detail.clone());
        match outcome {
            Ok(_) => self.last_success = Some(Time(now)),
            Err(_) => self.failures += 1,
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = FeedState)]
pub enum State {
    Backfilling,
    Following,
    Receiving,
    Failing,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = FeedStatus)]
pub struct Status {
    pub trace: String,
    pub state: State,
    pub as_of: Time,
    pub series: usize,
    #[serde(flatten)]
    pub health: Health,
    pub notes: Vec<String>,
    pub feed: Feed,
}

impl Snapshot {
    pub(super) fn metrics(&self) -> Result<&Metrics> {
        match &self.trace.data {
            Data::Metrics(metrics) if !self.trace.traits.counted => Ok(metrics),
            _ => refuse!(
                InvalidField,
                "the trace is a log of jobs or requests, and a feed brings metrics: choose another name"
            ),
        }
    }
}

fn no_feed(trace: &str) -> Error {
    Code::NotFound
        .because(format!("no live trace is named {}: make one with PUT /traces/NAME/feed", quoted(trace)))
}

impl Live {
    fn status(&self, now: i64) -> Option<Status> {
        let (snapshot, health) = (self.trace.get()?, self.health.lock().clone());
        let (feed, metrics) = (snapshot.feed.as_deref()?, snapshot.metrics().ok()?);
        let state = match feed.pull() {
            _ if health.error.is_some() => State::Failing,
            None => State::Receiving,
            Some(_) if snapshot.trace.as_of < feed.settled(now) => State::Backfilling,
            Some(_) => State::Following,
        };
        let counters: Vec<_> =
            metrics.names().filter(|series| metrics.looks_like_counter(series, TARGET)).collect();
        let notes = (!counters.is_empty()).then(|| {
            format!(
                "{} only rise, as counters do: if they are, set `counter`, or query their rate",
                listed(counters)
            )
        });
        Some(Status {
            trace: self.name.clone(),
            state,
            as_of: Time(snapshot.trace.as_of),
            series: metrics.names().len(),
            health,
            notes: notes.into_iter().collect(),
            feed: feed.clone(),
        })
    }
}

impl Service {
    pub async fn feeds(&self) -> Result<Vec<Status>> {
        let (feeds, now) = (self.catalog.feeds(), self.clock.now());
        compute(move || Ok(feeds.iter().filter_map(|live| live.status(now)).collect())).await
    }

    pub async fn feed(&self, trace: &str) -> Result<Status> {
        let (live, now) = (self.catalog.feed(trace), self.clock.now());
        compute(move || Ok(live.and_then(|live| live.status(now)))).await?.ok_or_else(|| no_feed(trace))
    }

    /// Creates the trace if there is none.
    pub async fn put_feed(&self, trace: &str, feed: Feed) -> Result<Status> {
        check_name("trace", trace)?;
        feed.check()?;
        self.try_query(&feed).await?;
        let now = self.clock.now();
        self.attach(trace, now - feed.backfill.map_or(feed.retention(), |backfill| backfill.0), feed).await?;
        self.feed(trace).await
    }

    /// A query that can never work is refused now. A source that is down may come back.
    async fn try_query(&self, feed: &Feed) -> Result<()> {
        let Some((source, query)) = feed.pull() else { return Ok(()) };
        let (at, most) = (feed.settled(self.clock.now()), self.config.max_live_series);
        let asked = self.sources.get(source)?.range(query, at..=at, feed.step.0);
        match tokio::time::timeout(std::time::Duration::from_secs(5), asked).await {
            Ok(Ok(reply)) if reply.series.len() > most => refuse!(
                InvalidField,
                "`query` gives {} series, and `max_live_series` is {most}: aggregate them, or raise that setting",
                reply.series.len()
            ),
            Ok(Err(error)) if error.code != Code::SourceUnavailable => Err(error),
            _ => Ok(()),
        }
    }

    /// Gives a trace a feed. If there is no such trace, it begins empty at `start`.
    pub(super) async fn attach(&self, trace: &str, start: i64, mut feed: Feed) -> Result<()> {
        let options =
            Options { as_of: Some(Time(start)), timezone: feed.timezone.clone(), ..Options::default() };
        match self.create_trace(trace, Importer::of_samples(options, None)?.finish()?).await {
            Err(error) if error.code != Code::NameTaken => return Err(error),
            _ => {}
        }
        let snapshot = self.snapshot(trace).await?;
        let oldest = snapshot.metrics()?.span().map(|(first, _)| first);
        if feed.timezone.as_ref().is_some_and(|zone| *zone != snapshot.trace.zone) {
            refuse!(
                InvalidField,
                "the trace's `timezone` is {}, and cannot be changed",
                snapshot.trace.zone.name()
            );
        }
        // A default must not delete what someone chose to keep.
        let retention = match (&snapshot.feed, oldest) {
            _ if feed.retention.is_some() => feed.retention(),
            (Some(before), _) => before.retention().max(feed.retention()),
            (None, Some(oldest)) if oldest < self.clock.now() - feed.retention() => refuse!(
                InvalidField,
                "the trace goes back to {}, and a feed deletes what is older than its `retention`: give one",
                Time(oldest)
            ),
            (None, _) => feed.retention(),
        };
        feed.retention = Some(Seconds(retention));
        self.change_feed(&snapshot, Some(&feed)).await
    }

    /// The trace stays, with what it has.
    pub async fn delete_feed(&self, trace: &str) -> Result<()> {
        let snapshot = self.snapshot(trace).await?;
        snapshot.feed.as_ref().ok_or_else(|| no_feed(trace))?;
        self.change_feed(&snapshot, None).await
    }

    async fn change_feed(&self, snapshot: &Snapshot, feed: Option<&Feed>) -> Result<()> {
        self.store.set_feed(snapshot.head.id, feed, &upload_of(&snapshot.trace, Vec::new())?).await?;
        self.catalog.refresh().await
    }
}
