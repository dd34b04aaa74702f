//! Numbers, times and names, spelled for reading.

use jiff::Timestamp;

use crate::trace::time::{DAY, HOUR};

/// Three figures, or all of those before the point.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if size >= 1e15 || (size < 1e-4 && size > 0.0) {
        return format!("{value:.2e}");
    }
    if let Some((unit, prefix)) = prefix(value).filter(|_| size >= 1e9) {
        return number(value / unit) + prefix;
    }
    if size < 99.95 && value.fract() != 0.0 {
        return format!("{value:.*}", (2.0 - size.log10().floor()) as usize);
    }
    let mut digits = format!("{size:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    if value < 0.0 { format!("-{digits}") } else { digits }
}

/// A round number in few characters, for an axis.
pub fn tick(value: f64) -> String {
    let (unit, prefix) = prefix(value).unwrap_or((1.0, ""));
    // Single precision hides the error that adding up the ticks leaves.
    match (value / unit) as f32 {
        0.0 => "0".into(),
        short if (1e-4..1e4).contains(&short.abs()) => format!("{short}{prefix}"),
        _ => format!("{:e}", value as f32),
    }
}

fn prefix(value: f64) -> Option<(f64, &'static str)> {
    [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(unit, _)| value.abs() >= *unit)
}

pub fn percent(share: f64) -> String {
    let decimals = if share != 0.0 && share.abs() < 0.01 { 2 } else { 1 };
    format!("{:.decimals$}%", 100.0 * share)
}

/// In its two largest units.
pub fn duration(seconds: i64) -> String {
    let units = [(DAY, "d", i64::MAX), (HOUR, "h", DAY), (60, "min", HOUR), (1, "s", 60)];
    let parts = units.into_iter().skip_while(|&(unit, ..)| seconds < unit).take(2);
    let parts = parts.map(|(unit, name, next)| (seconds % next / unit, name)).filter(|&(count, _)| count > 0);
    let parts: Vec<_> = parts.map(|(count, name)| format!("{count} {name}")).collect();
    if parts.is_empty() { "0 s".into() } else { parts.join(" ") }
}

/// In UTC, with seconds only where there are some.
pub fn moment(time: i64) -> String {
    date(time, if time % 60 == 0 { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d %H:%M:%S" })
}

pub fn date(time: i64, pattern: &str) -> String {
    Timestamp::from_second(time).map_or(time.to_string(), |time| time.strftime(pattern).to_string())
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The API's messages are clauses.
pub fn sentence(clause: &str) -> String {
    capitalised(clause) + if clause.ends_with(['.', '?']) { "" } else { "." }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_size_and_sign() {
        let values = [0.0, 0.012_345, -7.256, 99.96, 448_000.0, -1_234_567.8, 2.5e9, 3e-7];
        assert_eq!(
            values.map(number),
            ["0", "0.0123", "-7.26", "100", "448,000", "-1,234,568", "2.50G", "3.00e-7"]
        );
        assert_eq!([0.1 + 0.2, 12_500.0, -2e6, 1e-6].map(tick), ["0.3", "12.5k", "-2M", "1e-6"]);
        assert_eq!([0, 45, 300, 5400, DAY + 59].map(duration), ["0 s", "45 s", "5 min", "1 h 30 min", "1 d"]);
    }
}
