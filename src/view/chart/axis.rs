//! Axes: their range, and where their ticks fall.

use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::trace::series::floor;
use crate::trace::time::{DAY, HOUR, WEEK};
use crate::view::words;

const CLOCK_STEPS: [i64; 13] =
    [1, 10, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, WEEK, 2 * WEEK];
const MONTH: i64 = 31 * DAY;
/// The first in Unix time.
const MONDAY: i64 = 4 * DAY;

/// What an axis counts. The text is its caption.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Unix seconds, shown in UTC.
    Time,
    Number(&'static str),
    /// From 0 for Monday.
    Weekday,
    /// Whole numbers only.
    Count(&'static str),
    Share(&'static str),
}

impl Scale {
    pub(super) fn caption(self) -> &'static str {
        match self {
            Self::Time | Self::Weekday => "",
            Self::Number(caption) | Self::Count(caption) | Self::Share(caption) => caption,
        }
    }

    pub(super) fn value(self, value: f64) -> String {
        match self {
            Self::Time => words::moment(value as i64) + " UTC",
            Self::Number(_) | Self::Count(_) => words::number(value),
            Self::Share(_) => words::percent(value),
            Self::Weekday => words::date(MONDAY + value as i64 * DAY, "%a"),
        }
    }

    /// A value, with what it is of.
    pub(super) fn place(self, value: f64) -> String {
        match self.caption() {
            "" => self.value(value),
            caption => format!("{caption}: {}", self.value(value)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    scale: Scale,
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// It has some length even if the values have none, and a finite one.
    pub fn over(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let values = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e30, 1e30));
        let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or_default();
        let is_point = high - low < 1e-12 * low.abs().max(1.0);
        Self { scale, low, high: if is_point { low + (1e-6 * low.abs()).max(1.0) } else { high } }
    }

    /// With a little room beyond the values, but not beyond zero.
    pub fn padded(self) -> Self {
        Self { low: 1.06 * self.low, high: 1.06 * self.high, ..self }
    }

    /// How far along a value is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Round times: of the clock, on Mondays, or at the start of months.
    fn times(&self, most: usize) -> Vec<i64> {
        let (from, to) = (self.low.ceil() as i64, self.high as i64);
        let least = (to - from) / most.max(1) as i64;
        if let Some(step) = CLOCK_STEPS.into_iter().find(|&step| step > least) {
            let monday = if step >= WEEK { MONDAY } else { 0 };
            return (floor(from - monday + step - 1, step) + monday..=to).step_by(step as usize).collect();
        }
        let months = [1, 2, 3, 6].into_iter().find(|months| months * MONTH > least);
        let months = months.unwrap_or(12 * (least / (12 * MONTH) + 1));
        let year = words::date(from, "%Y").parse().ok().and_then(|year| Date::new(year, 1, 1).ok());
        let starts = year.into_iter().flat_map(|year| year.series(months.months()));
        let starts =
            starts.filter_map(|date| Some(TimeZone::UTC.to_timestamp(date.into()).ok()?.as_second()));
        starts.skip_while(|&time| time < from).take_while(|&time| time <= to).collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (f64::from(to - from) * self.share(*value).clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let round = |hint| RangedCoordf64::from(self.range()).key_points(hint);
        match self.scale {
            _ if hint.weight().allow_light_points() => Vec::new(),
            Scale::Time => self.times(hint.max_num_points()).into_iter().map(|time| time as f64).collect(),
            Scale::Weekday => (0..7).map(f64::from).collect(),
            Scale::Count(_) => round(hint).into_iter().filter(|tick| tick.fract() == 0.0).collect(),
            Scale::Number(_) | Scale::Share(_) => round(hint),
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        let pattern = match value as i64 {
            time if time % 60 != 0 => "%H:%M:%S",
            time if time % DAY != 0 => "%H:%M",
            _ if self.high - self.low > (6 * MONTH) as f64 && words::date(value as i64, "%d") == "01" => {
                "%b %Y"
            }
            _ => "%-d %b",
        };
        match self.scale {
            Scale::Time => words::date(value as i64, pattern),
            Scale::Number(_) | Scale::Count(_) => words::tick(value),
            Scale::Weekday => self.scale.value(value),
            Scale::Share(_) => words::tick(100.0 * value) + "%",
        }
    }
}
