//! Background jobs: asking for them, and following them.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Service, check_name, compute, page_size};
use crate::error::{Code, Result, refuse};
use crate::extraction::analysis::{self};
use crate::forecast::spec::Spec;
use crate::store::jobs::{Filter, Job, Kind, State, Subject};

#[derive(Debug, Serialize, ToSchema)]
pub struct JobPage {
    /// The newest first.
    pub jobs: Vec<Job>,
    /// The `before` that gives the next page, if there is one.
    pub next: Option<i64>,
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
        let limit = page_size(filter.limit)?;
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
}
