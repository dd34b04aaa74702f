//! Scalers: storing their policies and overrides, and replaying them.

use std::sync::{Arc, OnceLock};

use super::catalog::{Catalog, Served};
use super::instant::Baseline;
use super::models::{ModelVersion, Version};
use super::readings::Status;
use super::slot::Slot;
use super::{Service, check_name, compute};
use crate::error::{Code, Error, Result, quoted, refuse};
use crate::forecast::spec::Spec;
use crate::scaling::policy::Policy;
use crate::scaling::replay;
use crate::scaling::schedule::{Override, OverrideRequest};
use crate::store::jobs::{Job, Kind, Subject};
use crate::store::scalers::ScalerRow;

pub struct Scaler {
    pub row: ScalerRow,
    pub policy: Policy,
    pub r#override: Option<Override>,
    baseline: Baseline,
    trace: Option<Arc<Slot>>,
    /// Made when first needed, since its trace may be empty until then.
    instant: OnceLock<Arc<Served>>,
}

impl Scaler {
    pub(super) fn new(row: ScalerRow, trace: Option<Arc<Slot>>) -> Result<Arc<Self>> {
        let parse = || -> serde_json::Result<_> {
            let r#override = row.r#override.as_deref().map(serde_json::from_str).transpose()?;
            Ok((serde_json::from_str(&row.policy)?, serde_json::from_str(&row.baseline)?, r#override))
        };
        let (policy, baseline, r#override) = parse().map_err(Error::internal)?;
        Ok(Arc::new(Self { row, policy, r#override, baseline, trace, instant: OnceLock::new() }))
    }

    /// Its model or, until that is trained, one that needs no training.
    pub(super) fn served(&self, catalog: &Catalog) -> Result<Arc<Served>> {
        let trained = self.policy.model.as_ref().and_then(|model| catalog.model(model));
        if let Some(served) = trained.or_else(|| self.instant.get().cloned()) {
            return Ok(served);
        }
        let Some(slot) = &self.trace else {
            refuse!(NotFound, "its trace {} was deleted", quoted(&self.baseline.trace))
        };
        let served = self.baseline.serve(slot.clone(), |task| Some(self.policy.horizon(task)))?;
        Ok(self.instant.get_or_init(|| served).clone())
    }
}

fn no_scaler(name: &str) -> Error {
    Code::NotFound
        .because(format!("there is no scaler named {}: create it with PUT /scalers/NAME", quoted(name)))
}

impl Service {
    pub(super) fn scaler(&self, name: &str) -> Result<Arc<Scaler>> {
        self.catalog.scaler(name).ok_or_else(|| no_scaler(name))
    }

    pub async fn put_scaler(&self, name: &str, policy: Policy) -> Result<Status> {
        check_name("name", name)?;
        policy.check()?;
        self.catalog.refresh().await?;
        let trained = self.catalog.recall(policy.model.as_deref().unwrap_or_default()).await?;
        let baseline = self.baseline_of(&policy, trained.as_deref()).await?;
        let slot = self.catalog.slot(self.snapshot(&baseline.trace).await?.head.id);
        // A live trace may not have its series yet.
        let is_awaited = |slot: &Slot| slot.get().is_some_and(|snapshot| snapshot.feed.is_some());
        let served = match trained {
            Some(served) => Some(served),
            None if slot.snapshot()?.trace.records() == 0 => None,
            None => Some(baseline.serve(slot, |task| Some(policy.horizon(task)))?),
        };
        if let Some(served) = served {
            policy.check_reach(&served.model.task)?;
            if policy.series.is_none() || !is_awaited(&served.trace) {
                served.trace.snapshot()?.trace.pick_series(policy.series.as_deref())?;
            }
        }
        self.store.put_scaler(name, &policy, &baseline.trace, &baseline).await?;
        self.status_after_change(name).await
    }

    async fn baseline_of(&self, policy: &Policy, trained: Option<&Served>) -> Result<Baseline> {
        let Policy { model, trace, target, resource, step, .. } = policy.clone();
        model.as_ref().map_or(Ok(()), |model| check_name("model", model))?;
        let model = match (model, trace) {
            (_, Some(trace)) => return Ok(Baseline { trace, target, resource, step }),
            (None, None) => {
                refuse!(InvalidField, "`model` is required, or `trace` for a scaler with no training")
            }
            (Some(_), None) if target.is_some() || resource.is_some() || step.is_some() => {
                refuse!(InvalidField, "`target`, `resource` and `step` go with `trace`: a model has its own")
            }
            (Some(model), None) => model,
        };
        match self.store.spec_of(&model).await? {
            Some(spec) => {
                let target = trained.map(|served| served.model.task.target.name.clone()).or(spec.target);
                Ok(Baseline { trace: spec.trace, target, resource: spec.resource, step: spec.step })
            }
            None if self.store.trace_head(&model).await?.is_some() => {
                Ok(Baseline { trace: model, target, resource, step })
            }
            None => refuse!(
                NotFound,
                "{}, or give `trace` to answer from until then",
                ModelVersion::missing(&model)
            ),
        }
    }

    async fn status_after_change(&self, name: &str) -> Result<Status> {
        self.catalog.refresh().await?;
        self.scaler_status(name).await
    }

    /// With no request, ends the override.
    pub async fn set_override(&self, name: &str, request: Option<OverrideRequest>) -> Result<Status> {
        let value = request.map(|request| request.at(self.clock.now())).transpose()?;
        if check_name("name", name).is_err() || !self.store.set_override(name, value.as_ref()).await? {
            return Err(no_scaler(name));
        }
        self.status_after_change(name).await
    }

    pub async fn delete_scaler(&self, name: &str) -> Result<()> {
        if check_name("name", name).is_err() || !self.store.delete_scaler(name).await? {
            return Err(no_scaler(name));
        }
        self.catalog.refresh().await
    }

    pub async fn replay(&self, trace: &str, request: replay::Request) -> Result<Job> {
        let is_named =
            |policy: &Policy| policy.model.is_some() || policy.trace.is_some() || policy.target.is_some();
        if request.policy.as_ref().is_some_and(|p| is_named(p) || p.resource.is_some() || p.step.is_some()) {
            refuse!(
                InvalidField,
                "a replay trains its own model: describe that in `training`, and not in `policy`"
            );
        }
        self.enqueue_replay(trace, request).await
    }

    /// Replays a scaler's policy, with a model trained as its own was.
    pub async fn replay_scaler(&self, name: &str, request: replay::Request) -> Result<Job> {
        let scaler = self.scaler(name)?;
        if request.policy.is_some() {
            refuse!(
                InvalidField,
                "the scaler gives the policy: leave out `policy`, or use POST /traces/NAME/replays"
            );
        }
        let Baseline { trace, target, resource, step } = scaler.baseline.clone();
        let own = match &scaler.policy.model {
            Some(model) => self.store.spec_of(model).await?,
            None => None,
        };
        let mut spec = own.unwrap_or(Spec { trace, target, resource, step, ..Spec::default() });
        let trace = std::mem::take(&mut spec.trace);
        let own = Spec { name: String::new(), until: None, backtest_from: None, ..spec };
        let (training, policy) = (request.training.clone().or(Some(own)), Some(scaler.policy.clone()));
        self.enqueue_replay(&trace, replay::Request { training, policy, ..request }).await
    }

    async fn enqueue_replay(&self, trace: &str, request: replay::Request) -> Result<Job> {
        let snapshot = self.snapshot(trace).await?;
        let trace_id = snapshot.head.id;
        let request = compute(move || request.check(&snapshot.trace).map(|()| request)).await?;
        self.enqueue(Kind::Replay, Subject { trace_id, trace, model: None }, &request).await
    }
}
