//! The result of each analysis.

use serde_json::{Value, json};

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Column, Table, extended};
use super::{Layout, Section, items, number, spaced, text, texts, words};

/// The rows of a table of candidates, and the curves of a chart.
const MOST_ROWS: usize = 25;
const MOST_CURVES: usize = 8;

const CANDIDATE: [Column; 5] = [
    ("Attributes", "/attributes", As::Text),
    ("Method", "/method", As::Text),
    ("Clusters", "/clusters", As::Number),
    ("Davies-Bouldin", "/davies_bouldin", As::Number),
    ("Calinski-Harabasz", "/calinski_harabasz", As::Number),
];
const AGREEMENT: Column = ("Agreement with users", "/users/adjusted_rand", As::Number);

pub fn name(analysis: &Value) -> String {
    match text(&analysis["method"]) {
        "sequal" => "SeQual".into(),
        "efection" => "EFection".into(),
        "pca-mcdm" => "PCA and MCDM".into(),
        other => words::capitalised(other),
    }
}

/// The result in one line.
pub fn finding(analysis: &Value) -> String {
    let count = |value: &Value| words::number(number(value));
    let best = |best: &Value| {
        let attributes = texts(&best["attributes"]).collect::<Vec<_>>().join(", ");
        Some(format!("{} clusters of {attributes}, by {}", best["clusters"], best["method"].as_str()?))
    };
    let finding = match text(&analysis["method"]) {
        "efection" => best(&analysis["best"]),
        "pca-mcdm" => best(&analysis["alternatives"][0]),
        "profile" => Some(words::capitalised(text(&analysis["verdict"]))),
        "segmentation" => Some(match items(&analysis["segments"]).len() {
            1 => "One segment holds everything".into(),
            count => format!("{count} segments"),
        }),
        "anomalies" => {
            Some(format!("{} of {} fit no segment", count(&analysis["count"]), count(&analysis["examined"])))
        }
        "regression" => Some(format!(
            "An error of {} on {}, against {} for the mean",
            count(&analysis["errors"]["flexible"]),
            text(&analysis["target"]),
            count(&analysis["errors"]["mean"])
        )),
        _ => analysis["ranking"][0]["attribute"].as_str().map(|first| format!("{first} ranks first")),
    };
    finding.unwrap_or("No attribute divides this trace".into())
}

pub fn sections(analysis: &Value) -> Vec<Section> {
    let head = json!({"sample": analysis["sample"], "finding": finding(analysis)});
    let head = Section::new(Layout::Wide, name(analysis))
        .facts(&head, &[("Finding", "/finding", As::Text), ("Sample", "/sample", As::Number)]);
    let mut sections = match text(&analysis["method"]) {
        "sequal" => vec![ranking(head.chart(curves(analysis)), analysis)],
        "efection" => efection(head, analysis),
        "pca-mcdm" => {
            let scores = [("Silhouette", "/silhouette", As::Number), ("Closeness", "/closeness", As::Share)];
            vec![candidates(head, &analysis["alternatives"], &scores)]
        }
        "profile" => vec![profile(head, analysis)],
        "segmentation" => segments(head, items(&analysis["segments"])),
        "anomalies" => vec![anomalies(head, analysis)],
        "regression" => vec![regression(head, analysis)],
        _ => vec![ranking(head, analysis)],
    };
    let columns = [("Attribute", "/attribute", As::Text), ("Why", "/reason", As::Prose)];
    sections
        .extend(Section::new(Layout::Half, "Attributes left out").listing(&analysis["dropped"], &columns));
    sections
}

fn curves(analysis: &Value) -> Chart {
    let curve = |(index, rank): (usize, &Value)| {
        Mark::new(Style::Line, text(&rank["attribute"]), Colour::nth(index), spaced(2, 1, &rank["curve"]))
    };
    let curves = items(&analysis["ranking"]).iter().take(MOST_CURVES).enumerate().map(curve);
    Chart::new(
        "Silhouette: how well each attribute divides",
        Scale::Count("Clusters"),
        Scale::Number(""),
        curves,
    )
}

