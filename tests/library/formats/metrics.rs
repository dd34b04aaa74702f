use rand::RngExt;
use tracecast::ml::rng;
use tracecast::trace::Trace;
use tracecast::trace::import::{Format, prometheus};
use tracecast::trace::time::HOUR;

use super::{assert_noted, series};
use crate::fixtures::{T0, append, read, refused, samples, trace, try_append, values};

pub const BITBRAINS: &str = "Timestamp [ms];\tCPU capacity provisioned [MHZ];\tCPU usage [MHZ];\tCPU usage [%]\n\
    1704067200;\t5851.9;\t2.09E2;\t3.5\n1704067500;\t5851.9;\t240.5;\t4.1\n";
pub const RANGE: &str = r#"{"status":"success","warnings":["partial"],"data":{"resultType":"matrix","result":[
    {"metric":{"__name__":"up","job":"a\"b"},"values":[[1704067200.5,"1"],[1704067260.5,"NaN"],[1704067320.5,"3"]]},
    {"metric":{"job":"node"},"values":[[1704067200,"+Inf"],[1704067260,"2"]]}]}}"#;

#[test]
fn vm_formats_forecast_cpu_by_default_and_need_a_name_to_be_appended() {
    let materna = "\"Timestamp\";\"CPU capacity provisioned [MHZ]\";\"CPU usage [MHZ]\";\"Disk size [GB]\"\r\n\
        \"01.01.2024 00:00:00\";\"0\";\"209\";\"54\"\r\n\"01.01.2024 00:05:00\";\"0\";\"240,5\";\"54\"\r\n";
    for (file, format) in [(BITBRAINS, Format::Bitbrains), (materna, Format::Materna)] {
        let mut vm = trace("", file);
        assert_eq!((read("", file).unwrap().findings.format, vm.span()), (format, Some((T0, T0 + 300))));
        assert_eq!(values(&vm, &vm.target(None, None).unwrap().name, 300), [Some(209.0), Some(240.5)]);
        assert!(try_append(&mut vm, "", file).unwrap_err().detail.contains("`series`"));
    }
    assert!(trace("", "time,cpu,memory\n60,1,2\n").target(None, None).is_err());
}

#[test]
fn alibaba_usage_has_a_series_for_each_machine_or_container() {
    let files = [
        ("", "m_1,600,41,92,,,43,33,101\nm_2,600,7,9,,,4,3,5\n", ["m_1", "m_2"]),
        ("", "c_1,m_9,600,41,92,1,,,43,33,-1\nc_2,m_9,600,7,9,1,,,4,3,5\n", ["c_1", "c_2"]),
        ("", "39600,1,41,30,42,15,13,12\n39600,2,7,30,42,15,13,12\n", ["1", "2"]),
        ("format=alibaba-containers", "600,1,41,3,4,1,1,1,1,1,1,1\n600,2,7,3,4,1,1,1,,,,\n", ["1", "2"]),
    ];
    for (options, file, names) in files {
        let fleet = trace(&format!("as_of=40200&{options}"), file);
        let first = |name, target| series(&fleet, name, target, 600)[0];
        assert_eq!(names.map(|name| first(name, fleet.default_target().unwrap())), [Some(41.0), Some(7.0)]);
        if file.contains('_') {
            assert_eq!(names.map(|name| first(name, "disk_io_percent")), [None, Some(5.0)]);
        }
    }
    refused("", "600,1,41,30,42,15,13,12\n", "`format`");
}

#[test]
fn grafana_exports_long_and_wide_give_base_units() {
    let wide = "\u{feff}sep=,\n\"Time\",\"RAM\",\"Net\"\n1704067200000,1.5 GiB,undefined\n1704067260000,224 MiB,105 Mb/s\n";
    let (import, wide) = (read("", wide).unwrap(), trace("", wide));
    assert_eq!(values(&wide, "RAM", 60), [Some(1536.0 * 1048576.0), Some(224.0 * 1048576.0)]);
    assert_eq!(values(&wide, "Net", 60), [None, Some(105e6)]);
    assert_eq!((import.findings.time_unit.as_deref(), import.findings.missing), (Some("milliseconds"), 1));
    let long = trace(
        "",
        "Series;Time;Value\nnet(a=1,b=2);2024-01-01T00:00:00.000Z;8.25\nother;2024-01-01T00:00:00.000Z;1\n",
    );
    assert_eq!(series(&long, "net(a=1,b=2)", "value", 1), [Some(8.25)]);
}

#[test]
fn time_is_found_wherever_the_file_keeps_it() {
    let wide = format!(
        "time{}\n{T0}{}\n{}{}\n",
        "\ta\tb\tc\td\te\tf\tg\th\ti\tj\tk\tl\tm\tn\to\tp\tq\tn2\tcount",
        "\t1".repeat(19),
        T0 + 60,
        "\t2".repeat(19)
    );
    let files = [
        ("", "period,count\n2024-01-01 00:00:00,1\n2024-01-01 00:01:00,2\n"),
        ("", ",count\n2024-01-01 00:01:00,2\n2024-01-01 00:00:00,1\n"),
        ("", "Date,Time,count\n2024-01-01,00:00:00,1\n2024-01-01,00:01:00,2\n"),
        ("", "Date,2024-01-13\ntime,count\n202401010000,1\n202401010001,2\n"),
        ("", &wide),
        ("time_column=t0", "t0,count\n1704067200,1\n1704067260,2\n"),
        ("origin=1704067200&time_unit=milliseconds", "time,count\n0,1\n60000,2\n"),
        ("origin=1704067200&interval=1m", "count\n1\n2\n"),
    ];
    for (options, file) in files {
        let metrics = trace(options, file);
        assert_eq!(
            (metrics.span(), values(&metrics, "count", 60)),
            (Some((T0, T0 + 60)), vec![Some(1.0), Some(2.0)]),
            "{file}"
        );
    }
    refused("interval=1m", "a,b\n1,2\n3\n4,5\n6,7\n", "line 3");
}

