//! The thesis's own set-up of MICRAST: for each segment a tanh RNN of 100 units that reads five steps,
//! min-max scaled, and forecasts one step at a time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Replay;
use super::recent::{Recent, held};
use crate::error::Result;
use crate::extraction::segments::Segmentation;
use crate::forecast::dataset::Dataset;
use crate::forecast::history::{Channels, History, WINDOW};
use crate::forecast::segments::{self, divide};
use crate::forecast::spec::{Spec, Task};
use crate::ml::network::{self, Cell, Course, Device, Examples, Network, Pool, Schedule, Shape};
use crate::ml::rng;
use crate::progress::Share;

const READ: usize = 5;
const EXAMPLES: usize = 6000;
const SCHEDULE: Schedule = Schedule { steps: 400, rate: 0.005, decay: 0.0, jitter: 0.0 };

#[derive(Clone, Serialize, Deserialize)]
pub struct Thesis {
    pub segmentation: Segmentation,
    /// One for each segment.
    #[serde(skip)]
    pub networks: Vec<Arc<Network>>,
}

/// Every variable is forecast, so that all can be fed back. Each is one of the network's "steps".
pub fn shape(task: &Task) -> Shape {
    let variables = task.channels().count();
    Shape {
        cell: Cell::Rnn,
        patches: READ,
        patch: variables,
        hidden: 100,
        context: 0,
        horizon: variables,
        step: 1,
        head: 32,
        outputs: 1,
    }
}

/// The variables from 0 to 1 over the recent past, with gaps held.
struct Scaled {
    variables: Vec<Vec<f64>>,
    /// Each variable's lowest value and range.
    ranges: Vec<(f64, f64)>,
}

impl Scaled {
    fn new(recent: &Recent) -> Self {
        let range = |values: &Vec<f64>| {
            let low = values.iter().copied().fold(f64::INFINITY, f64::min);
            (low, (values.iter().copied().fold(low, f64::max) - low).max(1e-9))
        };
        let ranges: Vec<_> = recent.variables.iter().map(range).collect();
        let scale = |(values, (low, range)): (&Vec<f64>, &(f64, f64))| {
            held(values).iter().map(|value| (value - low) / range).collect()
        };
        Self { variables: recent.variables.iter().zip(&ranges).map(scale).collect(), ranges }
    }

    fn row(&self, t: usize) -> Vec<f32> {
        let window = (t as i64 - READ as i64..t as i64)
            .flat_map(|t| self.variables.iter().map(move |values| values[t.max(0) as usize] as f32));
        window.chain((0..self.variables.len()).map(|variable| variable as f32)).collect()
    }
}

impl Thesis {
    pub fn fit(spec: &Spec, data: &Dataset, share: Share) -> Result<Self> {
        let segmentation = segments::find(spec, data, share.part(0.1))?;
        let (task, count) = (data.task, segmentation.segments.len());
        let division = data
            .log()
            .map(|log| divide(log, &segmentation, task, data.series[0].1.grid(), &[]))
            .transpose()?;
        let mut examples = vec![Examples::new(shape(task)); count];
        let mut learn = |segment: usize, channels: &Channels, origin: i64| {
            let recent = Recent::new(channels, origin + task.step);
            if let Some(t) = recent.target().len().checked_sub(1) {
                let scaled = Scaled::new(&recent);
                let targets = scaled
                    .variables
                    .iter()
                    .zip(&recent.variables)
                    .map(|(values, real)| (!real[t].is_nan()).then_some(values[t] as f32));
                examples[segment].push(&scaled.row(t), targets, 1.0);
            }
        };
        for (series, origin) in data.origins(i64::MIN..data.end, WINDOW as usize, EXAMPLES, spec.seed) {
            let channels = &data.series[series].1;
            match &division {
                Some(division) => division
                    .groups
                    .iter()
                    .enumerate()
                    .for_each(|(segment, group)| learn(segment, &group.channels, origin)),
                None => learn(
                    segments::match_window(&segmentation, task, channels.target(), origin)
                        .map_or(0, |found| found.segment),
                    channels,
                    origin,
                ),
            }
        }
        let begin = |segment: usize| {
            let mut rng = rng(spec.seed, segment as u64);
            (Network::random(shape(task), &mut rng), rng)
        };
        let untrained: Vec<_> = (0..count).map(begin).collect();
        let courses = untrained.iter().zip(&examples).map(|((network, rng), examples)| {
            Course::new(network, &[Pool::whole(examples, 1.0)], SCHEDULE, rng.clone())
        });
        let networks = network::train(&courses.collect::<Vec<_>>(), &[0.5], Device::best(), share.part(0.9))?;
        Ok(Self { networks, segmentation })
    }

    /// The sum of the segments' forecasts.
    pub fn prepare<'a>(&'a self, history: &History, len: usize, task: &'a Task) -> Option<Replay<'a>> {
        let part = |segment: usize, channels: &Channels| {
            (&self.networks[segment], Recent::new(channels, history.origin))
        };
        let parts: Vec<_> = match &history.log {
            Some(log) => {
                let groups = divide(log, &self.segmentation, task, history.channels.grid(), &[]).ok()?.groups;
                groups.iter().enumerate().map(|(segment, group)| part(segment, &group.channels)).collect()
            }
            None => {
                let found = segments::match_window(
                    &self.segmentation,
                    task,
                    history.channels.target(),
                    history.origin,
                )?;
                vec![part(found.segment, &history.channels)]
            }
        };
        Some(Box::new(move |origin| {
            let mut total = vec![0.0; task.horizon];
            for (network, recent) in parts.iter().filter(|(_, recent)| recent.target().len() == len) {
                let mut scaled = Scaled::new(recent);
                scaled.variables.iter_mut().for_each(|values| values.truncate(origin));
                for (ahead, total) in total.iter_mut().enumerate() {
                    let next = network.predict(&scaled.row(origin + ahead));
                    scaled
                        .variables
                        .iter_mut()
                        .zip(&next)
                        .for_each(|(values, &next)| values.push(next.into()));
                    *total += recent.restore(scaled.ranges[0].0 + scaled.ranges[0].1 * f64::from(next[0]));
                }
            }
            total
        }))
    }
}
