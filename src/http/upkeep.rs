//! A model's upkeep, and the forecasts that it served.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use super::Shared;
use super::extract::{Body, Path, Query};
use super::jobs::accepted;
use crate::error::Result;
use crate::scaling::upkeep::Upkeep;
use crate::service::kept::{KeptPage, KeptQuery};
use crate::service::upkeep::Status;
use crate::store::jobs::Job;

/// Show a model's upkeep
///
/// When the model is retrained, and how its recent forecasts did against repeating the last value.
#[utoipa::path(get, path = "/models/{name}/upkeep", tag = "models", operation_id = "show_upkeep", params(("name" = String, Path)),
    responses((status = OK, description = "Its settings, recent accuracy and drift", body = Status)))]
pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Json<Status>> {
    service.upkeep(&name).await.map(Json)
}

/// Set a model's upkeep
///
/// Replaces the settings. A field that is left out returns to its default.
#[utoipa::path(put, path = "/models/{name}/upkeep", tag = "models", operation_id = "put_upkeep",
    params(("name" = String, Path)), request_body = Upkeep,
    responses((status = OK, description = "Its settings, recent accuracy and drift", body = Status)))]
pub async fn put(
    State(service): Shared,
    Path(name): Path<String>,
    Body(settings): Body<Upkeep>,
) -> Result<Json<Status>> {
    service.set_upkeep(&name, settings).await.map(Json)
}

/// Retrain a model now
///
/// The new version is promoted only if it holds up against the active one. The job's `result` is a `Retraining`.
#[utoipa::path(post, path = "/models/{name}/retrain", tag = "models", operation_id = "retrain_model", params(("name" = String, Path)),
    responses((status = ACCEPTED, description = "The retraining job", body = Job)))]
pub async fn retrain(State(service): Shared, Path(name): Path<String>) -> Result<Response> {
    service.retrain(&name).await.map(accepted)
}

/// List the forecasts that a model served
///
/// The newest first. A step's `actual` is null until it has been observed.
#[utoipa::path(get, path = "/models/{name}/forecasts", tag = "models", operation_id = "list_forecasts",
    params(("name" = String, Path), KeptQuery),
    responses((status = OK, description = "Each beside what then happened, and their scores", body = KeptPage)))]
pub async fn forecasts(
    State(service): Shared,
    Path(name): Path<String>,
    Query(query): Query<KeptQuery>,
) -> Result<Json<KeptPage>> {
    service.kept_forecasts(&name, query).await.map(Json)
}
