//! A segment in an operator's words.

use crate::ml::stats;

/// Describes the usual range of an attribute among a segment's members.
pub fn describe(attribute: &str, values: &[Option<f64>]) -> String {
    let words = attribute.replace('_', " ");
    let known = stats::sorted(values.iter().flatten().copied());
    if known.len() * 2 <= values.len() {
        return format!("{words} unknown");
    }
    let spell = if attribute.ends_with("_time") { duration } else { number };
    let (low, high) = (spell(known[known.len() / 50]), spell(known[known.len() - 1 - known.len() / 50]));
    let range = if low == high { low } else { format!("{low} to {high}") };
    match attribute {
        "processors" | "gpus" if range == "1" => format!("1 {}", words.trim_end_matches('s')),
        "processors" | "gpus" => format!("{range} {words}"),
        _ => format!("{words} {range}"),
    }
}

fn duration(seconds: f64) -> String {
    let units = [(172_800.0, 86_400.0, "d"), (3600.0, 3600.0, "h"), (60.0, 60.0, "min")];
    let (_, length, unit) = units.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, 1.0, "s"));
    format!("{} {unit}", number(seconds / length))
}

/// Whole numbers of up to five digits as they are, and others to two or three figures.
fn number(value: f64) -> String {
    match [(1e12, 1e12, "T"), (1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e5, 1e3, "k")]
        .into_iter()
        .find(|(from, ..)| value.abs() >= *from)
    {
        Some((_, size, prefix)) => format!("{}{prefix}", number(value / size)),
        None if value == 0.0 => "0".into(),
        None => {
            let scale = 10_f64.powi((1 - value.abs().log10().floor() as i32).clamp(0, 12));
            ((value * scale).round() / scale).to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_use_the_attribute_s_own_units() {
        assert_eq!(describe("processors", &[Some(64.0), Some(256.0)]), "64 to 256 processors");
        assert_eq!(describe("processors", &[Some(1.0)]), "1 processor");
        assert_eq!(
            describe("requested_time", &[Some(900.0), Some(5400.0)]),
            "requested time 15 min to 1.5 h"
        );
        assert_eq!(describe("level", &[Some(0.01234), Some(2.54e6)]), "level 0.012 to 2.5M");
        assert_eq!(describe("requested_time", &[None, None, Some(1.0)]), "requested time unknown");
    }
}
