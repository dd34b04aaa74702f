//! Damages a file of each format at random. `FUZZ_ROUNDS` makes the run longer.

use std::panic::catch_unwind;

use rand::RngExt;
use rand::seq::IndexedRandom;
use tracecast::error::Code;
use tracecast::ml::rng;
use tracecast::trace::import::Importer;
use tracecast::trace::{Trace, chunk};

use super::containers::{LINES, gzip, parquet, tar, zip};
use super::job_logs::{ALIASED, SWF, TASKS};
use super::metrics::{BITBRAINS, RANGE};
use super::slurm::EXPORT;

const SACCT_JSON: &str = r#"{"jobs":[{"job_id":8,"array":{"job_id":8,"task":"0x5E"},"state":{"current":["PENDING"]},
    "time":{"submission":1704067201,"start":0,"limit":{"set":true,"number":9}},"required":{"CPUs":4},
    "tres":{"requested":[{"type":"mem","count":8192}]}}]}"#;
const PIECES: &str =
    "\" \n \r \t , ; | - -1 0 e99 9999999999999999 4294967295 é . / : nan \0 _[ ] { } [ K % + submit time";
const OPTIONS: [&str; 12] = [
    "",
    "",
    "",
    "",
    "format=events",
    "format=sacct",
    "format=table",
    "interval=1h",
    "time_unit=days",
    "columns=timestamp,series,value",
    "origin=1704067200&pseudonymise=true",
    "timezone=Europe/Paris&decimal=comma",
];

/// Takes a file as far as an upload and an append of it would go.
fn upload(options: &str, file: &[u8]) -> tracecast::error::Result<()> {
    let mut importer = Importer::new(serde_urlencoded::from_str(options).unwrap(), None, 1 << 24)?;
    importer.read(None, file)?;
    let import = importer.finish()?;
    chunk::encode(&import.upload.rows)?;
    let mut trace = Trace::new(&import.upload)?;
    let records = trace.records();
    assert!(records == import.records || trace.traits.counted);
    trace.append(&import.upload)?;
    assert_eq!(trace.records(), records, "an upload sent again should add nothing");
    for name in trace.targets() {
        let (series, target) = (trace.series_names()[0], trace.target(Some(&name), None)?);
        let values = trace.series(series, &target, trace.grid(series, &target, 60).last(100))?;
        assert!(values.values().all(f64::is_finite));
    }
    Ok(())
}

#[test]
fn damaged_files_never_panic() {
    let dated = "Date;Time;host;cpu\n13/01/2024;00:00;a;1,5\n13/01/2024;00:01;b;2 kB\n";
    let texts = [
        SWF,
        TASKS,
        ALIASED,
        EXPORT,
        SACCT_JSON,
        BITBRAINS,
        RANGE,
        LINES,
        dated,
        "time,path\n7,a\n7,b\n9,c\n",
    ];
    let files: [(&str, &[u8]); 2] = [("a.csv", BITBRAINS.as_bytes()), ("b.csv", dated.as_bytes())];
    let packed = [zip(&files), tar(&files), gzip(&tar(&files)), parquet(Some("UTC"))];
    let seeds: Vec<Vec<u8>> = texts.map(Vec::from).into_iter().chain(packed).collect();
    let pieces: Vec<_> = PIECES.split(' ').chain([" ", ""]).collect();

    let rounds = std::env::var("FUZZ_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    let (mut rng, mut accepted) = (rng(rounds as u64, 0), 0);
    for round in 0..rounds {
        let mut file = seeds[round % seeds.len()].clone();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..file.len());
            let span = at..(at + rng.random_range(0..6)).min(file.len());
            match rng.random_range(0..4) {
                0 => file[at] = rng.random(),
                1 => file[at] ^= 1 << rng.random_range(0..7),
                _ => drop(file.splice(span, pieces.choose(&mut rng).unwrap().bytes())),
            }
        }
        let options = OPTIONS.choose(&mut rng).unwrap();
        match catch_unwind(|| upload(options, &file)) {
            Ok(Ok(())) => accepted += 1,
            Ok(Err(error)) if error.code != Code::Internal => {}
            outcome => panic!("{outcome:?} with {options:?} on {}", file.escape_ascii()),
        }
    }
    assert!(accepted * 10 > rounds, "only {accepted} files got past the first checks");
}
