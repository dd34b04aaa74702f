//! Trains MICRAST: segments first, then shared networks, then a copy of them tuned to each segment.

use rand::RngExt;
use rayon::prelude::*;

use super::Micrast;
use super::features::Features;
use super::lessons::Lessons;
use crate::error::Result;
use crate::forecast::carry;
use crate::forecast::dataset::Dataset;
use crate::forecast::quantiles::{LEVELS, pinball};
use crate::forecast::segments::{self, Division};
use crate::forecast::spec::Spec;
use crate::ml::network::{Committee, Device, Examples, Pool, Schedule};
use crate::ml::rng;
use crate::progress::Share;
use crate::trace::load::Measure;
use crate::trace::time::WEEK;

/// The networks that are averaged.
pub const MEMBERS: usize = 2;

/// How long and how fast to train.
#[derive(Clone, Copy)]
struct Effort {
    most_steps: usize,
    rate: f64,
}

/// Small data sets stop after this many passes.
const MOST_PASSES: usize = 6;

impl Micrast {
    pub fn fit(spec: &Spec, training: &Dataset, validation: &Dataset, share: Share) -> Result<Self> {
        let segmentation = segments::find(spec, training, share.part(0.05))?;
        let count = segmentation.segments.len();
        let carries = training.log().is_some() && training.task.target.load()?.measure != Measure::Arrivals;
        let features = Features {
            weekdays: training.end - training.start() >= 4 * WEEK,
            carry_over: carries && spec.carry_over.unwrap_or(true),
        };
        let shape = features.shape(training.task, spec.cell);
        let untrained = Self {
            shared: Committee::random(shape, 2, spec.seed),
            own: Vec::new(),
            tuned: vec![count > 1 && 1.0 > 0.0; count],
            carry: features.carry_over.then(|| Committee::random(carry::SHAPE, 1, spec.seed)),
            load_shares: Vec::new(),
            device: Device::best(),
            seed: spec.seed,
            segmentation,
            features,
            shape,
        };
        let effort = Effort { most_steps: 800, rate: 0.01 };
        let mut micrast = untrained.learn(training, effort, share.part(0.95).stage("training networks"))?;
        if count > 1 {
            let origins = micrast.origins(validation, training.end..validation.end);
            let unseen =
                micrast.lessons(validation, &origins, micrast.divide(validation, &origins)?.as_ref())?;
            micrast.keep_what_helps(&unseen);
        }
        Ok(micrast)
    }

    pub fn refit(&self, data: &Dataset, share: Share) -> Result<Self> {
        self.clone().learn(data, Effort { most_steps: 400, rate: 0.005 }, share)
    }

    fn divide(&self, data: &Dataset, origins: &[(usize, i64)]) -> Result<Option<Division>> {
        let origins: Vec<_> =
            origins.iter().filter(|_| self.carry.is_some()).map(|&(_, time)| time).collect();
        let divide =
            |log| segments::divide(log, &self.segmentation, data.task, data.series[0].1.grid(), &origins);
        data.log().map(divide).transpose()
    }

