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

pub fn csv<'a>(
    header: &[&str],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell<'a>>>,
) -> Result<Vec<u8>> {
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(header.iter().map(|name| Cell::Text(name).spelled())).map_err(Error::internal)?;
    for row in rows {
        file.write_record(row.into_iter().map(Cell::spelled)).map_err(Error::internal)?;
    }
    file.into_inner().map_err(Error::internal)
}
