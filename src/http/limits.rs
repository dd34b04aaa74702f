//! Bounds on how many requests are under way, and for how long. Past one, the answer is a quick refusal.

use axum::BoxError;
use axum::error_handling::HandleErrorLayer;
use tower::limit::GlobalConcurrencyLimitLayer;
use tower::load_shed::LoadShedLayer;
use tower::timeout::{TimeoutLayer, error::Elapsed};
use tower_http::timeout::RequestBodyTimeoutLayer;

use super::Routes;
use crate::config::Config;
use crate::error::{Code, Error};

pub fn on_requests(routes: Routes, config: &Config) -> Routes {
    let limit = GlobalConcurrencyLimitLayer::new(config.max_requests);
    routes.route_layer((
        HandleErrorLayer::new(refusal),
        LoadShedLayer::new(),
        limit,
        TimeoutLayer::new(config.timeout()),
    ))
}

/// A large file on a slow link may take any time, so only silence is timed.
pub fn on_uploads(routes: Routes, config: &Config) -> Routes {
    let limit = GlobalConcurrencyLimitLayer::new(config.max_uploads);
    routes.route_layer((
        HandleErrorLayer::new(refusal),
        LoadShedLayer::new(),
        limit,
        RequestBodyTimeoutLayer::new(config.timeout()),
    ))
}

async fn refusal(error: BoxError) -> Error {
    if error.is::<Elapsed>() {
        Code::TimedOut
            .because("the request took longer than `timeout_seconds`: try again, or raise that setting")
    } else {
        Code::Overloaded.because("too many requests are under way: try again shortly")
    }
}
