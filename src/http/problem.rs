//! The one mapping from errors to HTTP: RFC 9457 problem details.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Code, Error};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Serialize, ToSchema)]
pub struct Problem {
    #[schema(example = "about:blank")]
    r#type: &'static str,
    title: &'static str,
    status: u16,
    code: Code,
    /// The cause, and the remedy.
    detail: String,
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::MalformedRequest | Code::TooManySeries => StatusCode::BAD_REQUEST,
        Code::InvalidField | Code::InvalidFile | Code::NotEnoughData | Code::SeenInTraining => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::NameTaken | Code::InUse | Code::AlreadyFinished => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        Code::StaleData
        | Code::SourceUnavailable
        | Code::TimedOut
        | Code::Overloaded
        | Code::DatabaseUnavailable
        | Code::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let code = self.code;
        let detail = match code {
            Code::Internal => {
                "the service failed unexpectedly: its log has the cause, under this reply's x-request-id"
                    .into()
            }
            _ => self.detail.clone(),
        };
        let status = status(code);
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem { r#type: "about:blank", title, status: status.as_u16(), code, detail };
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(problem)).into_response();
        let advice: &[_] = match status {
            // The second makes a browser ask for the token.
            StatusCode::UNAUTHORIZED => {
                &[(WWW_AUTHENTICATE, "Bearer"), (WWW_AUTHENTICATE, r#"Basic realm="Tracecast""#)]
            }
            StatusCode::SERVICE_UNAVAILABLE => &[(RETRY_AFTER, "1")],
            _ => &[],
        };
        for (name, value) in advice {
            response.headers_mut().append(name, HeaderValue::from_static(value));
        }
        // For the log.
        response.extensions_mut().insert(self);
        response
    }
}
