//! Files as people really save them.

use tracecast::trace::Trace;
use tracecast::trace::time::HOUR;

use crate::fixtures::{T0, read, refused, samples, trace, values};

const METRICS: &str =
    "timestamp,series,value\n2024-01-13 00:00:00,café,1.5\n2024-01-13 00:01:00,café,1234.25\n";

#[test]
fn resaved_file_gives_the_clean_file_s_values() {
    let utf16 =
        format!("\u{feff}{}", METRICS.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        METRICS.replace('\n', "\r\n"),
        METRICS.replace('\n', "\r"),
        METRICS.replace('\n', ",,\n,,\n\n"),
        METRICS.replace(',', " | "),
        METRICS.replace(',', ";\t"),
        METRICS.replace(',', ";").replace('.', ","),
        METRICS.replace("1234.25", "\"1,234.25\""),
        METRICS.replace("2024-01-13", "13/01/2024"),
        METRICS.replace("timestamp,series,value", " Timestamp , SERIES , Value"),
        format!("\u{feff}Load report\nDate,today\n\n{}", METRICS.trim_end()),
        format!("{METRICS}{METRICS}"),
    ];
    for file in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        let (import, text) = (read("", &file).unwrap(), String::from_utf8_lossy(&file));
        let trace = Trace::new(&import.upload).unwrap();
        assert_eq!(
            (import.findings.rejected, trace.series_names(), trace.span()),
            (0, vec!["café"], Some((1705104000, 1705104060))),
            "{text}"
        );
        assert_eq!(values(&trace, "value", 60), [Some(1.5), Some(1234.25)], "{text}");
    }
}

#[test]
fn ambiguous_file_is_refused_with_the_option_that_settles_it() {
    for (file, option, words) in [
        ("timestamp,value\n01/02/2024,1\n", "date_order=day-first", "date_order"),
        ("timestamp;value\n60;1,234\n", "decimal=comma", "decimal"),
        ("timestamp;value\n60;1.234\n120;987\n", "decimal=comma", "decimal"),
        ("date,time,value\n2024-01-13,0.5,1\n", "time_column=date", "time_column"),
        ("from,to,value\n2024-01-13,2024-01-14,1\n", "time_column=to", "time_column"),
        ("cpu,memory\n1,2\n3,4\n", "interval=5m", "interval="),
        ("time\n60\n120\n180\n", "format=events", "format=events"),
        ("submit,run_time\n60,02:30\n", "map=run_time[h]:run_time", "map"),
        ("60,1\n120,2\n", "columns=timestamp,value", "columns="),
        ("time,rack,cpu\n1,a,1\n1,b,2\n2,a,3\n2,b,4\n3,a,5\n3,b,6\n", "series_column=rack", "series_column"),
    ] {
        refused("", file, words);
        assert_eq!(read(option, file).unwrap().findings.rejected, 0);
    }
    let serial = "timestamp,value\n45292.5,1\n45293,2\n";
    refused("", serial, "time_unit");
    assert_eq!(trace("time_unit=days", serial).span(), Some((T0 + 12 * HOUR, T0 + 24 * HOUR)));
    refused("", b"timestamp,series,value\n1,caf\xe9,1\n", "UTF-8");
    refused("", "timestamp,series,value\n1,\"a,1\n2,a,2\n3,a,3\n", "line 2");
    refused("", "timestamp,value\n1.7E+09,1\n", "lost digits");
}

#[test]
fn rejected_rows_are_reported_by_line_whatever_the_line_ends() {
    let rows = [
        "submit,start,end,processors",
        "10,,,1",
        "",
        "20,15,,1",
        "30,,,many",
        "40,,,1",
        "99999999999,,,1",
        "50,,,1",
        "60,,,",
        "70,,,-2",
        "80,,,1",
    ];
    for end in ["\n", "\r\n"] {
        let import = read("", rows.join(end)).unwrap();
        let problems: Vec<_> = import.findings.problems.iter().map(|problem| problem.line).collect();
        assert_eq!((import.records, problems), (5, vec![4, 5, 7, 10]));
    }
}

#[test]
fn timestamp_decades_from_the_rest_is_reported_and_left_out() {
    let import = read("", samples(60, [1.0; 20]) + "0,5\n").unwrap();
    assert_eq!((import.records, import.findings.rejected, import.findings.problems[0].line), (20, 1, 22));
    assert_eq!(Trace::new(&import.upload).unwrap().span(), Some((T0, T0 + 19 * 60)));
}

#[test]
fn records_count_only_towards_the_targets_that_they_have_the_fields_for() {
    let rows = "submit,start,end,processors,state\n\
        3600,None,5400,2,CANCELLED by 12\n3600,3600,,16,FAILED\n3600,3600,7200,,COMPLETED\n3600,5400,,8,RUNNING\n";
    let log = trace("as_of=7200", rows);
    let targets = ["demand", "usage", "arrivals"].map(|target| values(&log, target, HOUR)[0]);
    assert_eq!((log.records(), targets), (4, [Some(9.0), Some(4.0), Some(26.0)]));
    let bare = trace("", "submit,processors\n3600,1\n");
    assert!(
        bare.targets() == ["arrivals"] && bare.target(None, None).unwrap_err().detail.contains("\"end\"")
    );
}

#[test]
fn swf_repeats_merge_and_parts_of_a_job_do_not_count_twice() {
    let line = |id, run, status| format!("{id} 0 0 {run} 1 -1 -1 1 -1 -1 {status} 1 1 -1 1 1 -1 -1\n");
    let log =
        trace("as_of=3600", [line(1, 900, 1), line(2, 3600, 1), line(2, 100, 2), line(1, 1800, 1)].concat());
    assert_eq!((log.records(), values(&log, "usage", HOUR)), (2, vec![Some(1.5)]));
}
