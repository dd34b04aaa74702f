//! Numbers as files spell them: with either decimal mark, thousands marks and units.

use serde::Deserialize;
use utoipa::ToSchema;

use super::table::Fault;
use crate::error::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The decimal mark and the thousands mark.
    fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    fn read(self, digits: &str) -> Option<f64> {
        let (decimal, thousands) = self.marks();
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        let mut groups = whole.split(|c| c == thousands || is_spacer(c));
        let lead = groups.next()?.trim_start_matches(['-', '+']);
        let mut groups = groups.peekable();
        if groups.peek().is_some()
            && !((1..=3).contains(&lead.len())
                && lead != "0"
                && groups.all(|g| g.len() == 3 && g.bytes().all(|b| b.is_ascii_digit())))
        {
            return None;
        }
        let mut plain: String = whole.chars().filter(|&c| c != thousands && !is_spacer(c)).collect();
        if digits.contains(decimal) {
            plain.extend([".", fraction]);
        }
        plain.parse().ok()
    }
}

fn is_spacer(c: char) -> bool {
    matches!(c, ' ' | '\'' | '’' | '\u{a0}' | '\u{202f}')
}

/// Whether a cell says that there is no value.
pub fn is_blank(cell: &str) -> bool {
    const WORDS: [&str; 20] = [
        "-",
        "--",
        "na",
        "n/a",
        "#n/a",
        "nan",
        "null",
        "\\n",
        "none",
        "unknown",
        "undefined",
        "inf",
        "+inf",
        "-inf",
        "infinity",
        "-infinity",
        "unlimited",
        "partition_limit",
        "invalid",
        "nat",
    ];
    cell.as_bytes().first().is_none_or(|first| {
        !first.is_ascii_digit() && WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
    })
}

/// Whether a cell is a number under either convention.
pub fn is_number(cell: &str) -> bool {
    !is_blank(cell) && readings(cell) != [None, None]
}

/// The cell's value if a point is the decimal mark, and if a comma is.
fn readings(cell: &str) -> [Option<f64>; 2] {
    let cell = cell.replace('−', "-");
    let (digits, unit) =
        cell.split_at(cell.rfind(|c: char| c.is_ascii_digit() || c == '.').map_or(0, |last| last + 1));
    [Decimal::Point, Decimal::Comma].map(|decimal| Some(decimal.read(digits)? * factor(unit.trim())?))
}

/// How many base units a unit is. Percentages stay percentages.
fn factor(unit: &str) -> Option<f64> {
    const PREFIXES: [(&str, f64); 16] = [
        ("Ki", 1024.0),
        ("Mi", 1048576.0),
        ("Gi", 1073741824.0),
        ("Ti", 1099511627776.0),
        ("Pi", 1125899906842624.0),
        ("Mil", 1e6),
        ("Bil", 1e9),
        ("Tri", 1e12),
        ("Quadr", 1e15),
        ("k", 1e3),
        ("K", 1e3),
        ("M", 1e6),
        ("G", 1e9),
        ("T", 1e12),
        ("P", 1e15),
        ("", 1.0),
    ];
    const BASES: [&str; 18] = [
        "", "B", "b", "bit", "bps", "Bps", "p", "Hz", "W", "req", "ops", "io", "iops", "c", "rd", "wr", "°C",
        "%",
    ];
    let unit = unit.strip_suffix("/s").unwrap_or(unit);
    let prefixed = |(prefix, factor): &(&str, f64)| {
        BASES.contains(&unit.strip_prefix(prefix)?.trim()).then_some(*factor)
    };
    time_unit(unit).or_else(|| PREFIXES.iter().find_map(prefixed))
}

/// How many seconds a unit is.
pub fn time_unit(unit: &str) -> Option<f64> {
    match unit {
        "ns" => Some(1e-9),
        "µs" | "μs" | "us" => Some(1e-6),
        "ms" => Some(1e-3),
        "s" | "sec" | "secs" | "seconds" => Some(1.0),
        "min" | "mins" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        "d" | "day" | "days" => Some(86400.0),
        "week" | "weeks" => Some(604800.0),
        _ => None,
    }
}

/// The largest magnitude that is accepted, so that sums and squares stay finite.
pub const LARGEST: f64 = 1e30;

/// Reads the numbers of one file.
#[derive(Clone, Copy)]
pub struct Numbers(pub Option<Decimal>);

