//! Views as HTML.

use maud::{Markup, PreEscaped, Render, html};

use crate::view::chart::{Chart, INSET, Mark, Style};
use crate::view::table::{As, Cell, Table};
use crate::view::{Block, Layout, Section};

/// A chart is drawn in three sizes, and the stylesheet shows the one that fits, so that its labels stay legible.
const SIZES: [(&str, u32, u32); 3] = [("small", 330, 220), ("medium", 560, 260), ("large", 1140, 320)];

/// Text whose backticks mark code, as in the API's messages.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub fn sections(sections: impl IntoIterator<Item = Section>) -> Markup {
    html! { @for section in sections { (section) } }
}

pub fn blocks(section: &Section) -> Markup {
    html! {
        @for block in &section.blocks {
            @match block {
                Block::Hint(text) => p.hint { (prose(text)) },
                Block::Note(text) => p.note { (prose(text)) },
                Block::Facts(facts) => dl.facts { @for (name, cell) in facts { div { dt { (name) } dd { (cell) } } } },
                Block::Table(table) => (table),
                Block::Chart(chart) => (chart),
            }
        }
    }
}

impl Render for Section {
    fn render(&self) -> Markup {
        match self.layout {
            Layout::Wide => super::page::card(&self.title, blocks(self)),
            Layout::Half => super::page::half_card(&self.title, blocks(self)),
            Layout::Folded => super::page::folded_card(&self.title, blocks(self)),
        }
    }
}

impl Render for Cell {
    fn render(&self) -> Markup {
        html! {
            @match self.kind {
                As::Link(part) => a href={ "/ui/" (part) "/" (self.text) } { (self.text) },
                As::Badge => span.badge data-word=(self.text) { (self.text) },
                As::Prose => (prose(&self.text)),
                As::Time => time { (self.text) },
                _ => {
                    @if let Some(bar) = self.bar { progress aria-hidden="true" value=(bar.clamp(0.0, 1.0)) {} }
                    span { (self.text) }
                },
            }
        }
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        with_actions(self, |_| None)
    }
}

/// A table with a last column for what can be done to each row, given its index.
pub fn with_actions(table: &Table, action: impl Fn(usize) -> Option<Markup>) -> Markup {
    let actions: Vec<_> = (0..table.rows.len()).map(action).collect();
    let has_actions = actions.iter().any(Option::is_some);
    html! {
        div.scroll {
            table {
                thead { tr {
                    @for (heading, kind) in &table.headings { th.number[kind.is_numeric()] scope="col" { (heading) } }
                    @if has_actions { th scope="col" aria-label="Action" {} }
                } }
                tbody {
                    @for (index, (row, action)) in table.rows.iter().zip(actions).enumerate() {
                        tr.chosen[table.chosen == Some(index)] {
                            @for (cell, (_, kind)) in row.iter().zip(&table.headings) {
                                td.number[kind.is_numeric()].prose[*kind == As::Prose] { @if let Some(cell) = cell { (cell) } }
                            }
                            @if has_actions { td.number { (action.unwrap_or_default()) } }
                        }
                    }
                }
            }
        }
    }
}

fn swatch(mark: &Mark, beneath: usize) -> Markup {
    let (top, height) = if matches!(mark.style, Style::Band | Style::Layer) { (0, 10) } else { (4, 3) };
    // Bands lie one on another, so the inner ones look darker.
    let opacity = if mark.style == Style::Band { mark.opacity() * (beneath + 1) as f64 } else { 1.0 };
    html! {
        svg width="14" height="10" aria-hidden="true" {
            rect y=(top) width="14" height=(height) rx="2" fill=(format!("#{:06X}", mark.colour.0)) opacity=(opacity) {}
        }
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        html! {
            figure.chart {
                figcaption { (self.title) }
                @if self.marks.is_empty() {
                    p.hint { "There are no values to show." }
                } @else {
                    div.plot tabindex="0" role="group" aria-label={ (self.title) ". The arrow keys read its values." }
                        data-inset={ (INSET.0) " " (INSET.1) } data-readings=(self.readings()) {
                        @for (size, width, height) in SIZES {
                            div.(size) aria-hidden="true" { (PreEscaped(self.svg(width, height))) }
                        }
                        div.rule {}
                        div.reading role="status" {}
                    }
                    ul.legend {
                        @for (index, mark) in self.marks.iter().enumerate() { li { (swatch(mark, index)) (mark.name) } }
                    }
                }
            }
        }
    }
}
