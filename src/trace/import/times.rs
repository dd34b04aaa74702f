//! Times as files spell them, read to the millisecond.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use serde::Deserialize;
use utoipa::ToSchema;

use super::numbers::{Numbers, is_blank};
use super::table::Fault;
use crate::error::quoted;
use crate::trace::time::Zone;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What a plain number counts, where it could be either.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    Seconds,
    /// A spreadsheet's days since 30 December 1899.
    Days,
}

/// The years 2000 to 2036 in a spreadsheet's days, and 1970 itself.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..50_000.0;
const SPREADSHEET_EPOCH: f64 = 25_569.0;

/// Each date's pattern, and the order that it presumes. Two-digit years come first, as `%Y` would take them too.
const DATES: [(&str, Option<DateOrder>); 18] = {
    use DateOrder::{DayFirst, MonthFirst};
    [
        ("%d.%m.%y", None),
        ("%d.%m.%Y", None),
        ("%d/%m/%y", Some(DayFirst)),
        ("%d/%m/%Y", Some(DayFirst)),
        ("%d-%m-%Y", Some(DayFirst)),
        ("%m/%d/%y", Some(MonthFirst)),
        ("%m/%d/%Y", Some(MonthFirst)),
        ("%m-%d-%Y", Some(MonthFirst)),
        ("%Y-%m-%d", None),
        ("%Y/%m/%d", None),
        ("%Y.%m.%d", None),
        ("%d-%b-%y", None),
        ("%d-%b-%Y", None),
        ("%d %b %Y", None),
        ("%d %B %Y", None),
        ("%b %d, %Y", None),
        ("%B %d, %Y", None),
        ("%a, %d %b %Y", None),
    ]
};
const CLOCKS: [&str; 6] =
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f %z", "%H:%M:%S%.f %:z"];

/// A time as written, before any zone is applied.
type Written = (DateTime, Option<Offset>);

fn by_pattern(cell: &str, date: &str) -> Option<Written> {
    let (parsed, length) = BrokenDownTime::parse_prefix(date, cell).ok()?;
    let date = parsed.to_date().ok().filter(|date| date.year() >= 1900)?;
    let rest = cell.get(length..)?;
    if rest.is_empty() {
        return Some((date.into(), None));
    }
    let clock = rest.strip_prefix([' ', 'T', ','])?.trim();
    let (clock, utc) = match ["Z", "UTC", "GMT"].iter().find_map(|name| clock.strip_suffix(name)) {
        Some(clock) => (clock.trim_end(), Some(Offset::UTC)),
        None => (clock, None),
    };
    let clock = clock.replace(['\u{202f}', '\u{a0}'], " ");
    let clock = CLOCKS.iter().find_map(|pattern| BrokenDownTime::parse(pattern, &clock).ok())?;
    Some((date.to_datetime(clock.to_time().ok()?), clock.offset().or(utc)))
}

/// Reads the times of one file.
pub struct Times {
    zone: Zone,
    numbers: Numbers,
    order: Option<DateOrder>,
    /// `None` if the file's numbers could be either.
    unit: Option<TimeUnit>,
    /// The pattern that last worked, which is tried first.
    pattern: Cell<usize>,
    assumed_zone: Cell<bool>,
}

impl Times {
    /// `cells` are looked at only if the order of day and month is neither given nor plain from the first ones.
    pub fn new(
        zone: Zone,
        numbers: Numbers,
        order: Option<DateOrder>,
        cells: impl Iterator<Item = String>,
    ) -> Self {
        let orders = |cell: String| -> Vec<_> {
            DATES
                .iter()
                .filter_map(|&(date, order)| order.filter(|_| by_pattern(&cell, date).is_some()))
                .collect()
        };
        let mut orders = cells.filter(|cell| !is_blank(cell)).map(orders).enumerate();
        let learn = || {
            let mut dated = false;
            let telling = orders.find(|(index, orders)| {
                dated |= !orders.is_empty();
                orders.len() == 1 || (*index > 50 && !dated)
            });
            telling.and_then(|(_, orders)| orders.first().copied())
        };
        Self {
            zone,
            numbers,
            order: order.or_else(learn),
            unit: Some(TimeUnit::Seconds),
            pattern: Cell::new(0),
            assumed_zone: Cell::new(false),
        }
    }

    /// Takes the unit as given, or as seconds unless all the first cells could be a spreadsheet's dates.
    pub fn counting(self, unit: Option<TimeUnit>, cells: impl Iterator<Item = String>) -> Self {
        let is_day = |cell: String| matches!(self.numbers.read(&cell), Ok(Some(number)) if SPREADSHEET_DAYS.contains(&number));
        let mut cells = cells.take(1000).filter(|cell| !is_blank(cell)).peekable();
        let ambiguous = cells.peek().is_some() && cells.all(is_day);
        Self { unit: unit.or(self.unit.filter(|_| !ambiguous)), ..self }
    }

    /// A note for the report, if any time was read in the default zone.
    pub fn assumption(&self) -> Option<String> {
        let note =
            || format!("times with no zone were read in {}; `timezone` sets another", self.zone.name());
        self.assumed_zone.get().then(note)
    }

