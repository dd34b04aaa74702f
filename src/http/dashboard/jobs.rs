//! Background jobs: their progress, and their results.

use axum::extract::State;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::form::button;
use super::page::{Page, card, empty, live, pills};
use super::{render, replies, reply};
use crate::error::Result;
use crate::http::Shared;
use crate::http::extract::{Path, Query};
use crate::store::jobs::{self, Filter};
use crate::view::table::As;
use crate::view::{Layout, Section, job, text, words};

const ROWS: u16 = 50;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Paging {
    state: Option<jobs::State>,
    pub before: Option<i64>,
}

impl Paging {
    fn address(self) -> String {
        format!("?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }

    pub fn links(self, next: Option<i64>) -> Markup {
        html! {
            div.actions {
                @if self.before.is_some() { a.button href=(Self { before: None, ..self }.address()) { "Newest" } }
                @if next.is_some() { a.button href=(Self { before: next, ..self }.address()) { "Older" } }
            }
        }
    }
}

/// The seconds between two looks at a page that shows these jobs.
pub fn pace(jobs: &[Value]) -> u32 {
    if jobs.iter().any(job::is_open) { 2 } else { 15 }
}

fn cancel(job: &Value) -> Option<Markup> {
    job::is_open(job).then(|| button("Cancel", &format!("POST /jobs/{}/cancel", job["id"]), None))
}

pub fn table(jobs: &[Value]) -> Markup {
    render::with_actions(&job::list(jobs), |row| cancel(&jobs[row]))
}

pub async fn list(State(service): Shared, Query(paging): Query<Paging>) -> Result<Page> {
    use jobs::State::{Cancelled, Failed, Queued, Running, Succeeded};
    let filter =
        Filter { state: paging.state, before: paging.before, limit: Some(ROWS), ..Filter::default() };
    let page = service.jobs(&filter).await?;
    let jobs = replies(page.jobs)?;
    let body = live(match paging.state {
        _ if !jobs.is_empty() => card("", html! { (table(&jobs)) (paging.links(page.next)) }),
        Some(_) => empty("No job is in this state.", html! { a.button href="?" { "Show all jobs" } }),
        None => empty(
            "Nothing has run yet. Training and analyses show their progress here.",
            html! { a.button.primary href="/ui/models" { "Train a model" } },
        ),
    });
    let states =
        [None, Some(Queued), Some(Running), Some(Succeeded), Some(Failed), Some(Cancelled)].map(|state| {
            let name = state.map_or("All".into(), |state| format!("{state:?}"));
            (name, Paging { state, before: None }.address(), state == paging.state)
        });
    Ok(Page::new("Jobs", "Jobs", "The work that runs in the background.", body)
        .actions(pills("State", states))
        .refresh(pace(&jobs)))
}

/// The page of the model that a job has made.
fn product(job: &Value) -> Option<String> {
    let part = match text(&job["kind"]) {
        "training" => "models",
        "sla" => "sla",
        _ => return None,
    };
    Some(format!("/ui/{part}/{}", job["result"]["name"].as_str()?))
}

pub async fn show(State(service): Shared, Path(id): Path<i64>) -> Result<Page> {
    let job = job::followed(&reply(service.job(id).await?)?);
    let facts = [
        ("State", "/state", As::Badge),
        ("Trace", "/trace", As::Link("traces")),
        ("Model", "/model", As::Text),
        ("Asked", "/created_at", As::Time),
        ("Took", "/took", As::Duration),
    ];
    let facts = Section::new(Layout::Wide, "").facts(&job, &facts);
    let state = html! {
        (render::blocks(&facts))
        @if job::is_open(&job) {
            p.hint role="status" { (words::capitalised(job["news"].as_str().unwrap_or("waiting for a worker"))) "…" }
            progress.whole aria-label="Progress" value=(job["done"].as_f64().unwrap_or(0.0)) {}
        } @else if let Some(error) = job["news"].as_str() {
            p.problem { (render::prose(&words::sentence(error))) }
        }
        div.actions {
            (cancel(&job).unwrap_or_default())
            // Whoever watched the job finish is taken there.
            @if let Some(page) = product(&job) { a.button.primary href=(page) data-follow { "Open the model" } }
            @if job["result"]["method"] == "segmentation" {
                a.button href={ "/jobs/" (id) "/assignments" } download={ "segments-" (id) ".csv" } { "Download the assignments" }
            }
        }
    };
    let kind =
        if job["kind"] == "sla" { "SLA training".into() } else { words::capitalised(text(&job["kind"])) };
    let body = live(html! { (card("", state)) (render::sections(job::result(&job))) });
    let part = if job["kind"] == "analysis" { "Analyses" } else { "Jobs" };
    Ok(Page::new(part, &format!("{kind} of {}", text(&job["trace"])), format!("Job {id}"), body)
        .refresh(job::is_open(&job).then_some(1)))
}
