//! Live traces.

use axum::Json;
use axum::extract::State;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::extract::{Body, Path, Raw};
use crate::error::{Result, refuse};
use crate::service::feeds::{Feed, Status};

#[derive(Serialize, ToSchema)]
pub struct FeedList {
    feeds: Vec<Status>,
}

/// List live traces
///
/// Every trace that follows a query or receives remote writes, with its state and last error.
#[utoipa::path(get, path = "/feeds", tag = "feeds", operation_id = "list_feeds",
    responses((status = OK, description = "The feed of each, and how it is going", body = FeedList)))]
pub async fn list(State(service): Shared) -> Result<Json<FeedList>> {
    Ok(Json(FeedList { feeds: service.feeds().await? }))
}

/// Make a trace live
///
/// Creates the trace if there is none. A query is backfilled and then polled.
#[utoipa::path(put, path = "/traces/{name}/feed", tag = "feeds", operation_id = "put_feed",
    params(("name" = String, Path)), request_body = Feed,
    responses((status = OK, description = "The feed", body = Status)))]
pub async fn put(
    State(service): Shared,
    Path(name): Path<String>,
    Body(feed): Body<Feed>,
) -> Result<Json<Status>> {
    service.put_feed(&name, feed).await.map(Json)
}

/// Show a trace's feed
///
/// Its settings, its state, its last error, and this process's counts of samples.
#[utoipa::path(get, path = "/traces/{name}/feed", tag = "feeds", operation_id = "show_feed", params(("name" = String, Path)),
    responses((status = OK, description = "The feed, and how it is going", body = Status)))]
pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Json<Status>> {
    service.feed(&name).await.map(Json)
}

/// Remove a trace's feed
///
/// The trace stays, and no longer forgets.
#[utoipa::path(delete, path = "/traces/{name}/feed", tag = "feeds", operation_id = "delete_feed", params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Removed")))]
pub async fn delete(State(service): Shared, Path(name): Path<String>) -> Result<StatusCode> {
    service.delete_feed(&name).await.map(|()| StatusCode::NO_CONTENT)
}

/// Receive Prometheus's remote write
///
/// Version 1.0. The first write creates the trace.
#[utoipa::path(post, path = "/traces/{name}/write", tag = "feeds", operation_id = "remote_write", params(("name" = String, Path)),
    request_body(content = String, content_type = "application/x-protobuf"),
    responses((status = NO_CONTENT, description = "Stored")))]
pub async fn write(
    State(service): Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
    Raw(body): Raw,
) -> Result<StatusCode> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let message = header(CONTENT_TYPE.as_str())
        .and_then(|kind| kind.split(';').find_map(|part| part.trim().strip_prefix("proto=")));
    // Read as 1.0, a write of 2.0 would seem empty, and be lost without a word.
    if message.is_some_and(|message| message.trim_matches('"') != "prometheus.WriteRequest")
        || header("x-prometheus-remote-write-version").is_some_and(|version| version.starts_with('2'))
    {
        refuse!(
            UnsupportedMediaType,
            "only remote write 1.0 is read: set `protobuf_message: prometheus.WriteRequest`"
        );
    }
    if header(CONTENT_ENCODING.as_str()).is_some_and(|encoding| !encoding.eq_ignore_ascii_case("snappy")) {
        refuse!(UnsupportedMediaType, "remote write is compressed with Snappy: set the sender to that");
    }
    service.remote_write(&name, body).await.map(|()| StatusCode::NO_CONTENT)
}
