//! Who may call: anyone with the token or, where there is none, programs and pages on this machine.

use std::net::IpAddr;

use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::response::IntoResponse;
use subtle::ConstantTimeEq;
use tower_http::validate_request::ValidateRequestHeaderLayer;

use super::Routes;
use crate::config::Config;
use crate::error::{Result, refuse};

pub fn protect(routes: Routes, config: &Config) -> Routes {
    let token: Option<std::sync::Arc<str>> = config.token.as_deref().map(|token| token.trim().into());
    #[allow(clippy::result_large_err, reason = "the layer takes a whole response as its refusal")]
    let check = move |request: &mut Request<Body>| {
        let headers = request.headers();
        token
            .as_ref()
            .map_or_else(|| is_local(headers), |token| has_token(headers, token))
            .map_err(IntoResponse::into_response)
    };
    routes.route_layer(ValidateRequestHeaderLayer::custom(check))
}

fn has_token(headers: &HeaderMap, token: &str) -> Result<()> {
    let sent = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if !sent.is_some_and(|(scheme, sent)| {
        scheme.eq_ignore_ascii_case("bearer") && sent.trim().as_bytes().ct_eq(token.as_bytes()).into()
    }) {
        refuse!(Unauthorized, "the token is missing or wrong: send `Authorization: Bearer TOKEN`");
    }
    Ok(())
}

/// Another site's page can reach loopback through the browser. Its requests carry that site's Origin
/// or, if it points its own name at this machine, that name as the Host.
fn is_local(headers: &HeaderMap) -> Result<()> {
    let host = headers.get(HOST).map(|host| host.as_bytes());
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
