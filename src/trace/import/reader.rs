//! Reads a table's cells as times and numbers, in the spellings that its first rows show.

use super::context::{Context, is_relative};
use super::numbers::Numbers;
use super::table::{Fault, Row, Table};
use super::times::{Hint, Times};
use crate::error::{Result, quoted};

pub type Column = Option<usize>;

pub struct Reader {
    headers: Vec<String>,
    numbers: Numbers,
    pub times: Times,
}

impl Reader {
    pub fn new(table: &Table, context: &Context, numeric: &[usize], timed: &[usize]) -> Result<Self> {
        let options = &context.options;
        let numbers =
            options.decimal.map_or_else(|| Numbers::learn(table.cells(numeric)), |mark| Numbers(Some(mark)));
        // Spreadsheets separate by semicolons where a point marks thousands.
        if table.has_semicolons
            && let Some(cell) = table.cells(numeric).find(|cell| cell.contains('.'))
        {
            numbers.check(cell).map_err(Fault::refusal)?;
        }
        let mut times = Times::new(context.zone().unwrap_or_default(), numbers, options, table.cells(timed));
        // A trace that counts its own seconds does so in what is appended to it too.
        if table.format.is_some() || context.existing.as_ref().is_some_and(|trace| is_relative(trace.as_of)) {
            times.count_seconds();
        }
        Ok(Self { headers: table.headers.clone(), numbers, times })
    }

    /// Reads a cell with `read`, and names its column in any fault.
    pub fn with<T>(
        &self,
        row: Row,
        column: impl Into<Column>,
        read: impl FnOnce(&str) -> Result<Option<T>, Fault>,
    ) -> Result<Option<T>, Fault> {
        let Some(column) = column.into() else { return Ok(None) };
        read(row.cell(column)).map_err(|fault| fault.in_column(&self.headers[column]))
    }

    pub fn number(&self, row: Row, column: impl Into<Column>) -> Result<Option<f64>, Fault> {
        self.with(row, column, |cell| self.numbers.read(cell))
    }

    /// An amount that a job asked for or used, where -1 is unknown. `unit` is what a bare number counts.
    pub fn amount(
        &self,
        row: Row,
        column: impl Into<Column>,
        unit: Option<f64>,
    ) -> Result<Option<f64>, Fault> {
        self.with(row, column, |cell| known(cell, self.numbers.quantity(cell, unit)?, unit))
    }

    /// The same for a length of time, in seconds.
    pub fn duration(
        &self,
        row: Row,
        column: impl Into<Column>,
        unit: Option<f64>,
    ) -> Result<Option<f64>, Fault> {
        self.with(row, column, |cell| known(cell, self.numbers.duration(cell, unit)?, unit))
    }

    /// A time in seconds.
    pub fn submit(&self, row: Row, column: impl Into<Column>) -> Result<i64, Fault> {
        let time = self.with(row, column, |cell| self.times.read(cell, Hint::From(i64::MIN)))?;
        Ok(time.ok_or_else(|| Fault::Row("`submit` is empty".into()))?.div_euclid(1000))
    }

    /// A time in seconds that comes no earlier than another, if it has come.
    pub fn later(&self, row: Row, column: impl Into<Column>, earliest: i64) -> Result<Option<i64>, Fault> {
        self.with(row, column, |cell| {
            let time = self.times.read(cell, Hint::From(earliest * 1000))?.map(|time| time.div_euclid(1000));
            // Exports write a start or an end that has not happened as -1, or as 0.
            Ok(time.filter(|&time| time >= earliest || !matches!(cell, "-1" | "0" | "-1.0" | "0.0")))
        })
    }
}

fn known(cell: &str, amount: Option<f64>, unit: Option<f64>) -> Result<Option<f64>, Fault> {
    match amount {
        Some(amount) if amount == -unit.unwrap_or(1.0) => Ok(None),
        Some(..0.0) => Err(Fault::Row(format!("{} is negative", quoted(cell)))),
        amount => Ok(amount),
    }
}

/// A length of time in whole seconds, capped at one that no job reaches, so that sums cannot overflow.
pub fn seconds(length: f64) -> i64 {
    length.min(1e11).round() as i64
}