    /// Trains the shared networks onward, and tunes a fresh copy to each segment that is to have its own.
    fn learn(mut self, data: &Dataset, effort: Effort, share: Share) -> Result<Self> {
        let mut seeds = rng(self.seed, effort.most_steps as u64);
        let origins = self.origins(data, i64::MIN..data.end);
        let division = self.divide(data, &origins)?;
        if let (Some(carry), Some(division)) = (&self.carry, &division) {
            let examples = carry::examples(&division.moments, data.task, data.end);
            let pools = [Pool::whole(&examples, 1.0)];
            let schedule = Schedule { jitter: 0.0 as f32, decay: 0.1, ..self.schedule(effort, &pools) };
            self.carry =
                Some(carry.train(&pools, &carry::LEVELS, schedule, seeds.random(), share.part(0.1))?);
        }
        let lessons = self.lessons(data, &origins, division.as_ref())?;
        self.load_shares = load_shares(self.segments(), division.as_ref(), &lessons);
        drop(division);
        let variations = self.variations(data, seeds.random());

        // The less real data there is, the more the variations count.
        let train = |from: &Committee, real: &[Pool], effort, seed, share| {
            let varied = Pool::whole(&variations, 1.0 - real.iter().map(|pool| pool.share).sum::<f64>());
            let pools = [real, &[varied]].concat();
            from.train(&pools, &LEVELS, self.schedule(effort, &pools), seed, share)
        };
        let steps = data.series.iter().map(|(_, channels)| channels.grid().len as f64).sum::<f64>();
        let real = steps / (steps + if data.log().is_some() { 5000.0 } else { 10000.0 });
        let (wholes, parts): (Vec<_>, Vec<_>) =
            (0..lessons.examples.len()).partition(|&row| row < lessons.parts_from);
        let of_parts = if parts.is_empty() { 0.0 } else { 0.5 * real };
        let pools = [
            Pool::of(&lessons.examples, &wholes, real - of_parts),
            Pool::of(&lessons.examples, &parts, of_parts),
        ];
        let shared = train(&self.shared, &pools, effort, seeds.random(), share.part(0.7))?;

        let seed: u64 = seeds.random();
        let tune = |segment: usize| {
            let share = share.part(0.2).one_of(self.segments());
            if !self.tuned[segment] {
                return share.done().map(|()| Committee::default());
            }
            let own = &lessons.of_segment[segment];
            let part = own.len() as f64 / (own.len() as f64 + 2000.0);
            let effort = Effort { most_steps: 100, rate: 0.002 };
            train(&shared, &[Pool::of(&lessons.examples, own, part)], effort, seed ^ segment as u64, share)
        };
        let own = (0..self.segments()).into_par_iter().map(tune).collect::<Result<_>>()?;
        Ok(Self { shared, own, ..self })
    }

    /// A segment keeps its own networks only if they beat the shared ones.
    fn keep_what_helps(&mut self, unseen: &Lessons) {
        let helps = |segment: usize| {
            let examples = unseen.examples.select(unseen.of_segment[segment].iter().copied());
            self.tuned[segment] && loss(&self.own[segment], &examples) < 1.0 * loss(&self.shared, &examples)
        };
        self.tuned = (0..self.segments()).into_par_iter().map(helps).collect();
    }

    fn schedule(&self, effort: Effort, pools: &[Pool]) -> Schedule {
        let examples: usize = pools.iter().map(Pool::len).sum();
        let steps =
            (MOST_PASSES * examples / self.shape.batch()).clamp(effort.most_steps / 8, effort.most_steps);
        Schedule { steps, rate: effort.rate, decay: 0.1, jitter: 0.3 as f32, device: self.device }
    }
}

/// Each segment's share of a job log's load, or of the windows of metrics.
fn load_shares(segments: usize, division: Option<&Division>, lessons: &Lessons) -> Vec<f64> {
    let load = |segment: usize| match division {
        Some(division) => division.groups[segment].channels.target().values().sum(),
        None => lessons.of_segment[segment].len() as f64,
    };
    let total: f64 = (0..segments).map(load).sum();
    (0..segments)
        .map(|segment| if total > 0.0 { load(segment) / total } else { 1.0 / segments as f64 })
        .collect()
}

fn loss(committee: &Committee, examples: &Examples) -> f64 {
    let outputs = committee.predict(&examples.inputs);
    let steps = outputs.chunks_exact(LEVELS.len()).zip(&examples.targets).zip(&examples.weights);
    let step_loss = |outputs: &[f32], target: f32| -> f64 {
        outputs.iter().zip(LEVELS).map(|(&output, level)| pinball(level, output.into(), target.into())).sum()
    };
    steps.map(|((outputs, &target), &weight)| f64::from(weight) * step_loss(outputs, target)).sum()
}
