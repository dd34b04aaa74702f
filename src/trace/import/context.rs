//! What every reader knows besides its file, and where it puts what it reads.

use arrow_array::RecordBatch;

use super::report::Tally;
use super::samples::Samples;
use super::table::Fault;
use super::{LARGEST, Options};
use crate::error::{Result, listed, refuse};
use crate::trace::metrics::Metrics;
use crate::trace::pseudonyms::Pseudonyms;
use crate::trace::records::RecordsBuilder;
use crate::trace::time::{DAY, Time, Zone};
use crate::trace::{Data, Kind, Trace, Traits};

/// Whether a time is too early to be a real one, and so counts from the start of its own trace.
pub fn is_relative(time: i64) -> bool {
    time < 3652 * DAY
}

/// The caller's options, and the trace being appended to.
pub struct Context {
    pub options: Options,
    pub existing: Option<Trace>,
    /// Times after this come from a bad clock.
    pub latest: i64,
    /// Whether the rows are for one request, and will not be stored.
    pub is_transient: bool,
}

impl Context {
    pub fn new(options: Options, existing: Option<Trace>) -> Result<Self> {
        let latest = Time::now().0 + DAY;
        if let Some(as_of) = options.as_of.filter(|as_of| as_of.0 > latest) {
            refuse!(
                InvalidField,
                "`as_of` is {as_of}, over a day in the future: check the clock, and give seconds"
            );
        }
        Ok(Self { options, existing, latest, is_transient: false })
    }

    pub fn zone(&self) -> Option<Zone> {
        self.options.timezone.clone().or_else(|| self.existing.as_ref().map(|trace| trace.zone.clone()))
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        match &self.existing.as_ref()?.data {
            Data::Metrics(metrics) => Some(metrics),
            Data::Jobs(_) => None,
        }
    }

    /// Whether the job log being appended to has a column.
    pub fn has_column(&self, name: &str) -> bool {
        self.existing.as_ref().and_then(Trace::log).is_some_and(|log| log.columns().contains_key(name))
    }

    /// The second of a sample's time, unless that is in the future.
    pub fn second(&self, millisecond: i64) -> Result<i64, String> {
        match millisecond.div_euclid(1000) {
            second if second > self.latest => {
                Err(format!("{} is over a day in the future: check the clock", Time(second)))
            }
            second => Ok(second),
        }
    }

    /// The name that the caller gave to the series of a file with no series column.
    pub fn given_series<'a>(&'a self, file: Option<&'a str>) -> Option<&'a str> {
        self.options.series.as_deref().or(file.map(stem)).filter(|name| !name.is_empty())
    }

    /// The name of the series in a file that has no series column.
    pub fn sole_series(&self, file: Option<&str>) -> Result<String> {
        if let Some(name) = self.given_series(file) {
            return Ok(name.into());
        }
        match self.metrics().map(Metrics::names) {
            Some(names) if names.len() > 1 => {
                refuse!(
                    InvalidFile,
                    "the file names no series, and the trace has {}: set `series`, or `series_column`",
                    listed(names)
                )
            }
            Some(mut names) => Ok(names.next().unwrap_or("total").into()),
            None => Ok(self.options.name.clone().unwrap_or_else(|| "total".into())),
        }
    }

    /// A value column's name. A header that differs from a known one only in case is that one.
    pub fn target_name(&self, header: &str) -> String {
        let known =
            || self.metrics().into_iter().flat_map(Metrics::targets).map(String::as_str).chain(["value"]);
        let exact = self.metrics().is_some_and(|metrics| metrics.targets().contains(header));
        if exact { header } else { known().find(|name| name.eq_ignore_ascii_case(header)).unwrap_or(header) }
            .into()
    }
}

/// A file's name without its folders and extensions. Dots within it stay, as in `10.0.0.1.csv.gz`.
fn stem(file: &str) -> &str {
    const EXTENSIONS: [&str; 8] = ["gz", "csv", "tsv", "txt", "json", "jsonl", "ndjson", "parquet"];
    let mut name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    while let Some((rest, extension)) = name.rsplit_once('.')
        && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
    {
        name = rest;
    }
    name
}

/// What the files of an upload have given so far.
#[derive(Default)]
pub struct Gathered {
    /// That of the latest file.
    pub kind: Option<Kind>,
    pub records: Vec<RecordBatch>,
    /// Which of `start` and `end` a job log has, even if they are empty.
    pub columns: Vec<String>,
    pub samples: Samples,
    pub tally: Tally,
    pub traits: Traits,
    pub zone: Option<Zone>,
    /// How many records have come from ranges of array tasks.
    pub expanded: usize,
}

impl Gathered {
    pub fn new(context: &Context) -> Result<Self> {
        let Context { options, existing, .. } = context;
        let mut traits = existing.as_ref().map(|trace| trace.traits.clone()).unwrap_or_default();
        traits.pseudonyms = traits.pseudonyms.or_else(|| options.pseudonyms.clone());
        if options.pseudonymise && traits.pseudonyms.is_none() {
            if existing.is_some() {
                refuse!(
                    InvalidField,
                    "this trace holds users' real names: give `pseudonymise` when creating a trace"
                );
            }
            traits.pseudonyms = Some(Pseudonyms::random()?);
        }
        Ok(Self { traits, zone: context.zone(), ..Self::default() })
    }

    /// Adds the records of a file, and says which times it has.
    pub fn add(&mut self, records: RecordsBuilder, has_start: bool, has_end: bool) {
        self.kind = Some(Kind::Jobs);
        self.records.extend(records.finish());
        for (name, _) in [("start", has_start), ("end", has_end)].into_iter().filter(|(_, has)| *has) {
            self.columns.push(name.into());
        }
        if !has_end {
            self.tally.note(
                "with no `end` column this file gives only `arrivals`; `demand` needs `end`, and `usage` also `start`",
            );
        }
    }

    /// Adds one sample that is on no line of its own.
    pub fn sample(
        &mut self,
        context: &Context,
        series: &str,
        target: &str,
        time: i64,
        value: f64,
    ) -> Result<()> {
        self.kind = Some(Kind::Metrics);
        let target = self.samples.target(target);
        let line = self.tally.next_line();
        match context.second(time) {
            Ok(second) => {
                let value = Some(value).filter(|value| value.abs() <= LARGEST);
                self.samples.series(series).map_err(Fault::refusal)?.push(time, &[target], &[value]);
                self.tally.keep(line, second);
            }
            Err(reason) => self.tally.reject(line, reason),
        }
        Ok(())
    }
}
