//! Prometheus metrics.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

use super::Shared;
use crate::error::Result;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Read the metrics
///
/// Scaler values, forecasts, the health of feeds, jobs and requests.
#[utoipa::path(get, path = "/metrics", tag = "service", operation_id = "read_metrics",
    responses((status = OK, description = "In the OpenMetrics text format", body = String, content_type = "application/openmetrics-text")))]
pub async fn read(State(service): Shared) -> Result<Response> {
    Ok(([(CONTENT_TYPE, MEDIA_TYPE)], service.metrics().await?).into_response())
}
