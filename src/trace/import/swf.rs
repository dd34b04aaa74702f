//! The Standard Workload Format: 18 numbers a line, where -1 is unknown, under a header of `;` comments.
//! The Grid Workloads Format extends it to 29 fields, with names for users and sites, under `#` comments.

use arrow_array::RecordBatch;

use super::context::{Context, Gathered, is_relative};
use super::reader::seconds;
use super::report::Tally;
use super::source::{Source, cut_off};
use super::{Format, LARGEST};
use crate::error::{Result, quoted};
use crate::trace::records::{Life, PROCESSORS, REQUESTED_TIME, RecordsBuilder};
use crate::trace::timeline;

const FIELDS: usize = 18;
const GWF_FIELDS: usize = 29;
const NUMBERS: [&str; 5] = [PROCESSORS, REQUESTED_TIME, "requested_memory", "cpu_time", "used_memory"];
/// Only GWF has the last.
const LABELS: [&str; 8] = ["job_id", "state", "user", "group", "executable", "queue", "partition", "site"];

fn is_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    line.starts_with(b";") || line.starts_with(b"#") || line.starts_with(b"JobID")
}

/// The format, if any of the first `lines` that are not comments is a job.
pub fn recognise(source: &Source, lines: usize) -> Option<Format> {
    let format = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let is_job = fields.len() >= FIELDS
            && [fields[0], fields[10]].iter().all(|field| field.parse::<i64>().is_ok())
            && fields[..10].iter().all(|field| field.parse::<f64>().is_ok());
        is_job.then_some(if fields.len() >= GWF_FIELDS { Format::Gwf } else { Format::Swf })
    };
    let mut jobs = source.lines().filter(|line| !is_comment(line)).take(lines).peekable();
    if jobs.peek().is_none() { header(source, "Version").map(|_| Format::Swf) } else { jobs.find_map(format) }
}

/// The first word of a header's value, which prose may follow.
fn header(source: &Source, key: &str) -> Option<String> {
    source.lines().take(1000).filter(|line| is_comment(line)).find_map(|comment| {
        let comment = String::from_utf8_lossy(&comment[1..]);
        let (name, value) = comment.split_once(':')?;
        name.trim().eq_ignore_ascii_case(key).then(|| value.split_whitespace().next().map(String::from))?
    })
}

pub fn read(source: Source, format: Format, context: &Context, gathered: &mut Gathered) -> Result<()> {
    let Gathered { tally, traits, zone, .. } = gathered;
    let number = |key| header(&source, key)?.parse::<u32>().ok();
    *zone = zone.take().or_else(|| header(&source, "TimeZoneString")?.parse().ok());
    traits.capacity = number("MaxProcs").or(traits.capacity);
    tally.time_unit = Some("seconds");
    let origin = context.options.origin.map(|origin| origin.0).or(number("UnixStartTime").map(i64::from));
    let labels = &LABELS[..LABELS.len() - usize::from(format == Format::Swf)];
    let builder = RecordsBuilder::new(NUMBERS, labels.iter().copied());
    let mut log = Log { origin: origin.unwrap_or(0), latest: context.latest, builder, ..Log::default() };
    let least = if format == Format::Gwf { GWF_FIELDS } else { FIELDS };

    let (mut text, mut bytes) = (source.into_text(), Vec::new());
    while let Some(line) = text.read_line(&mut bytes)? {
        if is_comment(&bytes) {
            continue;
        }
        let decoded = String::from_utf8_lossy(&bytes);
        let mut fields = [""; GWF_FIELDS];
        let count = fields
            .iter_mut()
            .zip(decoded.split_ascii_whitespace())
            .map(|(slot, field)| *slot = field)
            .count();
        let outcome = match count {
            _ if count >= least => log.take(&fields, tally),
            _ if text.stops_mid_line() => return Err(cut_off(line)),
            _ => Err(format!("it has {count} fields where the format has {least}")),
        };
        match outcome {
            Ok(Some(submit)) => tally.keep(line, submit),
            Ok(None) => {}
            Err(reason) => tally.reject(line, reason),
        }
    }
    let first = gathered.records.len();
    gathered.add(log.builder, true, true);
    // In a column of exit codes, 0 and 1 mean the opposite of what they should.
    if log.odd_statuses * 1000 > log.jobs {
        gathered.records[first..].iter_mut().for_each(drop_state);
        gathered
            .tally
            .note("field 11 has values that no status has, so it is not a status, and no job has a state");
    }
    Ok(())
}

