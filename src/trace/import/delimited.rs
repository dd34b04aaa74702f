//! Delimited text, whatever its separator and whatever stands above its header.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, StringRecord, Terminator};

use super::header::{self, Header};
use super::report::Tally;
use super::source::{Source, Text, cut_off, unreadable};
use super::table::{Line, Rows, Table, clean};
use super::{Options, sacct};
use crate::error::{Code, Error, Result, quoted, refuse};

/// The first wins a tie, as where each semicolon is followed by a tab.
const SEPARATORS: [u8; 4] = [b'|', b';', b',', b'\t'];
const TITLE_ROWS: usize = 30;

#[derive(Clone, Copy)]
pub struct Marks {
    separator: u8,
    line_end: u8,
}

impl Marks {
    fn reader<R: Read>(self, text: R, quoting: bool) -> csv::Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).terminator(Terminator::Any(self.line_end)).quoting(quoting);
        builder.has_headers(false).flexible(true).from_reader(text)
    }

    /// Whether a cell that spans lines is the work of a stray quote.
    fn swallows_rows(self, cell: &str, columns: usize, ragged: bool) -> bool {
        let is_row = |line: &str| line.split(char::from(self.separator)).count() >= columns.max(2);
        cell.split(char::from(self.line_end)).skip(1).any(|line| ragged || is_row(line))
    }
}

/// Tries each separator, and takes the one that gives the best header.
pub fn find_header(source: &Source, options: &Options) -> Option<(Marks, Header)> {
    let is_used = |separator: &u8| {
        *separator == b',' || source.lines().take(TITLE_ROWS).any(|line| line.contains(separator))
    };
    let found = SEPARATORS.into_iter().rev().filter(is_used).filter_map(|separator| {
        let marks = Marks { separator, line_end: source.line_end() };
        let text =
            |row: ByteRecord| row.iter().map(|cell| clean(&String::from_utf8_lossy(cell)).into()).collect();
        let rows = marks.reader(source.head(), true).into_byte_records().take(TITLE_ROWS).flatten();
        Some((marks, header::find(&rows.map(text).collect::<Vec<_>>(), options)?))
    });
    found.max_by_key(|(_, header)| header.rank())
}

pub fn table(source: Source, marks: Marks, header: Header) -> Result<Table> {
    if let Some(name) = header.names.iter().find(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
        refuse!(InvalidFile, "the header {} is not UTF-8 text: save the file as UTF-8", quoted(name));
    }
    // sacct quotes nothing, whatever users have put in a job's name.
    let is_quoted = source.lines().take(header.skip + 1).any(|line| line.starts_with(b"\""));
    let raw = marks.separator == b'|' && !is_quoted && sacct::recognises(&header.names);
    let mut rows = Delimited {
        reader: marks.reader(source.into_text(), !raw),
        marks,
        columns: header.names.len(),
        count: header.skip as u64,
        titles: header.skip.saturating_sub(1),
        sound: raw.then_some(header.cells),
        free_text: sacct::free_text(&header.names),
        ahead: None,
    };
    for _ in 0..header.skip {
        rows.reader.read_byte_record(&mut ByteRecord::new()).map_err(damaged)?;
    }
    let mut table = Table::new(header.names, rows)?;
    (table.format, table.has_semicolons) = (header.format, marks.separator == b';');
    Ok(table)
}

struct Delimited<'a> {
    reader: csv::Reader<Text<'a>>,
    marks: Marks,
    columns: usize,
    /// How many rows have been read.
    count: u64,
    /// How many of them stood above the header.
    titles: usize,
    /// In a file without quotes, how many cells a sound row has. Any more come from separators in its text.
    sound: Option<usize>,
    /// The only column that can hold such text.
    free_text: Option<usize>,
    /// A row that was read to see what follows a short one.
    ahead: Option<(u64, StringRecord)>,
}

impl Delimited<'_> {
    /// Reads the next row that is not blank, and returns its line.
    fn read(&mut self, cells: &mut StringRecord) -> Result<Option<u64>> {
        if let Some((line, ahead)) = self.ahead.take() {
            *cells = ahead;
            return Ok(Some(line));
        }
        while self.reader.read_record(cells).map_err(damaged)? {
            self.count += 1;
            // The reader's position is that of the next row, and its own is from before any blank lines.
            let began = cells.position().map_or(0, csv::Position::line);
            let line = began.max(self.reader.position().line() - 1).max(self.count);
            let swallows = |cell| self.marks.swallows_rows(cell, self.columns, self.is_ragged(cells));
            if line > began && cells.iter().any(swallows) {
                refuse!(
                    InvalidFile,
                    "a quote that opens at line {began} swallows the rows after it: close or remove it"
                );
            }
            if !cells.as_slice().trim_ascii_start().is_empty() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn peek(&mut self) -> Result<Option<u64>> {
        let mut next = StringRecord::new();
        let line = self.read(&mut next)?;
        self.ahead = line.map(|line| (line, next));
        Ok(line)
    }

    fn is_ragged(&self, cells: &StringRecord) -> bool {
        let surplus = (self.columns..cells.len()).any(|column| !cells[column].trim_ascii().is_empty());
        cells.len() < self.columns || surplus || self.sound.is_some_and(|sound| cells.len() > sound)
    }

    /// Puts together a cell of free text that separators or a line break have split.
    fn mend(&mut self, cells: &mut StringRecord, column: usize, sound: usize) -> Result<()> {
        let mut parts: Vec<_> = cells.iter().map(String::from).collect();
        if parts.len() > sound {
            let text: Vec<_> = parts.drain(column..=column + parts.len() - sound).collect();
            parts.insert(column, text.join(&char::from(self.marks.separator).to_string()));
        } else if parts.len() == column + 1 && parts.len() < self.columns {
            self.peek()?;
            let Some((_, next)) = self.ahead.take_if(|(_, next)| column + next.len() == sound) else {
                return Ok(());
            };
            parts[column] = format!("{} {}", parts[column], &next[0]);
            parts.extend(next.iter().skip(1).map(String::from));
        }
        *cells = parts.into();
        Ok(())
    }
}

impl Rows for Delimited<'_> {
    fn next(&mut self, cells: &mut StringRecord) -> Result<Option<Line>> {
        let Some(number) = self.read(cells)? else { return Ok(None) };
        if let Some((column, sound)) =
            self.free_text.zip(self.sound).filter(|&(_, sound)| cells.len() != sound)
        {
            self.mend(cells, column, sound)?;
        }
        if cells.len() < self.columns && self.peek()?.is_none() && self.reader.get_mut().stops_mid_line() {
            return Err(cut_off(number));
        }
        let reason = || format!("it has {} cells where the header has {}", cells.len(), self.columns);
        Ok(Some(Line { number, broken: self.is_ragged(cells).then(reason) }))
    }

    fn report(&self, tally: &mut Tally) {
        (0..self.titles).for_each(|_| tally.count("rows above the header were passed over"));
    }
}

fn damaged(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => unreadable(error),
        csv::ErrorKind::Utf8 { pos, .. } => Code::InvalidFile.because(format!(
            "line {} is not UTF-8 text: save the file as UTF-8",
            pos.as_ref().map_or(0, csv::Position::line)
        )),
        other => Error::internal(format!("{other:?}")),
    }
}
