//! Draws a data set's training examples, and sorts them by segment.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::features::{Encoded, View};
use super::regimen::Regimen;
use super::{Micrast, variants};
use crate::error::Result;
use crate::extraction::sample;
use crate::forecast::carry::{self, Carried};
use crate::forecast::dataset::Dataset;
use crate::forecast::fleet::{self, Companion};
use crate::forecast::history::{Channels, Past, WINDOW, lookback};
use crate::forecast::segments::{self, Division};
use crate::forecast::spec::Task;
use crate::ml::network::Examples;
use crate::ml::{Rng, rng, stats};
use crate::trace::series::Grid;

/// How often an example loses its last steps, or an extra input, so that the network learns to do without.
const LATE_DATA: f64 = 0.03;
const ABSENT_INPUT: f64 = 0.1;

/// The powers by which an example's weight grows with its series' present volatility, and with that series' size.
#[derive(Clone, Copy)]
struct Emphasis {
    restless: f64,
    large: f64,
}

impl Emphasis {
    /// A fleet's series differ far more than a job log's, and its quiet ones must count too.
    fn of(data: &Dataset) -> Self {
        Self { restless: if data.log().is_some() { 0.75 } else { 0.5 }, large: 0.5 }
    }
}

/// The origins taken from one variation, and the steps between them.
const PER_VARIANT: usize = 32;
const VARIANT_STRIDE: usize = 7;

pub struct Lessons {
    pub examples: Examples,
    /// The examples from here on are of a job log's segments, and not of its total.
    pub parts_from: usize,
    /// For each segment, which of the examples are its own.
    pub of_segment: Vec<Vec<usize>>,
}

/// A series and an origin in it.
#[derive(Clone, Copy)]
struct Pick<'a> {
    channels: &'a Channels,
    origin: i64,
    /// The segment, if the series is a part of a job log.
    part: Option<usize>,
    carried: Option<&'a [Carried]>,
    companion: Option<&'a Companion>,
    freshness: f64,
}

struct Drawn {
    segment: Option<usize>,
    is_part: bool,
    scale: f64,
    freshness: f64,
    row: Vec<f32>,
    targets: Vec<Option<f32>>,
}

impl Micrast {
    /// Origins spread over a period, as (series, time). In a job log each gives an example for every segment too.
    pub(super) fn origins(&self, data: &Dataset, period: Range<i64>) -> Vec<(usize, i64)> {
        let each = if data.log().is_some() && self.segments() > 1 { 1 + self.segments() } else { 1 };
        data.origins(
            period,
            WINDOW as usize,
            Regimen::new(data, self.shape, self.batches).real_examples() / each,
            self.seed,
        )
    }

    pub(super) fn lessons(
        &self,
        data: &Dataset,
        origins: &[(usize, i64)],
        division: Option<&Division>,
    ) -> Result<Lessons> {
        let carried =
            division.map(|division| self.carried(division, data.task)).transpose()?.unwrap_or_default();
        let totals: Vec<_> = carried.iter().map(|segments| carry::total(segments)).collect();
        let companions = if self.reads_fleet() { fleet::companions(data, origins) } else { Vec::new() };
        let wholes = origins.iter().enumerate().map(|(index, &(series, origin))| Pick {
            channels: &data.series[series].1,
            origin,
            part: None,
            carried: totals.get(index).map(Vec::as_slice),
            companion: companions.get(index).and_then(Option::as_ref),
            freshness: data.freshness(origin),
        });
        let mut picks: Vec<_> = wholes.collect();
        for (part, group) in
            division.iter().filter(|_| self.segments() > 1).flat_map(|division| &division.groups).enumerate()
        {
            picks.extend(origins.iter().enumerate().map(|(index, &(_, origin))| {
                let carried = carried.get(index).map(|segments| segments[part].as_slice());
                Pick {
                    channels: &group.channels,
                    origin,
                    part: Some(part),
                    carried,
                    companion: None,
                    freshness: data.freshness(origin),
                }
            }));
        }
        let of_series = |(stream, picks): (usize, &[Pick])| {
            let draw = |(index, pick): (usize, &Pick)| {
                self.draw(
                    *pick,
                    data.task,
                    &mut rng(self.seed.wrapping_add(stream as u64), 1000 + index as u64),
                )
            };
            picks.par_iter().enumerate().filter_map(draw).collect()
        };
        let series: Vec<_> = picks.chunk_by(|a, b| std::ptr::eq(a.channels, b.channels)).collect();
        Ok(self.weigh(series.into_par_iter().enumerate().map(of_series).collect(), Emphasis::of(data)))
    }

