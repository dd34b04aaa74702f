//! What the other series of a trace say about one. Those that move with it show its level without its noise.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use ndarray::Array1;
use rayon::prelude::*;

use crate::error::Result;
use crate::forecast::dataset::Dataset;
use crate::forecast::history::{Past, WINDOW};
use crate::forecast::spec::Task;
use crate::ml::stats;
use crate::trace::Trace;

/// The series that a trace needs for its models to look for companions.
pub const LEAST_SERIES: usize = 4;
/// A larger fleet is represented by this many.
const MOST_SERIES: usize = 256;
/// The steps over which series are compared, and the age at which one counts half.
const COMPARED: usize = 1024;
const HALF_WEIGHT: f32 = 100.0;
const MOST_ALIKE: usize = 10;
/// The correlations that count. Above them is the series itself, or a copy that adds nothing.
const ALIKE: std::ops::Range<f32> = 0.4..0.9999;

/// The root of each step's weight.
static TAPER: LazyLock<Array1<f32>> =
    LazyLock::new(|| Array1::from_shape_fn(COMPARED, |index| (1.0 + index as f32 / HALF_WEIGHT).powf(-0.5)));

/// The series of a trace as they stood at one origin.
#[derive(Default)]
pub struct Fleet(Vec<Outline>);

/// What the series that are most like one show, in the units of that one.
#[derive(Clone)]
pub struct Companion {
    /// Their weighted mean, newest first.
    pub values: [Option<f64>; WINDOW as usize],
    /// Where the lowest, the middle and the highest of them stand now.
    pub range: [Option<f64>; 3],
    pub correlation: f32,
}

/// A series' last steps, newest first: centred, tapered and of unit length, so that a dot product is a correlation.
struct Outline {
    /// Zero where a step is missing.
    values: Array1<f32>,
    observed: [bool; WINDOW as usize],
    mean: f64,
    length: f64,
}

impl Outline {
    /// `None` if the series is constant, or has little to show.
    fn of(past: Past) -> Option<Self> {
        past.check().ok()?;
        let (mut values, mean) = (Array1::zeros(COMPARED), stats::mean(past.values(COMPARED as i64))?);
        past.recent(COMPARED as i64).for_each(|(ago, value)| values[ago as usize - 1] = value - mean);
        values.zip_mut_with(&TAPER, |value, &taper| *value *= f64::from(taper));
        let length = Some(values.dot(&values).sqrt()).filter(|&length| length > 1e-9 * mean.abs())?;
        let observed = std::array::from_fn(|index| past.ago(index as i64 + 1).is_some());
        Some(Self { values: values.mapv(|value| (value * length.recip()) as f32), observed, mean, length })
    }

    /// One of the newest steps, without the taper.
    fn get(&self, index: usize) -> Option<f64> {
        self.observed[index].then(|| f64::from(self.values[index] / TAPER[index]))
    }
}

/// An order in which any run of names is a fair sample, and which a later series does not disturb.
fn ranked<T>(mut series: Vec<T>, name: impl Fn(&T) -> &str) -> Vec<T> {
    series.sort_by_cached_key(|series| BuildHasherDefault::<DefaultHasher>::default().hash_one(name(series)));
    series
}

impl Fleet {
    pub fn stored(trace: &Trace, task: &Task, origin: i64) -> Result<Self> {
        let names = ranked(trace.series_names(), |name| name);
        let outline = |name| {
            let grid = trace.grid_before(name, &task.target, task.step, origin).last(COMPARED);
            let series = trace.series(name, &task.target, grid);
            series.map(|series| Outline::of(Past::new(&series, origin))).transpose()
        };
        names.into_iter().filter_map(outline).take(MOST_SERIES).collect::<Result<_>>().map(Self)
    }

    pub fn companion(&self, past: Past) -> Option<Companion> {
        let own = self.0.first().and_then(|_| Outline::of(past))?;
        let correlations = self.0.iter().map(|other| (other.values.dot(&own.values), other));
        let mut alike: Vec<_> = correlations.filter(|(correlation, _)| ALIKE.contains(correlation)).collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        alike.truncate(MOST_ALIKE);
        let weight = |correlation: &f32| correlation.powi(4);
        let mut sum = Array1::zeros(COMPARED);
        alike.iter().for_each(|(correlation, other)| sum.scaled_add(weight(correlation), &other.values));
        let length = Some(sum.dot(&sum).sqrt()).filter(|&length: &f32| length > 0.0)?;
        // A mean is smoother than its parts, so it is stretched back to the series' own spread.
        let stretch =
            f64::from(alike.iter().map(|(correlation, _)| weight(correlation)).sum::<f32>() / length);
        let mean = |index: usize| {
            let seen = alike
                .iter()
                .filter_map(|(correlation, other)| Some((f64::from(weight(correlation)), other.get(index)?)));
            let (sum, total) =
                seen.fold((0.0, 0.0), |(sum, total), (weight, value)| (sum + weight * value, total + weight));
            (total > 0.0).then(|| own.mean + own.length * stretch * sum / total)
        };
        let now = stats::sorted(
            alike.iter().filter_map(|(_, other)| stats::mean((0..2).filter_map(|index| other.get(index)))),
        );
        Some(Companion {
            values: std::array::from_fn(mean),
            range: [0.0, 0.5, 1.0].map(|level| Some(own.mean + own.length * stats::quantile(&now, level)?)),
            correlation: sum.dot(&own.values) / length,
        })
    }
}

/// The companion at each of some origins in a data set, which are given as (series, time).
pub fn companions(data: &Dataset, origins: &[(usize, i64)]) -> Vec<Option<Companion>> {
    let series = ranked(data.series.iter().collect(), |(name, _)| name);
    let mut by_time = BTreeMap::<i64, Vec<usize>>::new();
    origins.iter().enumerate().for_each(|(index, &(_, time))| by_time.entry(time).or_default().push(index));
    let at_time = |(time, indices): (i64, Vec<usize>)| {
        let outlines =
            series.iter().filter_map(|(_, channels)| Outline::of(Past::new(channels.target(), time)));
        let fleet = Fleet(outlines.take(MOST_SERIES).collect());
        let past = move |index: usize| Past::new(data.series[origins[index].0].1.target(), time);
        indices.into_iter().map(move |index| (index, fleet.companion(past(index))))
    };
    let mut found: Vec<_> = by_time.into_par_iter().flat_map_iter(at_time).collect();
    found.sort_unstable_by_key(|(index, _)| *index);
    found.into_iter().map(|(_, companion)| companion).collect()
}
