//! Delimited text, whatever its separator and whatever stands above its header.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, StringRecord, Terminator};

use super::numbers::{is_blank, is_number};
use super::report::Tally;
use super::source::{Source, Text, cut_off, unreadable};
use crate::error::{Code, Error, Result, quoted, refuse};

/// The first wins a tie, as where each semicolon is followed by a tab.
const SEPARATORS: [u8; 4] = [b'|', b';', b',', b'\t'];
const TITLE_ROWS: usize = 30;
const MAX_COLUMNS: usize = 4096;

/// A header as it is compared: `Submit Time [s]` becomes `submit_time`.
pub fn normalised(header: &str) -> String {
    let name = header.split(['[', '(']).next().unwrap_or_default().to_lowercase();
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The cells of a row, trimmed.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a StringRecord);

impl<'a> Row<'a> {
    pub fn cell(self, column: usize) -> &'a str {
        clean(self.0.get(column).unwrap_or_default())
    }
}

/// A space after the separator leaves a quoted cell with its quotes.
fn clean(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

#[derive(Clone, Copy)]
struct Layout {
    separator: u8,
    line_end: u8,
    /// How many rows come before the data.
    skip: usize,
}

impl Layout {
    fn reader<R: Read>(self, text: R) -> csv::Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).terminator(Terminator::Any(self.line_end));
        builder.has_headers(false).flexible(true).from_reader(text)
    }
}

pub struct Table<'a> {
    pub headers: Vec<String>,
    source: Source<'a>,
    layout: Layout,
}

impl<'a> Table<'a> {
    /// Finds the header, which is the widest early row that `is_header` accepts, or takes `columns` for it.
    pub fn open(
        source: Source<'a>,
        columns: Option<&str>,
        is_header: impl Fn(&[String]) -> bool,
    ) -> Result<Self> {
        let given: Option<Vec<String>> =
            columns.map(|names| names.split(',').map(|n| n.trim().into()).collect());
        let mut found: Option<(Layout, Vec<String>)> = None;
        for separator in SEPARATORS {
            let layout = Layout { separator, line_end: source.line_end(), skip: 0 };
            for (index, row) in
                layout.reader(source.head()).byte_records().take(TITLE_ROWS).flatten().enumerate()
            {
                let mut cells: Vec<String> =
                    row.iter().map(|cell| clean(&String::from_utf8_lossy(cell)).into()).collect();
                while cells.len() > given.as_ref().map_or(0, Vec::len)
                    && cells.last().is_some_and(String::is_empty)
                {
                    cells.pop();
                }
                let candidate = match &given {
                    Some(names) if names.len() == cells.len() => {
                        (index + usize::from(is_header(&cells)), names.clone())
                    }
                    None if is_header(&cells) => (index + 1, cells),
                    _ => continue,
                };
                if found.as_ref().is_none_or(|(_, widest)| candidate.1.len() > widest.len()) {
                    found = Some((Layout { skip: candidate.0, ..layout }, candidate.1));
                }
            }
        }
        let Some((layout, headers)) = found else { return Err(no_header(&source, given)) };
        if headers.len() > MAX_COLUMNS {
            refuse!(
                TooLarge,
                "the file has {} columns, and the limit is {MAX_COLUMNS}: export fewer",
                headers.len()
            );
        }
        if let Some(header) = headers.iter().find(|header| header.contains(char::REPLACEMENT_CHARACTER)) {
            refuse!(InvalidFile, "the header {} is not UTF-8 text: save the file as UTF-8", quoted(header));
        }
        Ok(Self { headers, source, layout })
    }

    /// The first rows, to learn how the file spells things.
    fn preview(&self) -> impl Iterator<Item = StringRecord> {
        let rows =
            self.layout.reader(self.source.head()).into_byte_records().skip(self.layout.skip).flatten();
        rows.map(StringRecord::from_byte_record_lossy)
    }

    /// The cells of some columns in the first rows.
    pub fn cells(&self, columns: &[usize]) -> impl Iterator<Item = String> {
        let cells = |row: StringRecord| columns.iter().map(move |&column| Row(&row).cell(column).to_owned());
        self.preview().flat_map(cells)
    }

