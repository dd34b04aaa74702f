//! Analyses. Each one's result is on its job's page.

use axum::extract::State;
use maud::html;
use serde_json::json;

use super::form::Form;
use super::jobs::{self, Paging};
use super::page::{Page, card, live, needs_a_trace};
use super::render::prose;
use super::{replies, reply};
use crate::error::Result;
use crate::extraction::analysis::Request;
use crate::http::Shared;
use crate::http::extract::Query;
use crate::store::jobs::{Filter, Kind};
use crate::view::table::{As, Table};
use crate::view::{analysis, fields};

/// Few, because each one's result is read for its finding.
const ROWS: u16 = 15;

pub const GUIDE: &str = "`segmentation` finds the usage patterns, and `anomalies` what fits none of them. \
                         `sequal` and `efection` rank the attributes that tell them apart.";

pub fn form() -> Form {
    Form::for_job("POST /traces/{trace}/analyses", "Analyse", fields::of_body::<Request>())
        .require("method", "segmentation")
}

pub async fn list(State(service): Shared, Query(paging): Query<Paging>) -> Result<Page> {
    let filter =
        Filter { kind: Some(Kind::Analysis), before: paging.before, limit: Some(ROWS), ..Filter::default() };
    let (page, traces) = (service.jobs(&filter).await?, replies(service.traces().await?)?);
    let mut rows = Vec::new();
    for job in &page.jobs {
        let mut job = reply(service.job(job.id).await?)?;
        (job["name"], job["finding"]) = match job["result"].take() {
            result if result.is_null() => (result, job["error"]["detail"].clone()),
            result => (json!(analysis::name(&result)), json!(analysis::finding(&result))),
        };
        rows.push(job);
    }
    let columns = [
        ("Job", "/id", As::Link("jobs")),
        ("Trace", "/trace", As::Text),
        ("Analysis", "/name", As::Text),
        ("State", "/state", As::Badge),
        ("Finding", "/finding", As::Text),
        ("Asked", "/created_at", As::Time),
    ];
    let body = html! {
        (live(html! {
            @if !rows.is_empty() { (card("", html! { (Table::new(&rows, &columns)) (paging.links(page.next)) })) }
        }))
        @if traces.is_empty() {
            (needs_a_trace("An analysis needs a trace."))
        } @else {
            (card("Run an analysis", html! { p.hint { (prose(GUIDE)) } (form().choose_named("trace", &traces)) }))
        }
    };
    let about = "What a trace is made of.";
    Ok(Page::new("Analyses", "Analyses", about, body).refresh(jobs::pace(&rows)))
}
