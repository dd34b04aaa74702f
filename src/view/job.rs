//! Background jobs, and whatever each kind gives.

use serde_json::{Value, json};

use super::table::{As, Table, extended};
use super::{Section, analysis, model, scaler, sla, text, time};
use crate::trace::time::Time;

pub fn is_open(job: &Value) -> bool {
    matches!(text(&job["state"]), "queued" | "running")
}

/// A job with how long it `took`, how much is `done` while it runs, and the `news`: its stage or its error.
pub fn followed(job: &Value) -> Value {
    let end = if is_open(job) { Time::now().0 } else { time(&job["finished_at"]) };
    let took = job["started_at"].as_str().map(|_| (end - time(&job["started_at"])).max(0));
    let progress = if job["state"] == "running" { &job["progress"] } else { &Value::Null };
    let news = progress["stage"].as_str().or(job["error"]["detail"].as_str());
    extended(job, [("took", json!(took)), ("done", progress["fraction"].clone()), ("news", json!(news))])
}

pub fn list(jobs: &[Value]) -> Table {
    Table::new(
        &jobs.iter().map(followed).collect::<Vec<_>>(),
        &[
            ("Job", "/id", As::Link("jobs")),
            ("Kind", "/kind", As::Text),
            ("State", "/state", As::Badge),
            ("Trace", "/trace", As::Text),
            ("Model", "/model", As::Text),
            ("Asked", "/created_at", As::Time),
            ("Took", "/took", As::Duration),
            ("Progress", "/done", As::Share),
            ("Detail", "/news", As::Prose),
        ],
    )
}

pub fn result(job: &Value) -> Vec<Section> {
    let result = &job["result"];
    match text(&job["kind"]) {
        _ if result.is_null() => Vec::new(),
        "analysis" => analysis::sections(result),
        "backtest" => {
            [model::leaderboard(result, &Value::Null)].into_iter().chain(model::skill(result)).collect()
        }
        "training" => model::report(result),
        "retraining" => vec![model::retraining(result)],
        "replay" => scaler::replay(result),
        "sla" => sla::report(result),
        _ => Vec::new(),
    }
}
