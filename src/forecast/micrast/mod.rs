//! MICRAST: a recurrent network for each usage pattern, chosen by matching centroids.

mod analogues;
mod cycle;
mod features;
mod fit;
mod fleet;
mod frame;
mod lessons;
mod profile;
mod regimen;
mod season;
mod summary;
mod variants;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::extraction::segments::{Match, Segmentation};
use crate::forecast::carry::{self, Carried};
use crate::forecast::forecaster::{Answer, Unable};
use crate::forecast::history::{Channels, History, Past, lookback};
use crate::forecast::quantiles::{DECILES, Quantiles, Step, blend, centre};
use crate::forecast::segments::{self, Division};
use crate::forecast::spec::Task;
use crate::ml::network::{Committee, Device, Network, Shape};
use crate::trace::load::Measure;
use features::{Encoded, Features, View};
pub use summary::Summary;

/// How far a job log's total moves towards the sum of its segments.
const PULL: f64 = 0.4;
/// The weekly profile's share in the total of arrivals. They follow people's habits more than the last few hours.
const HABIT: f64 = 0.5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Micrast {
    segmentation: Segmentation,
    load_shares: Vec<f64>,
    features: Features,
    shape: Shape,
    /// The networks that are averaged.
    #[serde(default = "members_in_format_1")]
    members: usize,
    /// For each segment, whether it has networks of its own.
    tuned: Vec<bool>,
    #[serde(skip)]
    shared: Committee,
    /// For each segment; empty unless it is `tuned`.
    #[serde(skip)]
    own: Vec<Committee>,
    /// What gives the carry-over, if that is an input.
    #[serde(skip)]
    carry: Option<Committee>,
    /// The weekly profile's share in the total.
    #[serde(default)]
    habit: f64,
    /// If the request set them.
    batches: Option<usize>,
    device: Device,
    seed: u64,
}

fn members_in_format_1() -> usize {
    2
}

/// The forecast of one incoming segment.
#[derive(Clone)]
pub struct Part {
    pub found: Match,
    pub id: usize,
    pub label: String,
    /// Whether the segment's own network answered, and not the shared one.
    pub own_network: bool,
    /// Whether it has jobs that are expected to go on.
    pub carries: bool,
    pub quantiles: Quantiles,
}

impl Micrast {
    pub fn forecast(&self, history: &History, task: &Task) -> Result<Answer, Unable> {
        history.past().check()?;
        let (origin, grid) = (history.origin, history.channels.grid().last(lookback(task.step)));
        // What was queued or running is known only where the data reaches the origin.
        let origins = Some(origin).filter(|_| self.carry.is_some() && origin == grid.end());
        let division = history
            .log
            .as_ref()
            .map(|log| segments::divide(log, &self.segmentation, task, grid, origins.as_slice()));
        let division = division.transpose().map_err(|error| error.detail)?;
        let carried = division
            .as_ref()
            .map(|division| self.carried(division, task))
            .transpose()
            .map_err(|error| error.detail)?;
        let carried = carried.and_then(|mut moments| moments.pop());

        let has_own = |found: &Match| found.matched && self.tuned[found.segment];
        let run = |found: Option<Match>, channels: &Channels, carried: Option<&[Carried]>, is_part| {
            let inputs = channels.0[1..].iter().map(|input| Some(Past::new(input, origin))).collect();
            let view = View {
                origin,
                target: Past::new(channels.target(), origin),
                inputs,
                carried,
                companion: history.companion.as_ref(),
                is_part,
            };
            let network = found.filter(has_own).map_or(&self.shared, |found| &self.own[found.segment]);
            Ok::<_, Unable>(match self.features.encode(&view, task).ok_or("nothing was observed lately")? {
                Encoded::Flat(value) => Quantiles::constant(value, task.horizon),
                Encoded::Row(frame, row) => frame.decode(&network.predict(&row)),
            })
        };
        let part = |found: Match, quantiles| Part {
            id: self.segmentation.segments[found.segment].id,
            label: self.segmentation.segments[found.segment].label.clone(),
            own_network: has_own(&found),
            carries: carried.as_ref().is_some_and(|segments| carry::is_any(&segments[found.segment])),
            found,
            quantiles,
        };

        let found = segments::match_window(&self.segmentation, task, history.channels.target(), origin);
        let total = run(found, &history.channels, carried.as_deref().map(carry::total).as_deref(), false)?;
        let total = self.with_habit(total, history, task);
        let from_present = self.features.from_present && carried.is_some();
        let Some(division) = division.filter(|_| self.segments() > 1) else {
            return Ok(Answer {
                parts: found.map(|found| part(found, total.clone())).into_iter().collect(),
                total,
                from_present,
            });
        };
        let mut parts = Vec::new();
        for (index, group) in division.groups.iter().enumerate() {
            let Some(found) = group.found else { continue };
            let carried = carried.as_ref().map(|segments| segments[index].as_slice());
            parts.push(part(found, run(Some(found), &group.channels, carried, true)?));
        }
        Ok(Answer {
            total: if adds_up(task) { reconcile(total, &parts) } else { total },
            parts,
            from_present,
        })
    }

