//! Finds the header among a table's first rows, or the published layout of a table that has none.

use super::numbers::is_number;
use super::source::Source;
use super::times::is_date;
use super::{Format, Options, alibaba, metrics, options, roles, sacct};
use crate::error::{Code, Error, quoted};

/// The columns of a format that has no header.
pub struct Layout {
    pub format: Format,
    /// With commas between them. A column with no name is left out.
    pub columns: &'static str,
    /// Whether a row of the right width is surely of this layout.
    pub fits: fn(&[String]) -> bool,
}

const SWIM: Layout = Layout {
    format: Format::Swim,
    columns: "job_id,submit,,input_bytes,shuffle_bytes,output_bytes",
    fits: |row| {
        row[0].strip_prefix("job").is_some_and(is_number) && row[1..].iter().all(|cell| is_number(cell))
    },
};

/// How a header was found, from the least sure way to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// A title such as `Date,2024-01-13` has a known name too.
    NameBesideDate,
    /// It is words, above a row of data.
    Place,
    Name,
    /// `columns` or a layout gave it.
    Given,
}

pub struct Header {
    pub names: Vec<String>,
    /// How many rows come before the data.
    pub skip: usize,
    /// How many cells a row has, which is one more where every row ends with a separator.
    pub cells: usize,
    pub format: Option<Format>,
    evidence: Evidence,
}

impl Header {
    /// Titles are narrower than the header, and so is what a wrong separator makes of it.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.names.len(), self.evidence)
    }
}

pub fn is_data(cell: &str) -> bool {
    is_number(cell) || is_date(cell)
}

fn is_words(row: &[String]) -> bool {
    !row.iter().any(|cell| is_data(cell))
}

/// A row without the empty cells at its end, but no narrower than `least`.
fn trimmed(row: &[String], least: usize) -> &[String] {
    let width = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    &row[..width.max(least).min(row.len())]
}

pub fn find(rows: &[Vec<String>], options: &Options) -> Option<Header> {
    if let Some(columns) = &options.columns {
        return given(rows, columns, |_| true);
    }
    let layouts = alibaba::LAYOUTS.iter().chain(&sacct::LAYOUTS).chain([&SWIM]);
    let layouts = layouts.filter(|layout| options.format.is_none_or(|asked| asked == layout.format));
    let laid_out = |layout: &Layout, by_width: bool| {
        // Empty cells at the end of a row can make a wider table look like this one.
        let width = layout.columns.split(',').count();
        let fits = |row: &[String]| row.len() <= width + 1 && (by_width || (layout.fits)(&row[..width]));
        let header = given(rows, layout.columns, fits)?;
        // A header of the file's own knows better than a layout, unless it is a copier's.
        let is_right = header.skip == 0 || alibaba::is_batch_header(&rows[header.skip - 1]);
        is_right.then_some(Header { format: Some(layout.format), ..header })
    };
    // sacct prints its fields in any order, but the other formats have one table of each width.
    let is_told = options.format.is_some_and(|asked| asked != Format::Sacct);
    let told = || layouts.clone().filter(|_| is_told).find_map(|layout| laid_out(layout, true));
    let own = || (0..rows.len()).rev().filter_map(|index| own(rows, index, options)).max_by_key(Header::rank);
    layouts.clone().find_map(|layout| laid_out(layout, false)).or_else(told).or_else(own)
}

/// Goes by most of the rows, as a separator or a line break in a cell makes some longer or shorter.
fn cells(rows: &[Vec<String>], columns: usize) -> usize {
    let whole = rows.iter().filter(|row| row.len() >= columns);
    let ended = whole.clone().filter(|row| row.len() > columns && row.last().is_some_and(String::is_empty));
    columns + usize::from(ended.count() * 2 > whole.count())
}

/// Takes `columns` for the header, if the first rows of data are as wide and one of them `fits`.
fn given(rows: &[Vec<String>], columns: &str, fits: impl Fn(&[String]) -> bool) -> Option<Header> {
    let names: Vec<String> = options::names(Some(columns)).map(String::from).collect();
    // A spreadsheet pads a title to the width of the table.
    let is_wide = |row: &[String]| {
        trimmed(row, names.len()).len() == names.len() && trimmed(row, 0).len() >= names.len().min(2)
    };
    let wide: Vec<_> = (0..rows.len()).filter(|&index| is_wide(&rows[index])).collect();
    let (headers, data) = wide.split_at(wide.iter().take_while(|&&index| is_words(&rows[index])).count());
    let is_so =
        data.iter().take(3).any(|&index| fits(&rows[index])) || data.is_empty() && !headers.is_empty();
    is_so.then(|| Header {
        cells: cells(rows, names.len()),
        names,
        // Without a header, whatever stands above the first sound row may be a broken one, and is reported.
        skip: headers.last().map_or(0, |index| index + 1),
        format: None,
        evidence: Evidence::Given,
    })
}

/// A row as the header, if it could be that.
fn own(rows: &[Vec<String>], index: usize, options: &Options) -> Option<Header> {
    let names = trimmed(&rows[index], 0);
    // Under that many rows of its own width it is data, whatever words it has.
    if rows[..index].iter().filter(|row| trimmed(row, 0).len() == names.len()).count() >= 8 {
        return None;
    }
    let has = |name: &str| names.iter().any(|cell| cell.eq_ignore_ascii_case(name));
    let is_known = roles::recognises(names)
        || sacct::recognises(names)
        || metrics::named_time(names).is_some()
        || options.time_column.as_deref().is_some_and(has);
    let is_above_data = || {
        let timeless =
            options.interval.is_some() || options.map.is_some() || options.format == Some(Format::Table);
        let below = rows[index + 1..].iter().find(|row| !trimmed(row, 0).is_empty());
        below.is_some_and(|row| {
            trimmed(row, names.len()).len() == names.len()
                && row.iter().any(|cell| is_date(cell) || timeless && is_number(cell))
        })
    };
    let evidence = match is_known {
        true if names.iter().any(|cell| is_date(cell)) => Evidence::NameBesideDate,
        true => Evidence::Name,
        false if !names.is_empty() && is_words(names) && is_above_data() => Evidence::Place,
        false => return None,
    };
    Some(Header {
        names: names.to_vec(),
        skip: index + 1,
        cells: cells(&rows[index..], names.len()),
        format: None,
        evidence,
    })
}

/// Says what to do about a file in which no header was found.
pub fn missing(source: &Source, options: &Options) -> Error {
    let first = quoted(&String::from_utf8_lossy(source.lines().next().unwrap_or_default()));
    let is_ruled = source.lines().take(3).any(|line| line.starts_with(b"-----") && line.contains(&b' '));
    Code::InvalidFile.because(match &options.columns {
        Some(columns) => format!(
            "`columns` has {} names, but the file's first line is {first}: name each column",
            options::names(Some(columns)).count()
        ),
        None if is_ruled => {
            format!("the columns are padded with spaces, which cuts values short: export {}", sacct::command())
        }
        None => format!(
            "found no header with a `submit` column (jobs) or a `timestamp` column (metrics); the first line is \
             {first}. If that is data, name the columns with `columns=`, or the `format`. If it is the header, \
             say which column is the time with `time_column=`, or `map=submit:COLUMN` for jobs. With no times at \
             all, give the time between rows as `interval=5m`, or `format=table` for labelled features"
        ),
    })
}