fn drop_state(block: &mut RecordBatch) {
    let others = timeline::columns(block).filter(|(name, _)| *name != "state");
    *block = timeline::block(others.map(|(name, column)| (name, column.clone())));
}

#[derive(Default)]
struct Log {
    origin: i64,
    latest: i64,
    builder: RecordsBuilder,
    previous_id: String,
    jobs: usize,
    odd_statuses: usize,
}

impl Log {
    /// Takes a line, and returns its submit time unless it adds no record.
    fn take(&mut self, fields: &[&str; GWF_FIELDS], tally: &mut Tally) -> Result<Option<i64>, String> {
        let mut values = [None; 10];
        for (index, (value, &field)) in
            values.iter_mut().zip(fields).enumerate().filter(|(_, (_, f))| **f != "-1")
        {
            let number =
                fast_float2::parse::<f64, _>(field).ok().filter(|number| number.abs() <= LARGEST.sqrt());
            let number =
                number.ok_or_else(|| format!("field {}: {} is not a number", index + 1, quoted(field)))?;
            *value = (number >= 0.0).then_some(number);
        }
        let [_, submit, wait, run, allocated, cpu_time, used_memory, requested, requested_time, memory] =
            values;
        let (id, status) = (fields[0], fields[10]);
        if matches!(status, "2" | "3" | "4") && id == self.previous_id {
            tally.count("lines are parts of a job that the line before sums up, and were left out");
            return Ok(None);
        }
        id.clone_into(&mut self.previous_id);

        let submit = seconds(submit.ok_or("the submit time is unknown")?);
        let submit = if is_relative(submit) { self.origin + submit } else { submit };
        let start = run.map(|_| submit + wait.map_or(0, seconds));
        let life =
            Life { submit, start, end: start.zip(run).map(|(start, run)| start + seconds(run)), open: false };
        life.check(self.latest)?;

        let positive = |value: Option<f64>| value.filter(|&value| value > 0.0);
        let size = positive(requested).or(positive(allocated));
        let state = match status {
            "0" | "4" => "FAILED",
            "1" | "3" => "COMPLETED",
            "5" => "CANCELLED",
            _ => "",
        };
        let is_odd = state.is_empty() && !matches!(status, "-1" | "2");
        (self.jobs, self.odd_statuses) = (self.jobs + 1, self.odd_statuses + usize::from(is_odd));
        let notes = [
            (run.is_some() && wait.is_none(), "lines have no wait time, so they start when submitted"),
            (run.is_none(), "lines have no run time, so they count only towards arrivals"),
            (size.is_none(), "lines have no size, so they add nothing to targets in processors"),
            (is_odd, "lines have a status that SWF does not define"),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).for_each(|(_, note)| tally.count(note));

        // Memory is in kilobytes a processor, but MetaCentrum's logs with a list of machines have the job's bytes.
        let whole = |kilobytes: Option<f64>, processors: Option<f64>| Some(kilobytes? * 1024.0 * processors?);
        let memory = if fields[FIELDS].starts_with('{') { memory } else { whole(memory, size) };
        let used_memory = whole(used_memory, positive(allocated).or(size));
        let labels = [id, state].into_iter().chain(fields[11..17].iter().copied());
        let labels = labels.map(|label| if label == "-1" { "" } else { label });
        self.builder.push(life, &[size, positive(requested_time), memory, cpu_time, used_memory], labels);
        Ok(Some(submit))
    }
}
