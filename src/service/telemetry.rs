//! Prometheus metrics: the service's own, and its forecasts and scaler values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::catalog::Served;
use super::feeds::Live;
use super::readings::Status;
use super::reply::Levels;
use super::{Service, compute};
use crate::error::{Error, Result};

/// A model's forecasts are given for this many of its series, to spare whoever stores them.
const MOST_SERIES: usize = 2000;

type Labels = Vec<(&'static str, String)>;

/// What is counted as it happens. Everything else is read when it is scraped.
pub struct Telemetry {
    requests: Family<Outcome, Counter>,
    latency: Family<Route, Histogram>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    method: &'static str,
    route: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    method: &'static str,
    route: String,
    status: u16,
}

impl Default for Telemetry {
    fn default() -> Self {
        // From 0.1 ms to 26 s.
        let latency = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(1e-4, 4.0, 10))) as fn() -> _,
        );
        Self { requests: Family::default(), latency }
    }
}

impl Telemetry {
    /// `route` is a pattern, never a path, so that callers cannot add series.
    pub fn request(&self, method: &'static str, route: &str, status: u16, took: Duration) {
        let labels = Route { method, route: route.into() };
        self.latency.get_or_create(&labels).observe(took.as_secs_f64());
        self.requests.get_or_create(&Outcome { method, route: labels.route, status }).inc();
    }
}

/// The metrics of one scrape, so that what has gone or has no value leaves no series behind.
struct Scrape {
    registry: Registry,
    gauges: BTreeMap<&'static str, Family<Labels, Gauge<f64, AtomicU64>>>,
    counters: BTreeMap<&'static str, Family<Labels, Counter>>,
}

