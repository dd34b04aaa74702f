//! Forecasts.

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Shared;
use super::extract::{Body, Query};
use crate::error::{Code, Result, quoted};
use crate::service::predict::Request;
use crate::service::reply::Reply;
use crate::trace::time::Time;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Scalars {
    model: String,
    /// A stored series. Needed where the trace has several.
    series: Option<String>,
    /// The start of the first step. By default the end of the last complete one.
    #[param(inline)]
    at: Option<Time>,
    /// Comma-separated levels from 0.01 to 0.99. By default 0.1,0.5,0.9.
    quantiles: Option<String>,
}

/// Forecast stored or inline data
///
/// Incoming data is matched to the stored centroids, and each segment's network forecasts its part.
#[utoipa::path(post, path = "/predict", tag = "forecasts", operation_id = "predict", request_body = Request,
    responses((status = OK, description = "The total, and each segment", body = Reply)))]
pub async fn by_post(State(service): Shared, Body(request): Body<Request>) -> Result<Response> {
    let json = service.predict(request).await?;
    Ok(([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response())
}

/// Forecast a stored series
#[utoipa::path(get, path = "/predict", tag = "forecasts", operation_id = "predict_stored", params(Scalars),
    responses((status = OK, description = "The total, and each segment", body = Reply)))]
pub async fn by_get(service: Shared, Query(query): Query<Scalars>) -> Result<Response> {
    let Scalars { model, series, at, quantiles } = query;
    let level = |text: &str| {
        text.trim().parse().map_err(|_| {
            Code::InvalidField
                .because(format!("`quantiles` has {}: give numbers, as in 0.5,0.9", quoted(text)))
        })
    };
    let quantiles = quantiles.map(|list| list.split(',').map(level).collect()).transpose()?;
    by_post(service, Body(Request { model, series, at, quantiles, ..Request::default() })).await
}
