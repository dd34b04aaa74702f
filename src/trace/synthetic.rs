//! Generated traces with realistic users and rhythms, for the demo, tests and benchmarks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::f64::consts::TAU;
use std::io::{self, Write};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::trace::time::{DAY, HOUR, weekday};

pub struct Recipe {
    /// When the trace ends.
    pub end: i64,
    pub days: i64,
    /// Users of a job log, or series of metrics.
    pub size: usize,
    pub seed: u64,
}

/// A kind of user.
struct Habit {
    queue: &'static str,
    processors: &'static [u32],
    limits_in_hours: &'static [f64],
    /// Sittings in an hour at the busiest time, and the most jobs in one.
    rate: f64,
    burst: u32,
    /// The busiest hour, and how much activity is left at weekends.
    peak: f64,
    weekend: f64,
}

const HABITS: [Habit; 4] = [
    Habit {
        queue: "debug",
        processors: &[1, 2, 4],
        limits_in_hours: &[0.25, 0.5, 1.0],
        rate: 2.0,
        burst: 2,
        peak: 14.0,
        weekend: 0.1,
    },
    Habit {
        queue: "serial",
        processors: &[1],
        limits_in_hours: &[2.0, 4.0],
        rate: 0.15,
        burst: 40,
        peak: 11.0,
        weekend: 0.3,
    },
    Habit {
        queue: "nightly",
        processors: &[16, 32],
        limits_in_hours: &[4.0, 6.0],
        rate: 0.5,
        burst: 3,
        peak: 1.0,
        weekend: 1.0,
    },
    Habit {
        queue: "parallel",
        processors: &[64, 128, 256],
        limits_in_hours: &[8.0, 12.0, 24.0],
        rate: 0.12,
        burst: 1,
        peak: 16.0,
        weekend: 0.25,
    },
];

/// Activity from 0 to 1, with a daily peak and quieter weekends.
fn rhythm(time: i64, peak: f64, weekend: f64) -> f64 {
    let hour = time.rem_euclid(DAY) as f64 / HOUR as f64;
    let is_weekend = weekday(time) >= 5;
    (2.0 * ((TAU * (hour - peak) / 24.0).cos() - 1.0)).exp() * if is_weekend { weekend } else { 1.0 }
}

/// Writes a job log as it would be exported at its end, with some jobs still queued or running.
pub fn jobs(recipe: &Recipe, out: &mut impl Write) -> io::Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(recipe.seed);
    let keenness: Vec<f64> = (0..recipe.size).map(|_| rng.random_range(0.3..1.7)).collect();
    let mut cluster = Cluster { free: 256.max(recipe.size as u32 * 50), ..Cluster::default() };
    let mut id = 0;
    writeln!(out, "job_id,submit,start,end,processors,requested_time,user,queue,state")?;
    for minute in (recipe.end - recipe.days * DAY..recipe.end).step_by(60) {
        let rates =
            HABITS.each_ref().map(|habit| habit.rate / 60.0 * rhythm(minute, habit.peak, habit.weekend));
        for (user, keenness) in keenness.iter().enumerate() {
            let habit = &HABITS[user % HABITS.len()];
            if !rng.random_bool(keenness * rates[user % HABITS.len()]) {
                continue;
            }
            let processors = habit.processors[rng.random_range(0..habit.processors.len())];
            let limit =
                habit.limits_in_hours[user / HABITS.len() % habit.limits_in_hours.len()] * HOUR as f64;
            let submit = (minute + rng.random_range(0..60)).min(recipe.end - 1);
            for _ in 0..rng.random_range(1..=habit.burst) {
                let fails = rng.random_bool(0.02 + 0.03 * (user % 5) as f64);
                let length = (limit * rng.random_range(if fails { 0.01..0.1 } else { 0.3..0.95 })) as i64;
                let start = cluster.schedule(submit, processors, length);
                let state = match (start < recipe.end, start + length < recipe.end) {
                    (false, _) => "PENDING",
                    (_, false) => "RUNNING",
                    _ if fails => "FAILED",
                    _ => "COMPLETED",
                };
                let [start, end] = [start, start + length]
                    .map(|t| if t < recipe.end { t.to_string() } else { String::new() });
                id += 1;
                writeln!(
                    out,
                    "{id},{submit},{start},{end},{processors},{limit},user{user:02},{},{state}",
                    habit.queue
                )?;
            }
        }
    }
    Ok(())
}

/// A first-come, first-served scheduler.
#[derive(Default)]
struct Cluster {
    free: u32,
    now: i64,
    running: BinaryHeap<Reverse<(i64, u32)>>,
}

impl Cluster {
    fn schedule(&mut self, submit: i64, processors: u32, length: i64) -> i64 {
        self.now = self.now.max(submit);
        while let Some(&Reverse((end, held))) = self.running.peek()
            && (end <= self.now || self.free < processors)
        {
            self.running.pop();
            self.now = self.now.max(end);
            self.free += held;
        }
        self.free -= processors;
        self.running.push(Reverse((self.now + length, processors)));
        self.now
    }
}

/// Writes the CPU and memory of a fleet of web servers, batch workers and idle machines, every five minutes.
pub fn metrics(recipe: &Recipe, out: &mut impl Write) -> io::Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(recipe.seed);
    let end = recipe.end - recipe.end.rem_euclid(300);
    writeln!(out, "timestamp,series,cpu,memory")?;
    for machine in 0..recipe.size {
        let (level, peak) = (rng.random_range(20.0..70.0), rng.random_range(12.0..18.0));
        let (mut drift, mut memory) = (0.0, level);
        for time in (end - recipe.days * DAY..end).step_by(300) {
            let [shock, noise]: [f64; 2] = [rng.sample(StandardNormal), rng.sample(StandardNormal)];
            drift = 0.95 * drift + 0.02 * shock;
            let shape = match machine % 3 {
                0 => 0.2 + rhythm(time, peak, 0.6),
                1 => 0.1 + f64::from(time.rem_euclid(2 * HOUR) < 1500),
                _ => 0.05,
            };
            let cpu = level * shape * (drift + 0.05 * noise).exp();
            memory += 0.1 * (level + cpu - memory);
            writeln!(out, "{time},vm{machine},{cpu:.2},{memory:.2}")?;
        }
    }
    Ok(())
}
