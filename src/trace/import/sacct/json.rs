//! `sacct --json`, put into the fields that `sacct -P` would have printed.
//!
//! Slurm 21.08 and 22.05 write plain numbers and one state. Later versions wrap a number that can be absent
//! as `{"set", "infinite", "number"}`, and give a list of states.

use csv::StringRecord;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::trace::import::source::Source;
use crate::trace::import::table::{Line, Rows, Table};

const FIELDS: [&str; 18] = [
    "JobID",
    "Submit",
    "Start",
    "End",
    "ElapsedRaw",
    "TimelimitRaw",
    "ReqCPUS",
    "TotalCPU",
    "State",
    "ReqTRES",
    "AllocTRES",
    "User",
    "Group",
    "Account",
    "Partition",
    "QOS",
    "Cluster",
    "JobName",
];
/// From here on, a number is Slurm's mark for no value or no limit.
const NO_VALUE: u64 = 0xffff_fffe;
const MAX_JOB_BYTES: usize = 1 << 20;

pub fn recognises(source: &Source) -> bool {
    let is_slurm = || ["\"submission\"", "\"Slurm\"", "\"slurm\""].iter().any(|key| source.mentions(key));
    source.is_json() && source.mentions("\"jobs\"") && is_slurm()
}

#[derive(Deserialize)]
struct Document {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
#[serde(try_from = "Parts")]
struct Job(StringRecord);

/// The parts of a job that are read. Its steps, which are most of it, are passed over.
#[derive(Deserialize)]
struct Parts {
    job_id: u64,
    time: Box<RawValue>,
    array: Option<Box<RawValue>>,
    het: Option<Box<RawValue>>,
    required: Option<Box<RawValue>>,
    state: Option<Box<RawValue>>,
    tres: Option<Box<RawValue>>,
    user: Option<String>,
    group: Option<String>,
    account: Option<String>,
    partition: Option<String>,
    qos: Option<String>,
    cluster: Option<String>,
    name: Option<String>,
}

impl TryFrom<Parts> for Job {
    type Error = String;

    fn try_from(job: Parts) -> Result<Self, String> {
        let parse = |part: Option<Box<RawValue>>| match part {
            Some(part) if part.get().len() > MAX_JOB_BYTES => {
                Err("a job is over 1 MiB without its steps".to_owned())
            }
            Some(part) => serde_json::from_str(part.get()).map_err(|error| error.to_string()),
            None => Ok(Value::Null),
        };
        let (time, required, state, tres) =
            (parse(Some(job.time))?, parse(job.required)?, parse(job.state)?, parse(job.tres)?);
        let numbers = ["submission", "start", "end", "elapsed", "limit"].map(|key| &time[key]);
        let numbers = numbers.into_iter().chain([&required["CPUs"], &time["total"]["seconds"]]);
        let state = &state["current"];

        let mut cells = vec![id(job.job_id, &parse(job.array)?, &parse(job.het)?)];
        cells.extend(
            numbers.map(|value| positive(value).map(|number| number.to_string()).unwrap_or_default()),
        );
        cells.push(state.as_str().or(state[0].as_str()).unwrap_or_default().into());
        cells.extend(["requested", "allocated"].map(|key| resources(&tres[key])));
        let labels = [job.user, job.group, job.account, job.partition, job.qos, job.cluster, job.name];
        cells.extend(labels.map(Option::unwrap_or_default));
        Ok(Self(cells.into()))
    }
}

fn number(value: &Value) -> Option<u64> {
    let wrapped = || value["number"].as_u64().filter(|_| value["set"] != false && value["infinite"] != true);
    value.as_u64().or_else(wrapped).filter(|&number| number < NO_VALUE)
}

fn positive(value: &Value) -> Option<u64> {
    number(value).filter(|&number| number > 0)
}

/// The id that `sacct -P` prints, so that exports of both kinds merge.
fn id(raw: u64, array: &Value, het: &Value) -> String {
    let range = array["task"].as_str().filter(|range| !range.is_empty());
    match (positive(&array["job_id"]), number(&array["task_id"]), range) {
        (Some(array), Some(task), _) => format!("{array}_{task}"),
        (Some(array), None, Some(range)) => format!("{array}_[{}]", listed_tasks(range)),
        _ => match positive(&het["job_id"]).zip(number(&het["job_offset"])) {
            Some((leader, offset)) => format!("{leader}+{offset}"),
            None => raw.to_string(),
        },
    }
}

/// The database keeps a range of tasks as a hexadecimal mask, with a bit a task.
fn listed_tasks(range: &str) -> String {
    let Some(mask) = range.strip_prefix("0x") else { return range.into() };
    let bits = mask
        .chars()
        .rev()
        .flat_map(|digit| (0..4).map(move |bit| digit.to_digit(16).unwrap_or(0) >> bit & 1));
    let mut spans: Vec<(usize, usize)> = Vec::new();
    for (task, _) in bits.enumerate().filter(|&(_, bit)| bit == 1) {
        match spans.last_mut() {
            Some((_, last)) if *last + 1 == task => *last = task,
            _ => spans.push((task, task)),
        }
    }
    spans.iter().map(|(first, last)| format!("{first}-{last}")).collect::<Vec<_>>().join(",")
}

fn resources(list: &Value) -> String {
    let pair = |tres: &Value| {
        let (kind, count) = (tres["type"].as_str()?, number(&tres["count"])?);
        Some(match tres["name"].as_str().filter(|name| !name.is_empty()) {
            Some(name) => format!("{kind}/{name}={count}"),
            None => format!("{kind}={count}"),
        })
    };
    list.as_array().into_iter().flatten().filter_map(pair).collect::<Vec<_>>().join(",")
}

/// The jobs, each with its number for a line.
struct Jobs(std::iter::Zip<std::vec::IntoIter<Job>, std::ops::RangeFrom<u64>>);

impl Rows for Jobs {
    fn next(&mut self, cells: &mut StringRecord) -> Result<Option<Line>> {
        Ok(self.0.next().map(|(job, number)| {
            *cells = job.0;
            Line { number, broken: None }
        }))
    }
}

pub fn table(source: Source) -> Result<Table<'static>> {
    let mut jobs = Vec::new();
    for document in source.into_documents::<Document>() {
        jobs.extend(document?.jobs);
    }
    Table::new(FIELDS.map(String::from).into(), Jobs(jobs.into_iter().zip(1..)))
}
