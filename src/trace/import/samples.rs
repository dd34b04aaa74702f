//! Collects the samples of an upload, series by series.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::report::Tally;
use super::table::Fault;
use super::times::Hint;
use super::{events, repeated_column};
use crate::error::{Result, refuse};
use crate::trace::metrics::{self, Run};
use crate::trace::timeline;

const MAX_SERIES: usize = 100_000;
/// Each target of each series takes about a kilobyte before it has a sample.
const MAX_PAIRS: usize = 1_000_000;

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
    newest_first: bool,
    /// The times and values of each target, by its index.
    targets: BTreeMap<usize, (Vec<i64>, Vec<f64>)>,
}

impl SeriesSamples {
    /// Where the next row would be, going by the last two.
    pub fn hint(&self) -> Hint {
        if self.newest_first { Hint::Before(self.last_time) } else { Hint::From(self.last_time + 1) }
    }

    pub fn last_time(&self) -> i64 {
        self.last_time
    }

    pub fn push(&mut self, time: i64, targets: &[usize], values: &[Option<f64>]) {
        (self.newest_first, self.last_time) = (time < self.last_time, time);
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
            let index = self.target(name);
            if indices.contains(&index) {
                return Err(repeated_column(name));
            }
            indices.push(index);
        }
        Ok(indices)
    }

    pub fn target(&mut self, name: &str) -> usize {
        self.targets.iter().position(|known| known == name).unwrap_or_else(|| {
            self.targets.push(name.into());
            self.targets.len() - 1
        })
    }

    pub fn target_names(&self) -> &[String] {
        &self.targets
    }

    pub fn series(&mut self, name: &str) -> Result<&mut SeriesSamples, Fault> {
        if self.series.get(self.recent).is_none_or(|series| series.name != name) {
            self.recent = self.index.get(name).copied().unwrap_or(self.series.len());
        }
        if self.recent == self.series.len() {
            let most = MAX_SERIES.min(MAX_PAIRS / self.targets.len().max(1));
            if self.recent >= most {
                return Err(Fault::File(format!(
                    "an upload with these columns can have {most} series at most: split the file"
                )));
            }
            self.index.insert(name.into(), self.recent);
            self.series.push(SeriesSamples {
                name: name.into(),
                last_time: i64::MIN,
                newest_first: false,
                targets: BTreeMap::new(),
            });
        }
        Ok(&mut self.series[self.recent])
    }

    /// Arranges the samples within a range of seconds, and returns them with the number of rows kept.
    /// Rows that are `counted` add up where they share a time, and others replace each other.
    pub fn finish(self, seconds: Range<i64>, counted: bool, tally: &mut Tally) -> Result<(Vec<Run>, usize)> {
        let range = seconds.start.saturating_mul(1000)..seconds.end.saturating_mul(1000);
        let arrange = |series| arrange(series, &self.targets, &range, counted);
        let arranged: Vec<_> = self.series.into_par_iter().map(arrange).collect();
        let total = |count: fn(&Arranged) -> usize| arranged.iter().map(count).sum::<usize>();
        let kept = if counted { tally.kept() } else { total(|series| series.rows) };
        let conflicts = total(|series| series.conflicts);
        if conflicts * 2 > kept && conflicts > 2 {
            refuse!(
                InvalidFile,
                "{conflicts} rows repeat a timestamp with another value. If they are several series, name the column \
                 that tells them apart with `series_column`, or give each file a name of its own. If each row is \
                 a request, set `format=events`"
            );
        }
        tally.repeats(tally.kept().saturating_sub(kept), "a series and timestamp");
        tally.missing = total(|series| series.missing);
        Ok((arranged.into_iter().flat_map(|series| series.runs).collect(), kept))
    }
}

/// The seconds between neighbouring rows that are further apart than the sampling interval allows.
pub fn gaps(runs: &[Run], interval: i64) -> impl Iterator<Item = i64> {
    runs.chunk_by(|a, b| a.series == b.series).flat_map(move |runs| {
        let first_target = runs.iter().take_while(|run| run.target == runs[0].target);
        let times = first_target.flat_map(|run| timeline::times(&run.samples));
        let steps = times.clone().zip(times.skip(1)).map(|(earlier, later)| later - earlier);
        steps.filter(move |&step| step > interval * 1500).map(|step| step / 1000)
    })
}

#[derive(Default)]
struct Arranged {
    runs: Vec<Run>,
    rows: usize,
    /// Rows that were dropped for another with a different value.
    conflicts: usize,
    missing: usize,
}

fn arrange(series: SeriesSamples, names: &[String], range: &Range<i64>, counted: bool) -> Arranged {
    let mut arranged = Arranged::default();
    for (target, samples) in series.targets {
        let (times, values) = if counted { events::fold(&names[target], samples) } else { samples };
        arranged.missing += values.iter().filter(|value| value.is_nan()).count();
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
