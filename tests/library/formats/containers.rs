//! Archives, JSON Lines and Parquet.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, DurationMillisecondArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use tracecast::error::Code;
use tracecast::trace::import::{Format, Importer, Options};

use super::metrics::BITBRAINS;
use super::{assert_noted, series, spans};
use crate::fixtures::{T0, read, refused, trace};

pub const LINES: &str = r#"{"time": "2024-01-01T00:00:00Z", "host": "a", "usage": {"cpu": 1.5}}
{"usage": {"cpu": null}, "time": "2024-01-01T00:01:00Z", "host": "a"}

{"time": "2024-01-01T00:02:00Z", "host": "a", "usage": {"cpu": 3}}
"#;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    file.write_all(bytes).unwrap();
    file.finish().unwrap()
}

pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The rows of `LINES`, with times in a zone or in none.
pub fn parquet(zone: Option<&str>) -> Vec<u8> {
    let times =
        TimestampMicrosecondArray::from_iter_values((0..3).map(|minute| (T0 + 60 * minute) * 1_000_000));
    parquet_of([
        ("time", Arc::new(times.with_timezone_opt(zone)) as ArrayRef),
        ("host", Arc::new(StringArray::from(vec!["a"; 3]))),
        ("usage.cpu", Arc::new(Float64Array::from(vec![Some(1.5), None, Some(3.0)]))),
    ])
}

fn parquet_of<const N: usize>(columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn lengths_of_time_in_parquet_keep_their_fractions_of_a_second() {
    let file = parquet_of([
        ("time", Arc::new(Int64Array::from(vec![T0, T0 + 60, T0 + 120])) as ArrayRef),
        ("latency", Arc::new(DurationMillisecondArray::from(vec![Some(250), None, Some(1500)]))),
    ]);
    assert_eq!(series(&trace("series=a", file), "a", "latency", 60), [Some(0.25), None, Some(1.5)]);
}

#[test]
fn json_lines_may_have_escapes_and_any_depth() {
    let deep = "{\"\":".repeat(5000) + "1" + &"}".repeat(5000);
    let line =
        |time, load: &str| format!(r#"{{"time": {time}, "h\u006fst": "caf\u00e9", "load": {load}}}"#) + "\n";
    let file = [line(T0, "1e3"), line(T0 + 60, "-2"), line(T0 + 120, &deep)].concat();
    assert_eq!(series(&trace("", file), "café", "load", 60)[..2], [Some(1000.0), Some(-2.0)]);
}

#[test]
fn archive_has_a_series_for_each_file_name() {
    let (next, zipped) = (
        BITBRAINS.replace("17040672", "17040678").replace("17040675", "17040681"),
        gzip(BITBRAINS.as_bytes()),
    );
    let files: [(&str, &[u8]); 5] = [
        ("8/1.csv", BITBRAINS.as_bytes()),
        ("8/2.csv.gz", &zipped),
        ("9/1.csv", next.as_bytes()),
        ("__MACOSX/8/._1.csv", b"\0\x05"),
        ("README.txt", b"Credits"),
    ];
    for archive in [zip(&files), tar(&files), gzip(&tar(&files))] {
        let fleet = trace("", &archive);
        assert_eq!((fleet.series_names(), fleet.records()), (vec!["1", "2"], 6));
        assert_noted(&read("", &archive).unwrap(), "README.txt");
        refused("", &archive[..archive.len() * 2 / 3], "cut off");
    }
    let whole = tar(&files[..2]);
    refused("", &whole[..1024], "cut off");
    refused("", zip(&[("a.csv", BITBRAINS.as_bytes()), ("b.csv", b"submit\n1704067200\n")]), "\"b.csv\"");
    refused("", zip(&[("inner.tar", &whole)]), "within an archive");
    refused("", zip(&[("[Content_Types].xml", b"<Types/>")]), "as CSV");
}

#[test]
fn limit_is_on_what_an_upload_turns_into() {
    let text = format!("time,value\n{}", "1704067200,1\n".repeat(20_000));
    let keys: String = (0..2000).map(|key| format!(",\"k{key}\":1")).collect();
    let sparse = format!("{{\"time\":1{keys}}}\n{}", "{\"time\":2}\n".repeat(200));
    let uploads =
        [zip(&[("a.csv", text.as_bytes())]), gzip(&tar(&[("README", text.as_bytes())])), sparse.into()];
    for upload in uploads {
        let mut importer = Importer::new(Options::default(), None, 100_000).unwrap();
        assert!(upload.len() < 30_000);
        assert_eq!(importer.read(None, upload.as_slice()).unwrap_err().code, Code::TooLarge);
    }
}

#[test]
fn json_lines_and_parquet_mean_what_csv_does() {
    let files = [
        ("", LINES.into(), Format::JsonLines),
        ("", parquet(None), Format::Parquet),
        ("timezone=Asia/Tokyo", parquet(Some("Europe/Paris")), Format::Parquet),
    ];
    for (options, file, format) in files {
        let metrics = trace(options, &file);
        assert_eq!(
            (read(options, &file).unwrap().findings.format, metrics.span()),
            (format, Some((T0, T0 + 120)))
        );
        assert_eq!(series(&metrics, "a", "usage.cpu", 60), [Some(1.5), None, Some(3.0)]);
        refused("", &file[..file.len() - 9], "cut off");
    }
    assert_eq!(read("", format!("{LINES}oops\n")).unwrap().findings.problems[0].line, 5);
    refused("", "[{\"time\": 1}]", "jq -c");
    let jobs = trace(
        "",
        format!("{{\"submit_time\": {T0}, \"start_time\": {}, \"end_time\": null, \"ncpus\": 2}}", T0 + 9),
    );
    assert_eq!(spans(&jobs), [(Some(9), None, true)]);
}
