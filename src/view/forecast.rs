//! Forecasts: the next one, and those already served.

use std::ops::Range;

use serde_json::{Value, json};

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Table};
use super::trace::timed;
use super::{Layout, Section, items, number, numbers, spaced, text, time, words};
use crate::trace::time::Time;

/// The steps of history to show before a forecast: at least, and at most.
const HISTORY: (i64, i64) = (72, 2016);

/// What to show of the series: five horizons before a forecast, and whatever is known of its own steps.
pub fn period(forecast: &Value) -> Range<i64> {
    let (start, step) = (time(&forecast["start"]), forecast["step"].as_i64().unwrap_or(1));
    let horizon = items(&forecast["point"]).len() as i64;
    start - (5 * horizon).clamp(HISTORY.0, HISTORY.1) * step..start + horizon * step
}

/// The query that reads that period of the series which `task` forecasts.
pub fn history_query(task: &Value, series: Option<&str>, forecast: &Value) -> Value {
    let (target, resource, step) = (&task["target"], &task["resource"], &forecast["step"]);
    let Range { start: from, end: to } = period(forecast);
    json!({"target": target, "resource": resource, "series": series, "step": step, "from": from, "to": to})
}

/// Each level with its name, from the lowest.
fn levels(forecast: &Value) -> Vec<(String, &Value)> {
    let name = |level: &str| words::tick(100.0 * level.parse().unwrap_or(0.0)) + "%";
    let levels = forecast["quantiles"].as_object().into_iter().flatten();
    levels.map(|(level, values)| (name(level), values)).collect()
}

pub fn chart(quantity: &str, history: &Value, forecast: &Value) -> Chart {
    let levels = levels(forecast);
    let band = |((from, low), (to, high)): (&(String, &Value), &(String, &Value))| {
        Mark::between(
            Style::Band,
            &format!("{from} to {to}"),
            Colour::MAIN,
            timed(forecast, low).zip(numbers(high)),
        )
    };
    let bands = levels.iter().zip(levels.iter().rev()).take(levels.len() / 2).map(band);
    let observed = timed(history, &history["values"]).skip_while(|(_, value)| value.is_nan());
    let lines = [
        Mark::new(Style::Line, "Observed", Colour::INK, observed),
        Mark::new(Style::Line, "Forecast", Colour::MAIN, timed(forecast, &forecast["point"])),
    ];
    let start = time(&forecast["start"]);
    let title = format!("{quantity}, forecast from {}", words::moment(start));
    Chart::new(title, Scale::Time, Scale::Number(""), bands.chain(lines))
        .divided_at(start as f64 - number(&forecast["step"]) / 2.0)
}

/// Why a simpler method answered, and what was assumed about the data.
pub fn notes(forecast: &Value) -> impl Iterator<Item = String> {
    let fallback =
        forecast["fallback"].as_str().map(|reason| format!("a simpler method answered, because {reason}"));
    fallback.into_iter().chain(forecast["note"].as_str().map(String::from))
}

/// A row for each step.
pub fn table(forecast: &Value) -> Table {
    let mut levels = levels(forecast);
    if levels.is_empty() {
        levels.push(("50%".into(), &forecast["point"]));
    }
    let row = |(ahead, (start, _)): (usize, (f64, f64))| -> Value {
        [json!(Time(start as i64))]
            .into_iter()
            .chain(levels.iter().map(|(_, values)| values[ahead].clone()))
            .collect()
    };
    let rows: Vec<_> = timed(forecast, &forecast["point"]).enumerate().map(row).collect();
    let pointers: Vec<_> = (1..=levels.len()).map(|index| format!("/{index}")).collect();
    let columns = levels.iter().zip(&pointers).map(|((name, _), pointer)| (&**name, &**pointer, As::Number));
    Table::new(&rows, &[("Time (UTC)", "/0", As::Time)].into_iter().chain(columns).collect::<Vec<_>>())
}

