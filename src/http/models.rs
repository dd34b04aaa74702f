//! Models.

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
use crate::forecast::spec::Spec;
use crate::service::models::ModelVersion;
use crate::store::jobs::Job;

#[derive(Serialize, ToSchema)]
pub struct ModelList {
    models: Vec<ModelVersion>,
}

/// Train a model
///
/// An existing name gets a new version, and the old one serves until that is ready.
#[utoipa::path(post, path = "/models", tag = "models", operation_id = "train_model", request_body = Spec,
    responses((status = ACCEPTED, description = "The training job", body = Job)))]
pub async fn train(State(service): Shared, Body(spec): Body<Spec>) -> Result<Response> {
    service.train(spec).await.map(accepted)
}

/// List models
///
/// By name. A model is listed once its first training has succeeded.
#[utoipa::path(get, path = "/models", tag = "models", operation_id = "list_models",
    responses((status = OK, description = "The active version of each", body = ModelList)))]
pub async fn list(State(service): Shared) -> Result<Json<ModelList>> {
    Ok(Json(ModelList { models: service.models().list().await? }))
}

/// Show a model
///
/// The version that serves: what it forecasts, its segments, and its backtest beside the baselines.
#[utoipa::path(get, path = "/models/{name}", tag = "models", operation_id = "show_model", params(("name" = String, Path)),
    responses((status = OK, description = "Its active version, segments and backtest", body = ModelVersion)))]
pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Json<ModelVersion>> {
    service.models().active(&name).await.map(Json)
}

/// Delete a model
///
/// Removes every version, and cancels any training under this name.
#[utoipa::path(delete, path = "/models/{name}", tag = "models", operation_id = "delete_model", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete(State(service): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    service.models().delete(&name).await.map(|()| StatusCode::NO_CONTENT)
}
