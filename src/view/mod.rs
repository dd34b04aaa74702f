//! The API's replies as people read them: facts, tables and charts.
//!
//! Each view is written once, from a reply's JSON. The dashboard turns it into HTML, and the command line into text.

pub mod analysis;
pub mod chart;
pub mod fields;
pub mod forecast;
pub mod job;
pub mod model;
pub mod scaler;
pub mod sla;
pub mod table;
pub mod trace;
pub mod words;

use serde_json::Value;

use crate::trace::time::Time;
use chart::Chart;
use table::{Cell, Column, Table};

pub struct Section {
    pub title: String,
    pub layout: Layout,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Wide,
    /// Beside its neighbour, where there is room.
    Half,
    /// Closed until it is asked for.
    Folded,
}

pub enum Block {
    /// How to read what follows.
    Hint(String),
    /// Something that the reader should not miss.
    Note(String),
    Facts(Vec<(String, Cell)>),
    Table(Table),
    Chart(Chart),
}

impl Section {
    pub fn new(layout: Layout, title: impl Into<String>) -> Self {
        Self { title: title.into(), layout, blocks: Vec::new() }
    }

    fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    pub fn hint(self, text: impl Into<String>) -> Self {
        self.with([Block::Hint(text.into())])
    }

    pub fn notes(self, notes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.with(notes.into_iter().map(|note| Block::Note(words::sentence(note.as_ref()))))
    }

    /// Those that are null are left out.
    pub fn facts(self, of: &Value, columns: &[Column]) -> Self {
        let fact = |&(name, pointer, kind): &Column| Some((name.into(), kind.cell(of.pointer(pointer)?)?));
        self.with([Block::Facts(columns.iter().filter_map(fact).collect())])
    }

    pub fn table(self, table: Table) -> Self {
        self.with((!table.rows.is_empty()).then_some(Block::Table(table)))
    }

    pub fn chart(self, chart: Chart) -> Self {
        self.with([Block::Chart(chart)])
    }

    /// The section with a table, or nothing if that has no rows.
    fn listing(self, rows: &Value, columns: &[Column]) -> Option<Self> {
        (!items(rows).is_empty()).then(|| self.table(Table::new(items(rows), columns)))
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().map(text)
}

/// NaN where it is null, which a chart leaves as a gap.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn numbers(list: &Value) -> impl Iterator<Item = f64> + Clone {
    items(list).iter().map(number)
}

/// In Unix seconds.
pub fn time(value: &Value) -> i64 {
    text(value).parse().map_or(0, |Time(seconds)| seconds)
}

/// Values beside their places on an axis, which start at `first` and are `step` apart.
fn spaced(first: i64, step: i64, values: &Value) -> impl Iterator<Item = (f64, f64)> + Clone {
    (0..).map(move |index| (first + index * step) as f64).zip(numbers(values))
}
