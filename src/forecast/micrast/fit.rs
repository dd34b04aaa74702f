//! Trains MICRAST: segments first, then shared networks, then a copy of them tuned to each segment.

use rand::RngExt;
use rayon::prelude::*;

use super::features::Features;
use super::lessons::Lessons;
use super::regimen::{self, Phase, Regimen};
use super::{HABIT, Micrast, adds_up};
use crate::error::Result;
use crate::forecast::dataset::Dataset;
use crate::forecast::quantiles::{LEVELS, pinball};
use crate::forecast::segments::{self, Division};
use crate::forecast::spec::{Method, Spec};
use crate::forecast::{carry, fleet};
use crate::ml::network::{self, Committee, Device, Examples, Pool, Schedule};
use crate::ml::rng;
use crate::progress::Share;
use crate::trace::load::Measure;
use crate::trace::time::WEEK;

impl Micrast {
    pub fn fit(spec: &Spec, training: &Dataset, validation: &Dataset, share: Share) -> Result<Self> {
        let segmentation = segments::find(spec, training, share.part(0.05))?;
        let count = segmentation.segments.len();
        let arrivals = training.task.measure() == Some(Measure::Arrivals);
        let features = Features {
            weekdays: training.end - training.start() >= 4 * WEEK,
            carry_over: training.log().is_some() && !arrivals && spec.carry_over.unwrap_or(true),
            from_present: true,
            fleet: training.series.len() >= fleet::LEAST_SERIES && spec.method != Method::Rnn,
            analogues: training.log().is_none(),
        };
        let (units, members) = regimen::size(training);
        let shape = features.shape(training.task, spec.cell, units);
        let untrained = Self {
            shared: Committee::random(shape, members, spec.seed),
            own: Vec::new(),
            tuned: vec![count > 1; count],
            carry: features.carry_over.then(|| Committee::random(carry::SHAPE, 1, spec.seed)),
            load_shares: Vec::new(),
            habit: if arrivals && spec.method != Method::Rnn { HABIT } else { 0.0 },
            batches: spec.batches,
            device: Device::best(),
            seed: spec.seed,
            segmentation,
            features,
            shape,
            members,
        };
        let mut micrast =
            untrained.learn(training, Phase::First, share.part(0.95).stage("training networks"))?;
        if count > 1 {
            let origins = micrast.origins(validation, training.end..validation.end);
            let unseen =
                micrast.lessons(validation, &origins, micrast.divide(validation, &origins)?.as_ref())?;
            micrast.keep_what_helps(&unseen);
        }
        Ok(micrast)
    }

    pub fn refit(&self, data: &Dataset, share: Share) -> Result<Self> {
        self.clone().learn(data, Phase::Again, share)
    }

    fn divide(&self, data: &Dataset, origins: &[(usize, i64)]) -> Result<Option<Division>> {
        let origins: Vec<_> =
            origins.iter().filter(|_| self.carry.is_some()).map(|&(_, time)| time).collect();
        let divide =
            |log| segments::divide(log, &self.segmentation, data.task, data.series[0].1.grid(), &origins);
        let mut division = data.log().map(divide).transpose()?;
        for group in division.iter_mut().flat_map(|division| &mut division.groups) {
            group.channels = group.channels.clone().without(data.excluded);
        }
        Ok(division)
    }

    /// Trains the shared networks onward, and tunes a fresh copy to each segment that is to have its own.
    fn learn(mut self, data: &Dataset, phase: Phase, share: Share) -> Result<Self> {
        let regimen = Regimen::new(data, self.shape, self.batches);
        let mut seeds = rng(self.seed, 100 + phase as u64);
        let origins = self.origins(data, i64::MIN..data.end);
        let division = self.divide(data, &origins)?;
        if let (Some(carry), Some(division)) = (&self.carry, &division) {
            let examples = carry::examples(&division.moments, data);
            let pools = [Pool::whole(&examples, 1.0)];
            let schedule = Schedule { jitter: 0.0, ..regimen.schedule(phase, &pools) };
            let courses = carry.courses(&pools, schedule, seeds.random());
            self.carry =
                Some(Committee(network::train(&courses, &carry::LEVELS, self.device, share.part(0.1))?));
        }
        let lessons = self.lessons(data, &origins, division.as_ref())?;
        self.load_shares = load_shares(self.segments(), division.as_ref(), &lessons);
        drop(division);
        let variations = self.variations(data, regimen.varied_examples(), seeds.random());

        let train = |courses: Vec<_>, share| network::train(&courses, &LEVELS, self.device, share);
        // A job log's total is what gets served, so it has more of each batch than any one segment.
        let (wholes, parts): (Vec<_>, Vec<_>) =
            (0..lessons.examples.len()).partition(|&row| row < lessons.parts_from);
        let of_parts =
            if adds_up(data.task) { 0.7 } else { 0.5 } * regimen.real * f64::from(!parts.is_empty());
        let of_wholes = regimen.real - of_parts;
        let pools = [
            Pool::of(&lessons.examples, &wholes, of_wholes),
            Pool::of(&lessons.examples, &parts, of_parts),
            Pool::whole(&variations, 1.0 - (of_wholes + of_parts)),
        ];
        let courses = self.shared.courses(&pools, regimen.schedule(phase, &pools), seeds.random());
        let shared = Committee(train(courses, share.part(0.7))?);

        let seed: u64 = seeds.random();
        let tuning = |segment: usize| {
            let own = &lessons.of_segment[segment];
            let real = Regimen::real_in_tuning(own.len());
            let pools = [Pool::of(&lessons.examples, own, real), Pool::whole(&variations, 1.0 - real)];
            shared.courses(&pools, regimen.schedule(Phase::Tuning, &pools), seed ^ segment as u64)
        };
        let courses = (0..self.segments()).filter(|&segment| self.tuned[segment]).flat_map(tuning).collect();
        let mut trained = train(courses, share.part(0.2))?.into_iter();
        let own =
            |&tuned: &bool| Committee(trained.by_ref().take(if tuned { self.members } else { 0 }).collect());
        let own = self.tuned.iter().map(own).collect();
        Ok(Self { shared, own, ..self })
    }

    /// A segment keeps its own networks only if they beat the shared ones.
    fn keep_what_helps(&mut self, unseen: &Lessons) {
        let helps = |segment: usize| {
            let examples = unseen.examples.select(unseen.of_segment[segment].iter().copied());
            self.tuned[segment] && loss(&self.own[segment], &examples) < loss(&self.shared, &examples)
        };
        self.tuned = (0..self.segments()).into_par_iter().map(helps).collect();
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
