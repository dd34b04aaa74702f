//! Keeps models fit: stores and scores what they served, retrains them, and promotes the versions that hold up.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use super::catalog::{Identity, Served};
use super::models::{ModelVersion, Version};
use super::slot::Snapshot;
use super::{Service, compute};
use crate::error::{Code, Result};
use crate::scaling::accuracy::Accuracy;
use crate::scaling::upkeep::{self, Candidate, Comparison, Retraining, Trigger, Upkeep};
use crate::store::Transaction;
use crate::store::jobs::{self, Claim, Job, Kind, Subject};
use crate::store::models::{self, Active};
use crate::store::upkeep::{Selection, describe_version, is_still_active};
use crate::trace::time::Time;

/// Forecast steps: those kept for each model, and those read to score it.
const KEPT_POINTS: usize = 500_000;
const SCORED_POINTS: usize = 25_000;
/// How many times a model is looked at in each window.
const CHECKS: i64 = 24;

/// For each version that serves, where the data ended when it was last looked at, and its scores then.
#[derive(Default)]
pub(super) struct Checks(pub Mutex<HashMap<Identity, (i64, Accuracy)>>);

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = UpkeepStatus)]
pub struct Status {
    pub settings: Upkeep,
    /// Whether the model is retrained unasked.
    pub running: bool,
    /// Of the active version's forecasts in the last `window` seconds of data.
    pub accuracy: Accuracy,
    pub window: i64,
    pub drift: Option<Trigger>,
    /// Where the data ended when retraining was last tried. `GET /jobs?kind=retraining` has each attempt.
    pub tried_until: Option<Time>,
}

/// The result of a retraining job.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Retraining)]
pub struct Verdict {
    pub trigger: Trigger,
    /// The version that was challenged.
    pub against: i32,
    /// False also where a person changed the active version meanwhile.
    pub promoted: bool,
    /// The new version. A candidate that is refused is not kept.
    pub version: Option<i32>,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// A trained model that serves.
pub(super) struct Tended {
    pub active: Active,
    pub served: Arc<Served>,
    pub snapshot: Arc<Snapshot>,
}

impl Tended {
    fn new(served: Arc<Served>) -> Option<Self> {
        Some(Self { active: served.active.clone()?, snapshot: served.trace.get()?, served })
    }

    fn forecasts_of(&self, points: usize) -> usize {
        points / self.served.model.task.horizon
    }

    pub fn selection(&self) -> Selection<'static> {
        let limit = self.forecasts_of(SCORED_POINTS);
        Selection {
            model_id: self.active.id,
            versions: vec![self.active.version],
            series: None,
            origins: i64::MIN..i64::MAX,
            limit,
            newest: false,
        }
    }
}

impl Service {
    pub(super) async fn keep_models_fit(&self) {
        let mut clock = self.clock.clone();
        loop {
            clock.tick().await;
            let models: Vec<_> = self.catalog.models().into_iter().filter_map(Tended::new).collect();
            let serving: HashSet<_> = models.iter().map(|model| &model.served.identity).collect();
            self.checks.0.lock().retain(|identity, _| serving.contains(identity));
            let round = async {
                self.store_kept().await?;
                for model in &models {
                    match self.check(model).await {
                        Err(error) if error.code == Code::DatabaseUnavailable => return Err(error),
                        Err(error) => tracing::warn!(model = model.active.name, "cannot retrain: {error}"),
                        Ok(()) => {}
                    }
                }
                Ok(())
            };
            _ = round.await.inspect_err(|error| tracing::debug!("upkeep waits: {error}"));
        }
    }

    pub(super) async fn store_kept(&self) -> Result<()> {
        // Held so that a reader finds in the database whatever another flush has taken.
        let _storing = self.storing_kept.lock().await;
        let kept = self.forecasts.take_kept();
        if kept.is_empty() {
            return Ok(());
        }
        self.store.keep_forecasts(&kept).await.inspect_err(|_| self.forecasts.put_back(kept.clone()))
    }

