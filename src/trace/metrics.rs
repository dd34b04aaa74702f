//! A trace of samples, from one or many series. Sample times are in milliseconds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};

use crate::error::{Result, listed, quoted, refuse};
use crate::trace::retention::{self, COUNTER_EVIDENCE, Keeping};
use crate::trace::series::{Grid, Series};
use crate::trace::timeline::{self, Pick, Rules, Timeline, known_at, times};

/// Arranged samples of one target of one series. NaN is a cell that held no value.
#[derive(Debug, Clone)]
pub struct Run {
    pub series: String,
    pub target: String,
    pub samples: RecordBatch,
}

/// The first and the last millisecond of some runs, and how many samples they have.
pub struct Extent {
    pub first: i64,
    pub last: i64,
    pub samples: usize,
}

impl Extent {
    pub fn of(runs: &[Run]) -> Option<Self> {
        let times = runs.iter().map(|run| times(&run.samples));
        Some(Self {
            first: *times.clone().filter_map(<[_]>::first).min()?,
            last: *times.clone().filter_map(<[_]>::last).max()?,
            samples: times.map(<[_]>::len).sum(),
        })
    }
}

pub fn samples(times: Int64Array, values: Float64Array) -> RecordBatch {
    timeline::block([("time", Arc::new(times) as ArrayRef), ("value", Arc::new(values))])
}

pub fn values(samples: &RecordBatch) -> &[f64] {
    samples.column(1).as_primitive::<Float64Type>().values()
}

struct SampleRules;

impl Rules for SampleRules {
    /// A value beats an empty cell; then the later `as_of` wins, and then the later upload.
    fn settle(blocks: &[RecordBatch], _: usize, group: &mut Vec<Pick>) {
        let rank =
            |&(block, row): &Pick| (!values(&blocks[block])[row].is_nan(), known_at(&blocks[block])[row]);
        *group = group.iter().copied().max_by_key(rank).into_iter().collect();
    }

    fn reach(block: &RecordBatch) -> i64 {
        times(block).last().copied().unwrap_or(i64::MIN)
    }
}

/// The usual gap between the samples of arranged blocks, in whole seconds.
pub fn interval<'a>(series: impl Iterator<Item = &'a RecordBatch>) -> Option<i64> {
    let mut gaps: Vec<_> =
        series.flat_map(|block| times(block).windows(2).map(|pair| pair[1] - pair[0])).collect();
    let middle = gaps.len().checked_sub(1)? / 2;
    let seconds = ((*gaps.select_nth_unstable(middle).1 + 500) / 1000).max(1);
    // Scrapes jitter: a usual gap of 299 s means five minutes.
    let round = [3600, 60].into_iter().map(|unit| (seconds + unit / 2) / unit * unit);
    Some(round.into_iter().find(|round| (round - seconds).abs() * 50 <= seconds).unwrap_or(seconds))
}

#[derive(Debug, Clone, Default)]
pub struct Metrics {
    series: BTreeMap<String, Arc<BTreeMap<String, Timeline>>>,
    targets: BTreeSet<String>,
    keeping: Keeping,
    /// The millisecond before which samples have been forgotten.
    cutoff: Option<i64>,
}

impl Metrics {
    pub fn upsert(&mut self, runs: &[Run], as_of: i64) {
        for runs in runs.chunk_by(|a, b| (&a.series, &a.target) == (&b.series, &b.target)) {
            let Run { series, target, .. } = &runs[0];
            let targets = Arc::make_mut(self.series.entry(series.clone()).or_default());
            let blocks: Vec<_> = runs.iter().map(|run| run.samples.clone()).collect();
            targets.entry(target.clone()).or_default().upsert::<SampleRules>(&blocks, as_of);
            self.targets.insert(target.clone());
        }
        let cutoff = self.keeping.cutoff(as_of).max(self.cutoff);
        if cutoff != self.cutoff || runs.iter().any(|run| times(&run.samples).first().copied() < cutoff) {
            self.forget_before(cutoff);
        }
    }

    /// Applies a live trace's rules, to what it has and to whatever arrives.
    pub fn keep(&mut self, keeping: Keeping, as_of: i64) {
        if std::mem::replace(&mut self.keeping, keeping) != keeping {
            self.forget_before(keeping.cutoff(as_of));
        }
    }

    fn forget_before(&mut self, cutoff: Option<i64>) {
        self.cutoff = cutoff;
        let Some(cutoff) = cutoff else { return };
        self.series.retain(|_, targets| {
            Arc::make_mut(targets).retain(|_, timeline| {
                timeline.forget_before(cutoff);
                timeline.first().is_some()
            });
            !targets.is_empty()
        });
    }

    /// Everything from a millisecond on, as an upload would hold it.
    pub fn runs_from(&self, time: i64) -> Vec<Run> {
        let mut runs = Vec::new();
        for (series, targets) in &self.series {
            for (target, timeline) in targets.iter() {
                let blocks =
                    timeline.touching(time..i64::MAX).filter_map(|block| block.project(&[0, 1]).ok());
                let run = |samples| Run { series: series.clone(), target: target.clone(), samples };
                runs.extend(timeline::clip(blocks.collect(), &(time..i64::MAX)).into_iter().map(run));
            }
        }
        runs
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.series.keys().map(String::as_str)
    }

    pub fn targets(&self) -> &BTreeSet<String> {
        &self.targets
    }

    fn timelines(&self) -> impl Iterator<Item = &Timeline> {
        self.series.values().flat_map(|targets| targets.values())
    }

    pub fn records(&self) -> usize {
        self.series.values().filter_map(|targets| targets.values().map(Timeline::rows).max()).sum()
    }

