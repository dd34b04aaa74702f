//! Probes.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;

#[derive(Serialize, ToSchema)]
pub struct Health {
    #[schema(example = "ok")]
    status: &'static str,
    /// Whether the database answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<bool>,
}

/// Whether the process answers
///
/// It needs no token, and touches nothing else. Use it as a liveness probe.
#[utoipa::path(get, path = "/health/live", tag = "service", responses((status = OK, description = "It does", body = Health)))]
pub async fn live() -> Json<Health> {
    Json(Health { status: "ok", database: None })
}

/// Whether the service can forecast
///
/// It answers only once its models are in memory. With the database down it is `degraded` but still
/// ready, because taking it out of service would cut off the forecasts that it can still give.
#[utoipa::path(get, path = "/health/ready", tag = "service", responses((status = OK, description = "It can", body = Health)))]
pub async fn ready(State(service): Shared) -> Json<Health> {
    let ping = tokio::time::timeout(std::time::Duration::from_millis(500), service.store.ping()).await;
    let database = matches!(ping, Ok(Ok(())));
    Json(Health { status: if database { "ok" } else { "degraded" }, database: Some(database) })
}
