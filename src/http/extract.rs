//! Reads bodies, queries and paths, with errors that name the field.

use std::convert::Infallible;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};
use crate::service::compute;
use crate::trace::export::ReplyFormat;

/// Parsing more than this would hold up the async runtime.
const SMALL_BODY: usize = 64 << 10;

/// A body as it came.
pub struct Raw(pub Bytes);

impl<S: Sync + Send> FromRequest<S> for Raw {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Code::TooLarge.because("the body is over `max_request_mb`: send less, or raise that setting")
            }
            _ => Code::MalformedRequest.because("the body was cut off: send it again"),
        })
    }
}

/// A JSON body, whatever its Content-Type, so that plain `curl -d` works.
pub struct Body<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned + Send + 'static> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Raw(bytes) = Raw::from_request(request, state).await?;
        if bytes.len() <= SMALL_BODY { parse(&bytes) } else { compute(move || parse(&bytes)).await }.map(Self)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // serde would take a list for the fields in order.
    if bytes.trim_ascii_start().starts_with(b"[") {
        return Err(Code::MalformedRequest.because("the body is a list: send one JSON object"));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        // Keeping track of the path costs time, so it is done only once there is an error to place.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes)) {
            Err(placed) if error.is_data() => invalid(&placed),
            _ => Code::MalformedRequest
                .because(format!("the body is not JSON ({error}): send one JSON object")),
        }
    })
}

fn invalid<E: std::fmt::Display>(error: &serde_path_to_error::Error<E>) -> Error {
    let detail = match error.path().iter().next() {
        Some(_) => format!("`{}`: {}", error.path(), error.inner()),
        None => error.inner().to_string(),
    };
    Code::InvalidField.because(detail.chars().take(1000).collect::<String>())
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default().as_bytes();
        let pairs = || serde_urlencoded::Deserializer::new(form_urlencoded::parse(query));
        let placed = |_| serde_path_to_error::deserialize(pairs()).map_err(|error| invalid(&error));
        T::deserialize(pairs()).or_else(placed).map(Self)
    }
}

/// The format that the Accept header asks for.
pub struct Accepted(pub ReplyFormat);

impl<S: Sync> FromRequestParts<S> for Accepted {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let is_csv =
            parts.headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/csv"));
        Ok(Self(if is_csv { ReplyFormat::Csv } else { ReplyFormat::Json }))
    }
}

pub struct Path<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| Code::NotFound.because(format!("{rejection}: /docs lists the routes")))
    }
}
