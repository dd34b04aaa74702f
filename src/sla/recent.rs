//! The features that come from what had happened before a job's submit.
//!
//! Failures come in runs: a user who is debugging, a script that outgrew its time limit, a sick machine.
//! So these ask how lately, and how often, jobs like this one have failed, at several degrees of likeness.

use super::features::Layer;
use super::history::{History, Past, Request};
use super::outcome::Outcome;
use crate::trace::time::HOUR;

/// How many jobs back any feature looks, which bounds the cost of a prediction.
const WINDOW: usize = 200;
/// How much of its weight a job keeps with each later one: memories of about 2, 10 and 100 jobs.
const MEMORIES: [(&str, f64); 3] =
    [("failure_rate_short", 0.5), ("failure_rate_medium", 0.9), ("failure_rate_long", 0.99)];
/// A job that ran this share of a time limit was probably stopped by it.
pub const NEAR_LIMIT: f64 = 0.95;

pub const LAST_FAILED: &str = "user.last_failed";

/// Takes each feature's layer, group, name and value, which is NaN where there is nothing to go on.
pub trait Sink: FnMut(Layer, &'static str, &'static str, f64) {}
impl<T: FnMut(Layer, &'static str, &'static str, f64)> Sink for T {}

pub fn describe(job: &Request, history: &History, sink: &mut impl Sink) {
    let everyone = history.everyone.ended(job.submit).take(WINDOW);
    let base = rates(everyone.clone(), 0.0);
    let queue = rates(everyone.filter(|past| past.request.queue == job.queue), base[2]);
    for (group, rates) in [("cluster", base), ("queue", queue)] {
        (1..3).for_each(|memory| sink(Layer::Cluster, group, MEMORIES[memory].0, rates[memory]));
    }

    let diary = history.of(job.user);
    let ended = diary.ended(job.submit).take(WINDOW);
    let own = track_record("user", job, ended.clone(), base[2], sink);
    let likenesses: [(_, Likeness); 4] = [
        ("same_request", same_request),
        ("same_limit", same_limit),
        ("same_size", same_size),
        // A caller who does not know the program is judged by all the user's jobs.
        ("same_program", |job, past| job.program.is_none_or(|_| job.program == past.program)),
    ];
    for (group, is_like) in likenesses {
        track_record(group, job, ended.clone().filter(|past| is_like(job, &past.request)), own, sink);
    }

    let mut user = |name, value: Option<f64>| sink(Layer::User, "user", name, value.unwrap_or(f64::NAN));
    let since = |outcome| ended.clone().find(|past| past.outcome == outcome).map(|past| age(job, past.end));
    user("seconds_since_failure", since(Outcome::Violated));
    user("seconds_since_success", since(Outcome::Fulfilled));
    let withdrawn = ended.clone().map(|past| f64::from(past.outcome == Outcome::Other));
    user("cancel_rate", fading(withdrawn, MEMORIES[1].1, None));
    activity(job, diary.submitted(job.submit).take(WINDOW), &mut user);
}

type Likeness = fn(&Request, &Request) -> bool;

fn same_size(a: &Request, b: &Request) -> bool {
    a.processors.total_cmp(&b.processors).is_eq()
}

/// Where jobs name no time limit, their queue sets it.
fn same_limit(a: &Request, b: &Request) -> bool {
    a.limit.total_cmp(&b.limit).is_eq() && a.queue == b.queue
}

fn same_request(a: &Request, b: &Request) -> bool {
    same_size(a, b) && same_limit(a, b)
}

