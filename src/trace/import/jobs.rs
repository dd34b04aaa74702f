//! A job log as a table with a row a job, under whatever names `roles` can tell.

use super::context::{Context, Gathered};
use super::reader::{Reader, seconds};
use super::report::Tally;
use super::roles::{self, Holds, Role};
use super::table::{Fault, Row, Table, named, plain};
use super::{Format, options, repeated_column};
use crate::error::{Result, listed, refuse};
use crate::trace::records::{self, Life, PROCESSORS, RUN_TIME, RecordsBuilder, WAIT_TIME};

/// The columns that `keep` names.
pub fn kept(table: &Table, context: &Context) -> Result<Vec<usize>> {
    options::names(context.options.keep.as_deref()).map(|name| named(&table.headers, "keep", name)).collect()
}

/// Whether a cell looks like a path, or like a command with flags.
fn is_command(cell: &str) -> bool {
    let has_flag = cell.split(' ').skip(1).any(|word| word.len() > 1 && word.starts_with('-'));
    has_flag || cell.matches('/').count() > 1 && !cell.starts_with(char::is_numeric)
}

/// The columns with no role: those of numbers, and those of labels.
fn extras(table: &Table, roles: &[Role], context: &Context, tally: &mut Tally) -> Result<[Vec<usize>; 2]> {
    let (kept, mut private) = (kept(table, context)?, Vec::new());
    let [mut numeric, mut labels] = [Vec::new(), Vec::new()];
    for (column, header) in table.headers.iter().enumerate() {
        if header.is_empty() || roles.iter().any(|role| role.column == column) {
            continue;
        }
        let holds_numbers = table.is_numeric(column) && !roles::identifies(header);
        let is_private =
            !context.is_transient && (roles::is_private(header) || table.examples(column).any(is_command));
        let is_displaced = roles.iter().any(|role| plain(role.name) == plain(header));
        let (role, list) = match () {
            () if is_displaced || is_private && !kept.contains(&column) => ("left out", &mut private),
            () if holds_numbers => ("number", &mut numeric),
            () => ("label", &mut labels),
        };
        tally.role(header, role);
        list.extend((!is_displaced).then_some(column));
    }
    let private = private.into_iter().map(|column| &table.headers[column]).collect();
    tally.leave_out("unless `keep` names them, columns that may hold job names or commands", private);
    Ok([numeric, labels])
}