impl Numbers {
    /// Takes the convention from the cells that only one convention can read.
    pub fn learn<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let marked = cells.filter(|cell| cell.contains(['.', ','])).take(20_000);
        let votes = marked.filter_map(|cell| match readings(cell) {
            [Some(_), None] => Some(1),
            [None, Some(_)] => Some(-1),
            _ => None,
        });
        Self(match votes.take(101).sum::<i32>() {
            0 => None,
            1.. => Some(Decimal::Point),
            _ => Some(Decimal::Comma),
        })
    }

    /// Refuses a cell that would be another number with the other decimal mark, unless the mark is known.
    pub fn check(self, cell: &str) -> Result<(), Fault> {
        match (self.0, readings(cell)) {
            (None, [Some(point), Some(comma)]) if point != comma => {
                let remedy = "set `decimal=point` or `decimal=comma`";
                Err(Fault::File(format!("{} could be {point} or {comma}: {remedy}", quoted(cell))))
            }
            _ => Ok(()),
        }
    }

    pub fn read(self, cell: &str) -> Result<Option<f64>, Fault> {
        let plain =
            fast_float2::parse(cell).ok().filter(|_| self.0 != Some(Decimal::Comma) || !cell.contains('.'));
        let number = match plain {
            Some(number) => number,
            None if is_blank(cell) => return Ok(None),
            None if cell.contains(',')
                && let Err(fault) = self.check(cell) =>
            {
                return Err(fault);
            }
            None => match (readings(cell), self.0) {
                ([_, Some(number)], Some(Decimal::Comma))
                | ([Some(number), _], _)
                | ([_, Some(number)], _) => number,
                _ => return Err(Fault::Row(format!("{} is not a number", quoted(cell)))),
            },
        };
        if number.is_finite() && number.abs() > LARGEST {
            return Err(Fault::Row(format!("{} is beyond the limit of {LARGEST:e}", quoted(cell))));
        }
        Ok(number.is_finite().then_some(number))
    }

    /// Reads a quantity. `unit` is what a bare number counts, in base units, where the header says.
    pub fn quantity(self, cell: &str, unit: Option<f64>) -> Result<Option<f64>, Fault> {
        let bare = cell.ends_with(|c: char| c.is_ascii_digit());
        Ok(self.read(cell)?.map(|number| number * unit.filter(|_| bare).unwrap_or(1.0)))
    }

    /// Reads a length of time in seconds: a quantity, or a clock such as `1-02:03:04`, `1 day, 2:03:04` or `03:04.5`.
    pub fn duration(self, cell: &str, unit: Option<f64>) -> Result<Option<f64>, Fault> {
        if !cell.contains(':') {
            return self.quantity(cell, unit);
        }
        let (days, clock) = cell.rsplit_once(['-', ' ']).map_or((None, cell), |(d, clock)| (Some(d), clock));
        let days = days.map(|days| days.trim_end_matches([',', 's']).trim_end_matches(" day"));
        let number = |text: &str| {
            let number =
                text.replace(',', ".").parse::<f64>().ok().filter(|number| (0.0..1e12).contains(number));
            number.ok_or_else(|| Fault::Row(format!("{} is not a length of time", quoted(cell))))
        };
        let parts = clock.split(':').map(number).collect::<Result<Vec<_>, _>>()?;
        let seconds = match parts[..] {
            [hours, minutes, seconds] => hours * 3600.0 + minutes * 60.0 + seconds,
            [hours, minutes] if days.is_some() || unit == Some(3600.0) => hours * 3600.0 + minutes * 60.0,
            [minutes, seconds] if unit.is_some() || clock.contains('.') => minutes * 60.0 + seconds,
            [_, _] => {
                let remedy = "give the unit with `map`, as in `run_time[h]:COLUMN` or `run_time[min]:COLUMN`";
                return Err(Fault::File(format!(
                    "{} could begin with hours or minutes: {remedy}",
                    quoted(cell)
                )));
            }
            _ => number("")?,
        };
        Ok(Some(days.map_or(Ok(0.0), number)? * 86400.0 + seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> Result<Option<f64>, Fault> {
        Numbers::learn(cells.iter().copied()).read(cells[0])
    }

    #[test]
    fn spellings_and_units_give_base_values() {
        let cases = [
            ("1234.5", 1234.5),
            ("1,234.5", 1234.5),
            ("1.234,5", 1234.5),
            ("1 234,5", 1234.5),
            ("0,125", 0.125),
            ("2.09E7", 2.09e7),
            ("2,5E3", 2500.0),
            ("105 Mb/s", 105e6),
            ("1.5 GiB", 1610612736.0),
            ("1.5 Tri", 1.5e12),
            ("12.5%", 12.5),
            ("250 ms", 0.25),
            ("−3", -3.0),
        ];
        for (cell, value) in cases {
            assert_eq!(read(&[cell]), Ok(Some(value)), "{cell}");
        }
        for cell in ["", "NaN", "+Inf", "undefined", "N/A"] {
            assert_eq!(read(&[cell]), Ok(None), "{cell}");
        }
        for cell in ["abc", "1,2,3", "5 apples", "1e99"] {
            assert!(matches!(read(&[cell]), Err(Fault::Row(_))), "{cell}");
        }
    }

    #[test]
    fn lengths_of_time_give_seconds() {
        let cases = [
            ("1-02:03:04", None, 93784.0),
            ("1 day, 2:03:04", None, 93784.0),
            ("0 days 00:00:07", None, 7.0),
            ("03:04.500", None, 184.5),
            ("03:04", Some(60.0), 184.0),
            ("03:04", Some(3600.0), 11040.0),
            ("90", Some(60.0), 5400.0),
            ("2 h", Some(60.0), 7200.0),
        ];
        for (cell, unit, seconds) in cases {
            assert_eq!(Numbers(None).duration(cell, unit), Ok(Some(seconds)), "{cell}");
        }
        assert!(matches!(Numbers(None).duration("03:04", None), Err(Fault::File(_))));
        assert!(matches!(Numbers(None).duration("1:2:3:4", None), Err(Fault::Row(_))));
    }

    #[test]
    fn ambiguous_comma_is_settled_by_other_cells_or_refused() {
        assert_eq!(read(&["1,234", "2,5"]), Ok(Some(1.234)));
        assert_eq!(read(&["1,234", "2.5"]), Ok(Some(1234.0)));
        assert_eq!(read(&["1.234", "2,5"]), Ok(Some(1234.0)));
        assert!(matches!(read(&["1,234", "17"]), Err(Fault::File(reason)) if reason.contains("decimal=")));
    }
}
