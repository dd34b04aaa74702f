//! The Standard Workload Format: 18 numbers a line, where -1 is unknown, under a header of `;` comments.

use arrow_array::RecordBatch;

use super::Context;
use super::report::Tally;
use super::source::{Source, cut_off};
use crate::error::{Result, quoted};
use crate::trace::records::{Life, PROCESSORS, REQUESTED_TIME, RecordsBuilder};
use crate::trace::time::Zone;

const FIELDS: usize = 18;
const NUMBERS: [&str; 5] = [PROCESSORS, REQUESTED_TIME, "requested_memory", "cpu_time", "used_memory"];
const LABELS: [&str; 7] = ["job_id", "state", "user", "group", "executable", "queue", "partition"];
/// No time or length in a log is longer, in seconds.
const LONGEST: f64 = 1e11;

fn lines<'a>(source: &'a Source) -> impl Iterator<Item = &'a [u8]> {
    source
        .head()
        .split(|&byte| byte == source.line_end())
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

pub fn recognises(source: &Source) -> bool {
    let is_job =
        |line| fields(line).take_while(|field| fast_float2::parse::<f64, _>(field).is_ok()).count() >= FIELDS;
    let mut jobs = lines(source).filter(|line| !line.starts_with(b";")).take(10).peekable();
    if jobs.peek().is_none() { header(source, "Version").is_some() } else { jobs.any(is_job) }
}

/// The first word of a header's value, which prose may follow.
fn header(source: &Source, key: &str) -> Option<String> {
    lines(source).take(1000).filter_map(|line| line.strip_prefix(b";")).find_map(|comment| {
        let comment = String::from_utf8_lossy(comment);
        let (name, value) = comment.split_once(':')?;
        name.trim().eq_ignore_ascii_case(key).then(|| value.split_whitespace().next().map(String::from))?
    })
}

pub fn zone(source: &Source) -> Option<Zone> {
    header(source, "TimeZoneString")?.parse().ok()
}

pub fn read(source: Source, context: &Context, tally: &mut Tally) -> Result<Vec<RecordBatch>> {
    let origin = header(&source, "UnixStartTime").and_then(|text| text.parse::<u32>().ok());
    if origin.is_none() {
        tally.note("the header has no UnixStartTime, so submit times are read as Unix seconds");
    }
    let builder = RecordsBuilder::new(NUMBERS, LABELS);
    let mut log =
        Log { origin: origin.unwrap_or(0).into(), latest: context.latest, builder, ..Log::default() };
    let (end, mut text, mut bytes, mut line) = (source.line_end(), source.into_text(), Vec::new(), 0);
    while text.read_line(end, &mut bytes)? {
        line += 1;
        if bytes.trim_ascii_start().first().is_none_or(|&first| first == b';') {
            continue;
        }
        let decoded = String::from_utf8_lossy(&bytes);
        let mut fields = [""; FIELDS];
        let count = fields
            .iter_mut()
            .zip(decoded.split_ascii_whitespace())
            .map(|(slot, field)| *slot = field)
            .count();
        let outcome = match count {
            FIELDS => log.take(&fields),
            _ if text.stops_mid_line() => return Err(cut_off(line)),
            _ => Err(format!("it has {count} fields where SWF has {FIELDS}")),
        };
        match outcome {
            Ok(Some(submit)) => tally.keep(line, submit),
            Ok(None) => {}
            Err(reason) => tally.reject(line, reason),
        }
    }
    let notes = [
        (log.no_wait, "have no wait time, so they start when submitted"),
        (log.no_run, "have no run time, so they count only towards arrivals"),
        (log.no_size, "have no size, so they add nothing to targets in processors"),
        (log.parts, "are parts of a job that the line before sums up, and were left out"),
        (log.odd_status, "have a status that SWF does not define, so their state is unknown"),
    ];
    for (count, note) in notes.into_iter().filter(|(count, _)| *count > 0) {
        tally.note(format!("{count} lines {note}"));
    }
    Ok(log.builder.finish())
}

#[derive(Default)]
struct Log {
    origin: i64,
    latest: i64,
    builder: RecordsBuilder,
    previous_id: String,
    no_wait: usize,
    no_run: usize,
    no_size: usize,
    parts: usize,
    odd_status: usize,
}

impl Log {
    /// Takes a line, and returns its submit time unless it adds no record.
    fn take(&mut self, fields: &[&str; FIELDS]) -> Result<Option<i64>, String> {
        let mut values = [None; 10];
        for (index, (value, &field)) in
            values.iter_mut().zip(fields).enumerate().filter(|(_, (_, f))| **f != "-1")
        {
            let number = fast_float2::parse::<f64, _>(field)
                .ok()
                .filter(|number| number.abs() <= super::numbers::LARGEST);
            let number =
                number.ok_or_else(|| format!("field {}: {} is not a number", index + 1, quoted(field)))?;
            *value = (number >= 0.0).then_some(number);
        }
        let [
            _,
            submit,
            wait,
            run,
            allocated,
            cpu_time,
            used_memory,
            requested,
            requested_time,
            requested_memory,
        ] = values;
        let [id, .., status, user, group, executable, queue, partition, _, _] = *fields;
        if matches!(status, "2" | "3" | "4") && id == self.previous_id {
            self.parts += 1;
            return Ok(None);
        }
        id.clone_into(&mut self.previous_id);

        let seconds = |value: f64| value.min(LONGEST).round() as i64;
        let submit = self.origin + seconds(submit.ok_or("the submit time is unknown")?);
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
        self.no_wait += usize::from(run.is_some() && wait.is_none());
        self.no_run += usize::from(run.is_none());
        self.no_size += usize::from(size.is_none());
        self.odd_status += usize::from(state.is_empty() && !matches!(status, "-1" | "2"));
        let labels =
            [id, state, user, group, executable, queue, partition].map(|l| if l == "-1" { "" } else { l });
        self.builder.push(
            life,
            &[size, positive(requested_time), requested_memory, cpu_time, used_memory],
            labels,
        );
        Ok(Some(submit))
    }
}