    /// Examples from variations on the data's series.
    pub(super) fn variations(&self, data: &Dataset, examples: usize, stream: u64) -> Examples {
        let (task, span) = (data.task, PER_VARIANT * VARIANT_STRIDE);
        let count = examples / PER_VARIANT;
        let ranges: Vec<_> = data.series.iter().map(|(_, channels)| 0..channels.grid().len).collect();
        let ends = sample::draw(&ranges, count, self.seed);
        let variation = |index: usize| {
            let (mut rng, (series, end)) =
                (rng(self.seed.wrapping_add(stream), 1_000_000 + index as u64), ends[index % ends.len()]);
            let real = data.series[series].1.target();
            let len = (end + WINDOW as usize + span + task.horizon).min(real.grid().len);
            let grid = Grid { len, ..real.grid() }.last(lookback(task.step) + span + task.horizon);
            let channels = Channels(vec![variants::vary(real, grid, &mut rng)]);
            let origins = (WINDOW as usize
                ..grid.len.saturating_sub(task.horizon / 2 + index % VARIANT_STRIDE))
                .rev()
                .step_by(VARIANT_STRIDE);
            let pick = |step| Pick {
                channels: &channels,
                origin: grid.time(step),
                part: None,
                carried: None,
                companion: None,
                freshness: 1.0,
            };
            origins.take(PER_VARIANT).filter_map(|step| self.draw(pick(step), task, &mut rng)).collect()
        };
        self.weigh(
            (0..count).into_par_iter().map(variation).collect(),
            Emphasis { large: 0.0, ..Emphasis::of(data) },
        )
        .examples
    }

    fn draw(
        &self,
        Pick { channels, origin, part, carried, companion, freshness }: Pick,
        task: &Task,
        rng: &mut Rng,
    ) -> Option<Drawn> {
        let first = channels.grid().index(origin);
        let actuals = (first..first + task.horizon as i64).map(|step| channels.target().get(step));
        actuals.clone().flatten().next()?;

        let late = if rng.random_bool(LATE_DATA) {
            rng.random_range(1..=WINDOW / 4) * rng.random_range(1..=3)
        } else {
            0
        };
        let past = |series| Past::new(series, origin).hiding(late);
        let input = |index| channels.0.get(index).filter(|_| !rng.random_bool(ABSENT_INPUT)).map(past);
        let inputs = (1..=task.inputs.len()).map(input).collect();
        let carried = carried.filter(|_| late == 0 && !rng.random_bool(ABSENT_INPUT / 2.0));
        let mut companion = companion.filter(|_| !rng.random_bool(ABSENT_INPUT)).cloned();
        // A fleet's samples do not arrive together.
        if let Some(companion) = companion.as_mut().filter(|_| rng.random_bool(LATE_DATA)) {
            companion.values[0] = None;
        }
        let view = View {
            origin,
            target: past(channels.target()),
            inputs,
            carried,
            companion: companion.as_ref(),
            is_part: part.is_some(),
        };
        let Encoded::Row(frame, row) = self.features.encode(&view, task)? else { return None };
        let segment = part.or_else(|| {
            segments::match_window(&self.segmentation, task, channels.target(), origin)
                .map(|found| found.segment)
        });
        let targets = actuals.map(|actual| actual.map(|value| frame.encode(value))).collect();
        Some(Drawn { segment, is_part: part.is_some(), scale: frame.scale, freshness, row, targets })
    }

    fn weigh(&self, series: Vec<Vec<Drawn>>, emphasis: Emphasis) -> Lessons {
        let usual = |drawn: &[Drawn]| stats::mean(drawn.iter().map(|drawn| drawn.scale)).unwrap_or(0.0);
        let overall = stats::mean(series.iter().map(|drawn| usual(drawn))).unwrap_or(0.0);
        let (mut examples, mut of_segment) = (Examples::new(self.shape), vec![Vec::new(); self.segments()]);
        let mut parts_from = 0;
        for drawn in series {
            let usual = usual(&drawn);
            for Drawn { segment, is_part, scale, freshness, row, targets } in drawn {
                let weight = freshness
                    * (scale / usual).powf(emphasis.restless)
                    * (usual / overall).powf(emphasis.large).max(0.05);
                segment.into_iter().for_each(|segment| of_segment[segment].push(examples.len()));
                parts_from += usize::from(!is_part);
                examples.push(&row, targets.into_iter(), weight as f32);
            }
        }
        Lessons { examples, parts_from, of_segment }
    }
}
