use rand::seq::SliceRandom;
use serde_json::json;
use tracecast::ml::rng;
use tracecast::trace::Trace;
use tracecast::trace::import::Format;
use tracecast::trace::time::{DAY, HOUR, Time};

use super::{assert_noted, labels, lives, numbers, spans};
use crate::fixtures::{T0, append, job_log, read, refused, trace, values};

const GIB: f64 = (1 << 30) as f64;
const HEADER: &str =
    "JobID|JobName|User|Partition|Submit|Start|End|Elapsed|State|NNodes|ReqCPUS|Timelimit|ReqMem|ReqTRES";
pub const EXPORT: &str = "\
JobID|JobName|User|Partition|Submit|Start|End|Elapsed|State|NNodes|ReqCPUS|Timelimit|ReqMem|ReqTRES
1|secret|ann|gpu|2024-01-01T00:00:01|2024-01-01T00:00:11|2024-01-01T01:00:11|01:00:00|COMPLETED|2|8|1-02:03:04|1024Mc|cpu=8,gres/gpu=2,gres/gpu:a100=2
1.batch|batch|||2024-01-01T00:00:11|2024-01-01T00:00:11|2024-01-01T01:00:11|01:00:00|COMPLETED|1|4||1024Mc|
1.0|run|||2024-01-01T00:00:11|2024-01-01T00:00:11|2024-01-01T01:00:11|01:00:00|COMPLETED|2|8||1024Mc|
2_4|\"quoted|bob|cpu|2024-01-01T00:00:02|2024-01-01T00:00:12|Unknown|00:10:00|RUNNING|2|4|UNLIMITED|16Gn|cpu=4,gres/gpu:v100=1
2_[5-9:2%2]|x|bob|cpu|2024-01-01T00:00:02|Unknown|Unknown|00:00:00|PENDING|1|1|Partition_Limit|0n|cpu=1
3+0|x|ann|cpu|2024-01-01T00:00:03|None|2024-01-01T00:01:03|00:00:00|CANCELLED by 1234|1|2K|30:00|62.50G|cpu=2K
3+1|x|ann|cpu|2024-01-01T00:00:03|2024-01-01T00:00:03|Unknown|00:00:17|FAILED|1|1|00:01:00|0?|cpu=1,mem=2G
";

#[test]
fn export_gives_each_job_once_with_its_resources() {
    let import = read("", EXPORT).unwrap();
    let log = Trace::new(&import.upload).unwrap();
    assert_eq!((import.findings.format, import.findings.rejected), (Format::Sacct, 0));
    assert_eq!(labels(&log, "job_id"), ["1", "2_4", "2_5", "2_7", "2_9", "3+0", "3+1"]);
    let queued = (None, None, true);
    let ran = (Some(10), Some(3610), false);
    let over = [(None, Some(60), false), (Some(0), Some(17), false)];
    assert_eq!(spans(&log), [ran, (Some(10), None, true), queued, queued, queued, over[0], over[1]]);
    assert_eq!(numbers(&log, "processors"), [8., 4., 1., 1., 1., 2048., 1.].map(Some));
    assert_eq!(numbers(&log, "gpus"), [2., 1., 0., 0., 0., 0., 0.].map(Some));
    let gib = [Some(8.), Some(32.), None, None, None, Some(62.5), Some(2.)];
    assert_eq!(numbers(&log, "requested_memory"), gib.map(|gib| gib.map(|gib| gib * GIB)));
    assert_eq!(
        numbers(&log, "requested_time"),
        [Some(93784.), None, None, None, None, Some(1800.), Some(60.)]
    );
    assert_eq!((labels(&log, "state")[5], labels(&log, "queue")[0]), ("CANCELLED", "gpu"));
    assert_noted(&import, "2 rows are steps");
    assert_noted(&import, "read in UTC");
    assert!(!format!("{:?}", import.upload).contains("secret"));
    assert_eq!(labels(&trace("keep=jobname", EXPORT), "JobName")[..2], ["secret", "\"quoted"]);
}