    /// Reads a cell. Where clocks went back and a local time came twice, it is the first one from `earliest` on.
    pub fn read(&self, cell: &str, earliest: i64) -> Result<Option<i64>, Fault> {
        let invalid = || Fault::Row(format!("{} is not a time", quoted(cell)));
        let in_seconds = self.unit == Some(TimeUnit::Seconds);
        if in_seconds && let Ok(whole) = cell.parse::<i64>() {
            return epoch(whole as f64).map(Some).ok_or_else(invalid);
        }
        if is_blank(cell) {
            return Ok(None);
        }
        if in_seconds
            && !cell.contains(':')
            && let Ok(Some(number)) = self.numbers.read(cell)
        {
            if is_rounded(cell) {
                let remedy = "export the column as whole numbers or as dates";
                return Err(Fault::File(format!(
                    "{} has lost digits to a spreadsheet: {remedy}",
                    quoted(cell)
                )));
            }
            return epoch(number).map(Some).ok_or_else(invalid);
        }
        let (local, offset) = match self.days(cell)?.or_else(|| iso(cell)) {
            Some(written) => written,
            None => self.by_patterns(cell)?.ok_or_else(invalid)?,
        };
        let time = match offset {
            Some(offset) => offset.to_timestamp(local),
            None => {
                self.assumed_zone.set(true);
                let either = self.zone.0.to_ambiguous_timestamp(local);
                either
                    .compatible()
                    .and_then(|time| if time.as_millisecond() < earliest { either.later() } else { Ok(time) })
            }
        };
        time.map(|time| Some(time.as_millisecond())).map_err(|_| invalid())
    }

    fn days(&self, cell: &str) -> Result<Option<Written>, Fault> {
        if self.unit == Some(TimeUnit::Seconds) {
            return Ok(None);
        }
        let Ok(Some(days)) = self.numbers.read(cell) else { return Ok(None) };
        if self.unit.is_none() {
            let remedy = "set `time_unit=days` or `time_unit=seconds`";
            return Err(Fault::File(format!("{} could be a spreadsheet's date: {remedy}", quoted(cell))));
        }
        let local = Timestamp::from_second(((days - SPREADSHEET_EPOCH) * 86_400.0).round() as i64).ok();
        Ok(local.map(|local| (Offset::UTC.to_datetime(local), None)))
    }

    fn by_patterns(&self, cell: &str) -> Result<Option<Written>, Fault> {
        for index in std::iter::once(self.pattern.get()).chain(0..DATES.len()) {
            let (date, order) = DATES[index];
            if order.is_some() && self.order.is_some() && order != self.order {
                continue;
            }
            let Some(written) = by_pattern(cell, date) else { continue };
            if order.is_some() && self.order.is_none() {
                let remedy = "set `date_order=day-first` or `date_order=month-first`";
                return Err(Fault::File(format!(
                    "in dates such as {} the day could be the month: {remedy}",
                    quoted(cell)
                )));
            }
            self.pattern.set(index);
            return Ok(Some(written));
        }
        Ok(None)
    }
}

fn iso(cell: &str) -> Option<Written> {
    let pieces = jiff::fmt::temporal::Pieces::parse(cell).ok()?;
    Some((pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset()))
}

/// Whether a number is in scientific notation with too few digits to name a second, as in `1.7E+09`.
fn is_rounded(cell: &str) -> bool {
    cell.split_once(['E', 'e']).is_some_and(|(digits, _)| digits.len() < 8 && cell.contains('E'))
}

/// Seconds, milliseconds, microseconds and nanoseconds since the epoch differ enough in size to tell apart.
fn epoch(number: f64) -> Option<i64> {
    let milliseconds = match number.abs() {
        ..1e11 => number * 1e3,
        ..1e14 => number,
        ..1e17 => number / 1e3,
        _ => number / 1e6,
    };
    Timestamp::from_millisecond(milliseconds.round() as i64).ok().map(Timestamp::as_millisecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(zone: &str, cells: &[&str]) -> Times {
        Times::new(zone.parse().unwrap(), Numbers(None), None, cells.iter().map(|&cell| cell.into()))
    }

    #[test]
    fn every_spelling_gives_the_same_moment() {
        let cells = [
            "1700000100",
            "1700000100000",
            "1700000100000000",
            "1700000100000000000",
            "1700000100.0",
            "2023-11-14T22:15:00Z",
            "2023-11-14 22:15:00+00:00",
            "2023-11-14 22:15:00 UTC",
            "2023-11-14 23:15",
            "2023/11/14 23:15:00",
            "14.11.2023 23:15:00",
            "14/11/2023 23:15",
            "11/14/23 11:15 PM",
            "14-Nov-2023 23:15",
            "Nov 14, 2023 11:15:00 PM",
            "2023-11-14 17:15:00 -0500",
        ];
        for cell in cells {
            assert_eq!(times("Europe/Paris", &[cell]).read(cell, 0), Ok(Some(1_700_000_100_000)), "{cell}");
        }
    }

    #[test]
    fn day_and_month_are_told_apart_by_other_rows_or_refused() {
        let first = "01/02/2024 00:00";
        assert_eq!(times("UTC", &[first, "13/02/2024 00:00"]).read(first, 0), Ok(Some(1_706_745_600_000)));
        assert_eq!(times("UTC", &[first, "01/13/2024 00:00"]).read(first, 0), Ok(Some(1_704_153_600_000)));
        assert!(
            matches!(times("UTC", &[first]).read(first, 0), Err(Fault::File(why)) if why.contains("date_order"))
        );
    }

    #[test]
    fn hour_that_comes_twice_follows_the_row_before() {
        let times = times("Europe/Paris", &[]);
        let first = times.read("2023-10-29 02:30", 0).unwrap().unwrap();
        assert_eq!(times.read("2023-10-29 02:30", first + 1), Ok(Some(first + 3_600_000)));
    }
}
