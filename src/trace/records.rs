//! The records of a job log, column by column.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch};

use crate::trace::labels::{self, Label};
use crate::trace::time::Time;
use crate::trace::timeline::{self, BLOCK_ROWS, column};

pub const PROCESSORS: &str = "processors";
pub const REQUESTED_TIME: &str = "requested_time";
pub const WAIT_TIME: &str = "wait_time";
pub const RUN_TIME: &str = "run_time";

/// The columns of the canonical job CSV.
pub const CANONICAL: [&str; 11] = [
    "job_id",
    "submit",
    "start",
    "end",
    PROCESSORS,
    REQUESTED_TIME,
    "user",
    "queue",
    "state",
    "requested_memory",
    "gpus",
];

/// The attributes that are known as soon as a job is submitted.
pub const KNOWN_AT_SUBMIT: [&str; 4] = [PROCESSORS, REQUESTED_TIME, "requested_memory", "gpus"];

/// Those that are known only once it has started or ended.
pub const KNOWN_LATER: [&str; 4] = [WAIT_TIME, RUN_TIME, "cpu_time", "used_memory"];

/// When a job was submitted, started and ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Life {
    pub submit: i64,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// Queued or running. A job that is neither open nor has an end is over, at a time unknown.
    pub open: bool,
}

impl Life {
    /// The latest time on which the record has a bearing.
    pub fn reach(&self) -> i64 {
        if self.open { i64::MAX } else { self.end.unwrap_or(self.submit) }
    }

    /// Why these times cannot be true, if so. Nothing is believed after `latest`.
    pub fn check(&self, latest: i64) -> Result<(), String> {
        let mut previous = ("submit", self.submit);
        for (name, time) in [("submit", Some(self.submit)), ("start", self.start), ("end", self.end)] {
            let Some(time) = time else { continue };
            if time < previous.1 {
                return Err(format!("{name} {} is before {} {}", Time(time), previous.0, Time(previous.1)));
            }
            if time > latest {
                return Err(format!("{name} {} is over a day in the future: check the clock", Time(time)));
            }
            previous = (name, time);
        }
        Ok(())
    }
}

/// A state as it is stored: in capitals, under Slurm's name for it, and without a remark such as `by 1234`.
pub fn state(cell: &str) -> Cow<'_, str> {
    let word = cell.split(' ').next().unwrap_or_default().trim_end_matches('+');
    let word = if word.bytes().any(|byte| byte.is_ascii_lowercase()) {
        word.to_uppercase().into()
    } else {
        Cow::from(word)
    };
    match &*word {
        "SUCCEEDED" | "SUCCESS" | "COMPLETE" | "DONE" | "FINISHED" | "CD" => "COMPLETED".into(),
        "FAILURE" | "ERROR" | "EXIT" => "FAILED".into(),
        "CANCELED" | "CA" => "CANCELLED".into(),
        "WAITING" | "READY" | "QUEUED" | "PEND" | "PD" => "PENDING".into(),
        "RUN" => "RUNNING".into(),
        "-" | "NA" | "N/A" | "NAN" | "NULL" | "NONE" | "UNKNOWN" => "".into(),
        _ => word,
    }
}

/// Whether a state is one that a record never leaves. A job that is requeued gets a new record.
pub fn is_final(state: &str) -> bool {
    const FINAL: [&str; 15] = [
        "COMPLETED",
        "FAILED",
        "CANCELLED",
        "CANCELED",
        "TIMEOUT",
        "NODE_FAIL",
        "OUT_OF_MEMORY",
        "BOOT_FAIL",
        "DEADLINE",
        "PREEMPTED",
        "REVOKED",
        "REQUEUED",
        "INTERRUPTED",
        "TERMINATED",
        "KILLED",
    ];
    FINAL.iter().any(|name| name.eq_ignore_ascii_case(state))
}

pub fn is_queued(state: &str) -> bool {
    state == "PENDING"
}

/// Whether a state says that a job is queued or running.
pub fn is_active(state: &str) -> bool {
    is_queued(state) || matches!(state, "RUNNING" | "SUSPENDED")
}

/// A view of one block of records.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    block: &'a RecordBatch,
    submit: &'a [i64],
    start: Option<&'a Int64Array>,
    end: Option<&'a Int64Array>,
    open: Option<&'a BooleanArray>,
}

impl<'a> Records<'a> {
    pub fn new(block: &'a RecordBatch) -> Self {
        let (start, end, open) = (column(block, "start"), column(block, "end"), column(block, "#open"));
        Self { block, submit: timeline::times(block), start, end, open }
    }

