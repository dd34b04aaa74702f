//! The data that a caller may send in place of what is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use utoipa::ToSchema;

use crate::error::{Code, Error, Result, listed, quoted, refuse};
use crate::forecast::history::Channels;
use crate::forecast::spec::Task;
use crate::trace::import::{self, Format, LARGEST, Options};
use crate::trace::records::CANONICAL;
use crate::trace::series::{Grid, Series, floor};
use crate::trace::time::{Text, Time};
use crate::trace::{Kind, Trace};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = History)]
pub struct InlineHistory {
    /// The start of the first value's step.
    pub start: Time,
    /// One for each of the model's steps, and null where a step was not observed.
    pub values: Vec<Option<f64>>,
    /// The model's other inputs by name, from the same start. Any may be left out.
    #[serde(default)]
    pub inputs: BTreeMap<String, Vec<Option<f64>>>,
}

impl InlineHistory {
    pub fn grid(&self, task: &Task) -> Grid {
        Grid { start: floor(self.start.0, task.step), step: task.step, len: self.values.len() }
    }

    pub fn channels(&self, task: &Task) -> Result<Channels> {
        if let Some(name) = self.inputs.keys().find(|name| !task.inputs.contains(name)) {
            refuse!(
                InvalidField,
                "`history.inputs` has {}, and the model's inputs are {}",
                quoted(name),
                listed(&task.inputs)
            );
        }
        if self.inputs.values().chain([&self.values]).flatten().flatten().any(|value| value.abs() > LARGEST) {
            refuse!(InvalidField, "`history` has a value beyond the limit of {LARGEST:e}: check its units");
        }
        let series = |values: &[Option<f64>]| Series::new(self.start.0, task.step, values.iter().copied());
        let target = series(&self.values);
        let grid = target.grid();
        let inputs =
            task.inputs.iter().map(|name| series(self.inputs.get(name).map_or(&[], Vec::as_slice)).on(grid));
        Ok(Channels([target].into_iter().chain(inputs).collect()))
    }
}

/// A job, with the fields of the canonical CSV.
pub type Record = BTreeMap<String, Option<Text>>;

/// Makes a trace of records. They go through the CSV reader, so they mean just what they would in an upload.
pub fn trace_of(records: &[Record], stored: &Trace, task: &Task, at: Option<Time>) -> Result<Trace> {
    if task.kind != Kind::Jobs {
        refuse!(InvalidField, "`records` are for models of job logs: send `history` instead");
    }
    if records.is_empty() {
        refuse!(
            InvalidField,
            "`records` is empty: send the recent jobs, or leave it out to use the stored ones"
        );
    }
    let known = stored.columns();
    let fields: BTreeSet<&str> =
        records.iter().flat_map(Record::keys).map(String::as_str).chain(["submit", "start", "end"]).collect();
    if let Some(field) = fields
        .iter()
        .find(|&&field| !CANONICAL.contains(&field) && !known.iter().any(|column| column == field))
    {
        refuse!(InvalidField, "`records` has the unknown field {}: use {}", quoted(field), listed(CANONICAL));
    }
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(&fields).map_err(Error::internal)?;
    for record in records {
        let cell = |field: &&str| {
            record
                .get(*field)
                .and_then(Option::as_ref)
                .map_or(String::new(), |text| text.0.replace(['\n', '\0'], " "))
        };
        csv.write_record(fields.iter().map(cell)).map_err(Error::internal)?;
    }
    let options = Options {
        as_of: at.map(|at| at.min(Time::now())),
        format: Some(Format::JobsCsv),
        pseudonyms: stored.traits.pseudonyms.clone(),
        ..Options::default()
    };
    let import = import::read_strictly(
        options,
        csv.into_inner().map_err(Error::internal)?.as_slice(),
        |line, reason| Code::InvalidField.because(format!("`records[{}]`: {reason}", line.saturating_sub(2))),
    )?;
    let trace = Trace::new(&import.upload)?;
    trace.target(Some(&task.target.name), task.target.resource.as_deref())?;
    Ok(trace)
}