    /// The span from the first sample to the last, in seconds.
    pub fn span(&self) -> Option<(i64, i64)> {
        let first = self.timelines().filter_map(Timeline::first).min()?;
        let last = self.timelines().filter_map(Timeline::last).max()?;
        Some((first.div_euclid(1000), last.div_euclid(1000)))
    }

    /// The span of one target of one series, in seconds.
    pub fn span_of(&self, series: &str, target: &str) -> Option<(i64, i64)> {
        let timeline = self.series.get(series)?.get(target)?;
        Some((timeline.first()?.div_euclid(1000), timeline.last()?.div_euclid(1000)))
    }

    /// The second of a series' last value before a time.
    pub fn last_before(&self, series: &str, target: &str, time: i64) -> Option<i64> {
        self.latest(series, target, time).map(|(time, _)| time)
    }

    /// The same, with the value.
    pub fn latest(&self, series: &str, target: &str, time: i64) -> Option<(i64, f64)> {
        let mut earlier = self.cells(series, target, i64::MIN..time * 1000).rev().peekable();
        std::iter::from_fn(|| Some(self.read(earlier.next()?, earlier.peek().copied())))
            .find(|(_, value)| !value.is_nan())
            .map(|(time, value)| (time.div_euclid(1000), value))
    }

    /// Whether a series has a sample from some second on, and its last has a value, which a stale marker has not.
    pub fn is_running(&self, series: &str, target: &str, since: i64) -> bool {
        self.cells(series, target, since * 1000..i64::MAX)
            .next_back()
            .is_some_and(|(_, value)| !value.is_nan())
    }

    /// Whether a series that is not read as a counter behaves like one.
    pub fn looks_like_counter(&self, series: &str, target: &str) -> bool {
        let latest = self.cells(series, target, i64::MIN..i64::MAX).rev().take(COUNTER_EVIDENCE);
        let mut values: Vec<_> = latest.map(|(_, value)| value).collect();
        values.reverse();
        !self.keeping.counter && retention::looks_like_counter(&values)
    }

    /// The sampling interval, going by the latest samples of some of the series.
    pub fn interval(&self) -> Option<i64> {
        let latest =
            self.timelines().flat_map(|timeline| timeline.touching(i64::MIN..i64::MAX).rev().take(2));
        interval(latest.filter(|block| block.num_rows() > 1).take(32))
    }

    /// The series that a request means.
    pub fn pick_series(&self, name: Option<&str>) -> Result<&str> {
        pick(
            "series",
            self.series.keys(),
            name.map(|name| (name, self.series.get_key_value(name).map(|e| e.0))),
        )
    }

    /// The target that a request means.
    pub fn pick_target(&self, name: Option<&str>) -> Result<&str> {
        pick("target", self.targets.iter(), name.map(|name| (name, self.targets.get(name))))
    }

    /// What is stored in a range of milliseconds, in order.
    fn cells(
        &self,
        series: &str,
        target: &str,
        range: Range<i64>,
    ) -> impl DoubleEndedIterator<Item = (i64, f64)> {
        let timeline = self.series.get(series).and_then(|targets| targets.get(target));
        let Range { start, end } = range;
        let blocks = timeline.into_iter().flat_map(move |timeline| timeline.touching(start..end));
        blocks.flat_map(move |block| {
            let [from, to] =
                [start, end.max(start)].map(|edge| times(block).partition_point(|&time| time < edge));
            times(block)[from..to].iter().copied().zip(values(block)[from..to].iter().copied())
        })
    }

    /// A counter is stored as it came and made a rate here, so that its samples may arrive in any order.
    fn read(&self, cell: (i64, f64), before: Option<(i64, f64)>) -> (i64, f64) {
        if self.keeping.counter {
            (cell.0, before.map_or(f64::NAN, |before| retention::rate(before, cell)))
        } else {
            cell
        }
    }

    /// The values in a range of milliseconds, with their times, in order.
    pub fn samples(&self, series: &str, target: &str, range: Range<i64>) -> impl Iterator<Item = (i64, f64)> {
        let mut before = self.cells(series, target, i64::MIN..range.start).next_back();
        let values = self.cells(series, target, range).map(move |cell| self.read(cell, before.replace(cell)));
        values.filter(|(_, value)| !value.is_nan())
    }

    /// The mean of the samples in each step that is over by `as_of`.
    pub fn series(&self, series: &str, target: &str, grid: Grid, as_of: i64) -> Series {
        let mut steps = vec![(0.0, 0_u32); grid.len];
        let complete = Grid::between(grid.start, grid.end().min(as_of), grid.step);
        let start = complete.start * 1000;
        self.samples(series, target, start..complete.end() * 1000).for_each(|(time, value)| {
            let (mean, count) = &mut steps[((time - start) / (grid.step * 1000)) as usize];
            // A running mean leaves a constant exactly constant.
            *count += 1;
            *mean += (value - *mean) / f64::from(*count);
        });
        Series::new(grid.start, grid.step, steps.into_iter().map(|(mean, count)| (count > 0).then_some(mean)))
    }
}

/// Resolves a name that may be left out where there is only one.
fn pick<'a>(
    field: &str,
    mut names: impl ExactSizeIterator<Item = &'a String>,
    asked: Option<(&str, Option<&'a String>)>,
) -> Result<&'a str> {
    match asked {
        Some((_, Some(found))) => Ok(found),
        Some((name, None)) => {
            refuse!(
                InvalidField,
                "the trace has no {field} {}: set `{field}` to one of {}",
                quoted(name),
                listed(names)
            )
        }
        None if names.len() == 0 => refuse!(NotEnoughData, "the trace has no samples yet"),
        None if names.len() == 1 => Ok(names.next().map_or("", String::as_str)),
        None => refuse!(
            InvalidField,
            "the trace has more than one {field}: set `{field}` to one of {}",
            listed(names)
        ),
    }
}
