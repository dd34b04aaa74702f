//! Alibaba's 2017 tables as a record a job, with the features X1 to X10.

use std::collections::HashMap;

use arrow_array::RecordBatch;

use super::features::Layer;
use super::outcome::{COMPLETED, FAILED, Labelling, Outcome, STATE};
use super::spec::{FeatureSet, Spec};
use crate::error::{Result, quoted, refuse};
use crate::ml::stats;
use crate::trace::import::alibaba::{INSTANCES, MACHINE_ID, TASK_CPUS, TASK_ID, TASK_MEMORY};
use crate::trace::job_log::JobLog;
use crate::trace::metrics::Metrics;
use crate::trace::records::{Life, RecordsBuilder};
use crate::trace::{Data, Trace};

/// X1 to X10. All but the count of tasks are means over a job's tasks.
const FEATURES: [(&str, Layer); 10] = [
    ("cpu_requested", Layer::Software),
    ("memory_requested", Layer::Software),
    ("tasks", Layer::Software),
    ("instances", Layer::Platform),
    ("real_cpu_max", Layer::Platform),
    ("real_cpu_avg", Layer::Platform),
    ("real_memory_max", Layer::Platform),
    ("real_memory_avg", Layer::Platform),
    ("cpu_capacity", Layer::Infrastructure),
    ("memory_capacity", Layer::Infrastructure),
];
/// The instance table's columns for X5 to X8, and the machine table's for X9 and X10.
const USAGE: [&str; 4] = [
    "maximum real cpu number",
    "average real cpu number",
    "maximum normalized memory usage",
    "average normalized memory usage",
];
const CAPACITY: [&str; 2] = ["number of cpus", "normalized memory"];

pub fn has_tasks(log: &JobLog) -> bool {
    [TASK_ID, INSTANCES].iter().all(|column| log.columns().contains_key(*column))
}

/// The features that the tables in a request give.
pub fn features(spec: &Spec) -> &'static [(&'static str, Layer)] {
    &FEATURES[..[4, 8, 10][spec.related().count()]]
}

/// The tables beside the tasks.
#[derive(Default)]
pub struct Related<'a> {
    instances: Option<&'a JobLog>,
    machines: Option<&'a Metrics>,
}

impl<'a> Related<'a> {
    pub fn new(spec: &Spec, traces: &'a [Trace]) -> Result<Self> {
        if spec.features == FeatureSet::Admission && !traces.is_empty() {
            refuse!(InvalidField, "X5 to X10 are known only once a job has run: set `features` to `runtime`");
        }
        if spec.features == FeatureSet::Runtime && spec.instances.is_none() {
            refuse!(InvalidField, "runtime features need `instances`, the trace of `batch_instance`");
        }
        let mut related = Self::default();
        for (name, trace) in spec.related().zip(traces) {
            match (&trace.data, related.instances) {
                (Data::Jobs(log), None) if log.columns().contains_key(USAGE[0]) => {
                    related.instances = Some(log)
                }
                (Data::Metrics(metrics), Some(_)) if metrics.targets().contains(CAPACITY[0]) => {
                    related.machines = Some(metrics);
                }
                (_, None) => {
                    refuse!(InvalidField, "`instances` is {}: name a `batch_instance` table", quoted(name))
                }
                _ => refuse!(InvalidField, "`machines` is {}: name a `server_event` table", quoted(name)),
            }
        }
        Ok(related)
    }

    /// For each job and task, X5 to X10 as means over its instances.
    fn by_task(&self) -> HashMap<(&'a str, &'a str), [Mean; 6]> {
        let machines = self.machines.map(capacities).unwrap_or_default();
        let mut tasks = HashMap::<_, [Mean; 6]>::new();
        for records in self.instances.into_iter().flat_map(JobLog::all) {
            let [jobs, task_ids, hosts] = ["job_id", TASK_ID, MACHINE_ID].map(|name| records.label(name));
            let usage = USAGE.map(|name| records.number(name));
            for row in records.rows() {
                let Some(key) = jobs.get(row).zip(task_ids.get(row)) else { continue };
                let capacity =
                    hosts.get(row).and_then(|host| machines.get(host)).copied().unwrap_or_default();
                let values = usage.iter().map(|column| column.get(row)).chain(capacity);
                tasks
                    .entry(key)
                    .or_default()
                    .iter_mut()
                    .zip(values)
                    .for_each(|(mean, value)| mean.add(value));
            }
        }
        tasks
    }
}

/// Each machine as it was added. Its later events are errors, which give no capacity.
fn capacities(machines: &Metrics) -> HashMap<&str, [Option<f64>; 2]> {
    let first = |machine: &str, target: &str| {
        machines
            .samples(machine, target, i64::MIN..i64::MAX)
            .map(|sample| sample.1)
            .find(|&capacity| capacity > 0.0)
    };
    machines.names().map(|machine| (machine, CAPACITY.map(|target| first(machine, target)))).collect()
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        self.sum += value.unwrap_or(0.0);
        self.count += f64::from(value.is_some());
    }

    fn get(self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

struct Task {
    life: Life,
    outcome: Outcome,
    /// The count of tasks has a place here too, and no value.
    features: [Option<f64>; 10],
}

/// The jobs in order of submit, each FAILED if any task failed, and COMPLETED if all completed.
pub fn jobs(log: &JobLog, related: &Related, labelling: &Labelling) -> Vec<RecordBatch> {
    let (measured, mut places, mut jobs) = (related.by_task(), HashMap::new(), Vec::<Vec<Task>>::new());
    for records in log.all() {
        let (job_ids, task_ids) = (records.label("job_id"), records.label(TASK_ID));
        let [cpus, memory, instances] = [TASK_CPUS, TASK_MEMORY, INSTANCES].map(|name| records.number(name));
        let outcomes = labelling.outcomes(records);
        for row in records.rows() {
            let Some(id) = job_ids.get(row) else { continue };
            let place = *places.entry(id).or_insert_with(|| {
                jobs.push(Vec::new());
                jobs.len() - 1
            });
            let mut features = [None; 10];
            features[..4].copy_from_slice(&[cpus.get(row), memory.get(row), None, instances.get(row)]);
            if let Some(means) = task_ids.get(row).and_then(|task| measured.get(&(id, task))) {
                features[4..].copy_from_slice(&means.map(Mean::get));
            }
            jobs[place].push(Task { life: records.life(row), outcome: outcomes(row), features });
        }
    }

    let mut builder = RecordsBuilder::new(FEATURES.map(|(name, _)| name), [STATE]);
    for tasks in jobs {
        let with = |outcome| tasks.iter().filter(move |task| task.outcome == outcome);
        let end = |task: &Task| task.life.reach();
        // A violation is settled by the first failure, whatever the other tasks go on to do.
        let (state, end) = match with(Outcome::Violated).map(end).min() {
            Some(first) => (FAILED, Some(first)),
            None if with(Outcome::Unfinished).next().is_some() => ("", None),
            None if with(Outcome::Other).next().is_some() => ("", tasks.iter().map(end).max()),
            None => (COMPLETED, tasks.iter().map(end).max()),
        };
        let mut features: [_; 10] =
            std::array::from_fn(|at| stats::mean(tasks.iter().filter_map(|task| task.features[at])));
        features[2] = Some(tasks.len() as f64);
        let life = Life { submit: tasks[0].life.submit, start: None, end, open: end.is_none() };
        builder.push(life, &features, [state]);
    }
    builder.finish()
}
