//! Who uses a cluster and how: each segment's share, rhythm and users.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::extraction::population::{Item, Population, credit};
use crate::extraction::segments::{Match, Segment, Segmentation};
use crate::trace::export::{Cell, Writer};
use crate::trace::time::{DAY, HOUR, weekday};

const BUSIEST: usize = 5;

#[derive(Debug, Serialize, ToSchema)]
pub struct Pattern {
    /// Its `share` is of all records or windows, and not only of the sample.
    #[serde(flatten)]
    pub segment: Segment,
    pub load_share: f64,
    /// The shares of its load submitted in each local hour, and on each day from Monday.
    pub daily: Vec<f64>,
    pub weekly: Vec<f64>,
    /// The users, or the series, with the most of its load.
    pub busiest: Vec<Owner>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Owner {
    pub name: String,
    pub load_share: f64,
}

#[derive(Clone, Default)]
struct Sums {
    items: f64,
    load: f64,
    hours: [f64; 24],
    days: [f64; 7],
    owners: HashMap<String, f64>,
}

fn assign(
    population: &Population,
    segmentation: &Segmentation,
    mut visit: impl FnMut(Item, Match) -> Result<()>,
) -> Result<()> {
    let mut point = Vec::new();
    population.each(&segmentation.attributes, |item| {
        point.splice(.., segmentation.scale(item.values.iter().copied()));
        visit(item, segmentation.nearest(&point))
    })
}

pub fn describe(population: &Population, segmentation: &Segmentation) -> Result<Vec<Pattern>> {
    let mut all = vec![Sums::default(); segmentation.segments.len()];
    assign(population, segmentation, |item, found| {
        let (sums, local) = (&mut all[found.segment], population.trace.zone.local(item.time));
        sums.items += 1.0;
        sums.load += item.load;
        sums.hours[(local.rem_euclid(DAY) / HOUR) as usize] += item.load;
        sums.days[weekday(local)] += item.load;
        item.owner.into_iter().for_each(|owner| credit(&mut sums.owners, owner, item.load));
        Ok(())
    })?;
    let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
    let (items, load) = (all.iter().map(|sums| sums.items).sum(), all.iter().map(|sums| sums.load).sum());
    let pattern = |(segment, sums): (&Segment, Sums)| {
        let mut busiest: Vec<_> = sums
            .owners
            .into_iter()
            .map(|(name, own)| Owner { name, load_share: share(own, sums.load) })
            .collect();
        busiest.sort_by(|a, b| b.load_share.total_cmp(&a.load_share).then_with(|| a.name.cmp(&b.name)));
        busiest.truncate(BUSIEST);
        Pattern {
            segment: Segment { share: share(sums.items, items), ..segment.clone() },
            load_share: share(sums.load, load),
            daily: sums.hours.map(|own| share(own, sums.load)).into(),
            weekly: sums.days.map(|own| share(own, sums.load)).into(),
            busiest,
        }
    };
    Ok(segmentation.segments.iter().zip(all).map(pattern).collect())
}

/// Every record or window with its segment, as CSV.
pub fn assignments(population: &Population, segmentation: &Segmentation) -> Result<Vec<u8>> {
    let [id, time] =
        if population.trace.log().is_some() { ["job_id", "submit"] } else { ["series", "timestamp"] };
    let mut file = Writer::new(&[id, time, "segment", "distance", "matched"])?;
    assign(population, segmentation, |item, found| {
        file.push([
            Cell::Text(item.id),
            Cell::Time(item.time),
            Cell::Number(Some(segmentation.segments[found.segment].id as f64)),
            Cell::Number(Some((found.distance * 1e4).round() / 1e4)),
            Cell::Text(if found.matched { "true" } else { "false" }),
        ])
    })?;
    file.finish()
}