#[test]
fn every_way_to_run_sacct_gives_the_same_records() {
    let (expected, body) = (trace("", EXPORT), EXPORT.split_once('\n').unwrap().1);
    let columns = format!("columns={}", HEADER.replace('|', ","));
    let ways = [
        ("", EXPORT.replace('\n', "|\n")),
        ("", format!("{HEADER}\n{}", body.replace('\n', "|\n"))),
        ("", EXPORT.replace("secret", "a|b|c").replace("|x|", "|two\nlines|")),
        ("", EXPORT.replace('\n', "|\n").replace("secret", "a|b").replace("|x|", "|two\nlines|")),
        ("", EXPORT.replace("JobID", "Job ID").replace("Req", "Req ")),
        ("", EXPORT.repeat(2)),
        (&columns, body.into()),
        (&columns, body.replace('\n', "|\r\n").replace("secret", "a")),
    ];
    for (options, file) in ways {
        let import = read(options, &file).unwrap();
        let log = Trace::new(&import.upload).unwrap();
        assert_eq!((import.findings.rejected, lives(&log)), (0, lives(&expected)), "{file}");
        assert_eq!(numbers(&log, "requested_memory"), numbers(&expected, "requested_memory"), "{file}");
    }
    refused("", body, "columns=");
    let ours = trace(
        "",
        "3|1704067200|1704067201|1704067207|REQUEUED|1|UNLIMITED|cpu=1,mem=100M|ann|a|main|normal\n",
    );
    assert_eq!(spans(&ours), [(Some(1), Some(7), false)]);
    let raw =
        trace("", "JobIDRaw|Submit|Start|ElapsedRaw|TimelimitRaw|NCPUS\n7|1704067200|1704067260|90|2|4\n");
    assert_eq!(
        (spans(&raw), numbers(&raw, "requested_time")),
        (vec![(Some(60), Some(150), false)], vec![Some(120.)])
    );
}

#[test]
fn pipe_that_could_be_in_either_of_two_columns_is_reported_and_shifts_nothing() {
    let row = |name| format!("{name}|7|2024-01-01T00:00:00|1|\n");
    let file = format!("JobName|JobID|Submit|ReqCPUS|Comment\n{}{}{}", row("a"), row("a|8"), row("b"));
    let problems = read("", file).unwrap().findings.problems;
    assert_eq!(problems.iter().map(|problem| problem.line).collect::<Vec<_>>(), [3]);
}

#[test]
fn export_that_cannot_be_used_says_what_to_run() {
    refused("", "JobID|ExitCode|State|Elapsed\n1|0:0|PENDING|00:00:00\n", "sacct -aXDP");
    refused("", "JobID        State \n------------ ------ \n1            FAILED \n", "sacct -aXDP");
    refused("", "JobID|Submit|State\n1_[0-4000000]|1704067200|PENDING\n", "over a million");
    refused("", "JobID|Submit|State\n1_[1,3,5,7...|1704067200|PENDING\n", "SLURM_BITSTR_LEN");
}

#[test]
fn json_of_old_and_new_versions_gives_what_the_text_does() {
    let text = "JobID|Submit|Start|End|State|ReqCPUS|TimelimitRaw|ReqTRES|User\n\
        7|1704067200|1704067260|1704067320|FAILED|4|90|cpu=4,mem=8G,gres/gpu=2|ann\n\
        8_0|1704067201|1704067260|Unknown|RUNNING|4|UNLIMITED|cpu=4,mem=8G,gres/gpu=2|ann\n\
        8_[1-4,6]|1704067201|Unknown|Unknown|PENDING|4|90|cpu=4,mem=8G,gres/gpu=2|ann\n";
    for is_new in [false, true] {
        let optional = |number: Option<u64>| match is_new {
            true => json!({"set": number.is_some(), "infinite": false, "number": number.unwrap_or(0)}),
            false => json!(number),
        };
        let job = |id, array, task, range, times: [u64; 3], limit, state| {
            let tres = [("cpu", "", 4), ("mem", "", 8192), ("energy", "", -2), ("gres", "gpu", 2)];
            json!({"job_id": id, "name": "secret", "user": "ann", "steps": [{"time": {"start": 1}}],
                "array": {"job_id": array, "task_id": optional(task), "task": range},
                "het": {"job_id": 0, "job_offset": optional(None)}, "required": {"CPUs": 4},
                "time": {"submission": times[0], "start": times[1], "end": times[2], "limit": optional(limit)},
                "state": {"current": if is_new { json!([state]) } else { json!(state) }},
                "tres": {"allocated": [], "requested":
                    tres.map(|(kind, name, count)| json!({"type": kind, "name": name, "count": count}))}})
        };
        let jobs = [
            job(7, 0, None, "", [1704067200, 1704067260, 1704067320], Some(90), "FAILED"),
            job(9, 8, Some(0), "", [1704067201, 1704067260, 0], None, "RUNNING"),
            job(8, 8, None, "0x5E", [1704067201, 0, 0], Some(90), "PENDING"),
        ];
        let (log, expected) =
            (trace("", format!("{:#}", json!({"meta": {}, "jobs": jobs}))), trace("", text));
        assert_eq!((lives(&log), labels(&log, "job_id")), (lives(&expected), labels(&expected, "job_id")));
        for name in ["processors", "requested_time", "requested_memory", "gpus"] {
            assert_eq!(numbers(&log, name), numbers(&expected, name), "{name}");
        }
    }
}

