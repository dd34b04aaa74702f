//! The overview.

use axum::extract::State;
use maud::html;

use super::page::{Page, card, empty, half_card, live};
use super::{jobs, models, render, replies, traces};
use crate::error::Result;
use crate::http::Shared;
use crate::store::jobs::Filter;
use crate::view::{self, text};

const CHARTS: usize = 4;
const ROWS: usize = 6;

const STEPS: [(&str, &str); 3] = [
    ("Upload a trace", "A cluster's job log or a fleet's metrics, in the file that you already have."),
    ("Train a model", "It finds the usage patterns, and shows how it did against repeating the last value."),
    ("Scale ahead of the load", "A scaler turns the forecast into one number for KEDA, an HPA or Slurm."),
];

pub async fn show(State(service): Shared) -> Result<Page> {
    let traces = replies(service.traces().await?)?;
    if traces.is_empty() {
        let body = html! {
            ol.steps { @for (step, what) in STEPS { li.card { h2 { (step) } p.hint { (what) } } } }
            (traces::upload())
        };
        return Ok(Page::new("Overview", "See the load before it comes", "Start with a trace.", body));
    }

    let mut models = service.models().list().await?;
    models.sort_by_key(|model| std::cmp::Reverse(model.created_at));
    let mut charts = Vec::new();
    for model in replies(models.into_iter().take(CHARTS).collect())? {
        let series = service.series_names(text(&model["trace"])).await?;
        let (_, forecast) = models::forecast(&service, &model, series.first().map(String::as_str)).await?;
        let open = html! { a.more href={ "/ui/models/" (text(&model["name"])) } { "Open the model" } };
        charts.push(half_card(text(&model["name"]), html! { (open) (render::blocks(&forecast)) }));
    }
    let scalers = replies(service.scaler_statuses().await)?;
    let recent =
        replies(service.jobs(&Filter { limit: Some(ROWS as u16), ..Filter::default() }).await?.jobs)?;
    let all = |part: &str| html! { a.more href={ "/ui/" (part) } { "All " (part) } };
    let body = html! {
        (live(html! {
            @if charts.is_empty() {
                (empty(
                    "There is no forecast yet.",
                    html! { a.button.primary href="/ui/models" { "Train a model" } },
                ))
            }
            @for chart in charts { (chart) }
        }))
        (live(html! {
            @if !scalers.is_empty() {
                (card("Scalers", html! { (all("scalers")) (view::scaler::list(&scalers[..scalers.len().min(ROWS)])) }))
            }
            (card("Traces", html! { (all("traces")) (view::trace::list(&traces[..traces.len().min(ROWS)])) }))
            @if !recent.is_empty() { (card("Latest jobs", html! { (all("jobs")) (jobs::table(&recent)) })) }
        }))
    };
    Ok(Page::new(
        "Overview",
        "Overview",
        "The newest models' forecasts, and what the service is doing.",
        body,
    )
    .actions(html! { a.button href="/ui/traces" { "Upload a trace" } })
    .refresh(jobs::pace(&recent)))
}
