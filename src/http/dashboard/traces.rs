//! Traces: uploading one, and looking at it.

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use super::form::{Form, delete_button, picker, pickers};
use super::page::{Page, card, folded_card, half_card};
use super::{analyses, models, render, replies, reply, request};
use crate::error::Result;
use crate::http::Shared;
use crate::http::extract::{Path, Query};
use crate::service::Service;
use crate::trace::time::{DAY, HOUR, WEEK};
use crate::view::{self, text, texts, time, words};

/// About one point to a pixel.
const MOST_POINTS: i64 = 1000;
const STEPS: [i64; 10] = [10, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK];
const PERIODS: [(&str, i64); 4] =
    [("all", i64::MAX), ("last month", 30 * DAY), ("last week", WEEK), ("last day", DAY)];

#[derive(Deserialize)]
pub struct Choices {
    target: Option<String>,
    series: Option<String>,
    period: Option<String>,
}

pub fn upload() -> Markup {
    card(
        "Upload a trace",
        Form::for_files("POST /traces", "Upload").require("name", "").then("/ui/traces/{name}"),
    )
}

pub async fn list(State(service): Shared) -> Result<Page> {
    let traces = replies(service.traces().await?)?;
    let body = html! { @if !traces.is_empty() { (card("", view::trace::list(&traces))) } (upload()) };
    Ok(Page::new("Traces", "Traces", "A trace is a job log or a set of metrics, which can grow.", body))
}

pub async fn show(
    State(service): Shared,
    Path(name): Path<String>,
    Query(choices): Query<Choices>,
) -> Result<Page> {
    let report = reply(service.trace(&name).await?)?;
    let targets: Vec<_> = texts(&report["targets"]).collect();
    let target = choices.target.as_deref().or(report["default_target"].as_str()).or(targets.first().copied());
    let own = service.models().list().await?.into_iter().filter(|model| model.trace == name);
    let own = replies(own.collect())?;
    let body = html! {
        (view::trace::report(&report))
        @if let Some(target) = target {
            (card("Load over time", load(&service, &report, target, &choices).await?))
        }
        @if !own.is_empty() { (card("Its models", view::model::list(&own))) }
        @if let Some(target) = target {
            @let form = models::form(&name).fix("trace", &name).choose("target", targets.iter().copied(), target);
            (half_card("Train a model", form.offer(&["step", "horizon"])))
        }
        (half_card("Analyse", html! {
            p.hint { (render::prose(analyses::GUIDE)) }
            (analyses::form().fix("trace", &name))
        }))
        (render::sections([view::trace::problems(&report), view::trace::columns(&report)].into_iter().flatten()))
        (folded_card("Append newer data", Form::for_files(format!("POST /traces/{name}/records"), "Append").without(&["name"])))
    };
    let about = if report["kind"] == "jobs" { "A job log." } else { "Metrics." };
    let question = format!("Delete the trace {name} and all its data?");
    Ok(Page::new("Traces", &name, about, body).actions(delete_button(
        &format!("/traces/{name}"),
        &question,
        "/ui/traces",
    )))
}

async fn load(service: &Service, report: &Value, target: &str, choices: &Choices) -> Result<Markup> {
    let name = text(&report["name"]);
    let names = service.series_names(name).await?;
    let series = choices.series.as_deref().or(names.first().map(String::as_str));
    let (period, length) = PERIODS
        .into_iter()
        .find(|(period, _)| Some(*period) == choices.period.as_deref())
        .unwrap_or(PERIODS[0]);
    let to = time(&report["as_of"]);
    let from = time(&report["start"]).max(to.saturating_sub(length)).min(to);
    let read = async |from: i64, step: Option<i64>| {
        let query = json!({"target": target, "series": series, "step": step, "from": from, "to": to});
        service.series(name, request(query)?).await
    };
    let chart = async {
        // Samples can be no finer than they came, but a job log can be read at any step.
        let finest = if report["kind"] == "jobs" { 60 } else { read(to, None).await?.step };
        let least = (to - from) / MOST_POINTS;
        let coarser = STEPS.into_iter().find(|&step| step >= least).unwrap_or(least.min(366 * DAY));
        let values = reply(read(from, Some(if finest >= least { finest } else { coarser })).await?)?;
        let resource = (report["kind"] == "jobs").then_some("processors");
        let quantity = view::trace::quantity(&json!({"target": target, "resource": resource}), series);
        Ok(view::trace::load(&quantity, &values))
    };
    Ok(html! {
        (pickers(html! {
            (picker("series", &names, series.unwrap_or_default()))
            (picker("target", &texts(&report["targets"]).collect::<Vec<_>>(), target))
            (picker("period", &PERIODS.map(|(period, _)| period), period))
        }))
        @match super::excused(chart.await)? {
            Ok(chart) => (chart),
            Err(why) => p.note { (render::prose(&words::sentence(&why))) },
        }
    })
}
