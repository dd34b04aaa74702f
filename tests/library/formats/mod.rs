//! Each format that an operator may bring.

mod containers;
mod fuzzing;
mod job_logs;
mod metrics;
mod properties;
mod slurm;

use tracecast::trace::Trace;
use tracecast::trace::import::Import;
use tracecast::trace::records::Life;

fn lives(trace: &Trace) -> Vec<Life> {
    trace.log().unwrap().all().flat_map(|records| records.rows().map(move |row| records.life(row))).collect()
}

fn numbers(trace: &Trace, name: &str) -> Vec<Option<f64>> {
    let blocks = trace.log().unwrap().all();
    blocks.flat_map(|records| records.rows().map(move |row| records.number(name).get(row))).collect()
}

pub fn labels<'a>(trace: &'a Trace, name: &'a str) -> Vec<&'a str> {
    let blocks = trace.log().unwrap().all();
    blocks
        .flat_map(|records| records.rows().map(move |row| records.label(name).get(row).unwrap_or("")))
        .collect()
}

/// A record's start and end, in seconds after its submit, and whether it is open.
fn spans(trace: &Trace) -> Vec<(Option<i64>, Option<i64>, bool)> {
    let after = |life: Life, time: Option<i64>| time.map(|time| time - life.submit);
    lives(trace).into_iter().map(|life| (after(life, life.start), after(life, life.end), life.open)).collect()
}

fn series(trace: &Trace, name: &str, target: &str, step: i64) -> Vec<Option<f64>> {
    let target = trace.target(Some(target), None).unwrap();
    trace.series(name, &target, trace.grid(name, &target, step)).unwrap().iter().collect()
}

#[track_caller]
fn assert_noted(import: &Import, words: &str) {
    let notes = &import.findings.notes;
    assert!(notes.iter().any(|note| note.contains(words)), "{words:?} is not in {notes:?}");
}
