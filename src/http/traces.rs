//! Stored traces.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::extract::{Accepted, Body, Path, Query};
use super::jobs::accepted;
use crate::error::Result;
use crate::extraction::analysis;
use crate::forecast::spec::Spec;
use crate::service::compute;
use crate::service::ingest::Report;
use crate::service::traces::{SeriesQuery, SeriesReply};
use crate::store::jobs::Job;
use crate::trace::export::ReplyFormat;

pub fn csv_reply(file: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "text/csv; charset=utf-8")], file).into_response()
}

#[derive(Serialize, ToSchema)]
pub struct TraceList {
    traces: Vec<Report>,
}

/// List traces
///
/// By name, each with its size, its period and what was found in its latest upload.
#[utoipa::path(get, path = "/traces", tag = "traces", operation_id = "list_traces",
    responses((status = OK, description = "The report of each", body = TraceList)))]
pub async fn list(State(service): Shared) -> Result<Json<TraceList>> {
    Ok(Json(TraceList { traces: service.traces().await? }))
}

/// Show a trace
///
/// Its size, period, columns and targets, and what was found in its latest upload.
#[utoipa::path(get, path = "/traces/{name}", tag = "traces", operation_id = "show_trace", params(("name" = String, Path)),
    responses((status = OK, description = "Its report", body = Report)))]
pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Json<Report>> {
    service.trace(&name).await.map(Json)
}

/// Delete a trace
///
/// A trace that a model uses gives a 409.
#[utoipa::path(delete, path = "/traces/{name}", tag = "traces", operation_id = "delete_trace", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete(State(service): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    service.delete_trace(&name).await.map(|()| StatusCode::NO_CONTENT)
}

/// Read a series
///
/// Exactly what a model would see. Steps are aligned to multiples of `step` since the Unix epoch.
#[utoipa::path(get, path = "/traces/{name}/series", tag = "traces", operation_id = "read_series",
    params(("name" = String, Path), SeriesQuery),
    responses((status = OK, description = "One value a step",
        content((SeriesReply = "application/json"), (String = "text/csv")))))]
pub async fn series(
    State(service): Shared,
    Path(name): Path<String>,
    Query(query): Query<SeriesQuery>,
    Accepted(accepted): Accepted,
) -> Result<Response> {
    let as_csv = query.format.unwrap_or(accepted) == ReplyFormat::Csv;
    let series = service.series(&name, query).await?;
    compute(move || if as_csv { series.csv().map(csv_reply) } else { Ok(Json(series).into_response()) }).await
}

/// Analyse a trace
///
/// The job's `result` is an `Analysis`.
#[utoipa::path(post, path = "/traces/{name}/analyses", tag = "traces", operation_id = "analyse_trace",
    params(("name" = String, Path)), request_body = analysis::Request,
    responses((status = ACCEPTED, description = "The analysis job", body = Job)))]
pub async fn analyse(
    State(service): Shared,
    Path(name): Path<String>,
    Body(request): Body<analysis::Request>,
) -> Result<Response> {
    service.analyse(&name, request).await.map(accepted)
}

/// Backtest methods on a trace
///
/// Takes the fields of a model but for `name` and `trace`, and keeps no model. The job's `result` is a `Backtest`.
#[utoipa::path(post, path = "/traces/{name}/backtests", tag = "traces", operation_id = "backtest_trace",
    params(("name" = String, Path)),
    request_body(content = Spec, example = json!({"method": "micrast", "compare": ["arima", "knn"]})),
    responses((status = ACCEPTED, description = "The backtest job", body = Job)))]
pub async fn backtest(
    State(service): Shared,
    Path(name): Path<String>,
    Body(spec): Body<Spec>,
) -> Result<Response> {
    service.backtest(&name, spec).await.map(accepted)
}
