//! The jobs that a caller asks about, as records.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;

use super::features::{Encoder, Source};
use super::history::{PROGRAM, QUEUE, USER};
use crate::error::{Code, Error, Result, listed, quoted, refuse};
use crate::trace::Trace;
use crate::trace::import::LARGEST;
use crate::trace::records::{CANONICAL, KNOWN_AT_SUBMIT, Life, PROCESSORS, REQUESTED_TIME, RecordsBuilder};
use crate::trace::time::{Seconds, Text, Time};

const MAX_JOBS: usize = 100_000;

/// A job, by the names of its fields.
pub type Applicant = BTreeMap<String, Option<Text>>;

/// In the order given. Only the fields that features need are read, so an outcome among them changes nothing.
pub(super) fn records(jobs: &[Applicant], encoder: &Encoder, trace: &Trace) -> Result<Vec<RecordBatch>> {
    if jobs.len() > MAX_JOBS {
        refuse!(TooLarge, "`jobs` has {}: send at most {MAX_JOBS} at a time", jobs.len());
    }
    let own = |is_text: bool| {
        let columns = encoder.columns.iter().filter(move |column| column.categories.is_some() == is_text);
        columns.map(|column| column.name.as_str())
    };
    let is_log = encoder.source == Source::Log;
    let fields = |is_text: bool, of_history: &[&'static str]| {
        let more = of_history.iter().copied().filter(|name| is_log && own(is_text).all(|own| own != *name));
        // A field that the trace never had would make every job unlike the stored ones.
        let more = more.filter(|name| trace.log().is_some_and(|log| log.columns().contains_key(*name)));
        own(is_text).chain(more).collect::<Vec<_>>()
    };
    let (numbers, labels) =
        (fields(false, &[PROCESSORS, REQUESTED_TIME]), fields(true, &[USER, QUEUE, PROGRAM[0], PROGRAM[1]]));
    let needed = || numbers.iter().chain(&labels);
    let is_known = |field: &str| {
        CANONICAL.contains(&field)
            || needed().any(|name| *name == field)
            || trace.log().is_some_and(|log| log.columns().contains_key(field))
    };

    let (mut builder, now) = (RecordsBuilder::new(numbers.clone(), labels.clone()), Time::now());
    for (index, job) in jobs.iter().enumerate() {
        let fault =
            |field: &str, why: String| Code::InvalidField.because(format!("`jobs[{index}].{field}`: {why}"));
        if let Some(field) = job.keys().find(|field| !is_known(field)) {
            let usable = listed(["submit"].iter().chain(needed()));
            refuse!(InvalidField, "`jobs[{index}]` has the unknown field {}: use {usable}", quoted(field));
        }
        if let Some(field) = needed().find(|field| !is_log && !job.contains_key(**field)) {
            return Err(fault(field, format!("it is missing: give each of {}, or null", listed(needed()))));
        }
        let cell =
            |field: &str| job.get(field)?.as_ref().map(|text| text.0.trim()).filter(|text| !text.is_empty());
        let submit = cell("submit").map_or(Ok(now), str::parse).map_err(|why| fault("submit", why))?.0;
        let read = |field: &&str| {
            cell(field).map_or(Ok(None), |text| number(field, text)).map_err(|why| fault(field, why))
        };
        let values = numbers.iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        let texts: Vec<_> =
            labels.iter().map(|field| cell(field).map(|text| trace.traits.label(field, text))).collect();
        let life = Life { submit, start: None, end: None, open: true };
        builder.push(life, &values, texts.iter().map(|text| text.as_deref().unwrap_or_default()));
    }
    Ok(builder.finish())
}

/// As in an upload, -1 in a canonical field is unknown.
fn number(field: &str, text: &str) -> Result<Option<f64>, String> {
    let is_canonical = KNOWN_AT_SUBMIT.contains(&field);
    match text.parse::<f64>() {
        Ok(-1.0) if is_canonical => Ok(None),
        Ok(..0.0) if is_canonical => Err("it is negative: give null where it is unknown".into()),
        Ok(value) if value.abs() <= LARGEST => Ok(Some(value)),
        _ if field == REQUESTED_TIME => text.parse().map(|Seconds(seconds)| Some(seconds as f64)),
        _ => Err(format!("{} is not a number within {LARGEST:e}: give one, or null", quoted(text))),
    }
}
