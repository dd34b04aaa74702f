//! Uploads. A file streams from the socket into its reader, and is never held whole.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Json;
use axum::body::{Body, BodyDataStream};
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::Shared;
use super::extract::{Path, Query};
use crate::error::{Code, Result, quoted, refuse};
use crate::service::compute;
use crate::service::ingest::Report;
use crate::trace::import::{Import, Importer, Options};

/// Whether a route takes data in. Those have a scope and a limit of their own.
pub fn is_one(method: &Method, route: &str) -> bool {
    method == Method::POST && matches!(route, "/traces" | "/traces/{name}/records" | "/traces/{name}/write")
}

/// Upload a trace
///
/// The body is the file, or a multipart form of files: a job log or metrics, plain or as gzip, zip or tar.gz.
/// The format is recognised from the content.
#[utoipa::path(post, path = "/traces", tag = "traces", operation_id = "create_trace", params(Options),
    request_body(content = String, content_type = "text/plain", example = "timestamp,series,value\n1700000100,web,12.5\n"),
    responses((status = CREATED, description = "The import report", body = Report),
        (status = OK, description = "The report of a dry run", body = Report)))]
pub async fn create(
    State(service): Shared,
    Query(options): Query<Options>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let body = Draining::new(body);
    let dry_run = options.dry_run;
    let (name, importer) = service.begin_trace(options).await?;
    let import = read(importer, &headers, body).await?;
    if dry_run {
        return Ok(Json(service.try_trace(name, import).await?).into_response());
    }
    let report = service.create_trace(&name, import).await?;
    Ok((StatusCode::CREATED, [(LOCATION, format!("/traces/{name}"))], Json(report)).into_response())
}

/// Append to a trace
///
/// Rows are upserted by key, so overlapping exports and retries are safe. A header with no rows only moves `as_of`.
#[utoipa::path(post, path = "/traces/{name}/records", tag = "traces", operation_id = "append_records",
    params(("name" = String, Path), Options),
    request_body(content = String, content_type = "text/plain", example = "timestamp,series,value\n1700000400,web,13\n"),
    responses((status = OK, description = "The import report", body = Report)))]
pub async fn append(
    State(service): Shared,
    Path(name): Path<String>,
    Query(options): Query<Options>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Report>> {
    let body = Draining::new(body);
    let dry_run = options.dry_run;
    let import = read(service.begin_append(&name, options).await?, &headers, body).await?;
    if dry_run { service.try_append(name, import).await } else { service.append(&name, import).await }
        .map(Json)
}

async fn read(importer: Importer, headers: &HeaderMap, body: Draining) -> Result<Import> {
    let importer = read_body(importer, headers, body).await?;
    compute(move || importer.finish()).await
}

async fn read_body(mut importer: Importer, headers: &HeaderMap, body: Draining) -> Result<Importer> {
    let boundary =
        headers.get(CONTENT_TYPE).and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok());
    let Some(boundary) = boundary else { return read_file(importer, None, body).await };
    let mut form = multer::Multipart::new(body, boundary);
    let broken = |error| {
        Code::MalformedRequest.because(format!("the form is cut off or malformed ({error}): send it again"))
    };
    while let Some(field) = form.next_field().await.map_err(broken)? {
        let Some(file) = field.file_name().map(String::from) else {
            let name = quoted(field.name().unwrap_or_default());
            refuse!(
                InvalidField,
                "the form field {name} is not a file: send files as `-F file=@FILE`, and options in the query"
            );
        };
        importer = read_file(importer, Some(file), field.map_err(io::Error::other)).await?;
    }
    Ok(importer)
}

async fn read_file(
    mut importer: Importer,
    name: Option<String>,
    bytes: impl Stream<Item = io::Result<Bytes>> + Send + Unpin + 'static,
) -> Result<Importer> {
    let reader = SyncIoBridge::new(StreamReader::new(bytes));
    compute(move || importer.read(name.as_deref(), reader).map(|()| importer)).await
}

/// A body whose rest is read and discarded for a while if the upload is refused early.
/// Most clients send everything before they read, and would otherwise see a broken pipe instead of the reason.
struct Draining(Option<BodyDataStream>);

impl Draining {
    const LIMIT: Duration = Duration::from_secs(10);

    fn new(body: Body) -> Self {
        Self(Some(body.into_data_stream()))
    }
}

impl Stream for Draining {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0
            .as_mut()
            .map_or(Poll::Ready(None), |body| body.poll_next_unpin(context).map_err(io::Error::other))
    }
}

impl Drop for Draining {
    fn drop(&mut self) {
        if let Some(rest) = self.0.take() {
            tokio::spawn(tokio::time::timeout(Self::LIMIT, rest.try_for_each(async |_| Ok(()))));
        }
    }
}