    async fn check(&self, model: &Tended) -> Result<()> {
        let (Tended { active, served, snapshot }, as_of) = (model, model.snapshot.trace.as_of);
        let checked = self.checks.0.lock().get(&served.identity).map(|(until, _)| *until);
        if checked.is_some_and(|until| as_of < until + upkeep::window(&served.model.task) / CHECKS) {
            return Ok(());
        }
        self.store.trim_forecasts(active.id, model.forecasts_of(KEPT_POINTS)).await?;
        let Status { settings, running, accuracy, tried_until, .. } = self.status_of(model).await?;
        let tried_until = tried_until.map(|time| time.0);
        let due = settings.due(&served.model, tried_until, &snapshot.trace, &accuracy).filter(|_| running);
        self.checks.0.lock().insert(served.identity.clone(), (as_of, accuracy));
        if let Some(trigger) = due
            && self.store.begin_retraining(active.id, tried_until, as_of).await?
        {
            self.challenge(model, trigger, settings).await?;
        }
        Ok(())
    }

    async fn status_of(&self, model: &Tended) -> Result<Status> {
        let (served, snapshot) = (model.served.clone(), model.snapshot.clone());
        let (window, as_of) = (upkeep::window(&served.model.task), snapshot.trace.as_of);
        let (settings, tried_until) = self.store.upkeep(model.active.id).await?;
        let is_scaled =
            || self.catalog.scalers().iter().any(|s| s.policy.model.as_ref() == Some(&model.active.name));
        let running = settings.enabled.unwrap_or_else(|| snapshot.feed.is_some() || is_scaled());
        let recent = Selection { origins: as_of - window..as_of, ..model.selection() };
        let kept = self.store.kept_forecasts(recent).await?;
        let accuracy = compute(move || Accuracy::of(&kept, &snapshot.trace, &served.model.task)).await?;
        Ok(Status {
            settings,
            running,
            drift: upkeep::drift(&accuracy),
            accuracy,
            window,
            tried_until: tried_until.map(Time),
        })
    }

    async fn challenge(
        &self,
        Tended { active, served, snapshot }: &Tended,
        trigger: Trigger,
        settings: Upkeep,
    ) -> Result<Job> {
        upkeep::held_out_from(&served.model, &snapshot.trace)?;
        let spec =
            self.store.spec_of(&active.name).await?.ok_or_else(|| ModelVersion::missing(&active.name))?;
        let request = Retraining {
            trigger,
            model_id: active.id,
            against: active.version,
            spec,
            exclude: settings.exclude,
        };
        let subject =
            Subject { trace_id: active.trace_id, trace: &request.spec.trace, model: Some(&active.name) };
        self.enqueue(Kind::Retraining, subject, &request).await
    }

    pub(super) async fn tended(&self, name: &str) -> Result<Tended> {
        self.models().active(name).await?;
        self.store_kept().await?;
        self.catalog.model(name).and_then(Tended::new).ok_or_else(|| ModelVersion::missing(name))
    }

    pub async fn upkeep(&self, name: &str) -> Result<Status> {
        self.status_of(&self.tended(name).await?).await
    }

    pub async fn set_upkeep(&self, name: &str, settings: Upkeep) -> Result<Status> {
        let model = self.tended(name).await?;
        settings.check()?;
        self.store.set_upkeep(model.active.id, &settings).await?;
        self.checks.0.lock().remove(&model.served.identity);
        self.status_of(&model).await
    }

    pub async fn retrain(&self, name: &str) -> Result<Job> {
        let model = self.tended(name).await?;
        self.challenge(&model, Trigger::Request, self.store.upkeep(model.active.id).await?.0).await
    }
}

/// Ends a retraining job, and in the same transaction promotes its candidate if that held up.
pub(super) async fn publish(
    mut transaction: Transaction,
    claim: &Claim,
    candidate: &Candidate,
) -> Result<()> {
    let (request, Candidate { saved, report, comparison }) = (claim.parse::<Retraining>()?, candidate);
    let mut version = None;
    if comparison.holds_up && is_still_active(&mut transaction, &request).await? {
        let added =
            models::add_version(&mut transaction, &request.spec.name, claim.trace_id, saved, report).await?;
        describe_version(&mut transaction, &request.spec, *version.insert(added), true).await?;
    }
    let Retraining { trigger, against, .. } = request;
    let verdict =
        Verdict { trigger, against, promoted: version.is_some(), version, comparison: comparison.clone() };
    jobs::finish(transaction, claim, Ok(verdict)).await
}
