//! Moments, durations and time zones, as the API spells them. Inside, they are Unix seconds.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::error::quoted;

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
pub const WEEK: i64 = 7 * DAY;

/// The start of the year 9000. Later times could not be printed once a horizon is added.
const LAST: i64 = 221_845_392_000;

/// The day of the week of a local time, from 0 for Monday. 1 January 1970 was a Thursday.
pub fn weekday(local: i64) -> usize {
    (local.div_euclid(DAY) + 3).rem_euclid(7) as usize
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_second())
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A query string turns the plus of an offset into a space.
        let restored =
            || text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
        let seconds = match text.parse::<f64>() {
            Ok(number) => number.is_finite().then_some(number.floor() as i64),
            Err(_) => text.parse().ok().or_else(restored).map(Timestamp::as_second),
        };
        seconds.filter(|seconds| seconds.unsigned_abs() < LAST as u64).map(Self).ok_or_else(|| {
            format!(
                "{} is not a time: give Unix seconds, or RFC 3339 such as 2024-05-01T12:00:00Z",
                quoted(text)
            )
        })
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Timestamp::from_second(self.0) {
            Ok(timestamp) => timestamp.fmt(formatter),
            Err(_) => self.0.fmt(formatter),
        }
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A positive duration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Seconds(pub i64);

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelled = || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
        let seconds = text.parse::<f64>().ok().or_else(|| spelled().map(|duration| duration.as_secs_f64()));
        match seconds {
            Some(seconds) if seconds.fract() == 0.0 && (1.0..=(366 * DAY) as f64).contains(&seconds) => {
                Ok(Self(seconds as i64))
            }
            _ => Err(format!(
                "{} is not a duration from a second to a year: give whole seconds, or a form such as 5m or 1h",
                quoted(text)
            )),
        }
    }
}

/// An IANA time zone.
#[derive(Debug, Clone, PartialEq)]
pub struct Zone(pub TimeZone);

impl Zone {
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// What a clock in this zone shows at `time`, as seconds since it showed 1970.
    pub fn local(&self, time: i64) -> i64 {
        time + Timestamp::from_second(time).map_or(0, |time| i64::from(self.0.to_offset(time).seconds()))
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        TimeZone::get(name).map(Self).map_err(|_| {
            format!("{} is not a time zone: give an IANA name such as Europe/Paris", quoted(name))
        })
    }
}

impl Serialize for Zone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A JSON string or number, as text.
#[derive(Debug, Clone)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a string or a number")),
        }
    }
}

/// Reads a type from a string or a number through `FromStr`, and describes it in the API's spec.
macro_rules! spelled {
    ($name:ident, [$($json:ident),+], $description:literal, $example:literal) => {
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Text::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
            }
        }

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                let types = SchemaType::from_iter([$(Type::$json),+]);
                ObjectBuilder::new().schema_type(types).description(Some($description)).examples([$example]).into()
            }
        }

        impl ToSchema for $name {
            fn name() -> Cow<'static, str> {
                stringify!($name).into()
            }
        }
    };
}

spelled!(
    Time,
    [String, Number],
    "Unix seconds or RFC 3339. Replies use RFC 3339 in UTC.",
    "2024-05-01T12:00:00Z"
);
spelled!(Seconds, [String, Integer], "Seconds, or a form such as `5m` or `1h`. Replies use seconds.", "1h");
spelled!(Zone, [String], "An IANA time zone.", "Europe/Paris");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_agrees() {
        for text in ["1700000100", "1700000100.5", "2023-11-14T22:15:00Z", "2023-11-15T03:45:00 05:30"] {
            assert_eq!(text.parse(), Ok(Time(1_700_000_100)), "{text}");
        }
        assert_eq!(Time(1_700_000_100).to_string(), "2023-11-14T22:15:00Z");
        for text in ["", "NaN", "1700000100000", "2023-11-14 22:15"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn durations_are_whole_and_positive() {
        for (text, seconds) in [("300", 300), ("5m", 300), ("1h30m", 5400), ("1d", DAY), ("1w", WEEK)] {
            assert_eq!(text.parse(), Ok(Seconds(seconds)));
        }
        for text in ["0", "-5m", "0.5", "1mo", "soon"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
