//! Parquet as a table. Its cells become text, so that they mean just what they would in a CSV file.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatchReader};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use csv::StringRecord;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;

use super::source::{Allowance, damaged};
use super::table::{Line, Rows, Table};
use crate::error::{Result, refuse};

pub fn table(file: File, allowance: &Allowance) -> Result<Table<'_>> {
    let builder = guarded(|| ParquetRecordBatchReaderBuilder::try_new(file).map_err(damaged))?;
    let mut chunks = builder.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        refuse!(
            InvalidFile,
            "the Parquet file uses Brotli or LZO: save it with Snappy, Zstandard, gzip or LZ4"
        );
    }
    // What the file says it will come to is checked first, and what it does come to as it is read.
    let sizes = builder.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    allowance.clone().spend(sizes.fold(0, u64::saturating_add))?;
    let batches = guarded(|| builder.with_batch_size(256).build().map_err(damaged))?;
    // pandas saves its row numbers under such a name.
    let is_index =
        |field: &Field| field.name().starts_with("__index_level_") && field.data_type().is_integer();
    let name = |field: &Field| if is_index(field) { String::new() } else { field.name().clone() };
    let headers = batches.schema().fields().iter().map(|field| name(field)).collect();
    Table::new(headers, Batches { batches, allowance, rows: Vec::new().into_iter(), number: 0 })
}

/// The library panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("it is not sound Parquet")))
}

/// Gives a moment in UTC, and a length of time in seconds.
fn simplified(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match column.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            arrow_cast::cast(column, &DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        DataType::Duration(unit) => {
            let in_a_second = match unit {
                TimeUnit::Second => 1.0,
                TimeUnit::Millisecond => 1e3,
                TimeUnit::Microsecond => 1e6,
                TimeUnit::Nanosecond => 1e9,
            };
            let ticks = arrow_cast::cast(column, &DataType::Int64)?;
            let seconds: Float64Array =
                ticks.as_primitive::<Int64Type>().unary(|ticks| ticks as f64 / in_a_second);
            Ok(Arc::new(seconds))
        }
        DataType::Binary | DataType::LargeBinary => arrow_cast::cast(column, &DataType::Utf8),
        _ => Ok(column.clone()),
    }
}

struct Batches<'a> {
    batches: ParquetRecordBatchReader,
    allowance: &'a Allowance,
    rows: std::vec::IntoIter<StringRecord>,
    number: u64,
}

impl Batches<'_> {
    fn read(&mut self) -> Result<Vec<StringRecord>> {
        let Some(batch) = self.batches.next().transpose().map_err(damaged)? else { return Ok(Vec::new()) };
        let (mut rows, mut cell) = (vec![StringRecord::new(); batch.num_rows()], String::new());
        let options = FormatOptions::new();
        for column in batch.columns() {
            let column = simplified(column).map_err(damaged)?;
            let formatter = ArrayFormatter::try_new(&column, &options).map_err(damaged)?;
            for (index, row) in rows.iter_mut().enumerate() {
                cell.clear();
                formatter.value(index).write(&mut cell).map_err(damaged)?;
                self.allowance.spend(cell.len() as u64 + 1)?;
                row.push_field(&cell);
            }
        }
        Ok(rows)
    }
}

impl Rows for Batches<'_> {
    fn next(&mut self, cells: &mut StringRecord) -> Result<Option<Line>> {
        if self.rows.len() == 0 {
            self.rows = guarded(|| self.read())?.into_iter();
        }
        self.number += 1;
        Ok(self.rows.next().map(|row| {
            *cells = row;
            Line { number: self.number, broken: None }
        }))
    }
}
