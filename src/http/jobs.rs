//! Background jobs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::response::{IntoResponse, Response};

use super::Shared;
use super::extract::{Path, Query};
use crate::error::Result;
use crate::service::jobs::JobPage;
use crate::store::jobs::{Filter, Job};

pub fn accepted(job: Job) -> Response {
    (StatusCode::ACCEPTED, [(LOCATION, format!("/jobs/{}", job.id))], Json(job)).into_response()
}

/// List jobs
///
/// The newest first. For the next page, send the reply's `next` as `before`.
#[utoipa::path(get, path = "/jobs", tag = "jobs", operation_id = "list_jobs", params(Filter),
    responses((status = OK, description = "A page of jobs, without their results", body = JobPage)))]
pub async fn list(State(service): Shared, Query(filter): Query<Filter>) -> Result<Json<JobPage>> {
    service.jobs(&filter).await.map(Json)
}

/// Follow a job
///
/// Poll it until `state` is `succeeded`, `failed` or `cancelled`.
#[utoipa::path(get, path = "/jobs/{id}", tag = "jobs", operation_id = "show_job", params(("id" = i64, Path)),
    responses((status = OK, description = "Its progress, and its result or error", body = Job)))]
pub async fn show(State(service): Shared, Path(id): Path<i64>) -> Result<Json<Job>> {
    service.job(id).await.map(Json)
}

/// Cancel a job
///
/// A cancelled job publishes nothing. One that has already succeeded or failed gives a 409.
#[utoipa::path(post, path = "/jobs/{id}/cancel", tag = "jobs", operation_id = "cancel_job", params(("id" = i64, Path)),
    responses((status = OK, description = "The cancelled job", body = Job)))]
pub async fn cancel(State(service): Shared, Path(id): Path<i64>) -> Result<Json<Job>> {
    service.cancel(id).await.map(Json)
}

/// Download a segmentation's assignments
///
/// Every record or window that the trace has now, with the segment that it is nearest to.
#[utoipa::path(get, path = "/jobs/{id}/assignments", tag = "jobs", operation_id = "read_assignments", params(("id" = i64, Path)),
    responses((status = OK, description = "A row for each", body = String, content_type = "text/csv")))]
pub async fn assignments(State(service): Shared, Path(id): Path<i64>) -> Result<Response> {
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], service.assignments(id).await?).into_response())
}
