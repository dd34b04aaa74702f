//! SLA models, their versions and their predictions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Path, Query};
use super::jobs::accepted;
use super::versions::{Pruned, Pruning};
use super::{Routes, Shared};
use crate::error::Result;
use crate::service::sla::SlaVersion;
use crate::service::sla::predict::{Reply, Request};
use crate::sla::spec::Spec;
use crate::store::jobs::Job;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(predict))
        .routes(routes!(train, list))
        .routes(routes!(show, delete))
        .routes(routes!(versions, prune))
        .routes(routes!(activate))
        .routes(routes!(roll_back))
}

#[derive(Serialize, ToSchema)]
struct SlaModelList {
    models: Vec<SlaVersion>,
}

#[derive(Serialize, ToSchema)]
struct SlaVersionList {
    /// The newest first.
    versions: Vec<SlaVersion>,
}

/// Predict violations, and advise on admission
///
/// A job's features use only what had happened before its `submit`.
#[utoipa::path(post, path = "/sla/predict", tag = "sla", operation_id = "predict_sla", request_body = Request,
    responses((status = OK, description = "A prediction for each job", body = Reply)))]
async fn predict(State(service): Shared, Body(request): Body<Request>) -> Result<Json<Reply>> {
    service.predict_sla(request).await.map(Json)
}

/// Train an SLA model
///
/// An existing name gets a new version, and the old one serves until that is ready.
#[utoipa::path(post, path = "/sla/models", tag = "sla", operation_id = "train_sla_model", request_body = Spec,
    responses((status = ACCEPTED, description = "The training job", body = Job)))]
async fn train(State(service): Shared, Body(spec): Body<Spec>) -> Result<Response> {
    service.train_sla(spec).await.map(accepted)
}

/// List SLA models
///
/// By name. A model is listed once its first training has succeeded.
#[utoipa::path(get, path = "/sla/models", tag = "sla", operation_id = "list_sla_models",
    responses((status = OK, description = "The active version of each", body = SlaModelList)))]
async fn list(State(service): Shared) -> Result<Json<SlaModelList>> {
    Ok(Json(SlaModelList { models: service.sla_models().list().await? }))
}

/// Show an SLA model
///
/// The search, the holdout's precision, recall and profit beside the baselines, and importance.
#[utoipa::path(get, path = "/sla/models/{name}", tag = "sla", operation_id = "show_sla_model",
    params(("name" = String, Path)),
    responses((status = OK, description = "Its active version, with its evaluation", body = SlaVersion)))]
async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Json<SlaVersion>> {
    service.sla_models().active(&name).await.map(Json)
}

/// Delete an SLA model
///
/// Removes every version, and cancels any training under this name.
#[utoipa::path(delete, path = "/sla/models/{name}", tag = "sla", operation_id = "delete_sla_model",
    params(("name" = String, Path)), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete(State(service): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    service.sla_models().delete(&name).await.map(|()| StatusCode::NO_CONTENT)
}

/// List an SLA model's versions
///
/// The newest first, each with its own evaluation. `active` marks the one that serves.
#[utoipa::path(get, path = "/sla/models/{name}/versions", tag = "sla", operation_id = "list_sla_versions",
    params(("name" = String, Path)),
    responses((status = OK, description = "Every version that is kept", body = SlaVersionList)))]
async fn versions(State(service): Shared, Path(name): Path<String>) -> Result<Json<SlaVersionList>> {
    Ok(Json(SlaVersionList { versions: service.sla_models().versions(&name).await? }))
}

/// Delete an SLA model's old versions
///
/// Keeps the newest `keep` versions and the active one, and deletes the rest for good.
#[utoipa::path(delete, path = "/sla/models/{name}/versions", tag = "sla", operation_id = "prune_sla_versions",
    params(("name" = String, Path), Pruning),
    responses((status = OK, description = "The versions that were deleted", body = Pruned)))]
async fn prune(
    State(service): Shared,
    Path(name): Path<String>,
    Query(query): Query<Pruning>,
) -> Result<Json<Pruned>> {
    Ok(Json(Pruned { deleted: service.sla_models().prune(&name, query.keep).await? }))
}

/// Serve a version of an SLA model
///
/// The version answers from the next request on. The others are kept.
#[utoipa::path(post, path = "/sla/models/{name}/versions/{version}/activate", tag = "sla",
    operation_id = "activate_sla_version", params(("name" = String, Path), ("version" = i32, Path)),
    responses((status = OK, description = "The version that now serves", body = SlaVersion)))]
async fn activate(
    State(service): Shared,
    Path((name, version)): Path<(String, i32)>,
) -> Result<Json<SlaVersion>> {
    service.sla_models().activate(&name, Some(version)).await.map(Json)
}

/// Serve the version of an SLA model before the active one
///
/// Each call goes one version further back. With no earlier version it gives a 404.
#[utoipa::path(post, path = "/sla/models/{name}/rollback", tag = "sla", operation_id = "roll_back_sla",
    params(("name" = String, Path)),
    responses((status = OK, description = "The version that now serves", body = SlaVersion)))]
async fn roll_back(State(service): Shared, Path(name): Path<String>) -> Result<Json<SlaVersion>> {
    service.sla_models().activate(&name, None).await.map(Json)
}
