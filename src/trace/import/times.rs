//! Times as files spell them, read to the millisecond.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use serde::Deserialize;
use utoipa::ToSchema;

use super::Options;
use super::numbers::{Numbers, is_blank};
use super::report::Tally;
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
    Milliseconds,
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

/// Whether a cell is a date, with or without a time of day.
pub fn is_date(cell: &str) -> bool {
    cell.contains(['-', '/', '.', ' '])
        && (iso(cell).is_some() || DATES.iter().any(|(date, _)| by_pattern(cell, date).is_some()))
}

/// A date written as digits alone: `20240113`, `202401130830` or `20240113083000`.
fn compact(cell: &str) -> Option<Written> {
    let padding = ["000000", "00", ""][[8, 12, 14].iter().position(|&length| length == cell.len())?];
    let local = DateTime::strptime("%Y%m%d%H%M%S", format!("{cell}{padding}")).ok()?;
    (1990..2100).contains(&local.year()).then_some((local, None))
}

/// The order of day and month, from the first date that can be read in one order only.
fn learn_order<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DateOrder> {
    let (mut dated, mut previous) = (false, "");
    for (index, cell) in cells.enumerate() {
        let day = cell.split([' ', 'T']).next().unwrap_or_default();
        if day != std::mem::replace(&mut previous, day) {
            let mut orders =
                DATES.iter().filter_map(|&(date, order)| order.filter(|_| by_pattern(cell, date).is_some()));
            match (orders.next(), orders.next()) {
                (Some(order), None) => return Some(order),
                (first, _) => dated |= first.is_some(),
            }
        }
        if index > 50 && !dated {
            break;
        }
    }
    None
}

/// What the rows around a time say about it, for a local time that came twice because clocks went back.
#[derive(Debug, Clone, Copy)]
pub enum Hint {
    /// It is the first one from this millisecond on.
    From(i64),
    /// It is the last one before this millisecond.
    Before(i64),
}

/// What a file's plain numbers are.
#[derive(Clone, Copy, PartialEq)]
enum Digits {
    Counting(TimeUnit),
    Dates,
    /// Seconds, or a spreadsheet's days.
    Either,
}

/// Reads the times of one file.
pub struct Times {
    zone: Zone,
    numbers: Numbers,
    order: Option<DateOrder>,
    digits: Digits,
    /// The millisecond that numbers count from, if not the epoch.
    origin: Option<i64>,
    /// The pattern that last worked, which is tried first.
    pattern: Cell<usize>,
    assumed_zone: Cell<bool>,
    unit_read: Cell<Option<&'static str>>,
}

impl Times {
    /// Learns from the first `cells` what the options do not say.
    pub fn new<'a>(
        zone: Zone,
        numbers: Numbers,
        options: &Options,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> Self {
        let cells = cells.filter(|cell| !is_blank(cell));
        let all = |test: &dyn Fn(&str) -> bool| {
            cells.clone().next().is_some() && cells.clone().take(1000).all(test)
        };
        let is_day =
            |cell: &str| matches!(numbers.read(cell), Ok(Some(number)) if SPREADSHEET_DAYS.contains(&number));
        let digits = match options.time_unit.or(options.origin.map(|_| TimeUnit::Seconds)) {
            Some(unit) => Digits::Counting(unit),
            None if all(&is_day) => Digits::Either,
            None if all(&|cell| compact(cell).is_some()) => Digits::Dates,
            None => Digits::Counting(TimeUnit::Seconds),
        };
        Self {
            zone,
            numbers,
            order: options.date_order.or_else(|| learn_order(cells)),
            digits,
            origin: options.origin.map(|origin| origin.0 * 1000),
            pattern: Cell::new(0),
            assumed_zone: Cell::new(false),
            unit_read: Cell::new(None),
        }
    }

    /// Settles that small numbers are seconds, where the format or the trace says so.
    pub fn count_seconds(&mut self) {
        if !matches!(self.digits, Digits::Counting(_)) {
            self.digits = Digits::Counting(TimeUnit::Seconds);
        }
    }

    /// Says what was assumed.
    pub fn report(&self, tally: &mut Tally) {
        tally.time_unit = tally.time_unit.or(self.unit_read.get());
        if self.assumed_zone.get() {
            tally.note(format!(
                "times with no zone were read in {}; `timezone` sets another",
                self.zone.name()
            ));
        }
    }

