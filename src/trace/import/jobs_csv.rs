//! A job log as delimited text, with a row a job.

use arrow_array::RecordBatch;

use super::Context;
use super::numbers::{Numbers, is_blank};
use super::report::Tally;
use super::table::{Fault, Row, Table, normalised};
use super::times::Times;
use crate::error::{Result, quoted, refuse};
use crate::trace::records::{KNOWN_AT_SUBMIT, KNOWN_LATER, Life, RecordsBuilder, is_final};

const TIMES: [&str; 3] = ["submit", "start", "end"];
/// Columns that identify or classify, even where they hold digits.
const LABELS: [&str; 12] = [
    "job_id",
    "state",
    "user",
    "queue",
    "group",
    "account",
    "partition",
    "project",
    "qos",
    "executable",
    "uid",
    "gid",
];

/// A column's name in the trace: its canonical name if it has one, and otherwise its header.
fn name(header: &str) -> String {
    let plain = normalised(header).replace('_', "");
    let mut canonical = TIMES.iter().chain(&KNOWN_AT_SUBMIT).chain(&KNOWN_LATER).chain(&LABELS);
    canonical
        .find(|name| name.replace('_', "") == plain)
        .map_or(header.trim_start_matches('#'), |name| name)
        .into()
}

pub fn recognises(headers: &[String]) -> bool {
    headers.iter().any(|header| name(header) == "submit")
}

/// Returns the records, and the names of their columns.
pub fn read(table: Table, context: &Context, tally: &mut Tally) -> Result<(Vec<RecordBatch>, Vec<String>)> {
    let names: Vec<_> = table.headers.iter().map(|header| name(header)).collect();
    if let Some((_, name)) =
        names.iter().enumerate().find(|(at, name)| !name.is_empty() && names[..*at].contains(name))
    {
        refuse!(InvalidFile, "two columns are both {}: rename or remove one", quoted(name));
    }
    let find = |wanted: &str| names.iter().position(|name| name == wanted);
    let [Some(submit), start, end] = TIMES.map(find) else {
        refuse!(InvalidFile, "a job log needs a `submit` column: add or rename one");
    };
    let is_canonical_number = |name: &str| KNOWN_AT_SUBMIT.contains(&name) || KNOWN_LATER.contains(&name);
    let numeric = table.numeric_columns();
    let (numeric, labels): (Vec<_>, Vec<_>) = (0..names.len())
        .filter(|&column| !names[column].is_empty() && !TIMES.contains(&names[column].as_str()))
        .partition(|&column| {
            let name = names[column].as_str();
            let identifies = LABELS.contains(&name)
                || normalised(name).rsplit('_').next() == Some("id")
                || name.ends_with("ID");
            is_canonical_number(name) || (!identifies && numeric[column])
        });

    let numbers = context.numbers(&table, &numeric);
    let time_columns: Vec<_> = [Some(submit), start, end].into_iter().flatten().collect();
    let named = |columns: &[usize]| columns.iter().map(|&column| names[column].clone()).collect::<Vec<_>>();
    let mut reader = Reader {
        builder: RecordsBuilder::new(named(&numeric), named(&labels)),
        times: context.times(&table, numbers, &time_columns),
        numeric: numeric.iter().map(|&column| (column, is_canonical_number(&names[column]))).collect(),
        values: Vec::new(),
        state: find("state"),
        latest: context.latest,
        unread: 0,
        names: &names,
        numbers,
        labels,
        submit,
        start,
        end,
    };
    table.read(tally, |row| reader.take(row))?;
    reader.times.assumption().into_iter().for_each(|note| tally.note(note));
    if reader.unread > 0 {
        tally.note(format!(
            "{} cells in extra numeric columns are not numbers, and count as unknown",
            reader.unread
        ));
    }
    if end.is_none() {
        tally.note("with no `end` column this file gives only `arrivals`; `demand` needs `end`, and `usage` also `start`");
    }
    Ok((reader.builder.finish(), names))
}

struct Reader<'a> {
    names: &'a [String],
    submit: usize,
    start: Option<usize>,
    end: Option<usize>,
    state: Option<usize>,
    /// Each numeric column, and whether it is canonical, so that a row needs it to be sound.
    numeric: Vec<(usize, bool)>,
    labels: Vec<usize>,
    times: Times,
    numbers: Numbers,
    latest: i64,
    builder: RecordsBuilder,
    values: Vec<Option<f64>>,
    unread: usize,
}

impl Reader<'_> {
    fn take(&mut self, row: Row) -> Result<i64, Fault> {
        let time = |column: Option<usize>, earliest: i64| match column {
            // Exports write a start or an end that has not happened as -1, or as 0.
            Some(column)
                if column != self.submit
                    && (row.cell(column) == "-1" || row.cell(column) == "0" && earliest > 0) =>
            {
                Ok(None)
            }
            Some(column) => match self.times.read(row.cell(column), earliest * 1000) {
                Ok(time) => Ok(time.map(|time| time.div_euclid(1000))),
                Err(fault) => Err(fault.in_column(&self.names[column])),
            },
            None => Ok(None),
        };
        let submit = time(Some(self.submit), 0)?.ok_or_else(|| Fault::Row("`submit` is empty".into()))?;
        let start = time(self.start, submit)?;
        let end = time(self.end, start.unwrap_or(submit))?;
        let state = self.state.and_then(|column| row.cell(column).split(' ').next()).unwrap_or_default();
        let life = Life { submit, start, end, open: self.end.is_some() && end.is_none() && !is_final(state) };
        life.check(self.latest).map_err(Fault::Row)?;

        self.values.clear();
        for &(column, canonical) in &self.numeric {
            self.values.push(match self.numbers.read(row.cell(column)) {
                Ok(Some(-1.0)) if canonical => None,
                Ok(Some(..0.0)) if canonical => {
                    return Err(Fault::Row("it is negative".into()).in_column(&self.names[column]));
                }
                Ok(value) => value,
                Err(Fault::Row(_)) if !canonical => {
                    self.unread += 1;
                    None
                }
                Err(fault) => return Err(fault.in_column(&self.names[column])),
            });
        }
        let labels = self.labels.iter().map(|&column| match row.cell(column) {
            _ if Some(column) == self.state => {
                if is_blank(state) {
                    ""
                } else {
                    state
                }
            }
            cell => cell,
        });
        self.builder.push(life, &self.values, labels);
        Ok(submit)
    }
}
