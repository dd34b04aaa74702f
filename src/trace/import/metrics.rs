//! Metrics as a table: a time, perhaps a series, and any number of values a row.

use std::borrow::Cow;

use super::context::{Context, Gathered, is_relative};
use super::reader::Reader;
use super::table::{Fault, Row, Table, find, named, plain};
use super::times::{Hint, is_date};
use super::{Format, Options, alibaba, events, options};
use crate::error::{Result, listed, refuse};
use crate::trace::Kind;
use crate::trace::events::COUNT;

/// The plain names of a time column, best first.
const TIME: [&str; 12] = [
    "timestamp",
    "datetime",
    "time",
    "date",
    "ts",
    "epoch",
    "unixtime",
    "eventtime",
    "timestampms",
    "timeutc",
    "timestamputc",
    "ds",
];
/// Those of columns that tell series apart.
const SERIES: &str = "host hostname instance instanceid machine machineid vm vmid server node container containerid \
                      pod namespace service metric metricname seriesname seriesid uniqueid itemid";

pub fn named_time(headers: &[String]) -> Option<usize> {
    find(headers, &TIME)
}

pub fn recognise(headers: &[String]) -> Format {
    let has = |name| find(headers, &[name]).is_some();
    match has("cpucapacityprovisioned") && has("cpuusage") {
        true if has("disksize") => Format::Materna,
        true => Format::Bitbrains,
        false => Format::MetricsCsv,
    }
}

/// Where the time of a row comes from.
#[derive(Clone, Copy)]
enum Clock {
    Column(usize),
    DateAndTime(usize, usize),
    /// The rows are this many seconds apart.
    Every(i64),
}

impl Clock {
    fn of(table: &Table, options: &Options) -> Result<Self> {
        let headers = &table.headers;
        let holds = |column, test: fn(&str) -> bool| table.examples(column).take(3).any(test);
        let time = match (&options.time_column, options.interval) {
            (None, Some(interval)) if named_time(headers).is_none() => return Ok(Self::Every(interval.0)),
            (_, Some(_)) => refuse!(InvalidField, "the file has a time column: leave out `interval`"),
            (Some(name), None) => Some(named(headers, "time_column", name)?),
            (None, None) => named_time(headers),
        };
        let dated: Vec<_> = (0..headers.len()).filter(|&column| holds(column, is_date)).collect();
        let is_small =
            |cell: &str| cell.replace(',', ".").parse::<f64>().is_ok_and(|number| is_relative(number as i64));
        // Beside a date, `time` may be a time of day, or how long something took.
        let is_vague = |time: usize| {
            options.time_column.is_none() && plain(&headers[time]) == "time" && holds(time, is_small)
        };
        match (time, &dated[..]) {
            (Some(time), dated @ &[date, ..])
                if !dated.contains(&time) && holds(time, |cell| cell.contains(':')) =>
            {
                Ok(Self::DateAndTime(date, time))
            }
            (Some(time), dated) if dated.is_empty() || !is_vague(time) => Ok(Self::Column(time)),
            (None, &[only]) => Ok(Self::Column(only)),
            _ => refuse!(
                InvalidFile,
                "it is unclear which of {} is the time: name it with `time_column`, or with `map=submit:COLUMN` in \
                 a job log. With no such column, give the time between rows as `interval=5m`",
                listed(headers)
            ),
        }
    }

    /// The first has the date.
    fn columns(self) -> Vec<usize> {
        match self {
            Self::Column(time) => vec![time],
            Self::DateAndTime(date, time) => vec![date, time],
            Self::Every(_) => Vec::new(),
        }
    }

    /// A row's time in milliseconds. `last` is that of the series' row before it.
    fn read(self, reader: &Reader, row: Row, hint: Hint, last: i64, origin: i64) -> Result<i64, Fault> {
        let time = match self {
            Self::Column(time) => reader.with(row, time, |cell| reader.times.read(cell, hint))?,
            Self::DateAndTime(date, time) => reader
                .with(row, time, |cell| reader.times.read(&format!("{} {cell}", row.cell(date)), hint))?,
            Self::Every(seconds) => Some((last + seconds * 1000).max(origin * 1000)),
        };
        time.ok_or_else(|| Fault::Row("it has no time".into()))
    }
}

/// The columns that together name a row's series. A trace goes on using those that it began with.
fn series_columns(headers: &[String], options: &Options, usual: Option<&[String]>) -> Result<Vec<usize>> {
    let given =
        options::names(options.series_column.as_deref()).map(|name| named(headers, "series_column", name));
    let mut columns = given.collect::<Result<Vec<_>>>()?;
    if columns.is_empty() {
        columns.extend(find(headers, &["series"]));
    }
    match (&options.series, usual) {
        (Some(_), _) if !columns.is_empty() => {
            refuse!(InvalidField, "the file has a column that names its series: leave out `series`")
        }
        (None, Some(usual)) if columns.is_empty() => {
            columns.extend(usual.iter().filter_map(|name| find(headers, &[name])))
        }
        (None, None) if columns.is_empty() => {
            columns.extend(SERIES.split_whitespace().filter_map(|name| find(headers, &[name])))
        }
        _ => {}
    }
    Ok(columns)
}

fn series_name<'a>(row: Row<'a>, columns: &[usize], sole: &'a str) -> Cow<'a, str> {
    match columns {
        [] => sole.into(),
        &[column] => row.cell(column).into(),
        _ => columns.iter().map(|&column| row.cell(column)).collect::<Vec<_>>().join("/").into(),
    }
}