fn ranking(head: Section, analysis: &Value) -> Section {
    let columns = [
        ("Attribute", "/attribute", As::Text),
        ("Score", "/score", As::Number),
        ("Mean silhouette", "/mean_silhouette", As::Number),
        ("Sharpness", "/sharpness", As::Number),
        ("Balance", "/balance", As::Number),
        AGREEMENT,
    ];
    head.table(Table::new(items(&analysis["ranking"]), &columns).choosing(Some(0)))
}

fn candidates(head: Section, all: &Value, scores: &[Column]) -> Section {
    let (shown, count) = (&items(all)[..items(all).len().min(MOST_ROWS)], items(all).len());
    let table = Table::new(shown, &[&CANDIDATE[..], scores, &[AGREEMENT]].concat());
    head.hint(format!(
        "The best {} of {count} candidates. A lower Davies-Bouldin index is better.",
        shown.len()
    ))
    .table(table.choosing(shown.iter().position(|candidate| candidate["eligible"] == true)))
}

fn efection(head: Section, analysis: &Value) -> Vec<Section> {
    let guards = [("Largest cluster", "/largest_share", As::Percent), ("Eligible", "/eligible", As::Text)];
    let related = Section::new(Layout::Half, "Related attributes").listing(
        &analysis["related"],
        &[("Pair", "/attributes", As::Text), ("R²", "/r_squared", As::Number)],
    );
    [candidates(head, &analysis["candidates"], &guards)].into_iter().chain(related).collect()
}

fn profile(head: Section, analysis: &Value) -> Section {
    let facts = [
        ("Suits clustering", "/suitable", As::Badge),
        ("Stationary", "/stationary", As::Text),
        ("From the 50 busiest users", "/busiest_users_share", As::Percent),
    ];
    let columns = [
        ("Attribute", "/attribute", As::Text),
        ("Distinct values", "/distinct", As::Number),
        ("Commonest value", "/commonest_share", As::Share),
        ("Variation", "/coefficient_of_variation", As::Number),
        ("Skewness", "/skewness", As::Number),
    ];
    head.facts(analysis, &facts).table(Table::new(items(&analysis["attributes"]), &columns))
}

fn segments(head: Section, segments: &[Value]) -> Vec<Section> {
    let row = |segment: &Value| {
        let busiest = items(&segment["busiest"]).iter().take(3).map(|owner| owner["name"].clone());
        extended(segment, [("busiest", busiest.collect())])
    };
    let columns = [
        ("Segment", "/label", As::Text),
        ("Share of the data", "/share", As::Share),
        ("Share of the load", "/load_share", As::Share),
        ("Busiest", "/busiest", As::Text),
    ];
    let shape = |field: &str, title: &str, scale| {
        let line = |(index, segment): (usize, &Value)| {
            Mark::new(Style::Line, text(&segment["label"]), Colour::nth(index), spaced(0, 1, &segment[field]))
        };
        let lines = segments.iter().take(MOST_CURVES).enumerate().map(line);
        let chart = Chart::new("Share of each segment's load", scale, Scale::Share(""), lines);
        Section::new(Layout::Half, title).chart(chart)
    };
    vec![
        head.table(Table::new(&segments.iter().map(row).collect::<Vec<_>>(), &columns)),
        shape("daily", "Daily shape", Scale::Count("Local hour")),
        shape("weekly", "Weekly shape", Scale::Weekday),
    ]
}

fn anomalies(head: Section, analysis: &Value) -> Section {
    let columns = [
        ("Record or series", "/id", As::Text),
        ("Time", "/time", As::Time),
        ("Owner", "/owner", As::Text),
        ("Odd in", "/attribute", As::Text),
        ("Value", "/value", As::Number),
        ("Usual", "/usual", As::Number),
        ("Radii away", "/radii", As::Number),
        ("Nearest segment", "/segment", As::Prose),
    ];
    head.table(Table::new(items(&analysis["anomalies"]), &columns))
}

fn regression(head: Section, analysis: &Value) -> Section {
    let columns = [
        ("Chosen", "/chosen", As::Text),
        ("Mean", "/errors/mean", As::Number),
        ("Linear", "/errors/linear", As::Number),
        ("SVR", "/errors/svr", As::Number),
        ("Flexible", "/errors/flexible", As::Number),
    ];
    head.hint("The error of each fold, in standard deviations of the target's logarithm.")
        .table(Table::new(items(&analysis["folds"]), &columns))
}
