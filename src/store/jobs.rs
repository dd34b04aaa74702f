//! The job queue. A job is held under a lease, and its attempt number fences off any earlier holder.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};
use utoipa::{IntoParams, ToSchema};

use super::{Store, Transaction, json};
use crate::error::{Code, Error, Result};
use crate::extraction::segments::{Segment, Segmentation};
use crate::progress::Progress;
use crate::trace::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
#[schema(as = JobKind)]
pub enum Kind {
    Analysis,
    Backtest,
    Replay,
    Retraining,
    Sla,
    Training,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
#[schema(as = JobState)]
pub enum State {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    pub id: i64,
    pub kind: Kind,
    pub state: State,
    pub trace: String,
    pub model: Option<String>,
    pub progress: Progress,
    /// An `Analysis`, a `Backtest`, a `Replay`, a `Retraining`, or the new `ModelVersion`. Null until the job succeeds, and in lists.
    #[schema(value_type = Option<Object>)]
    pub result: Option<Box<RawValue>>,
    pub error: Option<Error>,
    /// How many times it has been started.
    pub attempts: i32,
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

/// The columns of a `Job`, with an expression for its result.
macro_rules! job_columns {
    ($result:literal) => {
        concat!(
            "id, kind, state, trace, model, stage, fraction, error, attempt, ",
            $result,
            " AS result,
             floor(extract(epoch FROM created_at))::bigint AS created,
             floor(extract(epoch FROM started_at))::bigint AS started,
             floor(extract(epoch FROM finished_at))::bigint AS finished"
        )
    };
}

impl FromRow<'_, PgRow> for Job {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            kind: row.try_get("kind")?,
            state: row.try_get("state")?,
            trace: row.try_get("trace")?,
            model: row.try_get("model")?,
            progress: Progress { stage: row.try_get("stage")?, fraction: row.try_get("fraction")? },
            result: row.try_get::<Option<Json<_>>, _>("result")?.map(|json| json.0),
            error: row.try_get::<Option<Json<_>>, _>("error")?.map(|json| json.0),
            attempts: row.try_get("attempt")?,
            created_at: Time(row.try_get("created")?),
            started_at: row.try_get::<Option<_>, _>("started")?.map(Time),
            finished_at: row.try_get::<Option<_>, _>("finished")?.map(Time),
        })
    }
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    #[param(inline)]
    pub state: Option<State>,
    #[param(inline)]
    pub kind: Option<Kind>,
    pub trace: Option<String>,
    pub model: Option<String>,
    /// Only jobs with a smaller id: the `next` of the page before.
    pub before: Option<i64>,
    /// By default 100; at most 1,000.
    pub limit: Option<u16>,
}

/// What a job works on.
pub struct Subject<'a> {
    pub trace_id: i64,
    pub trace: &'a str,
    pub model: Option<&'a str>,
}

/// A job that a worker holds.
#[derive(Debug, Clone, FromRow)]
pub struct Claim {
    pub id: i64,
    pub attempt: i32,
    pub kind: Kind,
    pub trace_id: i64,
    pub trace: String,
    pub request: String,
}

impl Store {
    /// Returns `None` if `most` jobs are already waiting.
    pub async fn enqueue(
        &self,
        kind: Kind,
        subject: Subject<'_>,
        request: &impl Serialize,
        most: i64,
    ) -> Result<Option<Job>> {
        let sql = concat!(
            "INSERT INTO jobs (kind, trace_id, trace, model, request) SELECT $1, $2, $3, $4, $5::json
             WHERE (SELECT count(*) FROM jobs WHERE state = 'queued') < $6 RETURNING ",
            job_columns!("result")
        );
        let query =
            sqlx::query_as(sql).bind(kind).bind(subject.trace_id).bind(subject.trace).bind(subject.model);
        Ok(query.bind(json(request)?).bind(most).fetch_optional(&self.pool).await?)
    }

    pub async fn job(&self, id: i64) -> Result<Option<Job>> {
        let sql = concat!("SELECT ", job_columns!("result"), " FROM jobs WHERE id = $1");
        Ok(sqlx::query_as(sql).bind(id).fetch_optional(&self.pool).await?)
    }

    /// The newest first.
    pub async fn jobs(&self, filter: &Filter, limit: i64) -> Result<Vec<Job>> {
        let sql = concat!(
            "SELECT ", job_columns!("NULL::json"), " FROM jobs
             WHERE ($1::text IS NULL OR state = $1) AND ($2::text IS NULL OR kind = $2) AND ($3::text IS NULL OR trace = $3)
               AND ($4::text IS NULL OR model = $4) AND id < $5 ORDER BY id DESC LIMIT $6"
        );
        let query =
            sqlx::query_as(sql).bind(filter.state).bind(filter.kind).bind(&filter.trace).bind(&filter.model);
        Ok(query.bind(filter.before.unwrap_or(i64::MAX)).bind(limit).fetch_all(&self.pool).await?)
    }

    /// How many jobs there are of each kind in each state.
    pub async fn job_counts(&self) -> Result<Vec<(String, String, i64)>> {
        Ok(sqlx::query_as("SELECT kind, state, count(*) FROM jobs GROUP BY 1, 2")
            .fetch_all(&self.pool)
            .await?)
    }

