//! Reads uploaded files. The format is recognised from the content.
//!
//! `archive` and `source` turn an upload into texts, and `recognise` picks the reader for each. Most formats
//! are a `Table`, whether that comes from delimited text, JSON or Parquet, and a `Reader` reads its cells.

pub mod alibaba;
mod archive;
mod context;
mod delimited;
mod events;
mod header;
mod jobs;
mod json_lines;
mod metrics;
mod numbers;
mod options;
mod parquet;
pub mod prometheus;
mod reader;
mod recognise;
mod report;
mod roles;
mod sacct;
mod samples;
mod source;
mod swf;
mod table;
mod times;

use std::io::Read;

use arrow_array::RecordBatch;

use crate::error::{Code, Error, Result, quoted, refuse};
use crate::trace::metrics::{Metrics, interval};
use crate::trace::time::Time;
use crate::trace::{Kind, Manifest, Rows, Trace, Upload, merge, timeline};
use context::{Context, Gathered, is_relative};
pub use numbers::LARGEST;
pub use options::{Format, Options};
pub use report::Findings;
use source::Allowance;

/// The outcome of reading an upload.
#[derive(Debug)]
pub struct Import {
    pub upload: Upload,
    /// How many rows were kept.
    pub records: usize,
    pub findings: Findings,
}

/// Reads the files of one upload, one after another.
pub struct Importer {
    context: Context,
    allowance: Allowance,
    format: Option<Format>,
    gathered: Gathered,
}

impl Importer {
    /// `existing` is the trace being appended to, and `max_bytes` limits the text after decompression.
    pub fn new(options: Options, existing: Option<Trace>, max_bytes: u64) -> Result<Self> {
        let context = Context::new(options, existing)?;
        Ok(Self {
            gathered: Gathered::new(&context)?,
            context,
            allowance: Allowance::new(max_bytes),
            format: None,
        })
    }

    /// For samples that come from no file, and of which there may be none.
    pub fn of_samples(options: Options, existing: Option<Trace>) -> Result<Self> {
        Ok(Self { format: Some(Format::Prometheus), ..Self::new(options, existing, 0)? })
    }

    /// Reads a file, or all the files of an archive.
    pub fn read(&mut self, file: Option<&str>, bytes: impl Read) -> Result<()> {
        let Self { context, allowance, gathered, format: first } = self;
        let skipped = archive::unpack(file, bytes, allowance, &mut |file, content| {
            gathered.tally.begin_file(file);
            let kind = gathered.kind;
            let format = recognise::read(content, file, allowance, context, gathered)?;
            let first = *first.get_or_insert(format);
            if kind.is_some() && (kind != gathered.kind || kind == Some(Kind::Jobs) && format != first) {
                refuse!(
                    InvalidFile,
                    "its format differs from the first file's: send each format in an upload of its own"
                );
            }
            Ok(())
        })?;
        gathered.tally.leave_out("files that are not data", skipped);
        Ok(())
    }

    /// Adds a sample that comes from no file. Its time is in milliseconds, and NaN is a missing value.
    pub fn push(&mut self, series: &str, target: &str, time: i64, value: f64) -> Result<()> {
        self.format.get_or_insert(Format::Prometheus);
        self.gathered.sample(&self.context, series, target, time, value)
    }

