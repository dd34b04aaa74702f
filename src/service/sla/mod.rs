//! SLA models: their training and their versions.
//!
//! They share the tables of forecast models, under a prefix that no forecast model's name can have.

pub mod predict;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Service, check_name, compute};
use crate::error::{Code, Error, Result, quoted, refuse};
use crate::forecast::model::Saved;
use crate::progress::Share;
use crate::sla::spec::Spec;
use crate::sla::training::{self, Report};
use crate::store::Transaction;
use crate::store::jobs::{self, Claim, Job, Kind, Subject};
use crate::store::models::{self, VersionRow};
use crate::trace::Trace;
use crate::trace::time::Time;
pub(super) use predict::Classifiers;

const PREFIX: &str = "sla/";

#[derive(Debug, Serialize, ToSchema)]
pub struct SlaVersion {
    pub name: String,
    pub version: i32,
    /// Whether this is the version that serves.
    pub active: bool,
    pub trace: String,
    pub created_at: Time,
    #[serde(flatten)]
    pub report: Report,
}

impl From<VersionRow<Report>> for SlaVersion {
    fn from(VersionRow { name, version, active, trace, created_at, report }: VersionRow<Report>) -> Self {
        let name = name.trim_start_matches(PREFIX).into();
        Self { name, version, active, trace, created_at: Time(created_at), report: report.0 }
    }
}

pub(super) fn is_key(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// The name under which a model is stored.
fn key(name: &str) -> Result<String> {
    check_name("model", name).map(|()| format!("{PREFIX}{name}")).map_err(|_| no_model(name))
}

fn no_model(name: &str) -> Error {
    let remedy = "train one with POST /sla/models, and wait for its job to succeed";
    Code::NotFound.because(format!("there is no trained SLA model named {}: {remedy}", quoted(name)))
}

pub struct Trained {
    name: String,
    saved: Saved,
    report: Report,
}

pub(super) fn perform(claim: &Claim, trace: &Trace, related: &[Trace], share: Share) -> Result<Trained> {
    let spec: Spec = claim.parse()?;
    let (model, report) = training::train(trace, related, &spec, share)?;
    let description = serde_json::to_string(&model).map_err(Error::internal)?;
    Ok(Trained { name: spec.name, saved: Saved { description, weights: Vec::new() }, report })
}

pub(super) async fn publish(mut transaction: Transaction, claim: &Claim, trained: &Trained) -> Result<()> {
    let Trained { name, saved, report } = trained;
    let version = models::add_version(&mut transaction, &key(name)?, claim.trace_id, saved, report).await?;
    let (name, trace, report) = (name.clone(), claim.trace.clone(), report.clone());
    let result = SlaVersion { name, version, active: true, trace, created_at: Time::now(), report };
    jobs::finish(transaction, claim, Ok(result)).await
}

impl Service {
    pub async fn train_sla(&self, spec: Spec) -> Result<Job> {
        check_name("name", &spec.name)?;
        check_name("trace", &spec.trace)?;
        let (snapshot, related) = (self.snapshot(&spec.trace).await?, self.traces_beside(&spec).await?);
        let trace_id = snapshot.head.id;
        let spec = compute(move || training::check(&snapshot.trace, &related, &spec).map(|()| spec)).await?;
        self.enqueue(
            Kind::Sla,
            Subject { trace_id, trace: &spec.trace, model: Some(&key(&spec.name)?) },
            &spec,
        )
        .await
    }

    /// The other traces that an SLA job reads.
    pub(super) async fn related_traces(&self, claim: &Claim) -> Result<Vec<Trace>> {
        self.traces_beside(&claim.parse()?).await
    }

    async fn traces_beside(&self, spec: &Spec) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for name in spec.related() {
            traces.push(self.snapshot(name).await?.trace.clone());
        }
        Ok(traces)
    }

    pub async fn sla_models(&self) -> Result<Vec<SlaVersion>> {
        let mut models = Vec::<SlaVersion>::new();
        for active in self.store.active_models().await?.into_iter().filter(|active| is_key(&active.name)) {
            models.extend(self.store.versions(Some(&active.name), false).await?.pop().map(SlaVersion::from));
        }
        models.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(models)
    }

    pub async fn sla_model(&self, name: &str) -> Result<SlaVersion> {
        let key = key(name)?;
        let row = self.store.versions(Some(&key), false).await?.pop().ok_or_else(|| no_model(name))?;
        // Whoever has been shown a version must be served by it.
        if self.catalog.classifiers.version(&key) != Some(row.version) {
            self.catalog.refresh().await?;
        }
        Ok(row.into())
    }

    /// The newest first.
    pub async fn sla_versions(&self, name: &str) -> Result<Vec<SlaVersion>> {
        self.sla_model(name).await?;
        Ok(self.store.versions(Some(&key(name)?), true).await?.into_iter().map(SlaVersion::from).collect())
    }

    /// Serves a version or, given none, the one before the active one.
    pub async fn activate_sla(&self, name: &str, version: Option<i32>) -> Result<SlaVersion> {
        self.sla_model(name).await?;
        if !self.store.activate(&key(name)?, version).await? {
            let wanted = version.map_or("earlier version".into(), |version| format!("version {version}"));
            refuse!(NotFound, "the model has no {wanted}: GET /sla/models/{name}/versions lists them");
        }
        self.sla_model(name).await
    }

    pub async fn prune_sla(&self, name: &str, keep: u32) -> Result<Vec<i32>> {
        self.sla_model(name).await?;
        let mut deleted = self.store.prune(&key(name)?, keep.into()).await?;
        deleted.sort_unstable();
        Ok(deleted)
    }

    pub async fn delete_sla_model(&self, name: &str) -> Result<()> {
        if !self.store.delete_model(&key(name)?).await? {
            return Err(no_model(name));
        }
        self.catalog.refresh().await
    }
}
