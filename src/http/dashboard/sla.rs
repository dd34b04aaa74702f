//! SLA models.

use axum::extract::State;
use maud::html;

use super::form::{Form, delete_button};
use super::page::{Page, card, needs_a_trace};
use super::{render, replies, reply};
use crate::error::Result;
use crate::http::Shared;
use crate::http::extract::Path;
use crate::sla::spec::Spec;
use crate::view::{self, fields, text};

pub async fn list(State(service): Shared) -> Result<Page> {
    let (models, mut traces) =
        (replies(service.sla_models().list().await?)?, replies(service.traces().await?)?);
    traces.retain(|trace| trace["kind"] == "jobs");
    let form = Form::for_job("POST /sla/models", "Train", fields::of_body::<Spec>()).require("name", "");
    let body = html! {
        @if !models.is_empty() { (card("", view::sla::list(&models))) }
        @if traces.is_empty() {
            (needs_a_trace("An SLA model learns from a job log that says which jobs failed, and there is none yet."))
        } @else {
            (card("Train an SLA model", form.choose_named("trace", &traces).offer(&["margin", "penalty_rate"])))
        }
    };
    Ok(Page::new("SLA", "SLA risk", "Which jobs will fail, and whether accepting one pays.", body))
}

pub async fn show(State(service): Shared, Path(name): Path<String>) -> Result<Page> {
    let model = reply(service.sla_models().active(&name).await?)?;
    let trace = text(&model["trace"]);
    let about =
        html! { "Predicts which jobs of " a href={ "/ui/traces/" (trace) } { (trace) } " will fail." };
    let question = format!("Delete the SLA model {name}?");
    Ok(Page::new("SLA", &name, about, render::sections(view::sla::report(&model))).actions(delete_button(
        &format!("/sla/models/{name}"),
        &question,
        "/ui/sla",
    )))
}
