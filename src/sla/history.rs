//! A job log arranged by user, so that what had happened before any moment is quick to find.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::outcome::{Labelling, Outcome};
use super::tally::Tallies;
use crate::trace::job_log::JobLog;
use crate::trace::records::{PROCESSORS, REQUESTED_TIME, Records};
use crate::trace::time::HOUR;

pub const USER: &str = "user";
pub const QUEUE: &str = "queue";
/// In SWF, and in `sacct` where the upload kept it.
pub const PROGRAM: [&str; 2] = ["executable", "JobName"];

/// What a job asked for. Names are hashed, and an unknown number is NaN.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub submit: i64,
    pub user: u64,
    pub queue: u32,
    pub program: Option<u32>,
    pub processors: f32,
    pub limit: f32,
}

impl Request {
    pub fn reader(records: Records) -> impl Fn(usize) -> Self {
        let [users, queues, programs, names] =
            [USER, QUEUE, PROGRAM[0], PROGRAM[1]].map(|name| records.label(name));
        let [sizes, limits] = [PROCESSORS, REQUESTED_TIME].map(|name| records.number(name));
        let hash = |name: Option<&str>| BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
        move |row| Self {
            submit: records.life(row).submit,
            user: hash(users.get(row)),
            queue: hash(queues.get(row)) as u32,
            program: programs.get(row).or(names.get(row)).map(|name| hash(Some(name)) as u32),
            processors: sizes.get(row).map_or(f32::NAN, |size| size as f32),
            limit: limits.get(row).map_or(f32::NAN, |limit| limit as f32),
        }
    }
}

/// A stored job. A start or an end that is not known is `i64::MAX`, so never before anything.
#[derive(Clone, Copy)]
pub(super) struct Past {
    pub request: Request,
    pub start: i64,
    pub end: i64,
    pub outcome: Outcome,
    /// One over the number of jobs that its user had submitted in the hour up to it, itself included.
    pub weight: f32,
}

impl Past {
    pub fn run_time(&self) -> Option<f64> {
        (self.start <= self.end).then(|| (self.end - self.start) as f64)
    }
}

/// The jobs of one user, or of everyone.
#[derive(Default)]
pub(super) struct Diary {
    by_submit: Vec<Past>,
    by_end: Vec<Past>,
}

impl Diary {
    /// The jobs submitted before a time, the latest first, with all that happened from then on hidden.
    pub fn submitted(&self, time: i64) -> impl Iterator<Item = Past> + Clone {
        let hide = move |moment: i64| if moment < time { moment } else { i64::MAX };
        let known = self.by_submit.partition_point(|job| job.request.submit < time);
        self.by_submit[..known].iter().rev().map(move |&job| Past {
            start: hide(job.start),
            end: hide(job.end),
            outcome: if job.end < time { job.outcome } else { Outcome::Unfinished },
            ..job
        })
    }

    /// The jobs that ended before a time, the latest first.
    pub fn ended(&self, time: i64) -> impl Iterator<Item = &Past> + Clone {
        self.by_end[..self.by_end.partition_point(|job| job.end < time)].iter().rev()
    }

    /// Puts `jobs` in place of those submitted from a time on. Only the ends of the lists move.
    fn replace(&mut self, from: i64, jobs: &[Past]) {
        self.by_submit.truncate(self.by_submit.partition_point(|job| job.request.submit < from));
        self.by_submit.extend(jobs);
        let mut later = self.by_end.split_off(self.by_end.partition_point(|job| job.end < from));
        later.retain(|job| job.request.submit < from);
        later.extend(jobs.iter().filter(|job| job.end < i64::MAX));
        later.sort_by_key(|job| job.end);
        self.by_end.append(&mut later);
    }
}

#[derive(Default)]
pub struct History {
    /// The blocks that have been read, and when each begins.
    blocks: Vec<(ArrayRef, i64)>,
    users: HashMap<u64, Diary>,
    pub(super) everyone: Diary,
    pub(super) tallies: Tallies,
}

impl History {
    /// Catches up with a log, of which jobs submitted before `since` are ignored.
    /// It reads only from the first block that has changed, so an append costs the same whatever the log's size.
    pub(super) fn update(&mut self, log: &JobLog, labelling: &Labelling, since: i64) {
        let blocks: Vec<_> = log.touching(since..i64::MAX).collect();
        let pairs = self.blocks.iter().zip(&blocks);
        let same = pairs.take_while(|((old, _), new)| Arc::ptr_eq(old, new.identity())).count();
        let fresh = blocks[same..].iter().map(|block| (block.identity().clone(), block.life(0).submit));
        let replaced = self.blocks.splice(same.., fresh).next();
        let Some(from) = replaced.iter().chain(self.blocks.get(same)).map(|(_, first)| *first).min() else {
            return;
        };

        let mut jobs = Vec::new();
        for &records in &blocks[same..] {
            let (requests, outcomes) = (Request::reader(records), labelling.outcomes(records));
            jobs.extend(records.submitted(&(since..i64::MAX)).map(|row| {
                let [start, end] =
                    [records.life(row).start, records.life(row).end].map(|t| t.unwrap_or(i64::MAX));
                Past { request: requests(row), start, end, outcome: outcomes(row), weight: 1.0 }
            }));
        }
        self.everyone.replace(from, &jobs);
        self.users.values_mut().for_each(|diary| diary.replace(from, &[]));
        jobs.sort_by_key(|job| job.request.user);
        for own in jobs.chunk_by_mut(|a, b| a.request.user == b.request.user) {
            let diary = self.users.entry(own[0].request.user).or_default();
            for index in 0..own.len() {
                let since = own[index].request.submit - HOUR;
                let lately =
                    |jobs: &[Past]| jobs.len() - jobs.partition_point(|job| job.request.submit < since);
                own[index].weight = ((lately(&diary.by_submit) + lately(&own[..=index])) as f32).recip();
            }
            diary.replace(from, own);
        }
        self.tallies.replace(from, &jobs);
    }

    pub(super) fn of(&self, user: u64) -> &Diary {
        static NEWCOMER: Diary = Diary { by_submit: Vec::new(), by_end: Vec::new() };
        self.users.get(&user).unwrap_or(&NEWCOMER)
    }
}