    pub fn reads_fleet(&self) -> bool {
        self.features.fleet
    }

    fn with_habit(&self, mut total: Quantiles, history: &History, task: &Task) -> Quantiles {
        if self.habit > 0.0
            && let Some(usual) = profile::forecast(history, task)
        {
            total.tidy(f64::NEG_INFINITY);
            for (step, usual) in total.0.iter_mut().zip(&usual.0) {
                *step = blend([(&*step, 1.0 - self.habit), (usual, self.habit)]);
            }
        }
        total
    }

    /// For each of a division's moments and each segment, what is carried into each step.
    fn carried(&self, division: &Division, task: &Task) -> Result<Vec<Vec<Vec<Carried>>>> {
        self.carry.as_ref().map_or(Ok(Vec::new()), |network| {
            carry::predict(network, &division.moments, self.segments(), task)
        })
    }

    fn segments(&self) -> usize {
        self.segmentation.segments.len()
    }

    pub fn networks(&self) -> Vec<&Network> {
        let own = self.own.iter().zip(&self.tuned).filter(|(_, tuned)| **tuned).map(|(own, _)| own);
        self.carry
            .iter()
            .chain([&self.shared])
            .chain(own)
            .flat_map(|committee| &committee.0)
            .map(AsRef::as_ref)
            .collect()
    }

    /// Takes back what `networks` gave, from a reader of each in turn.
    pub fn load_networks(&mut self, next: &mut impl FnMut(Shape) -> Result<Arc<Network>>) -> Result<()> {
        let mut committee =
            |shape, members| (0..members).map(|_| next(shape)).collect::<Result<_>>().map(Committee);
        self.carry = self.features.carry_over.then(|| committee(carry::SHAPE, 1)).transpose()?;
        self.shared = committee(self.shape, self.members)?;
        self.own = self
            .tuned
            .iter()
            .map(|&tuned| committee(self.shape, if tuned { self.members } else { 0 }))
            .collect::<Result<_>>()?;
        Ok(())
    }
}

/// Running jobs compete for one machine and arrivals come in bursts, so only demand is well told by its parts.
fn adds_up(task: &Task) -> bool {
    task.measure() == Some(Measure::Demand)
}

/// Quantiles do not add up, so the total keeps its own spread, and moves towards the sum of the parts.
fn reconcile(mut total: Quantiles, parts: &[Part]) -> Quantiles {
    let mean = |step: &Step| centre(&step.map(|value| value.max(0.0)));
    for (ahead, step) in total.0.iter_mut().enumerate().filter(|(_, step)| step.first() != step.last()) {
        let sum: f64 = parts.iter().map(|part| mean(&part.quantiles.0[ahead])).sum();
        // One wild segment must not drag the total outside its own band.
        let (low, high) = (step[DECILES.start + 1], step[DECILES.end - 2]);
        let shift = PULL * (sum.min(high).max(low).max(0.0) - mean(step));
        step.iter_mut().for_each(|value| *value += shift);
    }
    total
}
