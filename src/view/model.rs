//! Models, their backtests and their versions.

use serde_json::{Value, json};

use super::chart::{Chart, Colour, Mark, Scale, Style};
use super::table::{As, Table, extended};
use super::{Layout, Section, items, number, spaced, text, texts, time, words};

/// The worst methods lose many times over at the first step, which would flatten the others' lines.
const MOST_RIVALS: usize = 4;

/// Where a model's own method is on its leaderboard.
fn rank(backtest: &Value, method: &Value) -> Option<usize> {
    items(&backtest["leaderboard"]).iter().position(|entry| entry["method"] == *method)
}

/// A model, with its own entry of the backtest as `own`, and how far it sees as `reach`.
fn scored(model: &Value) -> Value {
    let own = rank(&model["backtest"], &model["method"]).map(|rank| &model["backtest"]["leaderboard"][rank]);
    let reach = (number(&model["step"]) * number(&model["horizon"])) as i64;
    extended(model, [("own", json!(own)), ("reach", reach.into())])
}

pub fn list(models: &[Value]) -> Table {
    Table::new(
        &models.iter().map(scored).collect::<Vec<_>>(),
        &[
            ("Model", "/name", As::Link("models")),
            ("Trace", "/trace", As::Link("traces")),
            ("Target", "/target", As::Text),
            ("Method", "/method", As::Text),
            ("Horizon", "/reach", As::Duration),
            ("Better than naive", "/own/skill", As::Percent),
            ("Version", "/version", As::Number),
            ("Trained", "/created_at", As::Time),
        ],
    )
}

pub fn versions(versions: &[Value]) -> Table {
    let columns = [
        ("Version", "/version", As::Text),
        ("Trained", "/created_at", As::Time),
        ("Data until", "/trained_until", As::Time),
        ("Target", "/target", As::Text),
        ("Method", "/method", As::Text),
        ("Loss", "/own/loss", As::Number),
        ("Better than naive", "/own/skill", As::Percent),
    ];
    Table::new(&versions.iter().map(scored).collect::<Vec<_>>(), &columns)
        .choosing(versions.iter().position(|version| version["active"] == true))
}

pub fn summary(model: &Value) -> Section {
    let members = items(&model["members"]);
    let member =
        |member: &Value| format!("{} {:.0}%", text(&member["method"]), 100.0 * number(&member["weight"]));
    let blend: Vec<_> = members.iter().filter(|_| model["method"] == "auto").map(member).collect();
    let facts = [
        ("Better than naive", "/own/skill", As::Percent),
        ("Under the 90% line", "/own/cover90", As::Percent),
        ("Horizon", "/reach", As::Duration),
        ("Step", "/step", As::Duration),
        ("Data until", "/trained_until", As::Time),
        ("Method", "/method", As::Text),
        ("Made of", "/blend", As::Text),
    ];
    let skipped = Some(items(&model["skipped"]).len()).filter(|&count| count > 0);
    Section::new(Layout::Wide, "")
        .facts(&extended(&scored(model), [("blend", blend.into())]), &facts)
        .notes(texts(&model["notes"]))
        .notes(skipped.map(|count| format!("{count} series had too little data to learn from")))
}

/// `method` is the one to stand out.
pub fn leaderboard(backtest: &Value, method: &Value) -> Section {
    let section = Section::new(Layout::Wide, "Leaderboard");
    if backtest["points"] == 0 {
        return section.hint("The trace is too short for a backtest.");
    }
    let [from, to] = ["from", "to"].map(|end| words::moment(time(&backtest[end])));
    let [origins, points] = ["origins", "points"].map(|count| words::number(number(&backtest[count])));
    let columns = [
        ("Method", "/method", As::Text),
        ("Quantile loss", "/loss", As::Number),
        ("Better than naive", "/skill", As::Percent),
        ("Mean error", "/mae", As::Number),
        ("Under the 90% line", "/cover90", As::Percent),
    ];
    section
        .hint(format!(
            "A backtest from {from} to {to}, which no method had seen: {origins} forecasts of {points} values. \
             `naive` repeats the last value."
        ))
        .table(Table::new(items(&backtest["leaderboard"]), &columns).choosing(rank(backtest, method)))
}

pub fn skill(backtest: &Value) -> Option<Section> {
    let rivals = items(&backtest["leaderboard"]).iter().filter(|entry| entry["method"] != "naive");
    let line = |(index, entry): (usize, &Value)| {
        Mark::new(
            Style::Line,
            text(&entry["method"]),
            Colour::nth(index),
            spaced(1, 1, &entry["skill_by_step"]),
        )
    };
    let (x, y) = (Scale::Count("Steps ahead"), Scale::Share(""));
    let chart = Chart::new(
        "Loss that the best methods save against repeating the last value",
        x,
        y,
        rivals.take(MOST_RIVALS).enumerate().map(line),
    );
    (!chart.marks.is_empty()).then(|| Section::new(Layout::Half, "Backtest by distance").chart(chart))
}

pub fn segments(model: &Value) -> Option<Section> {
    let columns = [
        ("Segment", "/label", As::Text),
        ("Share of the data", "/share", As::Share),
        ("Share of the load", "/load_share", As::Share),
        ("Own network", "/own_network", As::Text),
    ];
    let segments = Some(&model["segments"]).filter(|segments| items(segments).len() > 1)?;
    Section::new(Layout::Wide, "Segments").listing(segments, &columns)
}

/// What training found.
pub fn report(model: &Value) -> Vec<Section> {
    let backtest = &model["backtest"];
    [Some(summary(model)), Some(leaderboard(backtest, &model["method"])), segments(model)]
        .into_iter()
        .flatten()
        .collect()
}

pub fn retraining(result: &Value) -> Section {
    let facts = [
        ("Promoted", "/promoted", As::Badge),
        ("Trigger", "/trigger", As::Text),
        ("Challenged version", "/against", As::Number),
        ("Its loss", "/active_loss", As::Number),
        ("The candidate's loss", "/candidate_loss", As::Number),
        ("New version", "/version", As::Number),
    ];
    Section::new(Layout::Wide, "Retraining")
        .hint("Both forecast a period that neither had seen.")
        .facts(result, &facts)
}
