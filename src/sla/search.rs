//! Cross-validates classifiers with resamplers, and picks a pair.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::pipeline::Scaling;
use super::spec::{Search, Spec};
use crate::error::Result;
use crate::ml::classify::folds::Folding;
use crate::ml::classify::metrics::Metrics;
use crate::ml::classify::{Classifier, Examples};
use crate::ml::{self, resample::Resampler};
use crate::progress::Share;

const BUDGET: Duration = Duration::from_secs(60);
/// Past this many rows times features, one search for neighbours could outlast the budget.
const SEARCHABLE: usize = 100_000;
/// The best of dozens of noisy scores is mostly luck, so the first candidate this near to it wins.
const NEAR_BEST: f64 = 0.98;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Validation {
    pub folding: Folding,
    pub folds: usize,
    /// The jobs in the folds.
    pub jobs: Balance,
    /// Every pair that was tried, the best F2 first.
    pub grid: Vec<Trial>,
    /// How many more the budget or the size of the data ruled out.
    pub untried: usize,
    /// Calling every job fulfilled.
    pub baseline: Metrics,
    pub ideal: Metrics,
}

/// One pair's scores, over the held-out rows of all folds, calling a job violated where that is the likelier class.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    pub classifier: Classifier,
    pub resampler: Resampler,
    /// A fold's training rows on average, before resampling and after.
    pub before: Balance,
    pub after: Balance,
    #[serde(flatten)]
    pub metrics: Metrics,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub violated: usize,
    pub fulfilled: usize,
}

impl Balance {
    pub(super) fn of(labels: &[bool]) -> Self {
        let violated = labels.iter().filter(|&&label| label).count();
        Self { violated, fulfilled: labels.len() - violated }
    }

    fn mean(all: impl ExactSizeIterator<Item = Self> + Clone) -> Self {
        let mean = |of: fn(Self) -> usize| (all.clone().map(of).sum::<usize>() + all.len() / 2) / all.len();
        Self { violated: mean(|one| one.violated), fulfilled: mean(|one| one.fulfilled) }
    }
}

/// A trial, with each row's score from the fold that held it out.
pub(super) struct Candidate {
    pub trial: Trial,
    pub scores: Vec<f64>,
}

/// One fold under one resampler.
struct Round {
    before: Balance,
    after: Balance,
    held: Vec<usize>,
    /// Of the held rows, for each classifier that there was time for.
    scores: Vec<Vec<f64>>,
}

struct Folds<'a> {
    examples: &'a Examples,
    spec: &'a Spec,
    of_row: Vec<usize>,
    classifiers: Vec<Classifier>,
    deadline: Option<Instant>,
}

