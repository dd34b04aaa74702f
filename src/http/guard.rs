//! Who may call: a token with the route's scope or, where there are no tokens, programs and pages on this machine.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderName, Method};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use tower_http::validate_request::ValidateRequestHeaderLayer;

use super::{keda, upload};
use crate::error::{Result, refuse};
use crate::service::Service;
use crate::service::access::{Access, Scope};

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
const FETCH_DEST: HeaderName = HeaderName::from_static("sec-fetch-dest");

#[allow(clippy::result_large_err, reason = "the layer takes a whole response as its refusal")]
pub fn layer(
    service: Arc<Service>,
) -> ValidateRequestHeaderLayer<impl FnMut(&mut Request) -> Result<(), Response> + Clone> {
    ValidateRequestHeaderLayer::custom(move |request: &mut Request| {
        check(&service.access, request).map_err(IntoResponse::into_response)
    })
}

/// The scopes, beside `admin`, that open a route. One that is not named here changes something, or only reads.
fn scopes(method: &Method, route: &str) -> &'static [Scope] {
    match (method.as_str(), route) {
        ("GET" | "HEAD", "/predict" | "/scalers" | "/scalers/{name}" | "/metrics")
        | ("POST", "/predict" | "/sla/predict") => &[Scope::Predict, Scope::Read],
        _ if upload::is_one(method, route) => &[Scope::Ingest],
        ("GET" | "HEAD", _) => &[Scope::Read],
        _ => &[],
    }
}

fn check(access: &Access, request: &Request) -> Result<()> {
    // Probes come with any Host and no token, and neither the docs nor a 404 tell anything of the data.
    let is_open =
        |route: &str| ["/health/", "/docs", "/openapi.json"].iter().any(|open| route.starts_with(open));
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let Some(route) = route.filter(|route| !is_open(route)) else { return Ok(()) };
    if !access.needs_token() {
        return is_local(request).and_then(|()| is_unforged(request));
    }
    // KEDA sends its token in the message, where the scaler checks it.
    if route == keda::ROUTE {
        return Ok(());
    }
    let sent = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let enough = scopes(request.method(), route);
    match sent {
        // A browser signs in with the token as the password, and then sends it whichever page asks.
        Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
            let pair = BASE64_STANDARD.decode(pair.trim()).ok().and_then(|pair| String::from_utf8(pair).ok());
            access.check(pair.as_deref().and_then(|pair| Some(pair.split_once(':')?.1)), enough)?;
            is_unforged(request)
        }
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => access.check(Some(token), enough),
        _ => access.check(None, enough),
    }
}

fn host(request: &Request) -> Option<&[u8]> {
    // HTTP/2 gives the host as part of the address.
    let header = request.headers().get(HOST).map(|host| host.as_bytes());
    header.or(request.uri().authority().map(|authority| authority.as_str().as_bytes()))
}

/// A site that points its own name at this machine sends that name as the Host.
fn is_local(request: &Request) -> Result<()> {
    let is_loopback = |authority: Authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    };
    if host(request).is_some_and(|host| !Authority::try_from(host).is_ok_and(is_loopback)) {
        refuse!(
            Forbidden,
            "with no token, the Host must be localhost or a loopback address: use one, or set TRACECAST_TOKEN"
        );
    }
    Ok(())
}

/// Another site's page can make the browser call the service. It may only link to it.
fn is_unforged(request: &Request) -> Result<()> {
    let header = |name: HeaderName| request.headers().get(name).map(|value| value.as_bytes());
    let is_link = || request.method() == Method::GET && header(FETCH_DEST) == Some(b"document");
    let is_own = match (header(FETCH_SITE), header(ORIGIN)) {
        (Some(site), _) => site == b"same-origin" || site == b"none",
        (None, Some(origin)) => {
            let named = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
            named.is_some() && named == host(request)
        }
        (None, None) => true,
    };
    if !is_own && !is_link() {
        refuse!(Forbidden, "pages from another Origin may call the service only with a Bearer token");
    }
    Ok(())
}
