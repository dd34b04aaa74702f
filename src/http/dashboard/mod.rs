//! The dashboard. Its pages only read, through the API's use cases; its forms call the API itself.

mod analyses;
mod form;
mod home;
mod jobs;
mod models;
mod page;
mod render;
mod scalers;
mod sla;
mod traces;

use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Routes, problem};
use crate::error::{Code, Error, Result};
use page::Page;

/// Nothing inline and nothing from elsewhere, so that text which escaped its quoting could still not run.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn routes() -> Routes {
    let asset = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
    Routes::new()
        .route("/", get(home::show))
        .route("/ui", get(Redirect::temporary("/")))
        .route("/ui/traces", get(traces::list))
        .route("/ui/traces/{name}", get(traces::show))
        .route("/ui/analyses", get(analyses::list))
        .route("/ui/models", get(models::list))
        .route("/ui/models/{name}", get(models::show))
        .route("/ui/scalers", get(scalers::list))
        .route("/ui/scalers/{name}", get(scalers::show))
        .route("/ui/sla", get(sla::list))
        .route("/ui/sla/{name}", get(sla::show))
        .route("/ui/jobs", get(jobs::list))
        .route("/ui/jobs/{id}", get(jobs::show))
        .route("/ui/style.css", asset("text/css; charset=utf-8", include_str!("style.css")))
        .route("/ui/script.js", asset("text/javascript; charset=utf-8", include_str!("script.js")))
        .route("/ui/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .route_layer(map_response(for_browsers))
}

/// Shows a problem as a page, and adds the headers that every page has.
async fn for_browsers(mut response: Response) -> Response {
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == problem::MEDIA_TYPE) {
        let (head, body) = response.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        response =
            (head.status, Page::problem(&serde_json::from_slice(&body).unwrap_or_default())).into_response();
    }
    let headers =
        [(CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-cache")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// What a use case returns, as the API would give it.
fn reply(of: impl Serialize) -> Result<Value> {
    serde_json::to_value(of).map_err(Error::internal)
}

fn replies(of: Vec<impl Serialize>) -> Result<Vec<Value>> {
    of.into_iter().map(reply).collect()
}

/// What a use case takes, as a caller of the API would send it.
fn request<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(Error::internal)
}

/// The reason why one part of a page cannot be shown, unless the fault is the service's and spoils the whole.
fn excused<T>(outcome: Result<T>) -> Result<Result<T, String>> {
    match outcome {
        Err(error) if matches!(error.code, Code::Internal | Code::DatabaseUnavailable) => Err(error),
        other => Ok(other.map_err(|error| error.detail)),
    }
}