    /// For each column, whether it holds numbers. One that is empty so far may yet.
    pub fn numeric_columns(&self) -> Vec<bool> {
        let mut balance = vec![0; self.headers.len()];
        for row in self.preview().take(200) {
            for (column, balance) in
                balance.iter_mut().enumerate().filter(|(c, _)| !is_blank(Row(&row).cell(*c)))
            {
                *balance += if is_number(Row(&row).cell(column)) { 1 } else { -1 };
            }
        }
        balance.into_iter().map(|balance| balance >= 0).collect()
    }

    /// Whether a number in this file could hold a comma.
    pub fn allows_commas(&self) -> bool {
        let head = self.source.head();
        head.contains(&if self.layout.separator == b',' { b'"' } else { b',' })
    }

    /// Gives each row to `take`, which returns its time or why it is rejected.
    pub fn read(self, tally: &mut Tally, mut take: impl FnMut(Row) -> Result<i64, Fault>) -> Result<()> {
        let Self { headers, source, layout } = self;
        let mut reader: csv::Reader<Text> = layout.reader(source.into_text());
        let (mut bytes, mut count) = (ByteRecord::new(), 0);
        let mut short = None;
        while reader.read_byte_record(&mut bytes).map_err(damaged)? {
            count += 1;
            // The reader's position is that of the next row, and its own is from before any blank lines.
            let began = bytes.position().map_or(0, csv::Position::line);
            let line = began.max(reader.position().line() - 1).max(count as u64);
            let width =
                bytes.len() - bytes.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count();
            if count <= layout.skip || width == 0 {
                continue;
            }
            let ragged = bytes.len() < headers.len() || width > headers.len();
            if line > began && bytes.iter().any(|cell| swallows_rows(cell, layout, headers.len(), ragged)) {
                refuse!(
                    InvalidFile,
                    "a quote that opens at line {began} swallows the rows after it: close or remove it"
                );
            }
            short = (bytes.len() < headers.len()).then_some(line);
            if ragged {
                tally.reject(
                    line,
                    format!("it has {} cells where the header has {}", bytes.len(), headers.len()),
                );
                continue;
            }
            let Ok(text) = StringRecord::from_byte_record(bytes) else {
                refuse!(InvalidFile, "line {line} is not UTF-8 text: save the file as UTF-8");
            };
            match take(Row(&text)) {
                Ok(time) => tally.keep(line, time),
                // Files joined end to end repeat their header.
                Err(_)
                    if headers
                        .iter()
                        .enumerate()
                        .all(|(column, header)| Row(&text).cell(column) == header) => {}
                Err(Fault::Row(reason)) => tally.reject(line, reason),
                Err(Fault::File(reason)) => refuse!(InvalidFile, "line {line}: {reason}"),
            }
            bytes = text.into_byte_record();
        }
        match short {
            Some(line) if reader.get_mut().stops_mid_line() => Err(cut_off(line)),
            _ => Ok(()),
        }
    }
}

/// Whether a cell that spans lines is the work of a stray quote.
fn swallows_rows(cell: &[u8], layout: Layout, columns: usize, ragged: bool) -> bool {
    let is_row =
        |line: &[u8]| line.iter().filter(|&&byte| byte == layout.separator).count() + 1 >= columns.max(2);
    cell.split(|&byte| byte == layout.line_end).skip(1).any(|line| ragged || is_row(line))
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
}

fn damaged(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => unreadable(error),
        other => Error::internal(format!("{other:?}")),
    }
}

fn no_header(source: &Source, given: Option<Vec<String>>) -> Error {
    let first =
        source.head().trim_ascii_start().split(|&byte| byte == source.line_end()).next().unwrap_or_default();
    let first = quoted(String::from_utf8_lossy(first).trim());
    Code::InvalidFile.because(match given {
        Some(names) => format!("`columns` has {} names, but the file's first line is {first}: name each column", names.len()),
        None => format!(
            "found no header with a `submit` column (jobs) or a `timestamp` column (metrics); the first line is \
             {first}. Add a header, or name the columns with `columns=`"
        ),
    })
}
