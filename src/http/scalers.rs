//! Scalers, and replays of their policies.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::extract::{Body, Path};
use super::jobs::accepted;
use crate::error::Result;
use crate::scaling::policy::Policy;
use crate::scaling::replay;
use crate::scaling::schedule::OverrideRequest;
use crate::service::readings::Status;
use crate::store::jobs::Job;

#[derive(Serialize, ToSchema)]
pub struct ScalerList {
    scalers: Vec<Status>,
}

/// List scalers
///
/// A scaler with no value has an `error`, and does not fail the list.
#[utoipa::path(get, path = "/scalers", tag = "scalers", operation_id = "list_scalers",
    responses((status = OK, description = "Each with its value, or why it has none", body = ScalerList)))]
pub async fn list(State(service): Shared) -> Json<ScalerList> {
    Json(ScalerList { scalers: service.scaler_statuses().await })
}

/// Store a scaler's policy
///
/// An override that holds is left as it is.
#[utoipa::path(put, path = "/scalers/{name}", tag = "scalers", operation_id = "put_scaler",
    params(("name" = String, Path)), request_body = Policy,
    responses((status = OK, description = "The scaler, with its value or why it has none", body = Status)))]
pub async fn put(
    State(service): Shared,
    Path(name): Path<String>,
    Body(policy): Body<Policy>,
) -> Result<Json<Status>> {
    service.put_scaler(&name, policy).await.map(Json)
}

/// Read a scaler's value
///
/// By the wall clock. Stale data gives a 503, unless the policy has `on_stale` or an override holds.
#[utoipa::path(get, path = "/scalers/{name}", tag = "scalers", operation_id = "read_scaler", params(("name" = String, Path)),
    responses((status = OK, description = "The value, and why", body = Status)))]
pub async fn read(State(service): Shared, Path(name): Path<String>) -> Result<Json<Status>> {
    let status = service.scaler_status(&name).await?;
    status.reading()?;
    Ok(Json(status))
}

/// Delete a scaler
///
/// Its model and its trace stay. Whatever reads it gets a 404 from then on.
#[utoipa::path(delete, path = "/scalers/{name}", tag = "scalers", operation_id = "delete_scaler", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete(State(service): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    service.delete_scaler(&name).await.map(|()| StatusCode::NO_CONTENT)
}

/// Override a scaler for a while
///
/// Until the override expires, the scaler answers its value, whatever the data and bounds.
#[utoipa::path(put, path = "/scalers/{name}/override", tag = "scalers", operation_id = "put_override",
    params(("name" = String, Path)), request_body = OverrideRequest,
    responses((status = OK, description = "The scaler", body = Status)))]
pub async fn put_override(
    State(service): Shared,
    Path(name): Path<String>,
    Body(request): Body<OverrideRequest>,
) -> Result<Json<Status>> {
    service.set_override(&name, Some(request)).await.map(Json)
}

/// End an override early
///
/// The scaler goes back to its policy at once.
#[utoipa::path(delete, path = "/scalers/{name}/override", tag = "scalers", operation_id = "delete_override",
    params(("name" = String, Path)), responses((status = OK, description = "The scaler", body = Status)))]
pub async fn delete_override(State(service): Shared, Path(name): Path<String>) -> Result<Json<Status>> {
    service.set_override(&name, None).await.map(Json)
}

/// Replay a scaler over its history
///
/// Its model is trained anew on the earlier part. The job's `result` is a `Replay`.
#[utoipa::path(post, path = "/scalers/{name}/replays", tag = "scalers", operation_id = "replay_scaler",
    params(("name" = String, Path)), request_body(content = replay::Request, example = json!({})),
    responses((status = ACCEPTED, description = "The replay job", body = Job)))]
pub async fn replay_scaler(
    State(service): Shared,
    Path(name): Path<String>,
    Body(request): Body<replay::Request>,
) -> Result<Response> {
    service.replay_scaler(&name, request).await.map(accepted)
}

/// Replay a policy over a trace
///
/// Compares it with reactive scaling, and keeps no model. The job's `result` is a `Replay`.
#[utoipa::path(post, path = "/traces/{name}/replays", tag = "scalers", operation_id = "replay_trace",
    params(("name" = String, Path)), request_body = replay::Request,
    responses((status = ACCEPTED, description = "The replay job", body = Job)))]
pub async fn replay_trace(
    State(service): Shared,
    Path(name): Path<String>,
    Body(request): Body<replay::Request>,
) -> Result<Response> {
    service.replay(&name, request).await.map(accepted)
}
