//! Gives each request an id, counts it, and logs those that fail or change something.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use axum::response::Response;
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;

use crate::error::{Code, Error};
use crate::service::Service;

const ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;

/// Not made with `from_fn`, which would clone all the layers beneath for each request.
#[derive(Clone)]
pub struct Observed<S>(pub Arc<Service>, pub S);

impl<S, B> tower::Service<Request> for Observed<S>
where
    S: tower::Service<Request, Response = Response<B>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.1.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (service, visit) = (self.0.clone(), Visit::of(&request));
        Box::pin(self.1.call(request).map_ok(move |response| visit.end(&service, response)))
    }
}

struct Visit {
    id: HeaderValue,
    began: Instant,
    method: Method,
    uri: Uri,
    route: Option<MatchedPath>,
}

impl Visit {
    fn of(request: &Request) -> Self {
        // A random start tells the replicas apart.
        static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| getrandom::u64().unwrap_or_default().into());
        let is_plain = |id: &&HeaderValue| {
            id.len() <= LONGEST_ID
                && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
        };
        let given = request.headers().get(ID).filter(is_plain).cloned();
        Self {
            id: given.unwrap_or_else(|| NEXT.fetch_add(1, Relaxed).into()),
            began: Instant::now(),
            method: request.method().clone(),
            uri: request.uri().clone(),
            route: request.extensions().get().cloned(),
        }
    }

    fn end<B>(self, service: &Service, mut response: Response<B>) -> Response<B> {
        let Self { id, began, method, uri, route } = self;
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
}
