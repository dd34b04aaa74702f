//! The jobs that a model is made from, and which of them each stage may learn.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::features::Encoder;
use super::history::History;
use super::outcome::{Labelling, Outcome};
use super::spec::Spec;
use crate::error::{Result, listed, quoted, refuse};
use crate::ml::{self, classify::Examples};
use crate::trace::records::Records;

/// The fewest of each class to learn from.
const MIN_JOBS: usize = 10;

/// How the jobs ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Census {
    pub violated: usize,
    pub fulfilled: usize,
    /// Left out: queued or running, with no failure so far.
    pub unfinished: usize,
    /// Left out: cancelled, or in some other state that is neither failure nor success.
    pub other: usize,
    /// Left out: before the latest `max_jobs`.
    pub older: usize,
}

#[derive(Clone, Copy)]
pub struct Job {
    block: usize,
    row: usize,
    pub submit: i64,
    /// When its outcome became known: its end or, failing that, its submit.
    pub settled: i64,
    pub violated: bool,
}

pub struct Cohort<'a> {
    blocks: Vec<Records<'a>>,
    /// Those with a verdict, in order of submit.
    pub jobs: Vec<Job>,
    pub census: Census,
    /// The first submit of the holdout, if there is one.
    pub cut: Option<i64>,
    /// Whether the times are only the numbers of a table's rows.
    pub is_timeless: bool,
}

impl<'a> Cohort<'a> {
    pub fn new(
        blocks: Vec<Records<'a>>,
        labelling: &Labelling,
        spec: &Spec,
        is_timeless: bool,
    ) -> Result<Self> {
        let total: usize = blocks.iter().map(|records| records.rows().len()).sum();
        let mut census = Census { older: total.saturating_sub(spec.max_jobs()), ..Census::default() };
        let mut all: Vec<_> = (blocks.iter().enumerate())
            .flat_map(|(block, records)| records.rows().map(move |row| (block, row)))
            .skip(if is_timeless { 0 } else { census.older })
            .collect();
        if is_timeless {
            // The order of such rows means nothing, and may even be that of their labels.
            all.shuffle(&mut ml::rng(spec.seed, u64::MAX));
            all.truncate(spec.max_jobs());
        }
        let outcomes: Vec<_> = blocks.iter().map(|&records| labelling.outcomes(records)).collect();
        // Counted among all jobs, so that no outcome can move it.
        let held = all.len() - (all.len() as f64 * spec.holdout()).round() as usize;
        let (mut jobs, mut cut) = (Vec::new(), None);
        for (place, &(block, row)) in all.iter().enumerate() {
            let (life, outcome) = (blocks[block].life(row), outcomes[block](row));
            let (submit, settled) =
                if is_timeless { (place as i64, place as i64) } else { (life.submit, life.reach()) };
            cut = cut.or((place == held).then_some(submit));
            jobs.extend(outcome.label().map(|violated| Job { block, row, submit, settled, violated }));
            *match outcome {
                Outcome::Violated => &mut census.violated,
                Outcome::Fulfilled => &mut census.fulfilled,
                Outcome::Unfinished => &mut census.unfinished,
                Outcome::Other => &mut census.other,
            } += 1;
        }
        drop(outcomes);
        let cohort = Self { blocks, jobs, census, cut, is_timeless };
        cohort.check(labelling, spec)?;
        Ok(cohort)
    }

    /// The jobs that the search may see: those whose outcome was known when the holdout began.
    pub fn earlier(&self) -> Vec<usize> {
        self.matching(|job| self.cut.is_none_or(|cut| job.settled < cut))
    }

    pub fn matching(&self, test: impl Fn(&Job) -> bool) -> Vec<usize> {
        (0..self.jobs.len()).filter(|&index| test(&self.jobs[index])).collect()
    }

    pub fn record(&self, index: usize) -> (Records<'a>, usize) {
        (self.blocks[self.jobs[index].block], self.jobs[index].row)
    }

    /// A row for each job.
    pub fn examples(&self, encoder: &Encoder, history: &History) -> Examples {
        let readers: Vec<_> = self.blocks.iter().map(|&records| encoder.reader(records, history)).collect();
        let encode = |jobs: &[Job]| {
            let mut values = Vec::new();
            jobs.iter().for_each(|job| readers[job.block](job.row, &mut values));
            values
        };
        let inputs = self.jobs.par_chunks(1024).map(encode).collect::<Vec<_>>().concat();
        Examples::new(encoder.features().len(), inputs, self.jobs.iter().map(|job| job.violated).collect())
    }

    fn check(&self, labelling: &Labelling, spec: &Spec) -> Result<()> {
        let Census { violated, fulfilled, .. } = self.census;
        if violated == 0 || fulfilled == 0 {
            let problem = match (violated, fulfilled) {
                (0, 0) => "no job has a usable state",
                (0, _) => "the jobs are all of one class, with no failures",
                _ => "the jobs are all of one class, with no successes",
            };
            let columns =
                self.blocks.iter().rev().take(50).map(|records| (records, labelling.values(records)));
            let seen: BTreeSet<_> =
                columns.flat_map(|(records, values)| records.rows().filter_map(values)).collect();
            refuse!(
                NotEnoughData,
                "{problem}: {} holds {}, and a failure is {}. Set `failing` and `fulfilled`, or upload more jobs",
                quoted(&labelling.column),
                listed(seen),
                listed(&labelling.failing)
            );
        }
        let (earlier, needed) = (self.earlier(), MIN_JOBS.max(spec.folds()));
        for (class, label, total) in [("failures", true, violated), ("successes", false, fulfilled)] {
            let count = earlier.iter().filter(|&&index| self.jobs[index].violated == label).count();
            if count < needed {
                refuse!(
                    NotEnoughData,
                    "too few {class}: training needs {needed} that ended before the holdout, and has {count} of \
                     the trace's {total}. Upload more jobs, or lower `holdout`"
                );
            }
        }
        Ok(())
    }
}