pub(super) fn search(
    examples: &Examples,
    spec: &Spec,
    folding: Folding,
    share: Share,
) -> Result<(Candidate, Validation)> {
    let is_grid = spec.search == Search::Grid;
    let budget =
        spec.budget.map(|budget| Duration::from_secs(budget.0 as u64)).or((!is_grid).then_some(BUDGET));
    let mut classifiers = chosen(&Classifier::ALL, &spec.classifiers);
    // The paper's grid has only the other four.
    classifiers
        .retain(|&classifier| classifier != Classifier::Blend || !is_grid || spec.classifiers.is_some());
    let folds = Folds {
        examples,
        spec,
        of_row: folding.assign(examples.labels(), spec.folds(), &mut ml::rng(spec.seed, 0)),
        classifiers,
        deadline: budget.map(|budget| Instant::now() + budget),
    };
    let mut resamplers = chosen(&Resampler::ALL, &spec.resamplers);
    let asked = resamplers.len() * folds.classifiers.len();
    if !is_grid && spec.resamplers.is_none() && examples.len() * examples.width() > SEARCHABLE {
        resamplers.retain(|resampler| !resampler.searches());
    }

    let mut candidates = Vec::new();
    for (turn, &resampler) in resamplers.iter().enumerate() {
        let stage = format!("validating resampler {} of {}", turn + 1, resamplers.len());
        let share = share.one_of(resamplers.len()).stage(&stage);
        if turn > 0 && folds.is_late() {
            share.done()?;
        } else {
            candidates.extend(folds.try_all(resampler, turn == 0, share)?);
        }
    }

    let mut grid: Vec<_> = candidates.iter().map(|candidate| candidate.trial.clone()).collect();
    grid.sort_by(|a, b| b.metrics.f2.total_cmp(&a.metrics.f2));
    // The threshold will come from calibration and the caller's terms, so only the ranking counts.
    let merit = |trial: &Trial| trial.metrics.average_precision.unwrap_or(0.0);
    let best = grid.iter().map(merit).fold(0.0, f64::max);
    let winner = candidates.into_iter().find(|candidate| merit(&candidate.trial) >= NEAR_BEST * best);
    let labels = examples.labels();
    let validation = Validation {
        folding,
        folds: spec.folds(),
        jobs: Balance::of(labels),
        untried: asked - grid.len(),
        grid,
        baseline: Metrics::baseline(labels),
        ideal: Metrics::ideal(labels),
    };
    Ok((winner.expect("the first candidate is tried whatever the budget"), validation))
}

/// In the order of `all`, and each once.
fn chosen<T: Copy + PartialEq>(all: &[T], asked: &Option<Vec<T>>) -> Vec<T> {
    all.iter().copied().filter(|one| asked.as_ref().is_none_or(|asked| asked.contains(one))).collect()
}

impl Folds<'_> {
    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    /// The classifiers that got through every fold. They share each fold's resampled rows.
    fn try_all(&self, resampler: Resampler, is_first: bool, share: Share) -> Result<Vec<Candidate>> {
        let round = |fold| self.round(fold, resampler, is_first, share.one_of(self.spec.folds()));
        let rounds =
            (0..self.spec.folds()).into_par_iter().with_max_len(1).map(round).collect::<Result<Vec<_>>>()?;
        let before = Balance::mean(rounds.iter().map(|round| round.before));
        let after = Balance::mean(rounds.iter().map(|round| round.after));
        let candidate = |(at, &classifier): (usize, &Classifier)| {
            let mut scores = vec![0.0; self.examples.len()];
            for round in &rounds {
                round.held.iter().zip(round.scores.get(at)?).for_each(|(&row, &score)| scores[row] = score);
            }
            let metrics = Metrics::new(&scores, self.examples.labels(), 0.0);
            Some(Candidate { trial: Trial { classifier, resampler, before, after, metrics }, scores })
        };
        Ok(self.classifiers.iter().enumerate().filter_map(candidate).collect())
    }

    fn round(&self, fold: usize, resampler: Resampler, is_first: bool, share: Share) -> Result<Round> {
        // Each fit has its own stream, so its result does not depend on what else was asked for.
        let rng = |part: u64| ml::rng(self.spec.seed, 1 + part + 8 * (resampler as u64 + 16 * fold as u64));
        let (held, rest): (Vec<_>, Vec<_>) =
            (0..self.examples.len()).partition(|&row| self.of_row[row] == fold);
        let scaling = Scaling::fit(self.examples, &rest);
        let training = scaling.apply(self.examples, &rest);
        let before = Balance::of(training.labels());
        let training = resampler.apply(&training, &mut rng(7));
        let (tested, mut scores) = (scaling.apply(self.examples, &held), Vec::new());
        for &classifier in &self.classifiers {
            if !self.is_late() || (is_first && scores.is_empty()) {
                let fitted = classifier.fit(&training, &mut rng(classifier as u64));
                scores.push(tested.rows().map(|row| fitted.score(row)).collect());
            }
            share.one_of(self.classifiers.len()).done()?;
        }
        Ok(Round { before, after: Balance::of(training.labels()), held, scores })
    }
}