/// How some of the user's ended jobs fared. Returns their long failure rate.
fn track_record<'a>(
    group: &'static str,
    job: &Request,
    ended: impl Iterator<Item = &'a Past>,
    prior: f64,
    sink: &mut impl Sink,
) -> f64 {
    let judged: Vec<_> = ended.filter(|past| past.outcome.label().is_some()).collect();
    let mut emit = |name, value: Option<f64>| sink(Layer::User, group, name, value.unwrap_or(f64::NAN));
    let rates = rates(judged.iter().copied(), prior);
    MEMORIES.iter().zip(rates).for_each(|((name, _), rate)| emit(name, Some(rate)));
    let (last, limit) = (judged.first(), f64::from(job.limit));
    emit("jobs", Some(judged.len() as f64));
    emit("last_failed", last.and_then(|last| last.outcome.label()).map(f64::from));
    emit("seconds_since_end", last.map(|last| age(job, last.end)));
    emit("last_run_time", last.and_then(|last| last.run_time()));
    emit(
        "last_run_time_over_limit",
        last.and_then(|last| Some(last.run_time()? / limit.max(1.0))).filter(|_| limit > 0.0),
    );
    let too_long =
        judged.iter().filter_map(|past| past.run_time()).map(|run| f64::from(run >= NEAR_LIMIT * limit));
    emit("overrun_rate", fading(too_long, MEMORIES[1].1, None));
    rates[2]
}

/// What the user has lately submitted, much of which has no outcome yet.
fn activity(
    job: &Request,
    submitted: impl Iterator<Item = Past> + Clone,
    emit: &mut impl FnMut(&'static str, Option<f64>),
) {
    let submitted: Vec<_> = submitted.collect();
    let count =
        |test: &dyn Fn(&Past) -> bool| Some(submitted.iter().filter(|past| test(past)).count() as f64);
    let is_running = |past: &Past| past.start < i64::MAX && past.end == i64::MAX;
    emit("submitted_last_hour", count(&|past| past.request.submit >= job.submit - HOUR));
    emit("waiting", count(&|past| past.start == i64::MAX && past.end == i64::MAX));
    emit("running", count(&is_running));
    let repeats = submitted.iter().take_while(|past| same_request(job, &past.request));
    emit("repeats_of_request", Some(repeats.count() as f64));
    // Failures tend to come early, so a like job that is still running is good news.
    let survivor = submitted.iter().find(|past| is_running(past) && same_request(job, &past.request));
    emit("seconds_like_job_has_run", survivor.map(|past| age(job, past.start)));
    let failures = || submitted.iter().map(|past| f64::from(past.outcome == Outcome::Violated));
    emit("submitted_and_failed_short", fading(failures(), MEMORIES[0].1, None));
    emit("submitted_and_failed_medium", fading(failures(), MEMORIES[1].1, None));

    let previous = submitted.first();
    let change = |of: fn(&Request) -> f32| previous.map(|past| f64::from(of(job) / of(&past.request)));
    emit("seconds_since_submit", previous.map(|past| age(job, past.request.submit)));
    emit("previous_failed", previous.and_then(|past| past.outcome.label()).map(f64::from));
    emit("limit_over_previous", change(|request| request.limit).filter(|ratio| ratio.is_finite()));
    emit("size_over_previous", change(|request| request.processors).filter(|ratio| ratio.is_finite()));
}

/// The failure rate under each memory. The prior counts as one more job, the oldest.
fn rates<'a>(ended: impl Iterator<Item = &'a Past> + Clone, prior: f64) -> [f64; 3] {
    let failures = ended.filter_map(|past| past.outcome.label()).map(f64::from);
    MEMORIES.map(|(_, keep)| fading(failures.clone(), keep, Some(prior)).unwrap_or(prior))
}

/// A mean in which each value weighs `keep` times the one before, until the weights no longer matter.
fn fading(values: impl Iterator<Item = f64>, keep: f64, last: Option<f64>) -> Option<f64> {
    let weights = std::iter::successors(Some(1.0), |weight| Some(weight * keep).filter(|&next| next > 1e-3));
    let pairs = weights.zip(values.chain(last));
    let (sum, total) =
        pairs.fold((0.0, 0.0), |(sum, total), (weight, value)| (sum + weight * value, total + weight));
    (total > 0.0).then(|| sum / total)
}

fn age(job: &Request, time: i64) -> f64 {
    (job.submit - time) as f64
}
