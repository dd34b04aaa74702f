//! Prometheus metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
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

pub async fn count(State(service): Shared, request: Request, next: Next) -> Response {
    let (began, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let method = Some(request.method().clone())
        .filter(|method| [Method::GET, Method::POST, Method::PUT, Method::DELETE].contains(method));
    let response = next.run(request).await;
    let (method, route) = (
        method.as_ref().map_or("other", Method::as_str),
        route.as_ref().map_or("other", MatchedPath::as_str),
    );
    service.telemetry.request(method, route, response.status().as_str(), began.elapsed());
    response
}
