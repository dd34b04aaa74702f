//! Uploads merge by key.

use rand::seq::SliceRandom;
use tracecast::ml::rng;
use tracecast::trace::time::{DAY, HOUR};
use tracecast::trace::{Trace, Upload, chunk};

use crate::fixtures::{T0, append, job_log, read, trace, values};
use crate::formats::labels;

/// What an export of the jobs alive between two moments would have shown at the second.
fn export(log: &str, from: i64, to: i64, shared_ids: bool) -> String {
    let rows = log.lines().skip(1).filter_map(|line| {
        let cells: Vec<_> = line.split(',').collect();
        let time = |column: usize| cells[column].parse().unwrap_or(i64::MAX);
        let known = |column: usize| if time(column) < to { cells[column] } else { "" };
        let id = cells[if shared_ids { 6 } else { 0 }];
        (time(1) < to && time(3) >= from)
            .then(|| format!("{id},{},{},{},{}\n", cells[1], known(2), known(3), cells[4]))
    });
    "job_id,submit,start,end,processors\n".to_owned() + &rows.collect::<String>()
}

#[test]
fn overlapping_exports_in_any_order_equal_the_whole_log_even_where_tasks_share_a_key() {
    for seed in 0..6 {
        let (log, shared_ids) = (job_log(12, 40, seed), seed % 2 == 1);
        let whole = trace(&format!("as_of={T0}"), export(&log, 0, T0, shared_ids));
        assert!(whole.records() > 4096, "the log should fill several blocks");

        let mut ends: Vec<_> = (0..12).chain([3, 7]).map(|days| T0 - days * DAY).collect();
        ends.shuffle(&mut rng(seed, 0));
        let mut exports =
            ends.iter().map(|&to| (format!("as_of={to}"), export(&log, to - DAY - 6 * HOUR, to, shared_ids)));
        let mut merged = exports.next().map(|(options, file)| trace(&options, file)).unwrap();
        exports.for_each(|(options, file)| append(&mut merged, &options, &file));

        assert_eq!(merged.records(), whole.records(), "seed {seed}");
        for target in ["demand", "usage", "arrivals"] {
            assert_eq!(values(&merged, target, HOUR), values(&whole, target, HOUR), "seed {seed}, {target}");
        }
    }
}

#[test]
fn later_as_of_wins_then_the_later_upload_but_a_finished_record_stays_finished() {
    let row =
        |end: &str, size: u32| format!("job_id,submit,start,end,processors\n1,3600,3600,{end},{size}\n");
    let mut log = trace("as_of=7200", row("", 1));
    let steps = [
        (7100, "", 2, 1.0),
        (7200, "", 3, 3.0),
        (7000, "5400", 4, 2.0),
        (9000, "", 5, 2.0),
        (7000, "4500", 4, 1.0),
    ];
    for (as_of, end, size, usage) in steps {
        append(&mut log, &format!("as_of={as_of}"), &row(end, size));
        assert_eq!(
            (log.records(), values(&log, "usage", HOUR)),
            (1, vec![Some(usage)]),
            "{as_of} {end} {size}"
        );
    }
    append(&mut log, "", "job_id,submit,processors\n1,3601,1\n");
    assert_eq!(log.records(), 2, "a reused id is another record");
}

#[test]
fn samples_are_replaced_target_by_target_and_never_by_an_empty_cell() {
    let mut metrics = trace("as_of=120", "timestamp,cpu,memory\n0,1,10\n60,2,20\n");
    append(&mut metrics, "as_of=120", "timestamp,CPU\n0,\n60,3\n");
    append(&mut metrics, "as_of=100", "timestamp,memory\n60,99\n");
    assert_eq!(values(&metrics, "cpu", 60), [Some(1.0), Some(3.0)]);
    assert_eq!((values(&metrics, "memory", 60), metrics.records()), (vec![Some(10.0), Some(20.0)], 2));
}

#[test]
fn stored_chunks_give_back_the_same_series() {
    let metrics = crate::fixtures::samples(60, (0..10_000).map(f64::from));
    for (file, target) in [(job_log(12, 40, 0), "demand"), (metrics, "value")] {
        let upload = read("", file).unwrap().upload;
        let rows = chunk::decode(upload.manifest.kind, &chunk::encode(&upload.rows).unwrap()).unwrap();
        let stored = Trace::new(&Upload { rows, manifest: upload.manifest.clone() }).unwrap();
        assert_eq!(values(&stored, target, 60), values(&Trace::new(&upload).unwrap(), target, 60));
    }
}

#[test]
fn labels_survive_merging_and_storage_whether_they_repeat_or_not() {
    let user = |id: i64| {
        if id % 7 == 0 { String::new() } else { format!("u{}", if id < 5000 { id % 3 } else { id }) }
    };
    let file = |first: i64| {
        let rows = (first..10_000).step_by(2).map(|id| format!("{id},{},{}\n", T0 + id, user(id)));
        "job_id,submit,user\n".to_owned() + &rows.collect::<String>()
    };
    let upload = read("", file(0)).unwrap().upload;
    let rows = chunk::decode(upload.manifest.kind, &chunk::encode(&upload.rows).unwrap()).unwrap();
    let mut log = Trace::new(&Upload { rows, ..upload }).unwrap();
    append(&mut log, "", &file(1));
    assert_eq!(labels(&log, "user"), (0..10_000).map(user).collect::<Vec<_>>());
}
