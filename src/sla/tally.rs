//! Running totals of how each kind of job has fared, over a log's whole history.
//!
//! One burst of submits can fill any window of recent jobs, and its jobs share their fate.
//! So the totals reach all the way back, and also count each burst as only a few jobs.

use std::collections::HashMap;

use super::history::{Past, Request};

/// The kinds of job that a request belongs to. The first is all jobs.
pub const KINDS: [&str; 6] = ["cluster", "user", "same_limit", "same_request", "any_limit", "any_request"];

type Key = (Option<u64>, Option<(u32, u32)>, Option<u32>);

fn keys(job: &Request) -> [Key; KINDS.len()] {
    let (user, size) = (Some(job.user), Some(job.processors.to_bits()));
    let limit = Some((job.queue, job.limit.to_bits()));
    [
        (None, None, None),
        (user, None, None),
        (user, limit, None),
        (user, limit, size),
        (None, limit, None),
        (None, limit, size),
    ]
}

#[derive(Clone, Copy, Default)]
pub struct Count {
    failures: f64,
    jobs: f64,
}

impl Count {
    /// The prior counts as two jobs.
    pub fn rate(self, prior: f64) -> f64 {
        (self.failures + 2.0 * prior) / (self.jobs + 2.0)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    submit: i64,
    end: i64,
    weight: f32,
    failed: bool,
    /// Up to and including this job: by job, and by burst.
    totals: [Count; 2],
}

/// Each kind's jobs, in order of their ends.
#[derive(Default)]
pub struct Tallies(HashMap<Key, Vec<Entry>>);

impl Tallies {
    /// Puts `jobs` in place of those submitted from a time on.
    pub fn replace(&mut self, from: i64, jobs: &[Past]) {
        let mut later = HashMap::<_, Vec<_>>::new();
        for (key, entries) in &mut self.0 {
            let kept = entries.partition_point(|entry| entry.end < from);
            if kept < entries.len() {
                later.insert(*key, entries.drain(kept..).filter(|entry| entry.submit < from).collect());
            }
        }
        for &Past { request, end, outcome, weight, .. } in jobs.iter().filter(|job| job.end < i64::MAX) {
            let Some(failed) = outcome.label() else { continue };
            let entry = Entry { submit: request.submit, end, weight, failed, totals: Default::default() };
            keys(&request).into_iter().for_each(|key| later.entry(key).or_default().push(entry));
        }
        for (key, mut later) in later {
            later.sort_by_key(|entry| (entry.end, entry.submit));
            let entries = self.0.entry(key).or_default();
            let mut totals = entries.last().map(|entry| entry.totals).unwrap_or_default();
            entries.extend(later.into_iter().map(|entry| {
                for (total, weight) in totals.iter_mut().zip([1.0, f64::from(entry.weight)]) {
                    total.failures += weight * f64::from(entry.failed);
                    total.jobs += weight;
                }
                Entry { totals, ..entry }
            }));
        }
    }

    /// For each of [`KINDS`], the jobs that had ended before a submit: by job, and by burst.
    pub fn before(&self, job: &Request) -> [[Count; 2]; KINDS.len()] {
        keys(job).map(|key| {
            let entries = self.0.get(&key).map_or(&[][..], Vec::as_slice);
            let ended = &entries[..entries.partition_point(|entry| entry.end < job.submit)];
            ended.last().map(|entry| entry.totals).unwrap_or_default()
        })
    }
}