/// What the documented command prints at `to`, with no header, for the jobs alive since `from`.
/// The jobs of one user and submit time are an array, and those that wait are one range.
fn export(log: &str, from: i64, to: i64) -> String {
    let jobs: Vec<Vec<_>> = log.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let time = |job: &[&str], column: usize| job[column].parse().unwrap_or(i64::MAX);
    let mut file = String::new();
    for array in jobs.chunk_by(|a, b| (a[1], a[6]) == (b[1], b[6])) {
        for (task, job) in
            array.iter().enumerate().filter(|(_, job)| time(job, 1) < to && time(job, 3) >= from)
        {
            let [submit, start, end] = [1, 2, 3].map(|column| match time(job, column) {
                time if time < to => Time(time).to_string().replace('Z', ""),
                _ => "Unknown".into(),
            });
            let waits = time(job, 2) >= to;
            let (task, state) = match () {
                () if waits => (format!("[{task}-{}]", array.len() - 1), "PENDING"),
                () => (task.to_string(), if time(job, 3) >= to { "RUNNING" } else { job[8] }),
            };
            let (id, cpus, user) = (array[0][0], job[4], job[6]);
            file += &format!(
                "{id}_{task}|{submit}|{start}|{end}|{state}|{cpus}|04:00:00|cpu={cpus}|{user}|a|p|q\n"
            );
            if waits {
                break;
            }
        }
    }
    file
}

#[test]
fn daily_exports_in_any_order_equal_the_whole_log_and_its_processor_hours() {
    let log = job_log(8, 16, 3);
    let whole = trace(&format!("as_of={T0}"), export(&log, 0, T0));
    let mut ends: Vec<_> = (0..16).map(|half_days| T0 - half_days * DAY / 2).collect();
    ends.shuffle(&mut rng(1, 0));
    let exports: Vec<_> =
        ends.iter().map(|&to| (format!("as_of={to}"), export(&log, to - DAY, to))).collect();
    assert!(exports.iter().any(|(_, file)| file.contains("_[")), "some tasks should be waiting");
    let mut merged = trace(&exports[0].0, &exports[0].1);
    exports[1..].iter().for_each(|(options, file)| append(&mut merged, options, file));
    let joined = trace(&format!("as_of={T0}"), exports.into_iter().map(|(_, file)| file).collect::<String>());

    for other in [merged, joined] {
        assert_eq!(other.records(), log.lines().count() - 1);
        for target in ["demand", "usage", "arrivals"] {
            assert_eq!(values(&other, target, HOUR), values(&whole, target, HOUR), "{target}");
        }
    }
    let seconds = log.lines().skip(1).map(|line| {
        let [start, end, cpus] =
            [2, 3, 4].map(|column| line.split(',').nth(column).unwrap().parse().unwrap_or(T0));
        (end - start) * cpus
    });
    let hours: f64 = values(&whole, "usage", HOUR).into_iter().flatten().sum();
    assert!((hours - seconds.sum::<i64>() as f64 / 3600.0).abs() < 1e-6);
}
