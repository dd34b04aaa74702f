//! Who may call: anyone with the token or, where there is none, programs and pages on this machine.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tower_http::validate_request::ValidateRequestHeaderLayer;

use super::Routes;
use crate::config::Config;
use crate::error::{Result, refuse};

#[derive(Clone)]
pub struct Guard {
    token: Option<Arc<str>>,
    scaler_token: Option<Arc<str>>,
}

#[allow(clippy::result_large_err, reason = "the layer takes a whole response as its refusal")]
fn layer(
    check: impl Fn(&Request) -> Result<()> + Clone,
) -> ValidateRequestHeaderLayer<impl FnMut(&mut Request<Body>) -> Result<(), Response> + Clone> {
    ValidateRequestHeaderLayer::custom(move |request: &mut Request<Body>| {
        check(request).map_err(IntoResponse::into_response)
    })
}

fn is_same(sent: Option<&str>, token: Option<&str>) -> bool {
    sent.zip(token).is_some_and(|(sent, token)| sent.trim().as_bytes().ct_eq(token.as_bytes()).into())
}

impl Guard {
    pub fn new(config: &Config) -> Self {
        let [token, scaler_token] =
            [&config.token, &config.scaler_token].map(|token| Some(token.as_ref()?.trim().into()));
        Self { token, scaler_token }
    }

    pub fn protect(self, routes: Routes) -> Routes {
        routes.route_layer(layer(move |request| {
            if self.token.is_some() { self.has_token(request) } else { is_local(request) }
        }))
    }

    /// For routes that find the token in the body, and call `check_scaler_token` themselves.
    pub fn keep_local<S: Clone + Send + Sync + 'static>(&self, routes: Router<S>) -> Router<S> {
        if self.token.is_some() { routes } else { routes.route_layer(layer(is_local)) }
    }

    pub fn check_scaler_token(&self, sent: Option<&str>) -> Result<()> {
        if self.token.is_some() && !self.may_read_scalers(sent) {
            refuse!(
                Unauthorized,
                "the token is missing or wrong: set the trigger's `token` or `tokenFromEnv`"
            );
        }
        Ok(())
    }

    fn may_read_scalers(&self, sent: Option<&str>) -> bool {
        is_same(sent, self.token.as_deref()) || is_same(sent, self.scaler_token.as_deref())
    }

    fn has_token(&self, request: &Request) -> Result<()> {
        let sent =
            request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let sent = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, sent)| sent);
        let reads_scalers = request.method() == Method::GET
            && matches!(request.uri().path().split('/').nth(1), Some("scalers" | "metrics"));
        if !if reads_scalers { self.may_read_scalers(sent) } else { is_same(sent, self.token.as_deref()) } {
            refuse!(Unauthorized, "the token is missing or wrong: send `Authorization: Bearer TOKEN`");
        }
        Ok(())
    }
}

/// Another site's page can reach loopback through the browser. Its requests carry that site's Origin
/// or, if it points its own name at this machine, that name as the Host.
fn is_local(request: &Request) -> Result<()> {
    let headers = request.headers();
    // HTTP/2 gives the host as part of the address.
    let host = headers.get(HOST).map(|host| host.as_bytes());
    let host = host.or(request.uri().authority().map(|authority| authority.as_str().as_bytes()));
    let is_loopback = |authority: Authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    };
    if host.is_some_and(|host| !Authority::try_from(host).is_ok_and(is_loopback)) {
        refuse!(
            Forbidden,
            "with no token, the Host must be localhost or a loopback address: use one, or set TRACECAST_TOKEN"
        );
    }
    let is_own = |origin: &[u8]| host.is_some() && origin.strip_prefix(b"http://") == host;
    let foreign = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    if foreign || headers.get(ORIGIN).is_some_and(|origin| !is_own(origin.as_bytes())) {
        refuse!(
            Forbidden,
            "with no token, pages from another Origin may not call the service: set TRACECAST_TOKEN"
        );
    }
    Ok(())
}
