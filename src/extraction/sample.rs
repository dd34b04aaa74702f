//! A seeded sample of the things to cluster: records of a job log, or windows of series.

use std::collections::HashMap;
use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use crate::error::{Result, listed, quoted, refuse};
use crate::extraction::scaler::Scaler;
use crate::extraction::window;
use crate::ml::agreement::Agreement;
use crate::ml::line::Line;
use crate::ml::points::{Clustering, Points};
use crate::ml::{rng, stats};
use crate::trace::job_log::JobLog;
use crate::trace::series::Series;

pub const DEFAULT_SIZE: usize = 10_000;
pub const MOST_CLUSTERS: usize = 50;

pub struct Sample {
    pub attributes: Vec<Attribute>,
    /// Each row's user, or series, by number. They judge clusterings, and are never clustered on.
    pub users: Vec<Option<usize>>,
}

impl Sample {
    /// How well a clustering of some of the attributes recovers the users.
    pub fn recovery(&self, points: &Points, clustering: &Clustering) -> Option<Agreement> {
        Agreement::of(
            points
                .of_row
                .iter()
                .zip(&self.users)
                .filter_map(|(&point, user)| Some((clustering.labels[point], (*user)?))),
        )
    }

    /// The same for the best 50 clusters of one attribute, by which rankings are judged.
    pub fn yardstick(&self, attribute: &Attribute) -> Option<Agreement> {
        let points = points(&[attribute]);
        let line = Line::new(&points);
        self.recovery(&points, &line.clustering(line.k_means(MOST_CLUSTERS).last()?))
    }
}

#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: String,
    pub values: Vec<Option<f64>>,
    pub scaler: Scaler,
    pub scaled: Vec<f64>,
}

impl Attribute {
    pub fn r_squared(&self, other: &Self) -> f64 {
        stats::correlation(self.scaled.iter().copied().zip(other.scaled.iter().copied()))
            .unwrap_or(0.0)
            .powi(2)
    }

    pub fn new(name: &str, values: Vec<Option<f64>>) -> Self {
        let scaler = Scaler::fit(&values);
        Self {
            name: name.into(),
            scaled: values.iter().map(|&value| scaler.scale(value)).collect(),
            values,
            scaler,
        }
    }
}

pub fn points(attributes: &[&Attribute]) -> Points {
    Points::from_columns(&attributes.iter().map(|attribute| attribute.scaled.as_slice()).collect::<Vec<_>>())
}

/// The attributes that were asked for, or the usual ones.
pub fn choose<'a>(
    asked: Option<&'a [String]>,
    usual: Vec<&'a str>,
    allowed: &[&str],
) -> Result<Vec<&'a str>> {
    let Some(asked) = asked else { return Ok(usual) };
    let mut chosen = Vec::new();
    for name in asked.iter().map(String::as_str) {
        if !allowed.contains(&name) {
            refuse!(
                InvalidField,
                "`attributes` has {}, which cannot be used here: choose from {}",
                quoted(name),
                listed(allowed)
            );
        }
        chosen.extend((!chosen.contains(&name)).then_some(name));
    }
    Ok(chosen)
}

/// Draws up to `size` items from groups, one from each equal stretch, as (group, index within it).
pub fn draw(groups: &[Range<usize>], size: usize, seed: u64) -> Vec<(usize, usize)> {
    let total: usize = groups.iter().map(ExactSizeIterator::len).sum();
    let (size, mut rng) = (size.min(total), rng(seed, 0));
    let (mut group, mut passed) = (0, 0);
    let pick = |stretch: usize| {
        let position = rng.random_range(stretch * total / size..(stretch + 1) * total / size);
        while position >= passed + groups[group].len() {
            passed += groups[group].len();
            group += 1;
        }
        (group, groups[group].start + position - passed)
    };
    (0..size).map(pick).collect()
}

/// Samples the records submitted in a range of time.
pub fn of_records(log: &JobLog, names: &[&str], submitted: Range<i64>, size: usize, seed: u64) -> Sample {
    let blocks: Vec<_> = log.touching(submitted.clone()).collect();
    let picks =
        draw(&blocks.iter().map(|records| records.submitted(&submitted)).collect::<Vec<_>>(), size, seed);
    let attribute = |name: &&str| {
        let columns: Vec<_> = blocks.iter().map(|records| records.number(name)).collect();
        Attribute::new(name, picks.iter().map(|&(block, row)| columns[block].get(row)).collect())
    };
    let (labels, mut numbers): (Vec<_>, _) =
        (blocks.iter().map(|records| records.label("user")).collect(), HashMap::new());
    let user = |&(block, row): &(usize, usize)| {
        let next = numbers.len();
        Some(*numbers.entry(labels[block].get(row)?).or_insert(next))
    };
    Sample { attributes: names.par_iter().map(attribute).collect(), users: picks.iter().map(user).collect() }
}

/// Samples the windows that end before a time.
pub fn of_windows(series: &[&Series], names: &[&str], before: i64, size: usize, seed: u64) -> Sample {
    let ends = |series: &&Series| {
        let mut observed =
            series.observed(0..series.grid().index(before)).map(|(index, _)| index as usize + 1);
        let first = observed.nth(window::LEAST_OBSERVED - 1);
        first.map_or(0..0, |first| first..observed.next_back().unwrap_or(first) + 1)
    };
    let picks = draw(&series.iter().map(ends).collect::<Vec<_>>(), size, seed);
    let describe =
        |&(own, end): &(usize, usize)| Some((Some(own), window::describe(series[own], end as i64)?));
    let (users, windows): (Vec<_>, Vec<_>) = picks.par_iter().filter_map(describe).unzip();
    let attribute =
        |name: &&str| Attribute::new(name, windows.iter().map(|window| window.get(name)).collect());
    Sample { attributes: names.iter().map(attribute).collect(), users }
}
