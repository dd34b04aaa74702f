//! Scalers, and replays of their policies.

use serde_json::Value;

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Table, extended};
use super::{Layout, Section, items, number, text, words};

/// A scaler with its `reason` and `explanation`, even when it has no value.
fn explained(scaler: &Value) -> Value {
    match scaler["error"]["detail"].as_str() {
        Some(detail) => extended(scaler, [("reason", "no value".into()), ("explanation", detail.into())]),
        None => scaler.clone(),
    }
}

pub fn list(scalers: &[Value]) -> Table {
    Table::new(
        &scalers.iter().map(explained).collect::<Vec<_>>(),
        &[
            ("Scaler", "/name", As::Link("scalers")),
            ("Value", "/value", As::Number),
            ("Reason", "/reason", As::Badge),
            ("Why", "/explanation", As::Prose),
            ("Model", "/model", As::Link("models")),
        ],
    )
}

pub fn reading(scaler: &Value) -> Section {
    let scaler = explained(scaler);
    let facts = [
        (if scaler["policy"]["per_replica"].is_null() { "Value" } else { "Replicas" }, "/value", As::Number),
        ("Reason", "/reason", As::Badge),
        ("Forecast peak", "/forecast", As::Number),
        ("Observed load", "/observed", As::Number),
        ("Age of the data", "/data_age_seconds", As::Duration),
        ("Model", "/model", As::Link("models")),
    ];
    Section::new(Layout::Wide, "Now")
        .hint(words::sentence(text(&scaler["explanation"])))
        .facts(&scaler, &facts)
        .notes(scaler["fallback"].as_str())
}

pub fn replay(replay: &Value) -> Vec<Section> {
    let place = |run: &Value| (number(&run["replica_hours"]), number(&run["unserved"]));
    let predictive = items(&replay["predictive"]);
    // Reactive scaling is tried up to a cost far beyond any that is worth comparing.
    let dearest = predictive.iter().chain([&replay["policy"]]).map(|run| place(run).0).fold(0.0, f64::max);
    let reactive = items(&replay["reactive"]);
    let reactive = reactive.iter().take(1 + reactive.partition_point(|run| place(run).0 < dearest));
    let curve = |(index, runs): (usize, &[Value])| {
        Mark::new(
            Style::Line,
            &format!("Quantile {}", runs[0]["quantile"]),
            Colour::nth(index),
            runs.iter().map(place),
        )
    };
    let curves = predictive.chunk_by(|a, b| a["quantile"] == b["quantile"]).enumerate().map(curve);
    let marks =
        [Mark::new(Style::Dots, "Reactive", Colour::INK, reactive.map(place))].into_iter().chain(curves);
    let marks =
        marks.chain([Mark::new(Style::Dots, "This policy", Colour(0xE5484D), [place(&replay["policy"])])]);
    let title = "Unserved load as headroom grows: lower and further left is better";
    let facts = [
        ("Prediction helps", "/helps", As::Badge),
        ("Replica-hours", "/policy/replica_hours", As::Number),
        ("Unserved load", "/policy/unserved", As::Percent),
        ("Reactive, at equal cost", "/policy/reactive_unserved", As::Percent),
        ("Unserved over reactive, if rounded", "/rounded/ratio", As::Number),
        ("From", "/from", As::Time),
        ("To", "/to", As::Time),
    ];
    let summary = Section::new(Layout::Wide, "Replay: cost against shortfall")
        .hint(text(&replay["summary"]))
        .facts(replay, &facts)
        .chart(Chart::new(title, Scale::Number("Replica-hours"), Scale::Share(""), marks));
    let columns = [
        ("Quantile", "/quantile", As::Text),
        ("Headroom", "/headroom", As::Percent),
        ("Replica-hours", "/replica_hours", As::Number),
        ("Unserved", "/unserved", As::Percent),
        ("Reactive, at equal cost", "/reactive_unserved", As::Percent),
        ("Time short", "/time_short", As::Percent),
    ];
    [summary]
        .into_iter()
        .chain(Section::new(Layout::Folded, "Every run").listing(&replay["predictive"], &columns))
        .collect()
}
