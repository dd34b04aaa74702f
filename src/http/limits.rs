//! Bounds on how many requests are under way, and for how long. Past one, the answer is a quick refusal.

use std::task::{Context, Poll};
use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use tower::Layer;
use tower::layer::layer_fn;

use super::{keda, upload};
use crate::config::Config;
use crate::error::Code;

struct Limits {
    requests: Semaphore,
    /// Apart from the rest, so that a flood of other requests cannot stop an autoscaler.
    scalers: Semaphore,
    uploads: Semaphore,
    timeout: Duration,
}

impl Limits {
    /// What a request takes a place in, and the time that it has.
    fn on(&self, request: &Request) -> (Option<&Semaphore>, Duration) {
        let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
        match route {
            // Probes must be answered under any load, and KEDA holds a stream open.
            "/health/live" | "/health/ready" | keda::ROUTE => (None, Duration::MAX),
            // A large file on a slow link may take any time, so only its silence is timed, where it is routed.
            _ if upload::is_one(request.method(), route) => (Some(&self.uploads), Duration::MAX),
            "/scalers" | "/scalers/{name}" | "/metrics" => (Some(&self.scalers), self.timeout),
            _ => (Some(&self.requests), self.timeout),
        }
    }
}

pub fn layer<S>(config: &Config) -> impl Layer<S, Service = Limited<S>> + Clone + use<S> {
    let [requests, scalers, uploads] =
        [config.max_requests, config.max_requests, config.max_uploads].map(Semaphore::new);
    // They last as long as the process, which spares each request a count that all cores share.
    let limits = &*Box::leak(Box::new(Limits { requests, scalers, uploads, timeout: config.timeout() }));
    layer_fn(move |inner| Limited(limits, inner))
}

/// One service for all routes. Tower's layers on each group of routes cost a cached forecast a twentieth of its speed.
#[derive(Clone)]
pub struct Limited<S>(&'static Limits, S);

impl<S: tower::Service<Request, Response = Response, Future: Send + 'static>> tower::Service<Request>
    for Limited<S>
{
    type Response = Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.1.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (places, timeout) = self.0.on(&request);
        let Ok(place) = places.map(Semaphore::try_acquire).transpose() else {
            let refusal = Code::Overloaded.because("too many requests are under way: try again shortly");
            return Box::pin(async { Ok(refusal.into_response()) });
        };
        let reply = self.1.call(request);
        Box::pin(async move {
            let _place = place;
            let late = "the request took longer than `timeout_seconds`: try again, or raise that setting";
            tokio::select! {
                biased;
                reply = reply => reply,
                // In a block, so that a reply that is ready at once sets no timer.
                () = async { tokio::time::sleep(timeout).await } => Ok(Code::TimedOut.because(late).into_response()),
            }
        })
    }
}
