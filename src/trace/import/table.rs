//! Rows of text cells under headers, which is what most formats come down to.

use csv::StringRecord;

use super::Format;
use super::numbers::{is_blank, is_number};
use super::report::Tally;
use super::source::HEAD_BYTES;
use crate::error::{Code, Error, Result, listed, quoted, refuse};

pub const MAX_COLUMNS: usize = 4096;
const PREVIEW_ROWS: usize = 100_000;

/// A header as it is compared: `Submit Time [s]`, `submit_time` and `SubmitTime` all become `submittime`.
pub fn plain(header: &str) -> String {
    let name = header.split(['[', '(']).next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column with the first of some plain names that any column has.
pub fn find(headers: &[String], names: &[&str]) -> Option<usize> {
    let plain: Vec<_> = headers.iter().map(|header| plain(header)).collect();
    names.iter().find_map(|name| plain.iter().position(|header| header == name))
}

/// The column that an option names.
pub fn named(headers: &[String], option: &str, name: &str) -> Result<usize> {
    let exact = headers.iter().position(|header| header == name);
    match exact.or_else(|| headers.iter().position(|header| header.to_lowercase() == name.to_lowercase())) {
        Some(column) => Ok(column),
        None => refuse!(
            InvalidField,
            "`{option}` names {}, but the columns are {}",
            quoted(name),
            listed(headers)
        ),
    }
}

/// The cells of a row, trimmed.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a StringRecord);

impl<'a> Row<'a> {
    /// A column that the table lacks is empty.
    pub fn cell(self, column: impl Into<Option<usize>>) -> &'a str {
        column.into().and_then(|column| self.0.get(column)).map_or("", clean)
    }
}

/// A space after the separator leaves a quoted cell with its quotes.
pub fn clean(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Where a row is in its file, and why it has no cells if it is broken.
pub struct Line {
    pub number: u64,
    pub broken: Option<String>,
}

/// Where a table's rows come from.
pub trait Rows {
    fn next(&mut self, cells: &mut StringRecord) -> Result<Option<Line>>;

    /// Says what was noticed on the way.
    fn report(&self, _: &mut Tally) {}
}

pub struct Table<'a> {
    pub headers: Vec<String>,
    /// The format, if that is what gave the headers.
    pub format: Option<Format>,
    pub has_semicolons: bool,
    /// The first rows, to learn how the file spells things.
    first: Vec<(Line, StringRecord)>,
    rest: Box<dyn Rows + 'a>,
}

impl<'a> Table<'a> {
    pub fn new(headers: Vec<String>, mut rows: impl Rows + 'a) -> Result<Self> {
        if headers.len() > MAX_COLUMNS {
            refuse!(TooLarge, "the file has more than {MAX_COLUMNS} columns: export fewer");
        }
        let (mut first, mut cells, mut bytes) = (Vec::new(), StringRecord::new(), 0);
        while bytes < HEAD_BYTES
            && first.len() < PREVIEW_ROWS
            && let Some(line) = rows.next(&mut cells)?
        {
            bytes += cells.as_slice().len() + cells.len();
            // A clone would be as large as the largest row so far.
            let mut copy = StringRecord::with_capacity(cells.as_slice().len(), cells.len());
            copy.extend(&cells);
            first.push((line, copy));
        }
        Ok(Self { headers, format: None, has_semicolons: false, first, rest: Box::new(rows) })
    }

    pub fn preview(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.first.iter().filter(|(line, _)| line.broken.is_none()).map(|(_, cells)| Row(cells))
    }

    /// The cells of some columns in the first rows.
    pub fn cells<'b>(&'b self, columns: &'b [usize]) -> impl Iterator<Item = &'b str> + Clone {
        self.preview().flat_map(|row| columns.iter().map(move |&column| row.cell(column)))
    }

    /// The first few cells of a column that are not blank.
    pub fn examples(&self, column: usize) -> impl Iterator<Item = &str> {
        self.preview().map(move |row| row.cell(column)).filter(|cell| !is_blank(cell)).take(100)
    }

    /// Whether a column holds numbers. One that is empty so far may yet.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.examples(column).map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i32>() >= 0
    }

    /// Gives each row to `take`, which returns its time, or nothing if it is to be passed over.
    pub fn read(
        self,
        tally: &mut Tally,
        mut take: impl FnMut(Row, &mut Tally) -> Result<Option<i64>, Fault>,
    ) -> Result<()> {
        let Self { headers, first, mut rest, .. } = self;
        let mut visit = |Line { number, broken }, row: Row| {
            // Files joined end to end repeat their header.
            let is_header = || headers.iter().enumerate().all(|(column, header)| row.cell(column) == header);
            match broken.map_or_else(|| take(row, tally), |reason| Err(Fault::Row(reason))) {
                Ok(time) => time.into_iter().for_each(|time| tally.keep(number, time)),
                Err(_) if is_header() => {}
                Err(Fault::Row(reason)) => tally.reject(number, reason),
                Err(Fault::File(reason)) => refuse!(InvalidFile, "line {number}: {reason}"),
            }
            Ok(())
        };
        for (line, cells) in first {
            visit(line, Row(&cells))?;
        }
        let mut cells = StringRecord::new();
        while let Some(line) = rest.next(&mut cells)? {
            visit(line, Row(&cells))?;
        }
        rest.report(tally);
        Ok(())
    }
}

/// Why a cell could not be read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The row is rejected.
    Row(String),
    /// The whole file is refused, because any reading of it would be a guess.
    File(String),
}

impl Fault {
    pub fn in_column(self, header: &str) -> Self {
        match self {
            Self::Row(reason) => Self::Row(format!("column {}: {reason}", quoted(header))),
            Self::File(reason) => Self::File(format!("column {}: {reason}", quoted(header))),
        }
    }

    pub fn refusal(self) -> Error {
        let (Self::Row(reason) | Self::File(reason)) = self;
        Code::InvalidFile.because(reason)
    }
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Self::Row(reason)
    }
}
