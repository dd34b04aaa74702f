//! What a worker does with each kind of job: gathers its material, computes, and publishes.

use serde::de::DeserializeOwned;

use super::models::ModelVersion;
use super::{Service, sla, upkeep};
use crate::error::{Error, Result, refuse};
use crate::extraction::analysis::{self, Analysis};
use crate::extraction::segments::Segment;
use crate::forecast::backtest::Backtest;
use crate::forecast::model::{Model, Saved};
use crate::forecast::report::Report;
use crate::forecast::spec::Spec;
use crate::forecast::training;
use crate::progress::Share;
use crate::scaling::replay::{self, Replay};
use crate::scaling::upkeep::{Candidate, Retraining};
use crate::store::jobs::{self, Claim, Kind};
use crate::store::models;
use crate::store::upkeep::describe_version;
use crate::trace::Trace;
use crate::trace::time::Time;

/// What a job works from.
pub struct Material {
    trace: Trace,
    /// The segments that the model or the trace had before.
    earlier: Vec<Segment>,
    related: Vec<Trace>,
    /// The version that a retraining challenges, unless it has been deleted.
    challenged: Option<Saved>,
}

/// What a job computed, ready to publish.
pub enum Product {
    Analysis(Analysis),
    Backtest(Backtest),
    Candidate(Box<Candidate>),
    Model { saved: Saved, report: Box<Report> },
    Replay(Box<Replay>),
    Sla(Box<sla::Trained>),
}

impl Claim {
    /// The job's whole computation. It touches nothing but its material, so it can run anywhere and be repeated.
    pub fn perform(&self, material: &Material, share: Share) -> Result<Product> {
        let Material { trace, earlier, related, challenged } = material;
        Ok(match self.kind {
            Kind::Analysis => {
                Product::Analysis(self.parse::<analysis::Request>()?.run(trace, earlier, share)?)
            }
            Kind::Backtest => Product::Backtest(training::backtest(trace, &self.parse()?, share)?),
            Kind::Replay => Product::Replay(Box::new(self.parse::<replay::Request>()?.run(trace, share)?)),
            Kind::Retraining => {
                let Some(active) = challenged else {
                    refuse!(NotFound, "the version to challenge was deleted")
                };
                Product::Candidate(Box::new(self.parse::<Retraining>()?.run(
                    Model::load(active)?,
                    trace,
                    earlier,
                    share,
                )?))
            }
            Kind::Sla => Product::Sla(Box::new(sla::perform(self, trace, related, share)?)),
            Kind::Training => {
                let spec = Spec { earlier: earlier.clone(), ..self.parse()? };
                let (model, report) = training::train(trace, &spec, share)?;
                Product::Model { saved: model.save()?, report: Box::new(report) }
            }
        })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.request).map_err(Error::internal)
    }
}

impl Service {
    /// The trace that a job was asked of, and not another that has since taken its name.
    pub(super) async fn trace_of(&self, claim: &Claim) -> Result<Trace> {
        let snapshot = self.snapshot(&claim.trace).await?;
        if snapshot.head.id != claim.trace_id {
            refuse!(NotFound, "the job's trace was deleted: ask again of the new one");
        }
        Ok(snapshot.trace.clone())
    }

    pub async fn material(&self, claim: &Claim) -> Result<Material> {
        let challenged = if claim.kind == Kind::Retraining {
            let Retraining { model_id, against, .. } = claim.parse()?;
            self.store.saved_model(model_id, against).await?
        } else {
            None
        };
        Ok(Material {
            challenged,
            trace: self.trace_of(claim).await?,
            earlier: self.store.earlier_segments(claim).await?,
            related: if claim.kind == Kind::Sla { self.related_traces(claim).await? } else { Vec::new() },
        })
    }

    /// Publishes a product and ends its job in one transaction, if the job is still the claim's.
    pub async fn publish(&self, claim: &Claim, product: &Product) -> Result<()> {
        let Some(mut transaction) = self.store.begin_finishing(claim).await? else { return Ok(()) };
        match product {
            Product::Analysis(analysis) => jobs::finish(transaction, claim, Ok(analysis)).await,
            Product::Backtest(backtest) => jobs::finish(transaction, claim, Ok(backtest)).await,
            Product::Candidate(candidate) => upkeep::publish(transaction, claim, candidate).await,
            Product::Replay(replay) => jobs::finish(transaction, claim, Ok(replay)).await,
            Product::Sla(trained) => sla::publish(transaction, claim, trained).await,
            Product::Model { saved, report } => {
                let spec: Spec = claim.parse()?;
                let version =
                    models::add_version(&mut transaction, &spec.name, claim.trace_id, saved, report).await?;
                describe_version(&mut transaction, &spec, version, false).await?;
                let (name, trace, report) = (spec.name, claim.trace.clone(), Report::clone(report));
                jobs::finish(
                    transaction,
                    claim,
                    Ok(ModelVersion { name, version, active: true, trace, created_at: Time::now(), report }),
                )
                .await
            }
        }
    }

    pub async fn fail(&self, claim: &Claim, error: &Error) -> Result<()> {
        let Some(transaction) = self.store.begin_finishing(claim).await? else { return Ok(()) };
        jobs::finish(transaction, claim, Err::<(), _>(error)).await
    }
}
