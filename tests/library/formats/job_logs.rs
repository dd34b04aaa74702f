use tracecast::trace::Trace;
use tracecast::trace::import::{Format, alibaba};
use tracecast::trace::time::HOUR;

use super::{assert_noted, labels, lives, numbers, spans};
use crate::fixtures::{T0, append, read, refused, trace, try_append, values};

pub const SWF: &str = "; Version: 2.2\n; UnixStartTime: 1704067200\n; MaxProcs: 64 (batch partition)\n\
    1 0 10 100 4 -1 512 2 600 1024 1 7 1 -1 1 -1 -1 -1\n2 5 0 50 1 -1 -1 -1 -1 -1 0 8 1 -1 1 -1 -1 -1\n";
pub const TASKS: &str = "-20,100,3,4,10,Terminated,50,0.01\n5,9,3,5,1,Failed,100,0.02\n\
    6,0,4,6,2,Running,100,0.02\n7,8,4,7,393,Waiting,,\n8,2,5,8,1,Terminated,,\n";
pub const ALIASED: &str = "Job Number,submit_hour,Submit Time,Wait [min],runtime,ncpus,req_mem_gb,Status,Username,team\n\
    1,0,2024-01-01 00:00:00,2,0:01:40,4,1.5,Succeeded,ann,a\n\
    2,0,2024-01-01 00:00:05,1,0:00:10,2,-1,running,bob,b\n\
    3,0,2024-01-01 00:00:09,,,1,,,bob,b\n";

#[test]
fn swf_gives_its_capacity_and_each_job_s_whole_memory() {
    let log = trace("", SWF);
    assert_eq!((log.traits.capacity, log.span()), (Some(64), Some((T0, T0 + 5))));
    assert_eq!(numbers(&log, "requested_memory"), [Some(2.0 * 1024.0 * 1024.0), None]);
    assert_eq!(numbers(&log, "used_memory"), [Some(4.0 * 512.0 * 1024.0), None]);
    assert_eq!(labels(&log, "state"), ["COMPLETED", "FAILED"]);
}

#[test]
fn exit_codes_in_the_status_field_give_no_states() {
    let import = read("", format!("{SWF}3 9 0 50 1 -1 -1 -1 -1 -1 127 8 1 -1 1 -1 -1 -1\n")).unwrap();
    assert_noted(&import, "not a status");
    assert!(!Trace::new(&import.upload).unwrap().columns().contains(&"state".into()));
}

#[test]
fn relative_times_are_noted_placed_by_origin_and_kept_out_of_a_dated_trace() {
    let bare = SWF.split_inclusive('\n').skip(3).collect::<String>();
    assert_noted(&read("", &bare).unwrap(), "`origin`");
    let mut dated = trace("origin=2024-01-01T00:00:00Z", &bare);
    assert_eq!(lives(&dated), lives(&trace("", SWF)));
    assert!(try_append(&mut dated, "", &bare).unwrap_err().detail.contains("`origin`"));
}

#[test]
fn gwf_is_swf_with_names() {
    let rest = "\t-1".repeat(11);
    let file = format!(
        "# JobID SubmitTime WaitTime\n1\t{T0}\t5\t60\t2\t-1\t-1\t4\t900\t-1\t1\tuser1\tgroup1\tapp\tq\t-1\tfs0\tfs1{rest}\n"
    );
    let (import, log) = (read("", &file).unwrap(), trace("", &file));
    assert_eq!((import.findings.format, spans(&log)), (Format::Gwf, vec![(Some(5), Some(65), false)]));
    assert_eq!([labels(&log, "user"), labels(&log, "site")], [["user1"], ["fs0"]]);
    assert_eq!(numbers(&log, "processors"), [Some(4.0)]);
}

#[test]
fn columns_are_known_by_other_names_and_lengths_give_the_times() {
    let import = read("", ALIASED).unwrap();
    let log = Trace::new(&import.upload).unwrap();
    assert_eq!(spans(&log), [(Some(120), Some(220), false), (Some(60), None, true), (None, None, false)]);
    assert_eq!(numbers(&log, "requested_memory"), [Some(1.5 * (1 << 30) as f64), None, None]);
    assert_eq!(
        [labels(&log, "state"), labels(&log, "team")],
        [["COMPLETED", "RUNNING", ""], ["a", "b", "b"]]
    );
    let roles =
        ["Submit Time", "submit_hour", "ncpus", "Username"].map(|header| &*import.findings.roles[header]);
    assert_eq!(roles, ["submit", "number", "processors", "user"]);
}

