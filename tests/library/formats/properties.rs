//! Whatever is written, in whatever dialect, is read back.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tracecast::trace::time::{HOUR, Zone};

use super::{lives, numbers, series};
use crate::fixtures::{T0, trace, values};

const TIMES: [&str; 6] = [
    "%s",
    "%s000",
    "%Y-%m-%dT%H:%M:%S%:z",
    "%Y-%m-%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%b %d, %Y %I:%M:%S %p",
];

/// How a file is saved.
#[derive(Debug, Clone)]
struct Dialect {
    separator: u8,
    line_end: &'static str,
    title: &'static str,
    time: &'static str,
    zone: &'static str,
    decimal_comma: bool,
    capitals: bool,
}

prop_compose! {
    fn dialects()(
        separator in select(b",;\t|".as_slice()),
        line_end in select(vec!["\n", "\r\n", "\r"]),
        title in select(vec!["", "\u{feff}", "Données de charge\n\n"]),
        time in select(TIMES.as_slice()),
        zone in select(vec!["UTC", "Asia/Kolkata", "America/Denver"]),
        (decimal_comma, capitals) in any::<(bool, bool)>(),
    ) -> Dialect {
        Dialect { separator, line_end, title, time, zone, decimal_comma, capitals }
    }
}

impl Dialect {
    fn time(&self, seconds: i64) -> String {
        let zone: Zone = self.zone.parse().unwrap();
        jiff::ZonedDateTime::new(jiff::Timestamp::from_second(seconds).unwrap(), zone.0)
            .strftime(self.time)
            .to_string()
    }

    fn number(&self, number: f64) -> String {
        format!("{number:.2}").replace('.', if self.decimal_comma { "," } else { "." })
    }

    fn write(&self, header: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
        let mut file = csv::WriterBuilder::new().delimiter(self.separator).from_writer(Vec::new());
        file.write_record(if self.capitals { header.to_uppercase() } else { header.into() }.split(','))
            .unwrap();
        rows.for_each(|row| file.write_record(row).unwrap());
        (self.title.to_owned() + &String::from_utf8(file.into_inner().unwrap()).unwrap())
            .replace('\n', self.line_end)
    }
}

/// Each job's submit, wait, run time and size.
fn jobs() -> impl Strategy<Value = Vec<(i64, i64, i64, u16)>> {
    proptest::collection::vec((T0..T0 + 50_000, 0..9000_i64, 0..90_000_i64, 1..900_u16), 1..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn samples_come_back_whatever_the_dialect(
        dialect in dialects(),
        name in "[a-zé=<][a-z,;|\" ]{0,6}[a-z]",
        quarters in proptest::collection::vec(proptest::option::of(-4_000_000..4_000_000), 2..30),
    ) {
        let written: Vec<_> = quarters.iter().map(|quarters| quarters.map(|quarters| f64::from(quarters) / 4.0)).collect();
        let rows = written.iter().zip(0..).map(|(value, minute)| {
            vec![dialect.time(T0 + 60 * minute), name.clone(), value.map(|value| dialect.number(value)).unwrap_or_default()]
        });
        let metrics = trace(&format!("timezone={}", dialect.zone), dialect.write("timestamp,series,value", rows));
        prop_assert_eq!((metrics.span().unwrap().0, series(&metrics, &name, "value", 60)), (T0, written));
    }

    #[test]
    fn job_logs_agree_across_formats_and_on_processor_hours(dialect in dialects(), jobs in jobs()) {
        let options = format!("timezone={}&as_of={}", dialect.zone, T0 + 48 * HOUR);
        let swf = jobs.iter().zip(1..).map(|((submit, wait, run, size), id)| {
            format!("{id} {} {wait} {run} {size} -1 -1 -1 -1 -1 1 1 1 -1 1 1 -1 -1\n", submit - T0)
        });
        let swf = trace(&options, format!("; UnixStartTime: {T0}\n{}", swf.collect::<String>()));
        let seconds: i64 = jobs.iter().map(|&(_, _, run, size)| run * i64::from(size)).sum();
        let hours: f64 = values(&swf, "usage", HOUR).into_iter().flatten().sum();
        prop_assert!((hours * 3600.0 - seconds as f64).abs() < 1e-3);

        for header in ["JobID,Submit,Start,End,NCPUS", "job_id,submit_time,start_time,finish_time,cores"] {
            let rows = jobs.iter().zip(1..).map(|(&(submit, wait, run, size), id)| {
                let times = [submit, submit + wait, submit + wait + run].map(|time| dialect.time(time));
                [id.to_string()].into_iter().chain(times).chain([size.to_string()]).collect()
            });
            let log = trace(&options, dialect.write(header, rows));
            prop_assert_eq!((lives(&log), numbers(&log, "processors")), (lives(&swf), numbers(&swf, "processors")));
        }
    }
}