fn labelled(labels: &[(&'static str, &str)]) -> Labels {
    labels.iter().map(|&(name, value)| (name, value.into())).collect()
}

impl Scrape {
    fn new(telemetry: &Telemetry) -> Self {
        let mut registry = Registry::with_prefix("tracecast");
        registry.register("http_requests", "Requests answered", telemetry.requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time to the head of the reply",
            telemetry.latency.clone(),
        );
        Self { registry, gauges: BTreeMap::new(), counters: BTreeMap::new() }
    }

    fn gauge(
        &mut self,
        name: &'static str,
        help: &str,
        labels: &[(&'static str, &str)],
        value: impl Into<Option<f64>>,
    ) {
        let Some(value) = value.into() else { return };
        let family = self.gauges.entry(name).or_insert_with(|| registered(&mut self.registry, name, help));
        family.get_or_create(&labelled(labels)).set(value);
    }

    fn counter(&mut self, name: &'static str, help: &str, labels: &[(&'static str, &str)], value: u64) {
        let family = self.counters.entry(name).or_insert_with(|| registered(&mut self.registry, name, help));
        family.get_or_create(&labelled(labels)).inc_by(value);
    }

    fn jobs(&mut self, counts: Option<Vec<(String, String, i64)>>) {
        self.gauge("database_up", "Whether the database answers", &[], f64::from(counts.is_some()));
        let Some(counts) = counts else { return };
        let queued: i64 =
            counts.iter().filter(|(_, state, _)| state == "queued").map(|(.., count)| count).sum();
        self.gauge("queue_depth", "Jobs waiting for a worker", &[], queued as f64);
        for (kind, state, count) in &counts {
            self.gauge(
                "jobs",
                "Jobs of all processes, by state",
                &[("kind", kind), ("state", state)],
                *count as f64,
            );
        }
    }

    fn scaler(&mut self, Status { name, reading, .. }: &Status) {
        let labels = &[("scaler", name.as_str())];
        self.gauge("scaler_up", "Whether the scaler has a value", labels, f64::from(reading.is_some()));
        let Some(reading) = reading else { return };
        let (evidence, age) = (reading.basis.evidence, reading.basis.data_age_seconds.map(|age| age as f64));
        self.gauge("scaler_value", "What the scaler answers", labels, reading.value);
        self.gauge(
            "scaler_forecast",
            "The peak of its quantile over its lead time",
            labels,
            evidence.forecast,
        );
        self.gauge("scaler_observed", "The latest observed load", labels, evidence.observed);
        self.gauge("scaler_data_age_seconds", "The age of its data", labels, age);
        let is_fallback = f64::from(reading.basis.fallback.is_some());
        self.gauge("scaler_fallback", "Whether something simpler answers for its model", labels, is_fallback);
    }

    fn feed(&mut self, live: &Live) {
        let (Some(snapshot), health) = (live.trace.get(), live.health.lock().clone()) else { return };
        let source = snapshot.feed.as_ref().and_then(|feed| feed.source.as_deref()).unwrap_or_default();
        let labels @ [trace, source] = [("trace", live.name.as_str()), ("source", source)];
        let series = snapshot.metrics().map(|metrics| metrics.names().len() as f64).ok();
        self.gauge(
            "feed_up",
            "Whether the latest poll or write succeeded",
            &labels,
            f64::from(health.error.is_none()),
        );
        self.gauge(
            "feed_as_of_timestamp_seconds",
            "Up to when the trace is complete",
            &labels,
            snapshot.trace.as_of as f64,
        );
        self.gauge("feed_series", "Series in the trace", &labels, series);
        self.counter("feed_failures", "Polls and writes that failed", &labels, health.failures);
        self.counter(
            "feed_empty_replies",
            "Replies of the source with no series",
            &labels,
            health.empty_replies,
        );
        self.counter("feed_warnings", "Warnings in the source's replies", &labels, health.warnings);
        let counts = health.counts;
        let outcomes = [
            ("stored", counts.samples),
            ("missing", counts.missing),
            ("untimely", counts.untimely),
            ("over_cap", counts.over_cap),
        ];
        for (outcome, count) in outcomes {
            self.counter(
                "feed_samples",
                "Samples that arrived",
                &[trace, source, ("outcome", outcome)],
                count,
            );
        }
    }

    fn model(&mut self, service: &Service, served: &Served, levels: &Levels) {
        let (Some(active), Some(snapshot)) = (&served.active, served.trace.get()) else { return };
        let (model, task) = (("model", active.name.as_str()), &served.model.task);
        self.gauge("model_version", "The version that serves", &[model], f64::from(active.version));
        let until = served.model.trained_until as f64;
        self.gauge("model_trained_until_timestamp_seconds", "Where its training data ends", &[model], until);
        if let Some((_, accuracy)) = service.checks.0.lock().get(&served.identity) {
            self.gauge(
                "model_mae",
                "The mean absolute error of its recent forecasts",
                &[model],
                accuracy.mae,
            );
            self.gauge("model_naive_mae", "That of repeating the last value", &[model], accuracy.naive_mae);
            self.gauge(
                "model_cover90",
                "The share of recent values under its 0.9 quantile",
                &[model],
                accuracy.cover90,
            );
            self.gauge(
                "model_unmatched",
                "The share of recent segments that matched none",
                &[model],
                accuracy.unmatched,
            );
        }
        for name in snapshot.trace.series_names().into_iter().take(MOST_SERIES) {
            let Some(made) = service.forecasts.latest(served, name) else { continue };
            let (Ok(forecast), series) = (&made.forecast, ("series", name)) else { continue };
            self.gauge(
                "forecast_start_timestamp_seconds",
                "Where the latest forecast starts",
                &[model, series],
                made.origin as f64,
            );
            for (quantile, values) in levels.of(&forecast.total) {
                for step in [0, task.horizon / 2, task.horizon - 1] {
                    let ahead = (step as i64 * task.step).to_string();
                    let labels = [model, series, ("quantile", &quantile), ("ahead", &ahead)];
                    self.gauge(
                        "forecast",
                        "The step that begins `ahead` seconds into the latest forecast",
                        &labels,
                        values[step],
                    );
                }
            }
        }
    }
}

fn registered<M: prometheus_client::registry::Metric + Default + Clone>(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Service {
    /// In the OpenMetrics text format.
    pub async fn metrics(self: Arc<Self>) -> Result<String> {
        let jobs = tokio::time::timeout(Duration::from_millis(500), self.store.job_counts());
        let (jobs, scalers) = tokio::join!(jobs, self.scaler_statuses());
        compute(move || {
            let (mut scrape, levels) = (Scrape::new(&self.telemetry), Levels::new(None)?);
            scrape.jobs(jobs.ok().and_then(Result::ok));
            scalers.iter().for_each(|status| scrape.scaler(status));
            self.catalog.feeds().iter().for_each(|live| scrape.feed(live));
            self.catalog.models().iter().for_each(|served| scrape.model(&self, served, &levels));
            let mut body = String::new();
            text::encode(&mut body, &scrape.registry).map_err(Error::internal)?;
            Ok(body)
        })
        .await
    }
}
