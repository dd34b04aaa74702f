//! Background jobs: asking for them, following them, and what each kind does.

use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::models::ModelVersion;
use super::{Service, check_name, compute, sla, upkeep};
use crate::error::{Code, Error, Result, refuse};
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
use crate::store::jobs::{self, Claim, Filter, Job, Kind, State, Subject};
use crate::store::models;
use crate::store::upkeep::describe_version;
use crate::trace::Trace;
use crate::trace::time::Time;

const MAX_PAGE: u16 = 1000;

#[derive(Debug, Serialize, ToSchema)]
pub struct JobPage {
    /// The newest first.
    pub jobs: Vec<Job>,
    /// The `before` that gives the next page, if there is one.
    pub next: Option<i64>,
}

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
    pub async fn analyse(&self, trace: &str, request: analysis::Request) -> Result<Job> {
        let snapshot = self.snapshot(trace).await?;
        request.check(&snapshot.trace)?;
        self.enqueue(Kind::Analysis, Subject { trace_id: snapshot.head.id, trace, model: None }, &request)
            .await
    }

    pub async fn train(&self, spec: Spec) -> Result<Job> {
        check_name("name", &spec.name)?;
        check_name("trace", &spec.trace)?;
        self.enqueue_spec(Kind::Training, spec).await
    }

    pub async fn backtest(&self, trace: &str, spec: Spec) -> Result<Job> {
        if !spec.name.is_empty() || !spec.trace.is_empty() {
            refuse!(
                InvalidField,
                "a backtest keeps no model, and takes its trace from the path: leave out `name` and `trace`"
            );
        }
        self.enqueue_spec(Kind::Backtest, Spec { trace: trace.into(), ..spec }).await
    }

    async fn enqueue_spec(&self, kind: Kind, spec: Spec) -> Result<Job> {
        let snapshot = self.snapshot(&spec.trace).await?;
        let trace_id = snapshot.head.id;
        let spec = compute(move || spec.check(&snapshot.trace).map(|()| spec)).await?;
        let model = (kind == Kind::Training).then_some(spec.name.as_str());
        self.enqueue(kind, Subject { trace_id, trace: &spec.trace, model }, &spec).await
    }

    pub(super) async fn enqueue(
        &self,
        kind: Kind,
        subject: Subject<'_>,
        request: &(impl Serialize + Sync),
    ) -> Result<Job> {
        let most = self.config.max_queued_jobs;
        let job = self.store.enqueue(kind, subject, request, most.into()).await?;
        job.ok_or_else(|| {
            Code::Overloaded.because(format!("{most} jobs are waiting: try again later, or add workers"))
        })
    }

    pub async fn job(&self, id: i64) -> Result<Job> {
        let Some(job) = self.store.job(id).await? else {
            refuse!(NotFound, "there is no job {id}: GET /jobs lists them")
        };
        // Whoever has seen training succeed must be served by the new version.
        if matches!(job.kind, Kind::Training | Kind::Retraining | Kind::Sla) && job.state == State::Succeeded
        {
            self.catalog.refresh().await?;
        }
        Ok(job)
    }

    pub async fn jobs(&self, filter: &Filter) -> Result<JobPage> {
        let limit = filter.limit.unwrap_or(100);
        if !(1..=MAX_PAGE).contains(&limit) {
            refuse!(InvalidField, "`limit` must be from 1 to {MAX_PAGE}");
        }
        let model = filter.model.as_deref().map(|model| model.strip_prefix("sla/").unwrap_or(model));
        for (field, name) in [("trace", filter.trace.as_deref()), ("model", model)] {
            name.map_or(Ok(()), |name| check_name(field, name))?;
        }
        let mut jobs = self.store.jobs(filter, i64::from(limit) + 1).await?;
        let more = jobs.len() > limit.into();
        jobs.truncate(limit.into());
        Ok(JobPage { next: jobs.last().filter(|_| more).map(|last| last.id), jobs })
    }

    pub async fn cancel(&self, id: i64) -> Result<Job> {
        self.store.cancel(id).await?;
        let job = self.job(id).await?;
        if job.state != State::Cancelled {
            refuse!(AlreadyFinished, "job {id} has already finished, so there is nothing to cancel");
        }
        Ok(job)
    }

    /// The trace that a job was asked of, and not another that has since taken its name.
    async fn trace_of(&self, claim: &Claim) -> Result<Trace> {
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

    /// The trace as it is now, assigned to the segments that a segmentation analysis found, as CSV.
    pub async fn assignments(&self, id: i64) -> Result<Vec<u8>> {
        let Some((claim, model)) = self.store.segmentation(id).await? else {
            refuse!(
                NotFound,
                "job {id} is not a segmentation that has succeeded: ask for an analysis with that `method`"
            );
        };
        let trace = self.trace_of(&claim).await?;
        compute(move || claim.parse::<analysis::Request>()?.assignments(&trace, &model)).await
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
