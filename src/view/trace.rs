//! Traces and their import reports.

use serde_json::{Value, json};

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Table};
use super::{Layout, Section, spaced, text, texts, time, words};

pub fn list(traces: &[Value]) -> Table {
    Table::new(
        traces,
        &[
            ("Trace", "/name", As::Link("traces")),
            ("Kind", "/kind", As::Text),
            ("Format", "/format", As::Text),
            ("Records", "/total_records", As::Number),
            ("Series", "/series", As::Number),
            ("From", "/start", As::Time),
            ("Complete until", "/as_of", As::Time),
        ],
    )
}

pub fn report(report: &Value) -> Section {
    let facts = [
        ("Format", "/format", As::Text),
        ("Records", "/records", As::Number),
        ("Rejected", "/rejected", As::Number),
        ("Series", "/series", As::Number),
        ("From", "/start", As::Time),
        ("Complete until", "/as_of", As::Time),
        ("Time zone", "/timezone", As::Text),
        ("Processors", "/capacity", As::Number),
    ];
    Section::new(Layout::Wide, "Import report").facts(report, &facts).notes(texts(&report["notes"]))
}

pub fn problems(report: &Value) -> Option<Section> {
    let columns =
        [("File", "/file", As::Text), ("Line", "/line", As::Number), ("Reason", "/reason", As::Prose)];
    Section::new(Layout::Wide, "Rejected rows")
        .hint("The first 20 of the latest upload. The rest of the file was kept.")
        .listing(&report["problems"], &columns)
}

pub fn columns(report: &Value) -> Option<Section> {
    let roles: Value = report["roles"].as_object()?.iter().map(|pair| json!(pair)).collect();
    let counts = [
        ("Repeated keys", "/repeats", As::Number),
        ("Gaps", "/gaps", As::Number),
        ("Empty cells", "/missing", As::Number),
        ("Times read as", "/time_unit", As::Text),
    ];
    Section::new(Layout::Folded, "How the file was read")
        .facts(report, &counts)
        .listing(&roles, &[("Column", "/0", As::Text), ("Read as", "/1", As::Text)])
}

/// Says what is measured, from a `target` and its `resource`.
pub fn quantity(of: &Value, series: Option<&str>) -> String {
    let target = of["target"].as_str().unwrap_or("Load");
    match (text(&of["resource"]), series) {
        ("", None) => target.into(),
        ("", Some(series)) => format!("{target} of {series}"),
        (resource, _) => format!("{} in {resource}", words::capitalised(target)),
    }
}

/// The points of a reply that has a `start` and a `step`.
pub(super) fn timed<'a>(
    reply: &Value,
    values: &'a Value,
) -> impl Iterator<Item = (f64, f64)> + Clone + use<'a> {
    spaced(time(&reply["start"]), reply["step"].as_i64().unwrap_or(1), values)
}

pub fn load(quantity: &str, series: &Value) -> Chart {
    let title = format!("{quantity}, in steps of {}", words::duration(series["step"].as_i64().unwrap_or(0)));
    let mark = Mark::new(Style::Area, "Observed", Colour::MAIN, timed(series, &series["values"]));
    Chart::new(title, Scale::Time, Scale::Number(""), [mark])
}
