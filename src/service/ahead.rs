//! Forecasts stored series as their data arrives, so that callers need not wait.
//! It has one thread of the lowest priority, which rests to stay within `forecast_budget`.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::catalog::Served;
use super::{Service, in_background};

/// How long it works between rests.
const SLICE: Duration = Duration::from_millis(500);

type Queue = VecDeque<(Arc<Served>, String)>;

impl Service {
    pub(super) async fn forecast_ahead(self: &Arc<Self>) {
        if self.config.forecast_budget == 0.0 {
            return std::future::pending().await;
        }
        let (mut backlog, mut seen) = (Queue::new(), HashSet::new());
        loop {
            let mut urgent = self.scalers_series();
            while !urgent.is_empty() {
                urgent = self.work_through(urgent).await;
            }
            if backlog.is_empty() {
                let models = self.catalog.models();
                let state =
                    |served: &Served| (served.identity.clone(), served.trace.get().map(|s| s.head.revision));
                backlog = models
                    .iter()
                    .filter(|served| !seen.contains(&state(served)))
                    .flat_map(series_of)
                    .collect();
                seen = models.iter().map(|served| state(served)).collect();
            }
            if backlog.is_empty() {
                self.catalog.refreshed.notified().await;
            } else {
                backlog = self.work_through(backlog).await;
            }
        }
    }

    fn scalers_series(&self) -> Queue {
        let scalers = self.catalog.scalers().into_iter().filter_map(|scaler| {
            let served = scaler.served(&self.catalog).ok()?;
            let series =
                served.trace.get()?.trace.pick_series(scaler.policy.series.as_deref()).ok()?.to_owned();
            self.is_due(&served, &series).then_some((served, series))
        });
        scalers.collect()
    }

    /// A forecast that lacked its last step is looked at again, since a fleet's samples do not arrive together.
    fn is_due(&self, served: &Served, series: &str) -> bool {
        let (Some(snapshot), Some(made)) = (served.trace.get(), self.forecasts.latest(served, series)) else {
            return true;
        };
        made.origin < self.forecasts.origin(served, &snapshot)
            || (made.data_end < made.origin && !made.is_for(&snapshot))
    }

    /// Works for one slice and rests. Returns what is left.
    async fn work_through(self: &Arc<Self>, mut queue: Queue) -> Queue {
        let (service, began) = (self.clone(), Instant::now());
        let work = move || {
            while began.elapsed() < SLICE
                && let Some((served, series)) = queue.pop_front()
            {
                service.refresh_forecast(&served, &series);
            }
            Ok(queue)
        };
        let left = in_background(1, work)
            .await
            .inspect_err(|error| tracing::error!("cannot forecast ahead: {error}"));
        tokio::time::sleep(began.elapsed().mul_f64(1.0 / self.config.forecast_budget - 1.0)).await;
        left.unwrap_or_default()
    }

    fn refresh_forecast(&self, served: &Served, series: &str) {
        let Some(snapshot) = served.trace.get().filter(|_| self.is_due(served, series)) else { return };
        let latest = self.forecasts.latest(served, series).map_or(i64::MIN, |made| made.origin);
        let origin = self.forecasts.origin(served, &snapshot).max(latest);
        // A live trace's forecasts are served as metrics, whether or not anyone asks.
        if let Ok(made) = self.forecasts.make(served, &snapshot, series, origin)
            && snapshot.feed.is_some()
        {
            self.forecasts.keep(served, &snapshot, series, &made);
        }
    }
}

fn series_of(served: &Arc<Served>) -> Queue {
    let Some(snapshot) = served.trace.get() else { return Queue::new() };
    snapshot.trace.series_names().into_iter().map(|series| (served.clone(), series.into())).collect()
}