    /// Blocks are immutable, so this is the same array for as long as the block is unchanged.
    pub fn identity(&self) -> &'a ArrayRef {
        self.block.column(0)
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.submit.len()
    }

    /// The rows submitted in a range of time.
    pub fn submitted(&self, range: &std::ops::Range<i64>) -> std::ops::Range<usize> {
        let [from, to] =
            [range.start, range.end].map(|edge| self.submit.partition_point(|&time| time < edge));
        from..to.max(from)
    }

    pub fn life(&self, row: usize) -> Life {
        let time = |column: Option<&Int64Array>| column.filter(|c| c.is_valid(row)).map(|c| c.value(row));
        let open = self.open.is_some_and(|open| open.value(row));
        Life { submit: self.submit[row], start: time(self.start), end: time(self.end), open }
    }

    /// A numeric attribute, row by row.
    pub fn number(&self, name: &str) -> Number<'a> {
        match (name, column(self.block, name)) {
            (_, Some(stored)) => Number::Stored(stored),
            (WAIT_TIME, None) => Number::Wait(*self),
            (RUN_TIME, None) => Number::Run(*self),
            ("submit", None) => Number::Submit(self.submit),
            _ => Number::Unknown,
        }
    }

    /// A text attribute, row by row.
    pub fn label(&self, name: &str) -> Label<'a> {
        let named = timeline::columns(self.block).filter(|(own, _)| *own == name);
        named.filter_map(|(_, column)| Label::of(column)).next().unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub enum Number<'a> {
    Stored(&'a Float64Array),
    Submit(&'a [i64]),
    Wait(Records<'a>),
    Run(Records<'a>),
    Unknown,
}

impl Number<'_> {
    pub fn get(&self, row: usize) -> Option<f64> {
        match self {
            Self::Stored(column) => column.is_valid(row).then(|| column.value(row)),
            Self::Submit(times) => Some(times[row] as f64),
            Self::Wait(records) => Some((records.life(row).start? - records.submit[row]) as f64),
            Self::Run(records) => Some((records.life(row).end? - records.life(row).start?) as f64),
            Self::Unknown => None,
        }
    }
}

/// Collects records into blocks.
#[derive(Default)]
pub struct RecordsBuilder {
    submit: Int64Builder,
    start: Int64Builder,
    end: Int64Builder,
    open: BooleanBuilder,
    numbers: Vec<(String, Float64Builder)>,
    labels: Vec<(String, StringBuilder)>,
    blocks: Vec<RecordBatch>,
}

impl RecordsBuilder {
    pub fn new<T: Into<String>>(
        numbers: impl IntoIterator<Item = T>,
        labels: impl IntoIterator<Item = T>,
    ) -> Self {
        Self {
            numbers: numbers.into_iter().map(|name| (name.into(), Float64Builder::new())).collect(),
            labels: labels.into_iter().map(|name| (name.into(), StringBuilder::new())).collect(),
            ..Self::default()
        }
    }

    /// Adds a record, with its attributes in the order of their names. An empty label is unknown.
    pub fn push<'a>(
        &mut self,
        life: Life,
        numbers: &[Option<f64>],
        labels: impl IntoIterator<Item = &'a str>,
    ) {
        self.submit.append_value(life.submit);
        self.start.append_option(life.start);
        self.end.append_option(life.end);
        self.open.append_value(life.open);
        for ((_, column), &number) in self.numbers.iter_mut().zip(numbers) {
            column.append_option(number);
        }
        for ((_, column), label) in self.labels.iter_mut().zip(labels) {
            column.append_option((!label.is_empty()).then_some(label));
        }
        if self.submit.len() == BLOCK_ROWS {
            self.close_block();
        }
    }

    pub fn finish(mut self) -> Vec<RecordBatch> {
        if !self.submit.is_empty() {
            self.close_block();
        }
        self.blocks
    }

    fn close_block(&mut self) {
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            ("submit", Arc::new(self.submit.finish())),
            ("start", Arc::new(self.start.finish())),
            ("end", Arc::new(self.end.finish())),
            ("#open", Arc::new(self.open.finish())),
        ];
        columns.extend(
            self.numbers.iter_mut().map(|(name, column)| (name.as_str(), ArrayBuilder::finish(column))),
        );
        columns.extend(
            self.labels.iter_mut().map(|(name, column)| (name.as_str(), ArrayBuilder::finish(column))),
        );
        columns.retain(|(_, array)| array.null_count() < array.len());
        self.blocks.push(labels::packed(&timeline::block(columns)));
    }
}

/// What a column of a job log holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Content {
    Time,
    Number,
    Label,
}

/// The columns of a block that users can name.
pub fn contents(block: &RecordBatch) -> BTreeMap<&str, Content> {
    let content = |array: &ArrayRef| match array.data_type() {
        arrow_schema::DataType::Float64 => Content::Number,
        _ if Label::of(array).is_some() => Content::Label,
        _ => Content::Time,
    };
    timeline::columns(block)
        .filter(|(name, _)| !name.starts_with('#'))
        .map(|(name, a)| (name, content(a)))
        .collect()
}
