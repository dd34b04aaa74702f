//! Replies as CSV.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::trace::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReplyFormat {
    Json,
    Csv,
}

#[derive(Debug, Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a str),
    /// Empty where there is none.
    Number(Option<f64>),
    /// Unix seconds, written as RFC 3339.
    Time(i64),
}

impl Cell<'_> {
    fn spelled(self) -> String {
        match self {
            // A spreadsheet would run this as a formula, and takes the apostrophe to mean text.
            Self::Text(text)
                if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
            {
                format!("'{text}")
            }
            Self::Text(text) => text.into(),
            Self::Number(number) => number.map(|number| number.to_string()).unwrap_or_default(),
            Self::Time(time) => Time(time).to_string(),
        }
    }
}

/// A file that is written row by row.
pub struct Writer(csv::Writer<Vec<u8>>);

impl Writer {
    pub fn new(header: &[&str]) -> Result<Self> {
        let mut file = Self(csv::Writer::from_writer(Vec::new()));
        file.push(header.iter().copied().map(Cell::Text)).map(|()| file)
    }

    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        self.0.write_record(row.into_iter().map(Cell::spelled)).map_err(Error::internal)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.0.into_inner().map_err(Error::internal)
    }
}

pub fn csv<'a>(
    header: &[&str],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell<'a>>>,
) -> Result<Vec<u8>> {
    let mut file = Writer::new(header)?;
    rows.into_iter().try_for_each(|row| file.push(row))?;
    file.finish()
}
