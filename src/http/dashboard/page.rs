//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, Render, html};
use serde_json::Value;

use super::render::prose;
use crate::view::{text, words};

/// The parts of the dashboard, each with its address.
const PARTS: [(&str, &str); 7] = [
    ("Overview", "/"),
    ("Traces", "/ui/traces"),
    ("Analyses", "/ui/analyses"),
    ("Models", "/ui/models"),
    ("Scalers", "/ui/scalers"),
    ("SLA", "/ui/sla"),
    ("Jobs", "/ui/jobs"),
];

#[derive(Default)]
pub struct Page {
    part: &'static str,
    title: String,
    about: Markup,
    actions: Markup,
    body: Markup,
    /// The seconds after which the script reads the page again, and replaces its `live` parts.
    refresh: Option<u32>,
}

impl Page {
    pub fn new(part: &'static str, title: &str, about: impl Render, body: Markup) -> Self {
        Self { part, title: title.into(), about: about.render(), body, ..Self::default() }
    }

    pub fn actions(self, actions: Markup) -> Self {
        Self { actions, ..self }
    }

    pub fn refresh(self, seconds: impl Into<Option<u32>>) -> Self {
        Self { refresh: seconds.into(), ..self }
    }

    pub fn problem(problem: &Value) -> Self {
        let next = html! { a.button href="/" { "Go to the overview" } };
        Self::new("", text(&problem["title"]), "", empty(&words::sentence(text(&problem["detail"])), next))
    }
}

pub fn card(title: &str, body: impl Render) -> Markup {
    html! { section.card.wide { h2 { (title) } (body) } }
}

pub fn half_card(title: &str, body: impl Render) -> Markup {
    html! { section.card.half { h2 { (title) } (body) } }
}

pub fn folded_card(title: &str, body: impl Render) -> Markup {
    html! { details.card.wide { summary { h2 { (title) } } (body) } }
}

/// Says why there is nothing, and what to do next.
pub fn empty(why: &str, next: Markup) -> Markup {
    html! { section.card.wide.empty { p { (prose(why)) } (next) } }
}

/// For a page that can do nothing until there is a trace.
pub fn needs_a_trace(why: &str) -> Markup {
    empty(why, html! { a.button.primary href="/ui/traces" { "Upload a trace" } })
}

pub fn live(body: impl Render) -> Markup {
    html! { div.live { (body) } }
}

/// Links of which one may be the present page.
pub fn pills(label: &str, links: impl IntoIterator<Item = (String, String, bool)>) -> Markup {
    html! {
        nav.pills aria-label=(label) {
            @for (name, address, is_here) in links { a href=(address) aria-current=[is_here.then_some("true")] { (name) } }
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Tracecast" }
                    link rel="icon" href="/ui/icon.svg";
                    link rel="stylesheet" href="/ui/style.css";
                    script type="module" src="/ui/script.js" {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href="/" { img src="/ui/icon.svg" alt="" width="26" height="26"; "Tracecast" }
                        nav aria-label="Main" {
                            @for (part, address) in PARTS {
                                a href=(address) aria-current=[(part == self.part).then_some("page")] { (part) }
                            }
                            a href="/docs/" { "API" }
                        }
                    }
                    main #main data-refresh=[self.refresh] {
                        header.head {
                            div { h1 { (self.title) } p { (self.about) } }
                            div.actions { (self.actions) }
                        }
                        (self.body)
                    }
                    footer { "Times are in UTC. Tracecast " (env!("CARGO_PKG_VERSION")) }
                    p #toast .problem role="alert" {}
                }
            }
        };
        Html(page.into_string()).into_response()
    }
}