#[test]
fn map_names_the_columns_that_no_name_gives_away() {
    let file = "Beginn;Ende;Kerne\n01.01.2024 00:00;01.01.2024 00:30;8\n";
    refused("", file, "map=submit:COLUMN");
    refused("map=submit:Anfang", file, "\"Beginn\"");
    refused("map=size:Kerne", file, "\"processors\"");
    let log =
        trace(&format!("map=submit:Beginn,start:Beginn,end:Ende,processors:kerne&as_of={}", T0 + HOUR), file);
    assert_eq!(values(&log, "usage", HOUR), [Some(4.0)]);
}

#[test]
fn rows_that_share_an_id_all_count_outside_slurm() {
    let file = format!("job_id,submit_time,req_cpus,req_mem\n{}", format!("7.host,{T0},2,1\n").repeat(3));
    let mut log = trace(&format!("as_of={}", T0 + HOUR), &file);
    append(&mut log, "", &file);
    assert_eq!((log.targets(), values(&log, "arrivals", HOUR)), (vec!["arrivals".into()], vec![Some(6.0)]));
}

#[test]
fn names_and_commands_are_stored_only_on_request() {
    let file = format!("submit,job_name,cmdline,what,app\n{T0},secret,secret,/home/secret/run,gromacs\n");
    let import = read("", &file).unwrap();
    assert_eq!(import.findings.roles["what"], "left out");
    assert_eq!(Trace::new(&import.upload).unwrap().columns(), ["app", "submit"]);
    assert_eq!(labels(&trace("keep=job_name", &file), "job_name"), ["secret"]);
}

#[test]
fn pseudonyms_hold_across_appends_and_differ_between_traces() {
    let file = |id| format!("job_id,submit,user,account,queue\n{id},{T0},ann,ann-lab,long\n");
    let mut log = trace("pseudonymise=true", file(1));
    append(&mut log, "", &file(2));
    let users = labels(&log, "user");
    assert_eq!(
        (users[0], &*log.traits.label("user", "ann"), labels(&log, "queue")[0]),
        (users[1], users[0], "long")
    );
    assert!(!format!("{:?}", log.data).contains("ann"));
    assert_ne!(labels(&trace("pseudonymize=true", file(1)), "user")[0], users[0]);
    assert!(try_append(&mut trace("", file(1)), "pseudonymise=true", &file(2)).is_err());
}

#[test]
fn alibaba_batch_tables_keep_every_row_with_or_without_a_header() {
    for header in ["", "Tasks,,,,,,,\ncreated, modified, job_id, task_id,instances, status, cpu,mem\n"] {
        let log = trace("", format!("{header}{TASKS}"));
        let over = [(Some(0), Some(120), false), (Some(0), Some(4), false), (Some(0), None, false)];
        assert_eq!(spans(&log), [over[0], over[1], (Some(0), None, true), (None, None, true), over[2]]);
        assert_eq!(labels(&log, "state"), ["COMPLETED", "FAILED", "RUNNING", "PENDING", "COMPLETED"]);
        assert_eq!(numbers(&log, "processors"), [Some(5.0), Some(1.0), Some(2.0), None, None]);
    }
    let instances =
        trace("", "41562,41618,120,686,299,Terminated,1,1,1.5,0.29,,\n41563,0,120,686,7,Failed,1,2,,,,\n");
    assert_eq!(spans(&instances), [(Some(0), Some(56), false), (Some(0), None, false)]);
    assert_eq!(labels(&instances, alibaba::MACHINE_ID), ["299", "7"]);
    let own =
        read("", "job_id,submit,start,end,processors,state,user,queue\n1,2,3,4,5,Failed,a,b\n").unwrap();
    assert_eq!(own.findings.format, Format::JobsCsv);
}

#[test]
fn swim_and_tables_with_no_times_are_job_logs() {
    let swim = trace("", "job0\t49\t49\t7\t8\t9\njob1\t101\t52\t1\t2\t3\n");
    assert_eq!((swim.span(), numbers(&swim, "shuffle_bytes")), (Some((49, 101)), vec![Some(8.0), Some(2.0)]));
    let file = "x1,x2,failed\n0.5,2,1\n0.5,2,1\n";
    refused("", file, "format=table");
    let mut table = trace("format=table", file);
    append(&mut table, "format=table", file);
    assert_eq!((table.span(), numbers(&table, "failed")), (Some((1, 4)), vec![Some(1.0); 4]));
}
