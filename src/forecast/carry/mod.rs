//! Carry-over: what the jobs that are queued or running at the origin will still hold at each step ahead.
//!
//! A small network gives quantiles of each job's time to its start and to its end, from its age,
//! its request and its user's last jobs. Each quantile is then one scenario for that job.

mod ledger;

use rayon::prelude::*;

use crate::error::Result;
use crate::forecast::clock::Clock;
use crate::forecast::dataset::Dataset;
use crate::forecast::spec::Task;
use crate::ml::network::{Cell, Committee, Examples, Shape};
use crate::ml::stats;
use crate::trace::load::{LoadSum, Measure};
use crate::trace::records::Life;
use crate::trace::series::Grid;
use crate::trace::time::DAY;
use ledger::Cohort;
pub use ledger::{Ledger, MEMORY, Moment};

/// Equally likely scenarios.
pub const LEVELS: [f64; 8] = [0.0625, 0.1875, 0.3125, 0.4375, 0.5625, 0.6875, 0.8125, 0.9375];

/// The cell reads a summary of the user's last jobs. The two "steps" are the start and the end.
pub const SHAPE: Shape = Shape {
    cell: Cell::Rnn,
    patches: 1,
    patch: 8,
    hidden: 12,
    context: 16,
    horizon: 2,
    step: 1,
    head: 32,
    outputs: LEVELS.len(),
};

/// The cohorts that stand for one segment's jobs at one origin.
pub const COHORTS: usize = 16;
const MOST_EXAMPLES: usize = 200_000;

/// What is carried over into one step.
#[derive(Debug, Clone, Copy, Default)]
pub struct Carried {
    /// Expected to be queued or running, and to be running.
    pub held: f64,
    pub running: f64,
    /// One of those two, whichever the target counts.
    pub target: f64,
    /// Still running if the jobs now running all reach their requested time.
    pub by_limits: f64,
    /// What the target counted at the origin itself.
    pub present: f64,
}

/// Durations as the network sees them. Anything well past the horizon is the same.
#[derive(Clone, Copy)]
struct Ruler {
    unit: f64,
    longest: f64,
}

impl Ruler {
    fn new(task: &Task) -> Self {
        let span = (task.horizon as i64 * task.step) as f64;
        Self { unit: span / 8.0, longest: 1.25 * span }
    }

    fn encode(self, seconds: f64) -> f32 {
        (seconds.clamp(0.0, self.longest) / self.unit).ln_1p() as f32 - 1.2
    }

    fn decode(self, output: f32) -> i64 {
        (f64::from((output + 1.2).clamp(0.0, 5.0).exp_m1()) * self.unit) as i64
    }

    /// For durations that are not capped.
    fn log(self, seconds: f64) -> f32 {
        0.5 * ((seconds.max(0.0) + 30.0) / self.unit).ln() as f32
    }
}

fn inputs(cohort: &Cohort, moment: &Moment, task: &Task) -> [f32; 26] {
    let (ruler, entry, origin) = (Ruler::new(task), &cohort.entry, moment.origin);
    let start = entry.started_before(origin);
    let (age, waited) =
        ((origin - start.unwrap_or(origin)) as f64, (start.unwrap_or(origin) - entry.life.submit) as f64);
    let alike = || cohort.finished.iter().filter(|job| job.limit == entry.limit);
    let outlasting =
        stats::sorted(cohort.finished.iter().map(|job| job.run - age).filter(|&rest| rest > 0.0));
    let known = |value: Option<f32>| value.unwrap_or(0.0);
    let relative =
        |amount: f64| 0.4 * (amount / (moment.amounts[1] + cohort.amount) + 0.002).ln() as f32 + 1.0;
    let [sin, cos] = Clock::new(task, origin).wave(0, DAY).map(|value| value as f32);
    [
        cohort.finished.len() as f32 / 6.0,
        alike().count() as f32 / 6.0,
        outlasting.len() as f32 / 6.0,
        known(stats::quantile(&outlasting, 0.5).map(|rest| ruler.encode(rest))),
        known(alike().next_back().map(|job| ruler.encode(job.run - age))),
        known(
            stats::mean(cohort.finished.iter().filter_map(|job| Some((job.run / job.limit?).min(1.2))))
                .map(|used| 2.0 * used as f32),
        ),
        known(stats::mean(cohort.finished.iter().map(|job| job.wait)).map(|wait| ruler.log(wait))),
        known(cohort.finished.last().map(|job| ruler.log((origin - job.end) as f64))),
        f32::from(start.is_some()),
        ruler.log(age),
        ruler.log(waited),
        f32::from(entry.limit.is_some()),
        known(entry.limit.map(|limit| ruler.log(limit))),
        known(entry.limit.map(|limit| ruler.encode(limit - age))),
        known(entry.limit.map(|limit| (age / limit.max(1.0)).min(1.5) as f32)),
        known(
            stats::mean(cohort.finished.iter().map(|job| f64::from(ruler.log(job.run))))
                .map(|run| run as f32),
        ),
        relative(entry.amount),
        0.4 * cohort.jobs.ln() as f32,
        relative(cohort.ahead),
        relative(moment.amounts[0]),
        relative(cohort.user_amounts[0]),
        relative(cohort.user_amounts[1]),
        sin,
        cos,
        -1.0,
        1.0,
    ]
}

