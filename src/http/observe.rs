//! Gives each request an id, counts it, and logs those that fail or change something.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;

use super::Shared;
use crate::error::{Code, Error};

const ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;

pub async fn request(State(service): Shared, request: Request, next: Next) -> Response {
    // A random start tells the replicas apart.
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| getrandom::u64().unwrap_or_default().into());
    let is_plain = |id: &&HeaderValue| {
        id.len() <= LONGEST_ID
            && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
    };
    let id = request
        .headers()
        .get(ID)
        .filter(is_plain)
        .cloned()
        .unwrap_or_else(|| NEXT.fetch_add(1, Relaxed).into());
    let (began, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();

    let mut response = next.run(request).await;
    let (route, took) = (route.as_ref().map_or("other", MatchedPath::as_str), began.elapsed());
    // A caller must not be able to add labels.
    let usual = ["GET", "POST", "PUT", "DELETE"].into_iter().find(|&usual| method == usual);
    service.telemetry.request(usual.unwrap_or("other"), route, response.status().as_u16(), took);

    let is_routine = method == Method::GET
        || route.ends_with("/predict")
        || route.ends_with("/write")
        || route == super::keda::ROUTE;
    let error = response.extensions().get::<Error>();
    // The query is left out, in case a caller put a secret in it.
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                request_id = id.to_str().ok(),
                method = method.as_str(),
                path = uri.path(),
                status = response.status().as_u16(),
                milliseconds = took.as_millis() as u64,
                error = error.map(|error| error.detail.as_str()),
                "request"
            )
        };
    }
    match error {
        Some(Error { code: Code::Internal, .. }) => log!(error),
        None if is_routine => log!(debug),
        _ => log!(info),
    }
    response.headers_mut().insert(ID, id);
    response
}
