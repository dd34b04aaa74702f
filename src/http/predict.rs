//! Forecasts.

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Shared;
use super::extract::{Accepted, Body, Query};
use super::traces::csv_reply;
use crate::error::{Code, Result, quoted};
use crate::service::predict::{Names, Request};
use crate::service::reply::Reply;
use crate::trace::export::ReplyFormat;
use crate::trace::time::{Seconds, Time};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Scalars {
    /// Required, unless `trace` is given.
    model: Option<String>,
    /// A trace to forecast at once, with no trained model.
    trace: Option<String>,
    /// With `trace`, as for a model.
    target: Option<String>,
    /// With `trace`, as for a model.
    resource: Option<String>,
    /// With `trace`, as for a model.
    #[param(inline)]
    step: Option<Seconds>,
    /// With `trace`, as for a model.
    horizon: Option<usize>,
    /// A stored series. Needed where the trace has several.
    series: Option<String>,
    /// Every series of the trace, each with its own outcome.
    #[serde(default)]
    all_series: bool,
    /// The start of the first step. By default the end of the last complete one.
    #[param(inline)]
    at: Option<Time>,
    /// Comma-separated levels from 0.01 to 0.99. By default 0.1,0.5,0.9.
    quantiles: Option<String>,
    /// By default CSV if the `Accept` header is `text/csv`, and otherwise JSON.
    #[param(inline)]
    format: Option<ReplyFormat>,
}

/// Forecast stored or inline data
///
/// Incoming data is matched to the stored centroids, and each segment's network forecasts its part.
/// With a list of series the reply is `Forecasts`.
#[utoipa::path(post, path = "/predict", tag = "forecasts", operation_id = "predict", request_body = Request,
    responses((status = OK, description = "The total, and each segment", body = Reply)))]
pub async fn by_post(
    State(service): Shared,
    Accepted(accepted): Accepted,
    Body(request): Body<Request>,
) -> Result<Response> {
    let format = request.format.unwrap_or(accepted);
    let body = service.predict(Request { format: Some(format), ..request }).await?;
    if format == ReplyFormat::Csv {
        return Ok(csv_reply(body.into()));
    }
    Ok(([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body).into_response())
}

/// Forecast a stored series
///
/// The same as `POST /predict`, for callers that can only send a GET.
#[utoipa::path(get, path = "/predict", tag = "forecasts", operation_id = "predict_stored", params(Scalars),
    responses((status = OK, description = "The total, and each segment", body = Reply)))]
pub async fn by_get(service: Shared, accepted: Accepted, Query(query): Query<Scalars>) -> Result<Response> {
    let Scalars { model, trace, target, resource, step, horizon, series, all_series, at, quantiles, format } =
        query;
    let level = |text: &str| {
        text.trim().parse().map_err(|_| {
            Code::InvalidField
                .because(format!("`quantiles` has {}: give numbers, as in 0.5,0.9", quoted(text)))
        })
    };
    let quantiles = quantiles.map(|list| list.split(',').map(level).collect()).transpose()?;
    let (series, history, records) = (series.map(Names::One), None, None);
    let request = Request {
        model,
        trace,
        target,
        resource,
        step,
        horizon,
        series,
        all_series,
        at,
        quantiles,
        history,
        records,
        format,
    };
    by_post(service, accepted, Body(request)).await
}