    /// A running job's worker finds out at its next heartbeat, and can publish nothing meanwhile.
    pub async fn cancel(&self, id: i64) -> Result<()> {
        let sql = "UPDATE jobs SET state = 'cancelled', stage = 'cancelled', finished_at = now()
                   WHERE id = $1 AND state IN ('queued', 'running')";
        sqlx::query(sql).bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Takes the oldest job that is ready. One model's jobs run in order, so its last request wins.
    pub async fn claim(&self, lease: Duration) -> Result<Option<Claim>> {
        let sql = "UPDATE jobs SET state = 'running', stage = 'starting', fraction = 0, attempt = attempt + 1,
                       started_at = now(), lease_until = now() + make_interval(secs => $1)
                   WHERE id = (
                       SELECT id FROM jobs j WHERE state = 'queued' AND NOT EXISTS (
                           SELECT FROM jobs e WHERE e.model = j.model AND e.id < j.id AND e.state IN ('queued', 'running'))
                       ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
                   RETURNING id, attempt, kind, trace_id, trace, request::text";
        Ok(sqlx::query_as(sql).bind(lease.as_secs_f64()).fetch_optional(&self.pool).await?)
    }

    /// The segments of the active version of a job's model, or of the last segmentation of its trace.
    pub async fn earlier_segments(&self, claim: &Claim) -> Result<Vec<Segment>> {
        let sql = "SELECT CASE
                       WHEN kind IN ('training', 'retraining') THEN (SELECT report -> 'segments' FROM models JOIN versions
                           ON model_id = models.id AND version = active_version WHERE name = j.model)
                       WHEN kind = 'analysis' THEN (SELECT result -> 'segments' FROM jobs e WHERE e.trace_id = j.trace_id
                           AND e.state = 'succeeded' AND e.request ->> 'method' = 'segmentation' ORDER BY e.id DESC LIMIT 1)
                   END FROM jobs j WHERE id = $1";
        let segments: Option<Json<_>> = sqlx::query_scalar(sql).bind(claim.id).fetch_one(&self.pool).await?;
        Ok(segments.map(|json| json.0).unwrap_or_default())
    }

    /// A segmentation analysis that has succeeded, and what it found.
    pub async fn segmentation(&self, id: i64) -> Result<Option<(Claim, Segmentation)>> {
        let sql =
            "SELECT id, attempt, kind, trace_id, trace, request::text, result -> 'model' AS found FROM jobs
                   WHERE id = $1 AND state = 'succeeded' AND request ->> 'method' = 'segmentation'";
        let Some(row) = sqlx::query(sql).bind(id).fetch_optional(&self.pool).await? else { return Ok(None) };
        Ok(Some((Claim::from_row(&row)?, row.try_get::<Json<_>, _>("found")?.0)))
    }

    /// Renews the lease. Returns whether the job is still the claim's.
    pub async fn heartbeat(&self, claim: &Claim, progress: &Progress, lease: Duration) -> Result<bool> {
        let sql = "UPDATE jobs SET stage = $3, fraction = $4, lease_until = now() + make_interval(secs => $5)
                   WHERE id = $1 AND attempt = $2 AND state = 'running'";
        let query =
            sqlx::query(sql).bind(claim.id).bind(claim.attempt).bind(&progress.stage).bind(progress.fraction);
        Ok(query.bind(lease.as_secs_f64()).execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Puts a job back, without counting the attempt against it.
    pub async fn release(&self, claim: &Claim) -> Result<()> {
        let sql = "UPDATE jobs SET state = 'queued', stage = 'queued', fraction = 0 WHERE id = $1 AND attempt = $2 AND state = 'running'";
        sqlx::query(sql).bind(claim.id).bind(claim.attempt).execute(&self.pool).await?;
        Ok(())
    }

    /// Requeues the jobs whose workers have vanished, and fails those that have done this too often.
    pub async fn recover(&self, most_attempts: i32) -> Result<()> {
        let error = Code::Interrupted.because(format!(
            "the job's worker vanished on each of {most_attempts} attempts: look in its log, and check that it has enough memory"
        ));
        let sql = "UPDATE jobs SET lost = lost + 1, fraction = 0,
                       state = CASE WHEN lost + 1 < $1 THEN 'queued' ELSE 'failed' END,
                       stage = CASE WHEN lost + 1 < $1 THEN 'queued' ELSE 'failed' END,
                       error = CASE WHEN lost + 1 >= $1 THEN $2::json END,
                       finished_at = CASE WHEN lost + 1 >= $1 THEN now() END
                   WHERE state = 'running' AND lease_until < now()";
        sqlx::query(sql).bind(most_attempts).bind(json(&error)?).execute(&self.pool).await?;
        Ok(())
    }

    /// Begins the transaction in which a job publishes, unless the job is no longer the claim's.
    pub async fn begin_finishing(&self, claim: &Claim) -> Result<Option<Transaction>> {
        let mut transaction = self.begin().await?;
        let sql = "SELECT FROM jobs WHERE id = $1 AND attempt = $2 AND state = 'running' FOR UPDATE";
        let held =
            sqlx::query(sql).bind(claim.id).bind(claim.attempt).fetch_optional(&mut *transaction).await?;
        Ok(held.map(|_| transaction))
    }
}

/// Commits the job's end together with whatever it published.
pub async fn finish(
    mut transaction: Transaction,
    claim: &Claim,
    outcome: Result<impl Serialize, &Error>,
) -> Result<()> {
    let (state, result, error) = match &outcome {
        Ok(result) => (State::Succeeded, Some(json(result)?), None),
        Err(error) => (State::Failed, None, Some(json(error)?)),
    };
    let sql = "UPDATE jobs SET state = $2, stage = $2, fraction = CASE WHEN $2 = 'succeeded' THEN 1 ELSE fraction END,
                   result = $3::json, error = $4::json, finished_at = now() WHERE id = $1";
    sqlx::query(sql).bind(claim.id).bind(state).bind(result).bind(error).execute(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}
