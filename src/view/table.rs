//! Tables, described by which field of a row each column shows, and how.

use serde_json::Value;

use super::{text, time, words};

/// A heading, a JSON pointer into a row, and what is there.
pub type Column<'a> = (&'a str, &'a str, As);

#[derive(Clone, Copy, PartialEq)]
pub enum As {
    Text,
    /// A sentence, which may be long.
    Prose,
    Number,
    Percent,
    /// A percentage from 0 to 100, with a bar of that length.
    Share,
    Time,
    Duration,
    /// A word such as a job's state, or yes and no.
    Badge,
    /// The name of something that has a page, under this part of the dashboard.
    Link(&'static str),
}

pub struct Cell {
    pub text: String,
    pub kind: As,
    /// From 0 to 1.
    pub bar: Option<f64>,
}

pub struct Table {
    pub headings: Vec<(String, As)>,
    /// A cell is `None` where the value is null.
    pub rows: Vec<Vec<Option<Cell>>>,
    /// The row to stand out.
    pub chosen: Option<usize>,
}

impl As {
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Percent | Self::Share | Self::Duration)
    }

    pub(super) fn cell(self, value: &Value) -> Option<Cell> {
        let text = match self {
            Self::Number => words::number(value.as_f64()?),
            Self::Percent | Self::Share => words::percent(value.as_f64()?),
            Self::Duration => words::duration(value.as_i64()?),
            Self::Time => value.as_str().map(|_| words::moment(time(value)))?,
            Self::Prose => words::capitalised(value.as_str()?),
            Self::Text | Self::Badge | Self::Link(_) => spelled(value)?,
        };
        Some(Cell { text, kind: self, bar: value.as_f64().filter(|_| self == Self::Share) })
    }
}

fn spelled(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(_) => text(value).into(),
        Value::Array(list) => list.iter().filter_map(spelled).reduce(|all, next| all + ", " + &next)?,
        other => other.to_string(),
    })
}

impl Table {
    /// A column with no value in any row is left out.
    pub fn new(rows: &[Value], columns: &[Column]) -> Self {
        let cell = |row: &Value, &(_, pointer, kind): &Column| kind.cell(row.pointer(pointer)?);
        let columns: Vec<_> =
            columns.iter().filter(|column| rows.iter().any(|row| cell(row, column).is_some())).collect();
        Self {
            headings: columns.iter().map(|&&(heading, _, kind)| (heading.into(), kind)).collect(),
            rows: rows.iter().map(|row| columns.iter().map(|column| cell(row, column)).collect()).collect(),
            chosen: None,
        }
    }

    pub fn choosing(self, chosen: Option<usize>) -> Self {
        Self { chosen, ..self }
    }
}

/// A row with more fields, worked out from its own.
pub(super) fn extended<const N: usize>(row: &Value, fields: [(&str, Value); N]) -> Value {
    let mut row = row.clone();
    fields.into_iter().for_each(|(name, value)| row[name] = value);
    row
}