/// The segments' parts of the median, stacked from the largest. Nothing where there is but one.
pub fn segments(forecast: &Value) -> Option<Section> {
    let mut segments = Some(items(&forecast["segments"]).to_vec()).filter(|segments| segments.len() > 1)?;
    let size = |segment: &Value| numbers(&segment["point"]).sum::<f64>();
    segments.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let mut below = vec![0.0; items(&forecast["point"]).len()];
    let layer = |(index, segment): (usize, &Value)| {
        let raise = |((start, part), below): ((f64, f64), &mut f64)| {
            *below += part;
            ((start, *below - part), *below)
        };
        let points = timed(forecast, &segment["point"]).zip(&mut below).map(raise);
        Mark::between(Style::Layer, text(&segment["label"]), Colour::nth(index), points)
    };
    let layers = segments.iter().enumerate().map(layer);
    let chart = Chart::new("Each segment's part of the median", Scale::Time, Scale::Number(""), layers);
    let unmatched = segments.iter().filter(|segment| segment["matched"] == false);
    let note =
        |segment: &Value| format!("the latest data is unlike the segment \"{}\"", text(&segment["label"]));
    Some(Section::new(Layout::Half, "Forecast by segment").chart(chart).notes(unmatched.map(note)))
}

/// Those served forecasts of which something has been observed, the oldest first.
fn settled(served: &Value) -> impl Iterator<Item = &Value> {
    items(&served["forecasts"]).iter().rev().filter(|one| numbers(&one["actual"]).any(f64::is_finite))
}

/// Served forecasts beside what then happened. Each is shown until the next one begins.
pub fn past(quantity: &str, served: &Value) -> Section {
    let section = Section::new(Layout::Wide, "Past forecasts against actuals");
    if settled(served).next().is_none() {
        return section
            .hint("Served forecasts are kept. Append newer data to the trace, and they are scored here.");
    }
    let step = served["step"].as_i64().unwrap_or(1);
    let joined = |pointer: &str| {
        let mut points: Vec<(f64, f64)> = Vec::new();
        for one in settled(served) {
            let start = time(&one["start"]);
            points.truncate(points.partition_point(|&(time, _)| time < start as f64));
            points.extend(
                points.last().filter(|last| last.0 < (start - step) as f64).map(|last| (last.0, f64::NAN)),
            );
            points.extend(spaced(start, step, one.pointer(pointer).unwrap_or(&Value::Null)));
        }
        points.into_iter()
    };
    let band = joined("/quantiles/0.1").zip(joined("/quantiles/0.9").map(|(_, high)| high));
    let marks = [
        Mark::between(Style::Band, "10% to 90%", Colour::MAIN, band),
        Mark::new(Style::Line, "Observed", Colour::INK, joined("/actual")),
        Mark::new(Style::Line, "Latest forecast at the time", Colour::MAIN, joined("/quantiles/0.5")),
    ];
    let scores = [
        ("Forecasts scored", "/forecasts", As::Number),
        ("Mean error", "/mae", As::Number),
        ("Repeating the last value", "/naive_mae", As::Number),
        ("Under the 90% line", "/cover90", As::Percent),
    ];
    section.facts(&served["accuracy"], &scores).chart(Chart::new(
        quantity,
        Scale::Time,
        Scale::Number(""),
        marks,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Block;

    fn readings(section: &Section) -> Value {
        let Some(Block::Chart(chart)) = section.blocks.last() else { panic!("it should end in a chart") };
        items(&chart.readings()).iter().map(|reading| reading[2].clone()).collect()
    }

    #[test]
    fn a_served_forecast_is_shown_until_the_next_begins() {
        let one = |start: i64, median: f64, actual: Value| json!({"start": Time(start), "quantiles": {"0.5": [median, median]}, "actual": actual});
        let forecasts =
            [one(120, 9.0, json!([null, null])), one(60, 5.0, json!([2, null])), one(0, 3.0, json!([1, 2]))];
        let section = past("load", &json!({"step": 60, "forecasts": forecasts}));
        assert_eq!(readings(&section), json!([[[0, "1"], [1, "3"]], [[0, "2"], [1, "5"]], [[1, "5"]]]));
    }
}
