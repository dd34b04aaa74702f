//! What people know and a forecast cannot: floors for planned events, and overrides.

use std::ops::RangeInclusive;

use jiff::civil;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use crate::trace::time::{DAY, Seconds, Time, Zone, weekday};

/// The least that a scaler answers during a period, or at the same hours of some days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    pub value: f64,
    /// By default it holds at once.
    pub from: Option<Time>,
    /// Required, unless the floor is `daily`.
    pub until: Option<Time>,
    pub daily: Option<Daily>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Daily {
    #[schema(value_type = String, example = "08:00")]
    pub from: civil::Time,
    /// At or before `from`, it is on the next day.
    #[schema(value_type = String, example = "18:00")]
    pub to: civil::Time,
    /// The days on which it begins. By default all.
    pub days: Option<Vec<Day>>,
    /// By default the trace's.
    pub timezone: Option<Zone>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

/// A value that a scaler answers whatever its data and bounds, until it expires.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Override {
    pub value: f64,
    pub until: Time,
    pub reason: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"value": 40, "for": "2h", "reason": "product launch"}))]
pub struct OverrideRequest {
    pub value: f64,
    /// When it expires. Give this or `for`.
    pub until: Option<Time>,
    #[serde(rename = "for")]
    pub duration: Option<Seconds>,
    pub reason: Option<String>,
}

/// KEDA counts in thousandths, in 64 bits.
const LARGEST: f64 = 1e15;

pub(super) fn check_amount(field: &str, amount: f64) -> Result<()> {
    if !(0.0..=LARGEST).contains(&amount) {
        refuse!(InvalidField, "`{field}` is {amount}: give a number from 0 to {LARGEST:e}");
    }
    Ok(())
}

impl OverrideRequest {
    pub fn at(self, now: i64) -> Result<Override> {
        check_amount("value", self.value)?;
        let until = match (self.until, self.duration) {
            (Some(until), None) => until,
            (None, Some(duration)) => Time(now + duration.0),
            _ => refuse!(InvalidField, "an override must expire: give either `until` or `for`"),
        };
        if until.0 <= now {
            refuse!(InvalidField, "`until` is {until}, which has passed: give a later time");
        }
        Ok(Override { value: self.value, until, reason: self.reason })
    }
}

impl Floor {
    pub(super) fn check(&self) -> Result<()> {
        check_amount("floors.value", self.value)?;
        if self.until.is_none() && self.daily.is_none() {
            refuse!(
                InvalidField,
                "each of `floors` needs `until` or `daily`: for a lasting floor, set `min`"
            );
        }
        if self.from.zip(self.until).is_some_and(|(from, until)| from >= until) {
            refuse!(InvalidField, "one of `floors` has `from` at or after `until`: swap them");
        }
        Ok(())
    }

    /// Whether it holds at any moment of a period.
    pub(super) fn touches(&self, period: &RangeInclusive<i64>, zone: &Zone) -> bool {
        let first = self.from.map_or(*period.start(), |from| from.0.max(*period.start()));
        let last = self.until.map_or(*period.end(), |until| (until.0 - 1).min(*period.end()));
        first <= last && self.daily.as_ref().is_none_or(|daily| daily.touches(first, last, zone))
    }
}

impl Daily {
    fn touches(&self, first: i64, last: i64, zone: &Zone) -> bool {
        let zone = self.timezone.as_ref().unwrap_or(zone);
        // When clocks go back, the later moment can show the earlier time.
        let (a, b) = (zone.local(first), zone.local(last));
        let (first, last) = (a.min(b), a.max(b));
        let [from, to] =
            [self.from, self.to].map(|time| time.duration_since(civil::Time::midnight()).as_secs());
        let length = (to - from - 1).rem_euclid(DAY) + 1;
        (first.div_euclid(DAY) - 1..=last.div_euclid(DAY)).map(|day| day * DAY + from).any(|begins| {
            let is_its_day = |days: &Vec<Day>| days.iter().any(|&day| day as usize == weekday(begins));
            begins <= last && first < begins + length && self.days.as_ref().is_none_or(is_its_day)
        })
    }
}
