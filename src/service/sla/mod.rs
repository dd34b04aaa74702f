//! SLA models: their training, and how their versions are shown.

pub mod predict;

use serde::Serialize;
use utoipa::ToSchema;

use super::models::Version;
use super::{Service, check_name, compute};
use crate::error::{Error, Result};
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

impl Version for SlaVersion {
    type Report = Report;
    const PREFIX: &str = "sla/";
    const NOUN: &str = "SLA model";

    fn new(VersionRow { name, version, active, trace, created_at, report }: VersionRow<Report>) -> Self {
        Self { name, version, active, trace, created_at: Time(created_at), report: report.0 }
    }
}

pub(super) fn is_key(name: &str) -> bool {
    name.starts_with(SlaVersion::PREFIX)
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
    let version =
        models::add_version(&mut transaction, &SlaVersion::key(name)?, claim.trace_id, saved, report).await?;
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
            Subject { trace_id, trace: &spec.trace, model: Some(&SlaVersion::key(&spec.name)?) },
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
}
