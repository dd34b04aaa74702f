//! Reads uploaded files. The format is recognised from the content.

mod context;
mod jobs_csv;
mod metrics_csv;
mod numbers;
mod options;
mod report;
mod samples;
mod source;
mod swf;
mod table;
mod times;

use std::io::Read;

use arrow_array::RecordBatch;

use crate::error::{Error, Result, quoted, refuse};
use crate::trace::time::{DAY, Time, Zone};
use crate::trace::{Manifest, Rows, Trace, Upload, merge, metrics, timeline};
use context::Context;
pub use numbers::LARGEST;
pub use options::{Format, Options};
pub use report::Findings;
use report::Tally;
use samples::Samples;
use source::Source;
use table::Table;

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
    allowance: u64,
    format: Option<Format>,
    zone: Option<Zone>,
    records: Vec<RecordBatch>,
    columns: Vec<String>,
    samples: Samples,
    tally: Tally,
}

impl Importer {
    /// `existing` is the trace being appended to, and `max_bytes` limits the text after decompression.
    pub fn new(options: Options, existing: Option<Trace>, max_bytes: u64) -> Result<Self> {
        let latest = Time::now().0 + DAY;
        if let Some(as_of) = options.as_of.filter(|as_of| as_of.0 > latest) {
            refuse!(
                InvalidField,
                "`as_of` is {as_of}, over a day in the future: check the clock, and give seconds"
            );
        }
        let context = Context { options, existing, latest };
        let (records, columns, samples, tally) = Default::default();
        Ok(Self {
            zone: context.zone(),
            context,
            allowance: max_bytes,
            format: None,
            records,
            columns,
            samples,
            tally,
        })
    }

    pub fn read(&mut self, file: Option<&str>, bytes: impl Read) -> Result<()> {
        self.tally.file = file.map(String::from);
        self.read_file(file, bytes).map_err(|error| match file {
            Some(file) => Error { detail: format!("{}: {}", quoted(file), error.detail), ..error },
            None => error,
        })
    }

    fn read_file(&mut self, file: Option<&str>, bytes: impl Read) -> Result<()> {
        let Self { context, tally, .. } = self;
        let source = Source::open(bytes, &mut self.allowance)?;
        let Options { format, columns, .. } = &context.options;
        let format = if format
            .map_or_else(|| columns.is_none() && swf::recognises(&source), |f| f == Format::Swf)
        {
            self.zone = self.zone.take().or_else(|| swf::zone(&source));
            self.records.extend(swf::read(source, context, tally)?);
            self.columns.extend(["start".into(), "end".into()]);
            Format::Swf
        } else {
            let is_header = |cells: &[String]| jobs_csv::recognises(cells) || metrics_csv::recognises(cells);
            let table = Table::open(source, columns.as_deref(), is_header)?;
            if format.map_or_else(|| jobs_csv::recognises(&table.headers), |format| format == Format::JobsCsv)
            {
                let (records, columns) = jobs_csv::read(table, context, tally)?;
                self.records.extend(records);
                self.columns.extend(columns);
                Format::JobsCsv
            } else {
                metrics_csv::read(table, file, context, &mut self.samples, tally)?;
                Format::MetricsCsv
            }
        };
        if *self.format.get_or_insert(format) != format {
            refuse!(
                InvalidFile,
                "its format differs from the first file's: send each format in an upload of its own"
            );
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Import> {
        let Self { context, mut tally, mut columns, .. } = self;
        let Some(format) = self.format else {
            refuse!(InvalidFile, "the form has no file: send one with `curl -F file=@FILE`");
        };
        let range = tally.reject_strays();
        let (rows, records, end) = if format == Format::MetricsCsv {
            columns = self.samples.target_names().to_vec();
            let (runs, records) = self.samples.finish(range, &mut tally)?;
            let last = runs.iter().filter_map(|run| timeline::times(&run.samples).last()).max();
            let interval = context.metrics().and_then(metrics::Metrics::interval);
            let interval =
                interval.or_else(|| metrics::interval(runs.iter().map(|run| &run.samples).take(256)));
            let end = last.map(|last| last.div_euclid(1000) + interval.unwrap_or(1));
            (Rows::Samples(runs), records, end)
        } else {
            let settle = if format == Format::Swf { merge::drop_repeats } else { |_: &_, _: &mut _| () };
            let blocks = timeline::clip(timeline::arrange(self.records, settle), &range);
            let records = blocks.iter().map(RecordBatch::num_rows).sum();
            if tally.kept() > records {
                tally.note(format!("{} lines repeat a job; the last was kept", tally.kept() - records));
            }
            let end = blocks.last().and_then(|block| timeline::times(block).last().copied());
            (Rows::Records(blocks), records, end)
        };
        let findings = tally.finish(format)?;

        let Context { options, existing, .. } = context;
        if records == 0 && existing.is_none() {
            refuse!(InvalidFile, "the file has a header but no rows: a new trace needs at least one");
        }
        let as_of = options
            .as_of
            .map(|as_of| as_of.0)
            .or(end)
            .or(existing.map(|trace| trace.as_of))
            .unwrap_or_default();
        if let Some(since) = options.since.filter(|since| since.0 > as_of) {
            refuse!(
                InvalidField,
                "`since` is {since}, after the upload's `as_of` of {}: correct one",
                Time(as_of)
            );
        }
        let (since, zone) = (options.since.map(|since| since.0), self.zone.unwrap_or_default());
        let manifest = Manifest { kind: rows.kind(), columns, since, as_of, zone };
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
    importer.read(None, bytes)?;
    importer.tally.reject_strays();
    match importer.tally.first_problem() {
        Some(problem) => Err(refusal(problem.line, &problem.reason)),
        None => importer.finish(),
    }
}