    pub fn finish(self) -> Result<Import> {
        let Self { context, format, gathered, .. } = self;
        let Gathered { mut tally, mut columns, records, samples, traits, zone, kind, .. } = gathered;
        let Some(format) = format else {
            refuse!(InvalidFile, "the upload has no file of data: send one with `curl -F file=@FILE`");
        };
        let range = tally.reject_strays();
        let (rows, records, end) = if kind == Some(Kind::Jobs) {
            let settle = if format.has_task_ids() { merge::drop_repeats } else { |_: &_, _: &mut _| () };
            let count = |blocks: &[RecordBatch]| blocks.iter().map(RecordBatch::num_rows).sum::<usize>();
            let read = count(&records);
            let blocks = timeline::arrange(records, settle);
            tally.repeats(read - count(&blocks), "a job");
            let mut blocks = timeline::clip(blocks, &range);
            if let Some(pseudonyms) = &traits.pseudonyms {
                pseudonyms.disguise(&mut blocks);
            }
            let end = blocks.last().and_then(|block| timeline::times(block).last().copied());
            let records = count(&blocks);
            (Rows::Records(blocks), records, end)
        } else {
            if context.options.pseudonymise {
                refuse!(
                    InvalidField,
                    "`pseudonymise` is for the users of a job log, and this file holds metrics"
                );
            }
            columns = samples.target_names().to_vec();
            let (runs, records) = samples.finish(range, traits.counted, &mut tally)?;
            let last = runs.iter().filter_map(|run| timeline::times(&run.samples).last()).max();
            let usual = || {
                let stored = context.metrics().and_then(Metrics::interval);
                stored.or_else(|| interval(runs.iter().map(|run| &run.samples).take(256)))
            };
            let interval = if traits.counted { None } else { usual() };
            let end = last.map(|last| last.div_euclid(1000) + interval.unwrap_or(1));
            interval.into_iter().for_each(|interval| tally.gaps(samples::gaps(&runs, interval)));
            (Rows::Samples(runs), records, end)
        };

        let Context { options, existing, .. } = context;
        if end.is_some_and(is_relative) && options.origin.is_none() && format != Format::Table {
            let remedy = "`origin` says when their zero was";
            let is_dated = |trace: &Trace| trace.kind() == rows.kind() && !is_relative(trace.as_of);
            if existing.as_ref().is_some_and(is_dated) && !tally.is_failing() {
                refuse!(InvalidFile, "the file's times fall in the 1970s, and the trace's do not: {remedy}");
            }
            tally.note(format!(
                "the times count from a start of their own, so they fall in the 1970s; {remedy}"
            ));
        }
        let findings = tally.finish(format)?;
        if records == 0 && existing.is_none() && kind.is_some() {
            let notes: String = findings.notes.iter().map(|note| format!("; {note}")).collect();
            refuse!(
                InvalidFile,
                "the file has a header but no rows to keep, and a new trace needs one{notes}"
            );
        }
        let as_of = options.as_of.map(|as_of| as_of.0).or(end).or(existing.map(|trace| trace.as_of));
        let as_of = as_of.unwrap_or_else(|| Time::now().0);
        if let Some(since) = options.since.filter(|since| since.0 > as_of) {
            refuse!(
                InvalidField,
                "`since` is {since}, after the upload's `as_of` of {}: correct one",
                Time(as_of)
            );
        }
        let (since, zone) = (options.since.map(|since| since.0), zone.unwrap_or_default());
        let manifest = Manifest { kind: rows.kind(), columns, since, as_of, zone, traits };
        Ok(Import { upload: Upload { manifest, rows }, records, findings })
    }
}

/// Reads a single file that is not appended to anything.
pub fn read(options: Options, bytes: impl Read) -> Result<Import> {
    let mut importer = Importer::new(options, None, u64::MAX)?;
    importer.read(None, bytes)?;
    importer.finish()
}

/// The same, but the first rejected row is an error, made from its line and reason.
pub fn read_strictly(
    options: Options,
    bytes: impl Read,
    refusal: impl Fn(u64, &str) -> Error,
) -> Result<Import> {
    let mut importer = Importer::new(options, None, u64::MAX)?;
    importer.context.is_transient = true;
    importer.read(None, bytes)?;
    importer.gathered.tally.reject_strays();
    match importer.gathered.tally.first_problem() {
        Some(problem) => Err(refusal(problem.line, &problem.reason)),
        None => importer.finish(),
    }
}

fn repeated_column(name: &str) -> Error {
    Code::InvalidFile.because(format!("two columns are both {}: rename or remove one", quoted(name)))
}
