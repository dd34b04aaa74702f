//! What a scaler answers now, over HTTP, gRPC and metrics alike. It never needs the database.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::Service;
use super::catalog::Served;
use super::cores::note_call;
use super::forecasts::Made;
use super::scalers::Scaler;
use super::slot::Snapshot;
use crate::error::{Code, Error, Result, quoted, refuse};
use crate::forecast::spec::Method;
use crate::scaling::observation::Observation;
use crate::scaling::policy::{Decision, Evidence, Policy, Reason, reach};
use crate::scaling::schedule::Override;
use crate::trace::series::floor;
use crate::trace::time::{Time, Zone};

/// How long to wait for a forecast. KEDA gives up after three seconds.
const PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Scaler)]
pub struct Status {
    pub name: String,
    /// Absent where there is an `error`.
    #[serde(flatten)]
    pub reading: Option<Reading>,
    /// Why there is no value. Asked alone, the scaler answers 503 with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    pub policy: Policy,
    /// The override that holds, if one does.
    pub r#override: Option<Override>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ScalerReading)]
pub struct Reading {
    /// Replicas if the policy has `per_replica`, and otherwise load. Never negative.
    pub value: f64,
    pub reason: Reason,
    pub explanation: String,
    pub at: Time,
    #[serde(flatten)]
    pub basis: Basis,
}

/// The data and the forecast behind a reading.
#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = ScalerBasis)]
pub struct Basis {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Null while a baseline answers.
    pub model: Option<String>,
    pub version: Option<i32>,
    pub method: Option<Method>,
    /// Why something simpler answered in place of the model, if it did.
    pub fallback: Option<String>,
    /// The period that the forecast covers. If it ends within the lead time, the peak is of what it has.
    pub forecast_start: Option<Time>,
    pub forecast_end: Option<Time>,
    pub data_age_seconds: Option<i64>,
    #[serde(skip)]
    zone: Zone,
}

impl Status {
    pub fn reading(&self) -> Result<&Reading> {
        self.reading
            .as_ref()
            .ok_or_else(|| self.error.clone().unwrap_or_else(|| Error::internal("no reading")))
    }
}

impl Service {
    pub async fn scaler_status(&self, name: &str) -> Result<Status> {
        note_call();
        Ok(self.status(self.scaler(name)?, Instant::now() + PATIENCE).await)
    }

    pub async fn scaler_statuses(&self) -> Vec<Status> {
        let deadline = Instant::now() + PATIENCE;
        stream::iter(self.catalog.scalers())
            .map(|scaler| self.status(scaler, deadline))
            .buffered(2)
            .collect()
            .await
    }

    async fn status(&self, scaler: Arc<Scaler>, deadline: Instant) -> Status {
        let (now, policy, mut basis) = (self.clock.now(), scaler.policy.clone(), Basis::default());
        let lack = self.gather(&scaler, &mut basis, now, deadline).await.err();
        let r#override = scaler.r#override.clone().filter(|held| now < held.until.0);
        let decided = match &r#override {
            Some(held) => Some((Decision { value: held.value, reason: Reason::Override }, held.explain())),
            None => policy.decide(basis.evidence, &basis.zone, now).map(|decision| {
                let seen = basis.forecast_end.map_or(0, |end| end.0 - now);
                (decision, policy.explain(decision.reason, basis.evidence, seen, &basis.zone, now))
            }),
        };
        let error = lack.filter(|_| decided.is_none()).map(|cause| {
            Code::StaleData.because(format!(
                "the scaler has no fresh data, because {cause}. Check what feeds its trace, or set `on_stale`"
            ))
        });
        let reading = decided.map(|(Decision { value, reason }, explanation)| Reading {
            value,
            reason,
            explanation,
            at: Time(now),
            basis,
        });
        Status { name: scaler.row.name.clone(), reading, error, policy, r#override }
    }

    /// Fills in what can be known, and fails if that is not even the present load.
    async fn gather(&self, scaler: &Scaler, basis: &mut Basis, now: i64, deadline: Instant) -> Result<()> {
        let (policy, served) = (&scaler.policy, scaler.served(&self.catalog)?);
        let (task, snapshot) = (&served.model.task, served.trace.snapshot()?);
        (basis.model, basis.version) =
            served.active.as_ref().map(|active| (active.name.clone(), active.version)).unzip();
        basis.zone = snapshot.trace.zone.clone();

        let (series, max_age) =
            (snapshot.trace.pick_series(policy.series.as_deref())?, policy.max_age(task.step));
        let Some(latest) =
            Observation::before(now + max_age, &snapshot.trace, series, &task.target, task.step)?
        else {
            refuse!(StaleData, "the series has no value")
        };
        let age = *basis.data_age_seconds.insert((now - latest.until).max(0));
        if age > max_age {
            refuse!(
                StaleData,
                "the series ends at {}, {age} s ago, and `max_age` is {max_age} s",
                Time(latest.until)
            );
        }
        basis.evidence.observed = Some(latest.load);

        let made = self.forecast_for(policy, &served, &snapshot, series, now, deadline).await;
        match made.as_ref().map_err(Error::clone).and_then(|made| Ok((made.origin, made.forecast()?))) {
            Ok((origin, forecast)) => {
                basis.evidence.forecast =
                    policy.peak(policy.level()?, &forecast.total, origin, task.step, now);
                (basis.method, basis.fallback) = (Some(forecast.method), forecast.fallback.clone());
                (basis.forecast_start, basis.forecast_end) =
                    (Some(Time(origin)), Some(Time(origin + reach(task))));
            }
            Err(cause) => (basis.method, basis.fallback) = (Some(Method::Naive), Some(cause.detail)),
        }
        if let (Some(model), None) = (&policy.model, &served.active) {
            let further = basis.fallback.take().map(|further| format!("; {further}")).unwrap_or_default();
            basis.fallback = Some(format!(
                "the model {} is not trained yet, so a baseline answers{further}",
                quoted(model)
            ));
        }
        Ok(())
    }

    /// A costly model's last forecast serves until the next is ready, so that many scalers stay within the budget.
    async fn forecast_for(
        &self,
        policy: &Policy,
        served: &Arc<Served>,
        snapshot: &Arc<Snapshot>,
        series: &str,
        now: i64,
        deadline: Instant,
    ) -> Result<Arc<Made>> {
        let (task, present) = (&served.model.task, floor(now, served.model.task.step));
        // Where the data is too late for a forecast from its end to span the lead, the steps since count as missing.
        let origin = Some(self.forecasts.origin(served, snapshot))
            .filter(|&origin| origin >= present || origin + reach(task) >= now + policy.lead())
            .unwrap_or(present);
        let earlier = self.forecasts.latest(served, series).filter(|made| now < made.origin + reach(task));
        let is_enough =
            |made: &Arc<Made>| served.model.is_costly() || (made.origin == origin && made.is_for(snapshot));
        let made = match earlier.clone().filter(is_enough) {
            Some(made) => made,
            None => {
                let (served, snapshot, series) = (served.clone(), snapshot.clone(), series.to_owned());
                let busy = || Code::Overloaded.because("the service was too busy to forecast in time");
                let fresh = self
                    .forecasts
                    .in_turn(move |forecasts| forecasts.make(&served, &snapshot, &series, origin));
                let fresh =
                    if Instant::now() < deadline { timeout_at(deadline, fresh).await.ok() } else { None };
                fresh.unwrap_or_else(|| earlier.ok_or_else(busy))?
            }
        };
        self.forecasts.keep(served, snapshot, series, &made);
        Ok(made)
    }
}
