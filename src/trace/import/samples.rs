//! Collects the samples of an upload, series by series.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::report::Tally;
use super::table::Fault;
use crate::error::{Result, quoted, refuse};
use crate::trace::metrics::{self, Run};
use crate::trace::timeline;

const MAX_SERIES: usize = 100_000;

#[derive(Default)]
pub struct Samples {
    targets: Vec<String>,
    index: HashMap<String, usize>,
    series: Vec<SeriesSamples>,
    /// Rows of one series tend to come together, so the last one is tried first.
    recent: usize,
}

pub struct SeriesSamples {
    name: String,
    last_time: i64,
    /// The times and values of each target, by its index.
    targets: BTreeMap<usize, (Vec<i64>, Vec<f64>)>,
}

impl SeriesSamples {
    /// The earliest time that would come after the last row.
    pub fn next_time(&self) -> i64 {
        self.last_time + 1
    }

    pub fn push(&mut self, time: i64, targets: &[usize], values: &[Option<f64>]) {
        self.last_time = time;
        for (&target, value) in targets.iter().zip(values) {
            let (times, values) = self.targets.entry(target).or_default();
            times.push(time);
            values.push(value.unwrap_or(f64::NAN));
        }
    }
}

impl Samples {
    /// Registers a file's value columns, and returns their indices.
    pub fn targets(&mut self, names: &[String]) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for name in names {
            let index = self.targets.iter().position(|known| known == name).unwrap_or_else(|| {
                self.targets.push(name.clone());
                self.targets.len() - 1
            });
            if indices.contains(&index) {
                refuse!(InvalidFile, "two columns are both {}: rename or remove one", quoted(name));
            }
            indices.push(index);
        }
        Ok(indices)
    }

    pub fn target_names(&self) -> &[String] {
        &self.targets
    }

    pub fn series(&mut self, name: &str) -> Result<&mut SeriesSamples, Fault> {
        if self.series.get(self.recent).is_none_or(|series| series.name != name) {
            self.recent = self.index.get(name).copied().unwrap_or(self.series.len());
        }
        if self.recent == self.series.len() {
            if self.recent == MAX_SERIES {
                return Err(Fault::File(format!(
                    "an upload can have {MAX_SERIES} series at most: split the file"
                )));
            }
            self.index.insert(name.into(), self.recent);
            self.series.push(SeriesSamples {
                name: name.into(),
                last_time: i64::MIN,
                targets: BTreeMap::new(),
            });
        }
        Ok(&mut self.series[self.recent])
    }

    /// Arranges the samples within a range of seconds, and returns them with the number of rows kept.
    pub fn finish(self, seconds: Range<i64>, tally: &mut Tally) -> Result<(Vec<Run>, usize)> {
        let range = seconds.start.saturating_mul(1000)..seconds.end.saturating_mul(1000);
        let arranged: Vec<_> =
            self.series.into_par_iter().map(|series| arrange(series, &self.targets, &range)).collect();
        let kept = arranged.iter().map(|series| series.rows).sum();
        let conflicts: usize = arranged.iter().map(|series| series.conflicts).sum();
        if conflicts * 2 > kept && conflicts > 2 {
            refuse!(
                InvalidFile,
                "{conflicts} rows repeat a timestamp with another value, so the file seems to hold several series: \
                 name the column that tells them apart with `series_column`"
            );
        }
        if tally.kept() > kept {
            tally.note(format!(
                "{} rows repeat a series and timestamp; the last was kept",
                tally.kept() - kept
            ));
        }
        Ok((arranged.into_iter().flat_map(|series| series.runs).collect(), kept))
    }
}

#[derive(Default)]
struct Arranged {
    runs: Vec<Run>,
    rows: usize,
    /// Rows that were dropped for another with a different value.
    conflicts: usize,
}

fn arrange(series: SeriesSamples, names: &[String], range: &Range<i64>) -> Arranged {
    let mut arranged = Arranged::default();
    for (target, (times, values)) in series.targets {
        let mut conflicts = 0;
        let blocks =
            timeline::arrange(vec![metrics::samples(times.into(), values.into())], |blocks, group| {
                let value = |row: usize| metrics::values(&blocks[0])[row];
                let last = group.iter().copied().max_by_key(|&(_, row)| !value(row).is_nan());
                let differs = |row: usize| {
                    last.is_some_and(|(_, last)| !value(row).is_nan() && value(row) != value(last))
                };
                conflicts += group.iter().filter(|&&(_, row)| differs(row)).count();
                *group = last.into_iter().collect();
            });
        let blocks = timeline::clip(blocks, range);
        arranged.rows = arranged.rows.max(blocks.iter().map(|block| block.num_rows()).sum());
        arranged.conflicts = arranged.conflicts.max(conflicts);
        let run = |samples| Run { series: series.name.clone(), target: names[target].clone(), samples };
        arranged.runs.extend(blocks.into_iter().map(run));
    }
    arranged
}
