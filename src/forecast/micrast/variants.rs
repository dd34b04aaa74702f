//! Variations on a series, for a network to learn from beside the series itself.
//!
//! A few weeks of one series hold too few surprises: a network memorises them, and is then helpless at
//! the first level shift. Variations add the shifts, drifts, bursts and rhythms that workloads have,
//! so that it learns to read them from the past that it is given.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::ml::{Rng, stats};
use crate::trace::series::{Grid, Series};
use crate::trace::time::DAY;

type Component = fn(Grid, &mut Rng) -> Vec<f64>;

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn log_uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

/// A variation on the part of a series that lies on a grid.
pub fn vary(series: &Series, grid: Grid, rng: &mut Rng) -> Series {
    let real = series.on(grid);
    let changes =
        real.observed(0..i64::MAX).filter_map(|(index, value)| Some((value - real.get(index - 3)?).abs()));
    let unit = stats::mean(changes).filter(|&unit| unit > 0.0).unwrap_or(1.0);
    let lowest = real.values().fold(f64::INFINITY, f64::min);

    // Some variations keep nothing of the series but its gaps and its size.
    let kept = if rng.random_bool(0.35) { 0.0 } else { 1.0 };
    let mut added = vec![0.0; grid.len];
    let components: [(f64, Component); 6] = [
        (0.9 - 0.6 * kept, noise),
        (0.3, swell),
        (0.35, shifts),
        (0.25, bursts),
        (0.3 - 0.2 * kept, daily),
        (0.1, cycle),
    ];
    for (chance, component) in components {
        if rng.random_bool(chance) {
            let size = unit * normal(rng).exp();
            added.iter_mut().zip(component(grid, rng)).for_each(|(sum, value)| *sum += size * value);
        }
    }
    // Load often grows and shrinks by a factor, and its noise with it.
    let gain = if rng.random_bool(0.4) {
        if rng.random() { swell(grid, rng) } else { shifts(grid, rng) }
    } else {
        vec![0.0; grid.len]
    };
    let (middle, spread) = stats::mean_and_deviation(gain.iter().copied()).unwrap_or_default();
    let strength = rng.random_range(0.1..1.0) / spread.max(1e-9);

    let values: Vec<_> =
        real.iter().zip(added).map(|(value, added)| value.map(|value| kept * value + added)).collect();
    let floor =
        stats::quantile(&stats::sorted(values.iter().flatten().copied().step_by(7)), 0.03).unwrap_or(0.0);
    let lift = if lowest < 0.0 {
        0.0
    } else {
        (kept * lowest).max(unit * log_uniform(rng, 0.1, 30.0) * (1.0 - kept)) - floor
    };
    let value = |(value, gain): (Option<f64>, f64)| {
        value.map(|value| {
            ((value + lift) * ((gain - middle) * strength).exp()).max(if lowest < 0.0 {
                f64::MIN
            } else {
                0.0
            })
        })
    };
    Series::new(grid.start, grid.step, values.into_iter().zip(gain).map(value))
}

/// From white noise to a random walk, in calm and rough spells.
fn noise(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let memory = [0.0, 0.0, 0.5, 0.8, 0.95, 0.99, 1.0, 1.0][rng.random_range(0..8)];
    let (spells, tails) = (rng.random_range(0.0..0.12), rng.random_range(0.0_f64..1.0).powi(2) * 1.5);
    let (mut value, mut roughness) = (0.0, 0.0);
    let step = |_| {
        roughness = 0.98 * roughness + spells * normal(rng);
        value = memory * value
            + 0.6 * normal(rng) * (roughness + tails * normal(rng) - tails * tails / 2.0).exp();
        value
    };
    (0..grid.len).map(step).collect()
}

/// Smooth rises and falls, whose slope lasts.
fn swell(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let (inertia, memory) =
        (1.0 - 1.0 / log_uniform(rng, 2.0, 40.0), 1.0 - 1.0 / log_uniform(rng, 20.0, 500.0));
    let (mut value, mut slope) = (0.0, 0.0);
    let step = |_| {
        slope = inertia * slope + (1.0 - inertia * inertia).sqrt() * normal(rng);
        value = memory * value + 0.5 * slope;
        value
    };
    (0..grid.len).map(step).collect()
}

/// Levels that hold for a while.
fn shifts(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let (chance, size, mut level) = (1.0 / log_uniform(rng, 15.0, 400.0), log_uniform(rng, 2.0, 20.0), 0.0);
    let step = |_| {
        level += if rng.random_bool(chance) { size * normal(rng) } else { 0.0 };
        level
    };
    (0..grid.len).map(step).collect()
}

/// Spikes and plateaus above a base.
fn bursts(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let (begins, ends) = (1.0 / log_uniform(rng, 10.0, 200.0), 1.0 / log_uniform(rng, 1.0, 20.0));
    let (size, variety, mut height) = (log_uniform(rng, 2.0, 50.0), rng.random_range(0.0..1.0), 0.0);
    let step = |_| {
        if rng.random_bool(if height > 0.0 { ends } else { begins }) {
            height = if height > 0.0 { 0.0 } else { size * (variety * normal(rng)).exp() };
        }
        height
    };
    (0..grid.len).map(step).collect()
}

fn daily(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let (steps, size) = ((DAY / grid.step).clamp(1, grid.len as i64), log_uniform(rng, 1.0, 15.0));
    let waves: Vec<_> = (1..=6)
        .map(|k| (f64::from(k), normal(rng) / f64::from(k).powf(1.5), rng.random_range(0.0..TAU)))
        .collect();
    let at = |step: i64| {
        waves
            .iter()
            .map(|(k, height, phase)| size * height * (TAU * k * step as f64 / steps as f64 + phase).sin())
            .sum()
    };
    (0..steps).map(at).collect::<Vec<f64>>().into_iter().cycle().take(grid.len).collect()
}

/// A short pattern that repeats, as from a scheduled task.
fn cycle(grid: Grid, rng: &mut Rng) -> Vec<f64> {
    let pattern: Vec<_> = (0..rng.random_range(2..=36)).map(|_| (1.2 * normal(rng)).exp()).collect();
    pattern.into_iter().cycle().take(grid.len).collect()
}
