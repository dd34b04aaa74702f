//! Scalers: what each answers and why, overriding it, and replaying it.

use axum::extract::State;
use maud::html;
use serde_json::json;

use super::form::{Form, button, delete_button};
use super::page::{Page, card, empty, folded_card, half_card, live};
use super::{models, render, replies, reply};
use crate::error::Result;
use crate::http::Shared;
use crate::http::extract::Path;
use crate::scaling::policy::Policy;
use crate::scaling::replay;
use crate::scaling::schedule::OverrideRequest;
use crate::store::jobs::{self, Filter, Kind};
use crate::view::{self, fields, text, time, words};

const REFRESH: u32 = 15;
const USUAL: [&str; 3] = ["series", "lead", "per_replica"];

pub async fn list(State(service): Shared) -> Result<Page> {
    let (scalers, models) =
        (replies(service.scaler_statuses().await)?, replies(service.models().list().await?)?);
    let form =
        Form::new("PUT /scalers/{name}", "Save", fields::of_body::<Policy>()).then("/ui/scalers/{name}");
    let body = html! {
        (live(html! { @if !scalers.is_empty() { (card("", view::scaler::list(&scalers))) } }))
        @if !models.is_empty() {
            (card("Add a scaler, or replace one", form.require("name", "").choose_named("model", &models).offer(&USUAL)))
        } @else if scalers.is_empty() {
            (empty(
                "A scaler reads a model's forecast, and there is no model yet.",
                html! { a.button.primary href="/ui/models" { "Train a model" } },
            ))
        }
    };
    Ok(Page::new(
        "Scalers",
        "Scalers",
        "Each turns a forecast into the one number that an autoscaler needs.",
        body,
    )
    .refresh(REFRESH))
}

pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Page> {
    let scaler = reply(service.scaler_status(&name).await?)?;
    let (policy, path) = (&scaler["policy"], format!("/scalers/{name}"));
    let task = match service.models().active(text(&policy["model"])).await {
        Ok(model) => reply(model)?,
        Err(_) => json!({
            "trace": policy["trace"], "target": policy["target"], "resource": policy["resource"], "step": policy["step"]
        }),
    };
    let (mut forecast, mut replayed) = (None, None);
    if let Some(trace) = task["trace"].as_str() {
        forecast = Some(models::forecast(&service, &task, policy["series"].as_str()).await?.1);
        let (kind, state) = (Some(Kind::Replay), Some(jobs::State::Succeeded));
        let filter = Filter { kind, state, trace: Some(trace.into()), limit: Some(1), ..Filter::default() };
        if let Some(job) = service.jobs(&filter).await?.jobs.first() {
            replayed = Some(reply(service.job(job.id).await?)?);
        }
    }

    let held = &scaler["override"];
    let r#override = html! {
        (live(html! {
            @if held.is_null() {
                p.hint { "For a while, the scaler answers your value, whatever its data and bounds." }
            } @else {
                p.note { "Held at " (held["value"].as_f64().map(words::number).unwrap_or_default()) " until " (words::moment(time(&held["until"]))) "." }
                (button("End the override", &format!("DELETE {path}/override"), None))
            }
        }))
        (Form::new(format!("PUT {path}/override"), "Override", fields::of_body::<OverrideRequest>())
            .without(&["until"]).require("value", "").require("for", "1h").offer(&["reason"]))
    };
    let replay = html! {
        p.hint { "Runs this policy over the trace's history, beside reactive scaling at equal cost." }
        @if let Some(job) = &replayed {
            p.hint { "Below is the trace's latest replay, " a href={ "/ui/jobs/" (job["id"]) } { "job " (job["id"]) } ", with the policy that it was given." }
        }
        (Form::for_job(format!("POST {path}/replays"), "Replay", fields::of_body::<replay::Request>())
            .without(&["policy", "training"]))
    };
    let body = html! {
        (live(html! { (view::scaler::reading(&scaler)) (render::sections(forecast)) }))
        (half_card("Override", r#override))
        (half_card("Replay", replay))
        (render::sections(replayed.iter().flat_map(view::job::result)))
        (folded_card("Policy", Form::new(format!("PUT {path}"), "Save", fields::of_body::<Policy>())
            .filled(policy).offer(&["model", "quantile", "headroom"]).offer(&USUAL)))
    };
    let question = format!("Delete the scaler {name}? Whatever reads it will get an error.");
    Ok(Page::new("Scalers", &name, html! { "An autoscaler reads this at " code { "GET " (path) } "." }, body)
        .actions(delete_button(&path, &question, "/ui/scalers"))
        .refresh(REFRESH))
}
