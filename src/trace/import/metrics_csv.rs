//! Metrics as delimited text: a time, perhaps a series, and any number of values a row.

use super::Context;
use super::report::Tally;
use super::samples::Samples;
use super::table::{Fault, Table, normalised};
use crate::error::{Result, listed, quoted, refuse};
use crate::trace::time::Time;

/// The names of a time column, best first.
const TIME: [&str; 6] = ["timestamp", "time_stamp", "datetime", "date_time", "time", "date"];

fn time_column(headers: &[String]) -> Option<usize> {
    TIME.iter().find_map(|name| headers.iter().position(|header| normalised(header) == *name))
}

pub fn recognises(headers: &[String]) -> bool {
    time_column(headers).is_some()
}

pub fn read(
    table: Table,
    file: Option<&str>,
    context: &Context,
    samples: &mut Samples,
    tally: &mut Tally,
) -> Result<()> {
    let headers = table.headers.clone();
    let Some(time) = time_column(&headers) else {
        refuse!(InvalidFile, "metrics need a `timestamp` column: add or rename one");
    };
    let series_column = match &context.options.series_column {
        None => headers.iter().position(|header| normalised(header) == "series"),
        Some(name) => match headers.iter().position(|header| header.eq_ignore_ascii_case(name)) {
            None => refuse!(
                InvalidField,
                "`series_column` is {}, but the columns are {}",
                quoted(name),
                listed(&headers)
            ),
            found => found,
        },
    };
    let sole_series = match series_column {
        Some(_) if context.options.series.is_some() => {
            refuse!(InvalidField, "the file has a column that names its series: leave out `series`")
        }
        Some(_) => String::new(),
        None => context.sole_series(file)?,
    };

    let numeric = table.numeric_columns();
    let others =
        (0..headers.len()).filter(|&c| c != time && Some(c) != series_column && !headers[c].is_empty());
    let (valued, textual): (Vec<_>, Vec<_>) =
        others.partition(|&c| numeric[c] || normalised(&headers[c]) == "value");
    if valued.is_empty() {
        refuse!(
            InvalidFile,
            "none of the columns {} holds values: metrics need a column of numbers",
            listed(&headers)
        );
    }
    if !textual.is_empty() {
        tally.note(format!(
            "columns of text were left out: {}",
            listed(textual.iter().map(|&column| &headers[column]))
        ));
    }
    let targets: Vec<_> = valued.iter().map(|&column| context.target_name(&headers[column])).collect();
    let targets = samples.targets(&targets)?;

    let numbers = context.numbers(&table, &valued);
    let times = context.times(&table, numbers, &[time]);
    let (mut values, mut unread) = (Vec::new(), 0);
    table.read(tally, |row| {
        let name = series_column.map_or(sole_series.as_str(), |column| row.cell(column));
        if name.is_empty() {
            return Err(Fault::Row("it names no series".into()));
        }
        let series = samples.series(name)?;
        let at = times
            .read(row.cell(time), series.next_time())
            .map_err(|fault| fault.in_column(&headers[time]))?;
        let at = at.ok_or_else(|| Fault::Row("it has no time".into()))?;
        let second = at.div_euclid(1000);
        if second > context.latest {
            return Err(Fault::Row(format!("{} is over a day in the future: check the clock", Time(second))));
        }
        values.clear();
        let mut faults = Vec::new();
        for &column in &valued {
            values.push(
                match numbers.read(row.cell(column)).map_err(|fault| fault.in_column(&headers[column])) {
                    Ok(value) => value,
                    Err(fault @ Fault::File(_)) => return Err(fault),
                    Err(fault) => {
                        faults.push(fault);
                        None
                    }
                },
            );
        }
        // One bad cell in a wide row costs only that cell.
        if values.iter().all(Option::is_none) && !faults.is_empty() {
            return Err(faults.swap_remove(0));
        }
        unread += faults.len();
        series.push(at, &targets, &values);
        Ok(second)
    })?;
    times.assumption().into_iter().for_each(|note| tally.note(note));
    if unread > 0 {
        tally.note(format!("{unread} cells are not numbers, and count as missing"));
    }
    Ok(())
}