pub fn read(table: Table, context: &Context, gathered: &mut Gathered) -> Result<()> {
    let (roles, tally) = (roles::assign(&table.headers, context)?, &mut gathered.tally);
    let [numeric, labels] = extras(&table, &roles, context, tally)?;
    let role = |name: &str| roles.iter().find(|role| role.name == name).copied();
    let column = |name| role(name).map(|role| role.column);
    let numbered = context.options.format == Some(Format::Table);
    if column("submit").is_none() && !numbered {
        refuse!(
            InvalidFile,
            "a job log needs a `submit` column, and the columns are {}: name it with `map=submit:COLUMN`",
            listed(&table.headers)
        );
    }
    roles.iter().for_each(|role| tally.role(&table.headers[role.column], role.name));

    let holding = |holds: &[Holds]| {
        roles.iter().filter(|role| holds.contains(&role.holds)).copied().collect::<Vec<_>>()
    };
    let (amounts, named_labels) =
        (holding(&[Holds::Count, Holds::Memory, Holds::Duration]), holding(&[Holds::Label]));
    let columns = |roles: &[Role], extras: &[usize]| {
        roles.iter().map(|role| role.column).chain(extras.iter().copied()).collect::<Vec<_>>()
    };
    let names = |roles: &[Role], extras: &[usize]| {
        let extras = extras.iter().map(|&column| table.headers[column].trim_start_matches('#').to_owned());
        roles.iter().map(|role| role.name.to_owned()).chain(extras).collect::<Vec<_>>()
    };
    let (number_names, label_names) = (names(&amounts, &numeric), names(&named_labels, &labels));
    let all: Vec<_> = number_names.iter().chain(&label_names).collect();
    if let Some((_, name)) = all.iter().enumerate().find(|(at, name)| all[..*at].contains(name)) {
        return Err(repeated_column(name));
    }
    let position = |name| amounts.iter().position(|role| role.name == name);
    let lives = Lives {
        submit: column("submit").filter(|_| !numbered),
        start: column("start").filter(|_| !numbered),
        end: column("end").filter(|_| !numbered),
        wait: position(WAIT_TIME).filter(|_| !numbered),
        run: position(RUN_TIME).filter(|_| !numbered),
    };
    let reader =
        Reader::new(&table, context, &columns(&amounts, &numeric), &columns(&holding(&[Holds::Time]), &[]))?;
    let (labels, state) = (columns(&named_labels, &labels), column("state"));
    let (mut builder, mut values) = (RecordsBuilder::new(number_names, label_names), Vec::new());
    let stored = context.existing.as_ref().and_then(|trace| trace.span()).map_or(0, |(_, last)| last);
    let mut number = stored + tally.kept() as i64;

    table.read(tally, |row, tally| {
        values.clear();
        for &Role { column, holds, unit, .. } in &amounts {
            let read = if holds == Holds::Duration { Reader::duration } else { Reader::amount };
            values.push(read(&reader, row, Some(column), unit)?);
        }
        let state_name = records::state(row.cell(state));
        let life = lives.read(&reader, row, &values, &state_name, number + 1)?;
        life.check(context.latest)?;
        for &column in &numeric {
            values.push(reader.number(row, column).or_else(|fault| match fault {
                Fault::File(_) => Err(fault),
                Fault::Row(_) => {
                    tally.count("cells in extra numeric columns are not numbers, and count as unknown");
                    Ok(None)
                }
            })?);
        }
        let label = |&column| if Some(column) == state { &*state_name } else { row.cell(column) };
        builder.push(life, &values, labels.iter().map(label));
        number += 1;
        Ok(Some(life.submit))
    })?;
    reader.times.report(tally);
    if lives.run.is_some() && lives.start.or(lives.wait).or(lives.end).is_none() {
        tally.note("with no start or wait time, jobs start when submitted");
    }
    if role(PROCESSORS).is_none() && !numbered {
        tally.note(
            "no column gives a job's size: name one with `map=processors:COLUMN`, or ask for `resource=jobs`",
        );
    }
    gathered.add(
        builder,
        lives.start.or(lives.wait).or(lives.run).is_some(),
        lives.end.or(lives.run).is_some(),
    );
    Ok(())
}

/// Where a row's times are: columns for the moments, and places among its amounts for the lengths.
struct Lives {
    submit: Option<usize>,
    start: Option<usize>,
    end: Option<usize>,
    wait: Option<usize>,
    run: Option<usize>,
}

impl Lives {
    /// A start or an end that has no column follows from the lengths, and a row with no times is at its `number`.
    fn read(
        &self,
        reader: &Reader,
        row: Row,
        amounts: &[Option<f64>],
        state: &str,
        number: i64,
    ) -> Result<Life, Fault> {
        let submit = self.submit.map_or(Ok(number), |column| reader.submit(row, column))?;
        let [wait, run] = [self.wait, self.run].map(|place| amounts[place?].map(seconds));
        let mut start = reader.later(row, self.start, submit)?;
        let mut end = reader.later(row, self.end, start.unwrap_or(submit))?;
        if self.start.is_none() && !records::is_queued(state) {
            let by_end = || Some(end.map_or(submit, |end| end - run.unwrap_or(0)).max(submit));
            start = wait.map(|wait| submit + wait).or_else(|| run.and_then(|_| by_end()));
        }
        // An empty end means "not yet", but an empty run time only that the length is unknown.
        let is_over = if self.end.is_some() { records::is_final(state) } else { !records::is_active(state) };
        if end.is_none() && is_over {
            end = start.zip(run).map(|(start, run)| start + run);
        }
        Ok(Life { submit, start, end, open: end.is_none() && !is_over && self.end.or(self.run).is_some() })
    }
}