#[test]
fn hour_that_comes_twice_is_kept_in_either_order() {
    let mut rows = ["01:30,1", "02:00,2", "02:30,3", "02:00,4", "02:30,5", "03:00,6", "03:30,7"]
        .map(|row| format!("2023-10-29 {row}\n"));
    for _ in 0..2 {
        let metrics = trace("timezone=Europe/Paris", format!("time,value\n{}", rows.concat()));
        assert_eq!(values(&metrics, "value", 1800), [1., 2., 3., 4., 5., 6., 7.].map(Some));
        rows.reverse();
    }
}

#[test]
fn columns_that_name_the_series_go_on_doing_so() {
    let mut fleet = trace("", format!("time,host,metric,cpu\n{T0},a,user,1\n"));
    append(&mut fleet, "", &format!("time,metric,host,cpu\n{T0},user,b,2\n"));
    assert_eq!(fleet.series_names(), ["a/user", "b/user"]);
    let mut one = trace("series=web", format!("time,host,cpu\n{T0},a,1\n"));
    append(&mut one, "", &format!("time,host,cpu\n{},a,2\n", T0 + 60));
    assert_eq!(one.series_names(), ["web"]);
}

#[test]
fn report_counts_gaps_and_repeats() {
    let import = read("", format!("{}{T0},1\n{},1\n", samples(60, [1.0; 5]), T0 + HOUR)).unwrap();
    assert_eq!((import.records, import.findings.gaps, import.findings.repeats), (6, 1, 1));
    assert_noted(&import, "3360 s");
}

#[test]
fn prometheus_values_that_are_not_finite_are_missing() {
    let data = &RANGE[RANGE.find("{\"resultType").unwrap()..RANGE.len() - 1];
    let result = &data[data.find('[').unwrap()..data.len() - 1];
    for file in [RANGE, data, result, &RANGE.repeat(2)] {
        let metrics = trace("", file);
        assert_eq!(series(&metrics, r#"up{job="a\"b"}"#, "value", 60), [Some(1.0), None, Some(3.0)]);
        assert_eq!(series(&metrics, r#"{job="node"}"#, "value", 60), [None, Some(2.0), None]);
    }
    let import = read("", RANGE).unwrap();
    assert_eq!(import.findings.missing, 2);
    assert_noted(&import, "partial");
    let empty = r#"{"status":"success","data":{"resultType":"matrix","result":[]}}"#;
    assert!(prometheus::parse(empty.as_bytes()).unwrap().series.is_empty());
    refused("", empty, "matched no series");
    refused("", r#"{"status":"error","errorType":"bad_data","error":"bad start"}"#, "bad start");
    refused("", RANGE.replace("values", "histograms"), "histogram_count");
    refused("", &RANGE[..RANGE.len() - 20], "cut off");
}

#[test]
fn requests_are_counted_by_step_and_a_quiet_step_is_zero() {
    let (mut rng, mut time, mut counts) = (rng(5, 0), T0, vec![Some(0.0); 120]);
    let mut file = "timestamp,path,bytes\n".to_owned();
    while time < T0 + 2 * HOUR {
        file += &format!("{time},/a,10\n");
        counts[((time - T0) / 60) as usize].iter_mut().for_each(|count| *count += 1.0);
        time += (-30.0 * rng.random::<f64>().ln()) as i64;
    }
    assert!(counts.contains(&Some(0.0)));
    let import = read(&format!("as_of={}", T0 + 2 * HOUR), &file).unwrap();
    assert_eq!((import.findings.format, import.records), (Format::Events, file.lines().count() - 1));
    let mut log = Trace::new(&import.upload).unwrap();
    append(&mut log, "", &file);
    assert_eq!((log.step(None).unwrap(), values(&log, "requests", 60)), (60, counts));
    assert_eq!(values(&log, "bytes", 2 * HOUR), [Some(10.0)]);

    let later = format!("since={}&as_of={}", T0 + 3 * HOUR, T0 + 5 * HOUR);
    append(&mut log, &later, &format!("timestamp,path,bytes\n{0},/a,1\n{0},/b,3\n", T0 + 3 * HOUR));
    assert_eq!(values(&log, "requests", HOUR)[2..], [None, Some(2.0), Some(0.0)]);
    let bare = trace("", format!("time,path\n{T0},/a\n{T0},/a\n{T0},/b\n"));
    assert_eq!((bare.default_target(), values(&bare, "requests", 1)), (Some("requests"), vec![Some(3.0)]));
}

#[test]
fn running_total_is_flagged_and_a_gauge_is_not() {
    let note =
        |value: fn(f64) -> f64| trace("", samples(60, (0..90).map(f64::from).map(value))).counter_note();
    assert!(note(|minute| minute * 7.0).is_some() && note(f64::sin).is_none());
}