/// Reads a table as `format`, and returns what it turned out to be.
pub fn read(
    table: Table,
    format: Format,
    file: Option<&str>,
    context: &Context,
    gathered: &mut Gathered,
) -> Result<Format> {
    let Gathered { samples, tally, traits, kind, .. } = gathered;
    let (headers, options) = (table.headers.clone(), &context.options);
    let is_first = kind.replace(Kind::Metrics).is_none() && context.existing.is_none();
    let clock = Clock::of(&table, options)?;
    let timed = clock.columns();
    if timed.is_empty() && context.existing.is_some() && options.origin.is_none() {
        refuse!(InvalidField, "an append with `interval` needs `origin`, the time of its first row");
    }

    // The hosts in a log of requests are as likely its clients, and a number under `instance` may be a count.
    let has_numbers = (0..headers.len()).any(|c| !timed.contains(&c) && table.is_numeric(c));
    let guesses = is_first && has_numbers && format != Format::Events;
    let mut series = series_columns(&headers, options, (!guesses).then_some(&traits.series_columns[..]))?;
    if guesses && options.series_column.is_none() {
        let is_name = |column: usize| {
            let name = plain(&headers[column]);
            name == "series" || name.ends_with("id") || !table.is_numeric(column)
        };
        series.retain(|&column| is_name(column));
    }
    let others =
        (0..headers.len()).filter(|c| !timed.contains(c) && !series.contains(c) && !headers[*c].is_empty());
    let (valued, textual): (Vec<_>, Vec<_>) =
        others.partition(|&c| table.is_numeric(c) || plain(&headers[c]) == "value");
    let reader = Reader::new(&table, context, &valued, &timed[..timed.len().min(1)])?;
    let origin = options.origin.map_or(0, |origin| origin.0);

    if is_first {
        let time = |row| clock.read(&reader, row, Hint::From(i64::MIN), 0, origin).ok();
        let rows = table.preview().filter_map(|row| Some((series_name(row, &series, ""), time(row)?)));
        let may_be = format == Format::MetricsCsv && options.format.is_none() && !timed.is_empty();
        traits.counted =
            format == Format::Events || may_be && events::recognises(&headers, !valued.is_empty(), rows);
        traits.series_columns = series.iter().map(|&column| plain(&headers[column])).collect();
    } else if format == Format::Events && !traits.counted {
        refuse!(InvalidField, "this trace holds samples, not events: upload the file as a new trace");
    }
    if valued.is_empty() && !traits.counted {
        refuse!(
            InvalidFile,
            "none of the columns {} holds numbers: add one, or set `format=events` to count the rows",
            listed(&headers)
        );
    }
    let is_one_vm = matches!(format, Format::Bitbrains | Format::Materna) && series.is_empty();
    if is_one_vm && context.existing.is_some() && context.given_series(file).is_none() {
        refuse!(InvalidFile, "this format has a file for each VM, and does not say which: set `series`");
    }
    let sole = if series.is_empty() { context.sole_series(file)? } else { String::new() };

    for (columns, role) in [(&timed, "time"), (&series, "series"), (&valued, "value"), (&textual, "left out")]
    {
        columns.iter().for_each(|&column| tally.role(&headers[column], role));
    }
    tally.leave_out("columns of text", textual.iter().map(|&column| &headers[column]).collect());
    let mut targets: Vec<_> = valued.iter().map(|&column| context.target_name(&headers[column])).collect();
    if traits.counted {
        targets.push(COUNT.into());
        tally.note(format!("each row was taken for a request, and the target `{COUNT}` counts them"));
    }
    let targets = samples.targets(&targets)?;
    let bounded = alibaba::bounded_column(&table);

    let mut values = Vec::new();
    table.read(tally, |row, tally| {
        let name = series_name(row, &series, &sole);
        if name.is_empty() {
            return Err(Fault::Row("it names no series".into()));
        }
        let series = samples.series(&name)?;
        let hint = if traits.counted { events::hint(series.last_time()) } else { series.hint() };
        let time = clock.read(&reader, row, hint, series.last_time(), origin)?;
        let second = context.second(time)?;
        values.clear();
        let mut faults = Vec::new();
        for &column in &valued {
            values.push(match reader.number(row, column) {
                Ok(value) => value.filter(|value| Some(column) != bounded || (0.0..=100.0).contains(value)),
                Err(fault @ Fault::File(_)) => return Err(fault),
                Err(fault) => {
                    faults.push(fault);
                    None
                }
            });
        }
        values.extend(traits.counted.then_some(Some(1.0)));
        // One bad cell in a wide row costs only that cell, and a row with no time must hold its place.
        if values.iter().all(Option::is_none) && !faults.is_empty() && !timed.is_empty() {
            return Err(faults.swap_remove(0));
        }
        faults.iter().for_each(|_| tally.count("cells are not numbers, and count as missing"));
        series.push(time, &targets, &values);
        Ok(Some(second))
    })?;
    reader.times.report(tally);
    if let Some(problem) = tally.first_problem().filter(|_| timed.is_empty()) {
        refuse!(
            InvalidFile,
            "line {}: {}, and without it the later rows would be at wrong times: correct it",
            problem.line,
            problem.reason
        );
    }
    Ok(if traits.counted { Format::Events } else { format })
}