/// Examples from the moments whose outcome was known by the end of the data.
pub fn examples(moments: &[Moment], data: &Dataset) -> Examples {
    let Dataset { task, end, .. } = *data;
    let (ruler, mut examples) = (Ruler::new(task), Examples::new(SHAPE));
    let every =
        moments.iter().map(|moment| moment.cohorts.len()).sum::<usize>().div_ceil(MOST_EXAMPLES).max(1);
    for moment in moments.iter().step_by(every).filter(|moment| (end - moment.origin) as f64 >= ruler.longest)
    {
        for cohort in &moment.cohorts {
            let life = cohort.entry.life;
            let until = |time: Option<i64>| {
                ruler.encode(time.map_or(f64::INFINITY, |time| (time - moment.origin) as f64))
            };
            let start =
                cohort.entry.started_before(moment.origin).is_none().then(|| until(life.start.or(life.end)));
            let weight = cohort.amount / moment.amounts.iter().sum::<f64>();
            examples.push(
                &inputs(cohort, moment, task),
                [start, Some(until(life.end))].into_iter(),
                (weight.powf(0.75) * data.freshness(moment.origin)) as f32,
            );
        }
    }
    examples
}

/// For each moment and each segment, what is carried into each step.
pub fn predict(
    network: &Committee,
    moments: &[Moment],
    segments: usize,
    task: &Task,
) -> Result<Vec<Vec<Vec<Carried>>>> {
    let measure = task.target.load()?.measure;
    let some = |moments: &[Moment]| {
        let rows = moments
            .iter()
            .flat_map(|moment| moment.cohorts.iter().flat_map(|cohort| inputs(cohort, moment, task)));
        let outputs = network.predict(&rows.collect::<Vec<_>>());
        let mut outputs = outputs.chunks_exact(2 * LEVELS.len());
        moments.iter().map(|moment| add_up(moment, &mut outputs, segments, measure, task)).collect::<Vec<_>>()
    };
    Ok(match moments {
        [_] => some(moments),
        _ => moments.par_chunks(32).flat_map_iter(some).collect(),
    })
}

fn add_up<'a>(
    moment: &Moment,
    outputs: &mut impl Iterator<Item = &'a [f32]>,
    segments: usize,
    measure: Measure,
    task: &Task,
) -> Vec<Vec<Carried>> {
    let (ruler, origin) = (Ruler::new(task), moment.origin);
    let grid = Grid { start: origin, step: task.step, len: task.horizon };
    let mut sums = vec![
        [Measure::Demand, Measure::Usage, Measure::Usage]
            .map(|measure| LoadSum::new(measure, grid));
        segments
    ];
    let mut present = vec![0.0; segments];
    for (cohort, outputs) in moment.cohorts.iter().zip(outputs) {
        let [held, running, by_limits] = &mut sums[cohort.entry.segment];
        let started = cohort.entry.started_before(origin);
        if started.is_some() || measure == Measure::Demand {
            present[cohort.entry.segment] += cohort.amount;
        }
        for (&start, &end) in outputs.iter().zip(&outputs[LEVELS.len()..]) {
            let start = started.unwrap_or_else(|| origin + ruler.decode(start));
            let life = Life {
                submit: origin,
                start: Some(start),
                end: Some(origin + ruler.decode(end)),
                open: false,
            };
            held.add(life, cohort.amount / LEVELS.len() as f64);
            running.add(life, cohort.amount / LEVELS.len() as f64);
        }
        let end = started.zip(cohort.entry.limit).map(|(start, limit)| start.saturating_add(limit as i64));
        by_limits.add(Life { submit: origin, start: started, end, open: true }, cohort.amount);
    }
    let steps = |([held, running, by_limits], present): ([LoadSum; 3], f64)| {
        let steps = held.finish().zip(running.finish()).zip(by_limits.finish());
        let step = |((held, running), by_limits)| Carried {
            held,
            running,
            by_limits,
            present,
            target: if measure == Measure::Usage { running } else { held },
        };
        steps.map(step).collect()
    };
    sums.into_iter().zip(present).map(steps).collect()
}

pub fn is_any(carried: &[Carried]) -> bool {
    carried.iter().any(|step| step.held > 0.0)
}

/// What all segments carry together.
pub fn total(segments: &[Vec<Carried>]) -> Vec<Carried> {
    let sum =
        |ahead: usize, part: fn(&Carried) -> f64| segments.iter().map(|steps| part(&steps[ahead])).sum();
    let step = |ahead| Carried {
        held: sum(ahead, |step| step.held),
        running: sum(ahead, |step| step.running),
        target: sum(ahead, |step| step.target),
        by_limits: sum(ahead, |step| step.by_limits),
        present: sum(ahead, |step| step.present),
    };
    (0..segments[0].len()).map(step).collect()
}
