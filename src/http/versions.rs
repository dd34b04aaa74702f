//! A model's versions.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::extract::{Path, Query};
use crate::error::Result;
use crate::service::models::ModelVersion;

#[derive(Serialize, ToSchema)]
pub struct VersionList {
    /// The newest first.
    versions: Vec<ModelVersion>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Pruning {
    /// How many of the newest versions to keep. The active one is always kept.
    pub keep: u32,
}

#[derive(Serialize, ToSchema)]
pub struct Pruned {
    pub deleted: Vec<i32>,
}

/// List a model's versions
///
/// The newest first, each with its own backtest. `active` marks the one that serves.
#[utoipa::path(get, path = "/models/{name}/versions", tag = "models", operation_id = "list_versions",
    params(("name" = String, Path)),
    responses((status = OK, description = "Every version that is kept", body = VersionList)))]
pub async fn list(State(service): Shared, Path(name): Path<String>) -> Result<Json<VersionList>> {
    Ok(Json(VersionList { versions: service.models().versions(&name).await? }))
}

/// Delete old versions
///
/// Keeps the newest `keep` versions and the active one, and deletes the rest for good.
#[utoipa::path(delete, path = "/models/{name}/versions", tag = "models", operation_id = "prune_versions",
    params(("name" = String, Path), Pruning),
    responses((status = OK, description = "The versions that were deleted", body = Pruned)))]
pub async fn prune(
    State(service): Shared,
    Path(name): Path<String>,
    Query(query): Query<Pruning>,
) -> Result<Json<Pruned>> {
    Ok(Json(Pruned { deleted: service.models().prune(&name, query.keep).await? }))
}

/// Serve a version
///
/// The version answers from the next request on. The others are kept.
#[utoipa::path(post, path = "/models/{name}/versions/{version}/activate", tag = "models",
    operation_id = "activate_version", params(("name" = String, Path), ("version" = i32, Path)),
    responses((status = OK, description = "The version that now serves", body = ModelVersion)))]
pub async fn activate(
    State(service): Shared,
    Path((name, version)): Path<(String, i32)>,
) -> Result<Json<ModelVersion>> {
    service.models().activate(&name, Some(version)).await.map(Json)
}

/// Serve the version before the active one
///
/// Each call goes one version further back. With no earlier version it gives a 404.
#[utoipa::path(post, path = "/models/{name}/rollback", tag = "models", operation_id = "roll_back",
    params(("name" = String, Path)),
    responses((status = OK, description = "The version that now serves", body = ModelVersion)))]
pub async fn roll_back(State(service): Shared, Path(name): Path<String>) -> Result<Json<ModelVersion>> {
    service.models().activate(&name, None).await.map(Json)
}
