//! What every reader knows besides its file: the caller's options, and the trace being appended to.

use super::Options;
use super::numbers::Numbers;
use super::table::Table;
use super::times::{TimeUnit, Times};
use crate::error::{Result, listed, refuse};
use crate::trace::metrics::Metrics;
use crate::trace::time::{DAY, Zone};
use crate::trace::{Data, Trace};

pub struct Context {
    pub options: Options,
    pub existing: Option<Trace>,
    /// Times after this come from a bad clock.
    pub latest: i64,
}

impl Context {
    pub fn zone(&self) -> Option<Zone> {
        self.options.timezone.clone().or_else(|| self.existing.as_ref().map(|trace| trace.zone.clone()))
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        match &self.existing.as_ref()?.data {
            Data::Metrics(metrics) => Some(metrics),
            Data::Jobs(_) => None,
        }
    }

    pub fn numbers(&self, table: &Table, columns: &[usize]) -> Numbers {
        match self.options.decimal {
            None if table.allows_commas() => Numbers::learn(table.cells(columns)),
            given => Numbers(given),
        }
    }

    pub fn times(&self, table: &Table, numbers: Numbers, columns: &[usize]) -> Times {
        // A trace that lives in 1970 counts its own seconds, and so does what is appended to it.
        let relative =
            self.existing.as_ref().filter(|trace| trace.as_of < 365 * DAY).map(|_| TimeUnit::Seconds);
        Times::new(self.zone().unwrap_or_default(), numbers, self.options.date_order, table.cells(columns))
            .counting(self.options.time_unit.or(relative), table.cells(columns))
    }

    /// The name of the series in a file that has no series column.
    pub fn sole_series(&self, file: Option<&str>) -> Result<String> {
        if let Some(name) = self.options.series.as_deref().or(file.map(stem)).filter(|name| !name.is_empty())
        {
            return Ok(name.into());
        }
        match self.metrics().map(Metrics::names) {
            Some(names) if names.len() > 1 => {
                refuse!(
                    InvalidFile,
                    "the file names no series, and the trace has {}: set `series`",
                    listed(names)
                )
            }
            Some(mut names) => Ok(names.next().unwrap_or("total").into()),
            None => Ok(self.options.name.clone().unwrap_or_else(|| "total".into())),
        }
    }

    /// A value column's name. A header that differs from a known one only in case is that one.
    pub fn target_name(&self, header: &str) -> String {
        let known =
            || self.metrics().into_iter().flat_map(Metrics::targets).map(String::as_str).chain(["value"]);
        let exact = self.metrics().is_some_and(|metrics| metrics.targets().contains(header));
        if exact { header } else { known().find(|name| name.eq_ignore_ascii_case(header)).unwrap_or(header) }
            .into()
    }
}

/// A file's name without its folders and extensions. Dots within it stay, as in `10.0.0.1.csv.gz`.
fn stem(file: &str) -> &str {
    let mut name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    while let Some((rest, extension)) = name.rsplit_once('.')
        && ["gz", "csv", "tsv", "txt"].iter().any(|known| known.eq_ignore_ascii_case(extension))
    {
        name = rest;
    }
    name
}
