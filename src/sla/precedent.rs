//! The features that judge a job by precedent: the whole record of its kind, and its user's most similar jobs.

use super::features::Layer;
use super::history::{History, Past, Request};
use super::outcome::Outcome;
use super::recent::{NEAR_LIMIT, Sink};
use super::tally::KINDS;
use crate::trace::time::{DAY, HOUR};

/// How many of the user's ended jobs are compared, and how much of its weight each keeps with every later one.
const COMPARED: usize = 60;
const KEEP: f64 = 0.95;

pub const RECENT_RATE: &str = "similar.failure_rate_days";
/// A rate, and the jobs that it is of.
pub const FRESH: [&str; 2] = ["similar.failure_rate_minutes", "similar.jobs_minutes"];

/// An earlier job of the same user.
struct Precedent {
    /// By its place and its likeness; then fading too over an hour, over two days, and over two minutes.
    weights: [f64; 4],
    burst: f64,
    failed: f64,
    run: f64,
    /// The share of its own time limit that it used, or 0 with no limit.
    used: f64,
}

impl Precedent {
    fn new(job: &Request, past: &Past, place: usize) -> Self {
        // An unknown number counts as 1.
        let apart =
            |of: fn(&Request) -> f32| f64::from((of(job).max(1.0) / of(&past.request).max(1.0)).ln().abs());
        let distance = 1.5 * apart(|request| request.limit)
            + 0.5 * apart(|request| request.processors)
            + f64::from(job.queue != past.request.queue);
        let (weight, age) = (KEEP.powi(place as i32) * (-distance).exp(), (job.submit - past.end) as f64);
        let (run, limit) = (past.run_time().unwrap_or(0.0), f64::from(past.request.limit));
        Self {
            weights: [f64::INFINITY, HOUR as f64, 2.0 * DAY as f64, 120.0]
                .map(|span| weight / (1.0 + age / span)),
            burst: past.weight.into(),
            failed: f64::from(past.outcome == Outcome::Violated),
            run,
            used: if limit > 0.0 { (run / limit).min(1.1) } else { 0.0 },
        }
    }
}

pub fn describe(job: &Request, history: &History, sink: &mut impl Sink) {
    let counts = history.tallies.before(job);
    let priors = counts[0].map(|count| count.rate(0.25));
    for (kind, [jobs, bursts]) in KINDS.into_iter().zip(counts).skip(1) {
        let layer = if kind.starts_with("any") { Layer::Cluster } else { Layer::User };
        sink(layer, kind, "failure_rate_ever", jobs.rate(priors[0]));
        sink(layer, kind, "failure_rate_by_burst", bursts.rate(priors[1]));
    }

    let judged = history
        .of(job.user)
        .ended(job.submit)
        .take(2 * COMPARED)
        .filter(|past| past.outcome.label().is_some());
    let precedents: Vec<_> =
        judged.take(COMPARED).enumerate().map(|(place, past)| Precedent::new(job, past, place)).collect();
    // Each mean starts from a guess, which has a little weight of its own.
    let mean = |term: &dyn Fn(&Precedent) -> (f64, f64), (trust, guess): (f64, f64)| {
        let add = |(total, sum), (weight, value): (f64, f64)| (total + weight, sum + weight * value);
        let (total, sum) = precedents.iter().map(term).fold((trust, trust * guess), add);
        sum / total
    };
    let (usual, limit) = (counts[1][1].rate(priors[1]), f64::from(job.limit.max(1.0)));
    let share = |past: &Precedent| (past.run / limit + 0.01).ln();
    let stopped = |past: &Precedent| f64::from(past.used >= NEAR_LIMIT);
    let features = [
        ("failure_rate", mean(&|past| (past.weights[0], past.failed), (0.3, usual))),
        ("failure_rate_hour", mean(&|past| (past.weights[1], past.failed), (0.2, usual))),
        ("failure_rate_days", mean(&|past| (past.weights[2], past.failed), (0.2, usual))),
        ("failure_rate_by_burst", mean(&|past| (past.weights[2] * past.burst, past.failed), (0.2, usual))),
        ("timeout_rate", mean(&|past| (past.weights[2], past.failed * stopped(past)), (0.2, usual / 2.0))),
        (
            "crash_rate",
            mean(&|past| (past.weights[2], past.failed * (1.0 - stopped(past))), (0.2, usual / 2.0)),
        ),
        ("jobs", precedents.iter().map(|past| past.weights[2]).sum()),
        ("log_run_time", mean(&|past| (past.weights[2], past.run.ln_1p()), (0.1, 7.0))),
        ("log_run_time_over_limit", mean(&|past| (past.weights[2], share(past)), (0.1, -1.5))),
        ("log_run_time_over_limit_hour", mean(&|past| (past.weights[1], share(past)), (0.02, -1.5))),
        ("run_time_over_limit", mean(&|past| (past.weights[2], (past.run / limit).min(1.1)), (0.1, 0.4))),
        ("limit_used", mean(&|past| (past.weights[2], past.used), (0.1, 0.4))),
    ];
    features.into_iter().for_each(|(name, value)| sink(Layer::User, "similar", name, value));
    sink(Layer::User, "user", "last_limit_used", precedents.first().map_or(f64::NAN, |past| past.used));
    sink(
        Layer::User,
        "similar",
        "failure_rate_minutes",
        mean(&|past| (past.weights[3], past.failed), (0.05, usual)),
    );
    sink(Layer::User, "similar", "jobs_minutes", precedents.iter().map(|past| past.weights[3]).sum());
}
