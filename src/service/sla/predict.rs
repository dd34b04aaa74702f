//! Admission advice, from the SLA models that are held in memory.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SlaVersion;
use crate::error::{Error, Result};
use crate::service::models::Version;
use crate::service::slot::{Slot, Snapshot};
use crate::service::{Service, compute};
use crate::sla::applicants::Applicant;
use crate::sla::history::History;
use crate::sla::model::{Model, Prediction};
use crate::sla::profit::Terms;
use crate::store::Store;
use crate::store::models::Active;
use crate::trace::time::Time;

/// This many jobs take less time than handing them to another thread.
const FEW_JOBS: usize = 4;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SlaRequest)]
pub struct Request {
    pub model: String,
    /// For a job log, the canonical fields that are known at submit; `submit` is now by default.
    /// For Alibaba's tasks or a table, each feature.
    #[schema(value_type = Vec<Object>)]
    pub jobs: Vec<Applicant>,
    /// By default the model's.
    pub margin: Option<f64>,
    pub penalty_rate: Option<f64>,
    /// Whether to decide on each job; true by default. A model with runtime features refuses to.
    pub advice: Option<bool>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SlaReply)]
pub struct Reply {
    pub model: String,
    pub version: i32,
    #[serde(flatten)]
    pub terms: Terms,
    /// The probability above which accepting a job loses money.
    pub threshold: f64,
    /// How far the trace, and so the users' history, is complete.
    pub as_of: Time,
    /// In the order of `jobs`.
    pub predictions: Vec<Prediction>,
}

/// A model's active version, with its trace.
struct Served {
    active: Active,
    model: Model,
    trace: Arc<Slot>,
    /// With the revision of the trace that it has reached.
    history: RwLock<(i32, History)>,
}

impl Served {
    fn has_reached(&self, snapshot: &Snapshot) -> bool {
        self.history.try_read().is_some_and(|history| history.0 >= snapshot.head.revision)
    }

    fn reach(&self, snapshot: &Snapshot) {
        if !self.has_reached(snapshot) {
            let (revision, history) = &mut *self.history.write();
            if *revision < snapshot.head.revision {
                self.model.follow(&snapshot.trace, history);
                *revision = snapshot.head.revision;
            }
        }
    }

    fn answer(&self, request: Request, snapshot: &Snapshot) -> Result<Reply> {
        let terms = self.model.terms.amended(request.margin, request.penalty_rate)?;
        let advice = (request.advice != Some(false)).then_some(terms);
        self.reach(snapshot);
        Ok(Reply {
            predictions: self.model.predict(
                &request.jobs,
                &snapshot.trace,
                &self.history.read().1,
                advice,
            )?,
            model: request.model,
            version: self.active.version,
            terms,
            threshold: terms.threshold(),
            as_of: Time(snapshot.trace.as_of),
        })
    }
}

/// By the names under which they are stored.
#[derive(Default)]
pub struct Classifiers(RwLock<HashMap<String, Arc<Served>>>);

impl Classifiers {
    fn get(&self, key: &str) -> Option<Arc<Served>> {
        self.0.read().get(key).cloned()
    }

    pub fn version(&self, key: &str) -> Option<i32> {
        self.get(key).map(|served| served.active.version)
    }

    pub fn retain(&self, keys: &HashSet<String>) {
        self.0.write().retain(|key, _| keys.contains(key));
    }

    /// Loads a version if it is new, and brings its history up to date, so that no caller waits for either.
    pub async fn serve(&self, store: &Store, active: Active, trace: Arc<Slot>) -> Result<()> {
        let snapshot = trace.snapshot()?;
        let served = match self.get(&active.name).filter(|served| served.active == active) {
            Some(served) => served,
            None => {
                let Some(saved) = store.saved_model(active.id, active.version).await? else { return Ok(()) };
                let model =
                    compute(move || serde_json::from_str(&saved.description).map_err(Error::internal));
                Arc::new(Served { active, model: model.await?, trace, history: RwLock::default() })
            }
        };
        let served = compute(move || {
            served.reach(&snapshot);
            Ok(served)
        });
        let served = served.await?;
        self.0.write().insert(served.active.name.clone(), served);
        Ok(())
    }
}

impl Service {
    pub async fn predict_sla(&self, request: Request) -> Result<Reply> {
        let served = self
            .catalog
            .classifiers
            .get(&SlaVersion::key(&request.model)?)
            .ok_or_else(|| SlaVersion::missing(&request.model))?;
        let snapshot = served.trace.snapshot()?;
        if request.jobs.len() <= FEW_JOBS && served.has_reached(&snapshot) {
            served.answer(request, &snapshot)
        } else {
            compute(move || served.answer(request, &snapshot)).await
        }
    }
}
