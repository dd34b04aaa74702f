//! SLA models and their evaluation.

use serde_json::Value;

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Column, Table, extended};
use super::{Layout, Section, items, number, texts};

const MOST_FEATURES: usize = 12;

/// Each way of deciding that is evaluated, by its field.
const RULES: [(&str, &str); 3] = [
    ("baseline", "Accept every job"),
    ("last_failed", "Reject if the user's last job failed"),
    ("ideal", "Ideal"),
];

const SCORES: [Column; 4] = [
    ("Precision", "/precision", As::Percent),
    ("Recall", "/recall", As::Percent),
    ("F2", "/f2", As::Number),
    ("Average precision", "/average_precision", As::Number),
];

pub fn list(models: &[Value]) -> Table {
    Table::new(
        models,
        &[
            ("Model", "/name", As::Link("sla")),
            ("Trace", "/trace", As::Link("traces")),
            ("Classifier", "/classifier", As::Text),
            ("Resampler", "/resampler", As::Text),
            ("Precision", "/holdout/precision", As::Percent),
            ("Recall", "/holdout/recall", As::Percent),
            ("Trained", "/created_at", As::Time),
        ],
    )
}

pub fn report(model: &Value) -> Vec<Section> {
    let facts = [
        ("Violated jobs", "/jobs/violated", As::Number),
        ("Fulfilled jobs", "/jobs/fulfilled", As::Number),
        ("Rejects above", "/holdout/threshold", As::Percent),
        ("Classifier", "/classifier", As::Text),
        ("Resampler", "/resampler", As::Text),
        ("Outcomes until", "/trained_until", As::Time),
    ];
    let mut sections =
        vec![Section::new(Layout::Wide, "").facts(model, &facts).notes(texts(&model["notes"]))];
    if model["holdout"].is_object() {
        sections.extend([precision(&model["holdout"]), profit(&model["holdout"])]);
    }
    let features = items(&model["importance"]["features"]);
    let columns =
        [("Feature", "/feature", As::Text), ("Layer", "/layer", As::Text), ("Share", "/share", As::Share)];
    let mut table = Table::new(&features[..features.len().min(MOST_FEATURES)], &columns);
    // The shares are small, so their bars are drawn against the largest.
    let largest = number(&model["importance"]["features"][0]["share"]).max(f64::MIN_POSITIVE);
    table
        .rows
        .iter_mut()
        .flatten()
        .flatten()
        .filter_map(|cell| cell.bar.as_mut())
        .for_each(|bar| *bar /= largest);
    sections.push(
        Section::new(Layout::Half, "Importance").hint("The features that move the risk most.").table(table),
    );
    sections.extend(
        Section::new(Layout::Half, "Importance by layer").listing(&model["importance"]["layers"], &columns),
    );
    let pair = [("Classifier", "/classifier", As::Text), ("Resampler", "/resampler", As::Text)];
    let grid = Section::new(Layout::Folded, "Every pair tried in cross-validation");
    sections.extend(grid.listing(&model["validation"]["grid"], &[&pair[..], &SCORES].concat()));
    sections
}

fn precision(holdout: &Value) -> Section {
    let place = |cut: &Value| (number(&cut["recall"]), number(&cut["precision"]));
    let [violated, fulfilled] = ["violated", "fulfilled"].map(|class| number(&holdout["jobs"][class]));
    let chance = violated / (violated + fulfilled);
    let marks = [
        Mark::new(Style::Dashes, "Chance", Colour::INK, [(0.0, chance), (1.0, chance)]),
        Mark::new(Style::Line, "Any threshold", Colour::MAIN, items(&holdout["curve"]).iter().map(place)),
        Mark::new(Style::Dots, "The model's threshold", Colour::nth(1), [place(holdout)]),
    ];
    let rules =
        RULES.iter().map(|&(field, name)| (name, &holdout[field])).filter(|(_, rule)| rule.is_object());
    let row = |(name, scores): (&str, &Value)| extended(scores, [("rule", name.into())]);
    let rows: Vec<_> = [("This model", holdout)].into_iter().chain(rules).map(row).collect();
    let table = Table::new(&rows, &[&[("Rule", "/rule", As::Prose)], &SCORES[..3]].concat());
    Section::new(Layout::Half, "Precision and recall")
        .hint("On the latest jobs, which the model had not seen.")
        .chart(Chart::new("Precision", Scale::Share("Recall"), Scale::Share(""), marks))
        .table(table.choosing(Some(0)))
}

fn profit(holdout: &Value) -> Section {
    let columns = [
        ("Margin", "/margin", As::Percent),
        ("Penalty", "/penalty_rate", As::Percent),
        ("This model", "/model", As::Share),
        ("Accept all", "/baseline", As::Percent),
        ("Last failed", "/last_failed", As::Percent),
    ];
    let scenarios = items(&holdout["profit"]);
    let own = scenarios.iter().position(|scenario| scenario["threshold"] == holdout["threshold"]);
    Section::new(Layout::Half, "Profit by scenario")
        .hint("As a share of what rejecting exactly the jobs that fail would earn.")
        .table(Table::new(scenarios, &columns).choosing(own))
}
