//! Models: their forecasts, their record and their versions.

use axum::extract::State;
use maud::html;
use serde::Deserialize;
use serde_json::{Value, json};

use super::form::{Form, button, delete_button, picker, pickers};
use super::page::{Page, card, live, needs_a_trace};
use super::{excused, render, replies, reply, request};
use crate::error::{Error, Result};
use crate::forecast::spec::Spec;
use crate::http::Shared;
use crate::http::extract::{Path, Query};
use crate::service::Service;
use crate::view::{self, Layout, Section, fields, text};

const LEVELS: [f64; 5] = [0.1, 0.25, 0.5, 0.75, 0.9];
const PAST_FORECASTS: u16 = 200;

#[derive(Deserialize)]
pub struct Choices {
    series: Option<String>,
}

pub fn form(name: &str) -> Form {
    Form::for_job("POST /models", "Train", fields::of_body::<Spec>()).require("name", name)
}

pub async fn list(State(service): Shared) -> Result<Page> {
    let (models, traces) = (replies(service.models().list().await?)?, replies(service.traces().await?)?);
    let body = html! {
        @if !models.is_empty() { (card("", view::model::list(&models))) }
        @if traces.is_empty() {
            (needs_a_trace("A model learns from a trace, and there is none yet."))
        } @else {
            (card("Train a model", form("").choose_named("trace", &traces).offer(&["target", "step", "horizon"])))
        }
    };
    Ok(Page::new(
        "Models",
        "Models",
        "Each forecasts one quantity of a trace, and is tested against doing nothing.",
        body,
    ))
}

/// The latest forecast, or null, and its chart or the reason for none. `task` is a model, or what to forecast with none.
pub async fn forecast(service: &Service, task: &Value, series: Option<&str>) -> Result<(Value, Section)> {
    let mut asked = match task.get("name") {
        Some(name) => json!({"model": name}),
        None => task.clone(),
    };
    (asked["series"], asked["quantiles"]) = (json!(series), json!(LEVELS));
    let made = async {
        let forecast: Value =
            serde_json::from_slice(&service.predict(request(asked)?).await?).map_err(Error::internal)?;
        let query = view::forecast::history_query(task, series, &forecast);
        Ok((reply(service.series(text(&task["trace"]), request(query)?).await?)?, forecast))
    };
    let section = Section::new(Layout::Wide, "Forecast");
    Ok(match excused(made.await)? {
        Ok((history, forecast)) => {
            let chart = view::forecast::chart(&view::trace::quantity(task, series), &history, &forecast);
            let section = section.chart(chart).notes(view::forecast::notes(&forecast));
            (forecast, section)
        }
        Err(why) => (Value::Null, section.notes([why])),
    })
}

pub async fn show(
    State(service): Shared,
    Path(name): Path<String>,
    Query(choices): Query<Choices>,
) -> Result<Page> {
    let (model, versions) =
        (reply(service.models().active(&name).await?)?, replies(service.models().versions(&name).await?)?);
    let (trace, backtest) = (text(&model["trace"]), &model["backtest"]);
    let names = service.series_names(trace).await?;
    let series = choices.series.as_deref().or(names.first().map(String::as_str));
    let (forecast, chart) = forecast(&service, &model, series).await?;
    let served =
        service.kept_forecasts(&name, request(json!({"series": series, "limit": PAST_FORECASTS}))?).await?;
    let steps =
        Section::new(Layout::Folded, "The forecast as a table").table(view::forecast::table(&forecast));

    let activate = |row: usize| {
        let version = &versions[row];
        let label = if version["version"].as_i64() < model["version"].as_i64() {
            "Roll back to this"
        } else {
            "Serve this"
        };
        Some(if version["active"] == true {
            html! { span.badge data-word="serving" { "serving" } }
        } else {
            button(label, &format!("POST /models/{name}/versions/{}/activate", version["version"]), None)
        })
    };
    let body = html! {
        (live(view::model::summary(&model)))
        (card("Forecast", html! {
            (pickers(picker("series", &names, series.unwrap_or_default())))
            (live(render::blocks(&chart)))
        }))
        (live(html! {
            (render::sections([view::forecast::segments(&forecast), view::model::skill(backtest)].into_iter().flatten()))
            (view::model::leaderboard(backtest, &model["method"]))
            (view::forecast::past(&view::trace::quantity(&model, series), &reply(served)?))
            (render::sections(view::model::segments(&model)))
            (card("Versions", render::with_actions(&view::model::versions(&versions), activate)))
        }))
        @if !forecast.is_null() { (live(steps)) }
    };
    let about = html! { "Forecasts " (text(&model["target"])) " in " a href={ "/ui/traces/" (trace) } { (trace) } "." };
    let actions = html! {
        (button("Retrain", &format!("POST /models/{name}/retrain"), Some("/ui/jobs/{id}")))
        (delete_button(&format!("/models/{name}"), &format!("Delete every version of the model {name}?"), "/ui/models"))
    };
    Ok(Page::new("Models", &name, about, body).actions(actions).refresh(30))
}