    pub fn read(&self, cell: &str, hint: Hint) -> Result<Option<i64>, Fault> {
        let invalid = || Fault::Row(format!("{} is not a time", quoted(cell)));
        let number = match cell.parse::<i64>() {
            Ok(whole) => Some(whole as f64),
            Err(_) if is_blank(cell) => return Ok(None),
            Err(_) if cell.contains(':') => None,
            Err(_) => self.numbers.read(cell).ok().flatten(),
        };
        let (unit, written) = match (number, self.digits) {
            (None, _) => ("dates", iso(cell).map_or_else(|| self.by_patterns(cell), |iso| Ok(Some(iso)))?),
            (Some(_), _) if is_rounded(cell) => {
                let remedy = "export the column as whole numbers or as dates";
                return Err(Fault::File(format!(
                    "{} has lost digits to a spreadsheet: {remedy}",
                    quoted(cell)
                )));
            }
            (Some(_), Digits::Either) => {
                let remedy = "set `time_unit=days` or `time_unit=seconds`";
                return Err(Fault::File(format!("{} could be a spreadsheet's date: {remedy}", quoted(cell))));
            }
            (Some(_), Digits::Dates) => ("dates", compact(cell)),
            (Some(days), Digits::Counting(TimeUnit::Days)) => {
                let local =
                    Timestamp::from_second(((days - SPREADSHEET_EPOCH) * 86_400.0).round() as i64).ok();
                ("days", local.map(|local| (Offset::UTC.to_datetime(local), None)))
            }
            (Some(number), Digits::Counting(unit)) => {
                return self.count(number, unit).map(Some).ok_or_else(invalid);
            }
        };
        self.unit_read.set(Some(unit));
        let time = written.and_then(|written| self.place(written, hint));
        time.map(Some).ok_or_else(invalid)
    }

    /// Seconds, milliseconds, microseconds and nanoseconds since the epoch differ enough in size to tell apart.
    fn count(&self, number: f64, unit: TimeUnit) -> Option<i64> {
        let (name, milliseconds) = match number.abs() {
            ..1e11 if unit == TimeUnit::Seconds => ("seconds", number * 1e3),
            ..1e14 => ("milliseconds", number),
            ..1e17 => ("microseconds", number / 1e3),
            _ => ("nanoseconds", number / 1e6),
        };
        self.unit_read.set(Some(name));
        let time = (milliseconds.round() as i64).checked_add(self.origin.unwrap_or(0))?;
        Timestamp::from_millisecond(time).ok().map(Timestamp::as_millisecond)
    }

    fn place(&self, (local, offset): Written, hint: Hint) -> Option<i64> {
        if let Some(offset) = offset {
            return offset.to_timestamp(local).ok().map(Timestamp::as_millisecond);
        }
        self.assumed_zone.set(true);
        let either = self.zone.0.to_ambiguous_timestamp(local);
        let first = either.compatible().ok()?.as_millisecond();
        if !either.is_ambiguous() {
            return Some(first);
        }
        let second = either.later().ok()?.as_millisecond();
        Some(match hint {
            Hint::From(earliest) if first < earliest => second,
            Hint::Before(latest) if second < latest => second,
            _ => first,
        })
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
    cell.bytes().position(|byte| byte == b'E').is_some_and(|digits| digits < 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(zone: &str, cells: &[&str]) -> Times {
        Times::new(zone.parse().unwrap(), Numbers(None), &Options::default(), cells.iter().copied())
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
            "20231114231500",
            "2023/11/14 23:15:00",
            "14.11.2023 23:15:00",
            "14/11/2023 23:15",
            "11/14/23 11:15 PM",
            "14-Nov-2023 23:15",
            "Nov 14, 2023 11:15:00 PM",
            "2023-11-14 17:15:00 -0500",
        ];
        for cell in cells {
            assert_eq!(
                times("Europe/Paris", &[cell]).read(cell, Hint::From(0)),
                Ok(Some(1_700_000_100_000)),
                "{cell}"
            );
        }
    }

    #[test]
    fn day_and_month_are_told_apart_by_other_rows_or_refused() {
        let first = "01/02/2024 00:00";
        assert_eq!(
            times("UTC", &[first, "13/02/2024 00:00"]).read(first, Hint::From(0)),
            Ok(Some(1_706_745_600_000))
        );
        assert_eq!(
            times("UTC", &[first, "01/13/2024 00:00"]).read(first, Hint::From(0)),
            Ok(Some(1_704_153_600_000))
        );
        assert!(
            matches!(times("UTC", &[first]).read(first, Hint::From(0)), Err(Fault::File(why)) if why.contains("date_order"))
        );
    }

    #[test]
    fn hour_that_comes_twice_follows_the_row_before() {
        let times = times("Europe/Paris", &[]);
        let first = times.read("2023-10-29 02:30", Hint::From(0)).unwrap().unwrap();
        assert_eq!(times.read("2023-10-29 02:30", Hint::From(first + 1)), Ok(Some(first + 3_600_000)));
        for (before, expected) in [(first + 3_600_001, first + 3_600_000), (first + 3_600_000, first)] {
            assert_eq!(times.read("2023-10-29 02:30", Hint::Before(before)), Ok(Some(expected)));
        }
    }
}
