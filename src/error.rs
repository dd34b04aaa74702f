//! The error that every layer returns: a stable code, and a sentence with the cause and the remedy.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize, ToSchema)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    pub detail: String,
}

/// What went wrong, for programs to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    MalformedRequest,
    InvalidField,
    InvalidFile,
    NotEnoughData,
    SeenInTraining,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NameTaken,
    InUse,
    AlreadyFinished,
    TooLarge,
    TooManySeries,
    UnsupportedMediaType,
    StaleData,
    SourceUnavailable,
    TimedOut,
    Overloaded,
    DatabaseUnavailable,
    Interrupted,
    Internal,
}

impl Code {
    pub fn because(self, detail: impl Into<String>) -> Error {
        Error { code: self, detail: detail.into() }
    }
}

impl Error {
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Code::Internal.because(cause.to_string())
    }
}

/// Returns an error with a code and a formatted detail.
macro_rules! refuse {
    ($code:ident, $($detail:tt)+) => {
        return Err($crate::error::Code::$code.because(format!($($detail)+)))
    };
}
pub(crate) use refuse;

/// Names for a message: quoted, and cut short where there are many.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A user's text for a message: quoted, escaped and short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
