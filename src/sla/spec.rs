//! What a user asks of an SLA model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::profit::Terms;
use crate::error::{Result, refuse};
use crate::ml::classify::Classifier;
use crate::ml::classify::folds::Folding;
use crate::ml::resample::Resampler;
use crate::trace::time::Seconds;

const MAX_LISTED: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SlaSpec)]
pub struct Spec {
    pub name: String,
    /// A job log, Alibaba's task table, or a labelled table.
    pub trace: String,
    /// The column that holds the outcome. By default `state`.
    pub label: Option<String>,
    /// The values that are violations, in any case. By default the states of a failure: FAILED, TIMEOUT,
    /// OUT_OF_MEMORY, NODE_FAIL, BOOT_FAIL and DEADLINE, and for a `label` also 1, true and yes.
    pub failing: Option<Vec<String>>,
    /// The values that are successes. By default COMPLETED, and for a `label` also 0, false and no, or whatever
    /// `failing` leaves. Jobs with any other value are left out.
    pub fulfilled: Option<Vec<String>>,
    #[serde(default)]
    pub features: FeatureSet,
    /// A table's features, by default all its other columns; or more features for a job log.
    pub columns: Option<Vec<String>>,
    /// The trace of Alibaba's `batch_instance`, for the runtime features X5 to X8.
    pub instances: Option<String>,
    /// The trace of Alibaba's `server_event`, for X9 and X10.
    pub machines: Option<String>,
    #[serde(default)]
    pub search: Search,
    /// By default all five, but the `grid` leaves out `blend`.
    pub classifiers: Option<Vec<Classifier>>,
    /// By default all thirteen; but on large data, a `budget` search leaves out those that look for neighbours.
    pub resamplers: Option<Vec<Resampler>>,
    /// When the search stops trying more. By default a minute, and never for the `grid`.
    #[schema(inline)]
    pub budget: Option<Seconds>,
    /// By default `stratified` for the `grid` and for a table with no times, and otherwise `blocked`.
    pub folding: Option<Folding>,
    /// From 2 to 20. By default 10 for the `grid`, and otherwise 5.
    pub folds: Option<usize>,
    /// The share of jobs, the latest, that the search never sees. From 0 to 0.9, and by default 0.3.
    pub holdout: Option<f64>,
    /// How many of the latest jobs to use. By default 150,000, or 20,000 where resamplers that look for
    /// neighbours are asked for, as in the `grid`.
    pub max_jobs: Option<usize>,
    /// For the evaluation, and for predictions that name none. By default 0.2.
    pub margin: Option<f64>,
    /// Likewise. By default 0.25.
    pub penalty_rate: Option<f64>,
    #[serde(default)]
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FeatureSet {
    /// What is known at submit.
    #[default]
    Admission,
    /// Also what is known once the job has run. Such a model gives no admission advice.
    Runtime,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Search {
    /// The likeliest candidates first, while the budget lasts.
    #[default]
    Budget,
    /// Every classifier with every resampler.
    Grid,
}

impl Spec {
    pub fn folds(&self) -> usize {
        self.folds.unwrap_or(if self.search == Search::Grid { 10 } else { 5 })
    }

    pub fn holdout(&self) -> f64 {
        self.holdout.unwrap_or(0.3)
    }

    pub fn max_jobs(&self) -> usize {
        self.max_jobs.unwrap_or(self.job_limits().0)
    }

    /// The default and the most. Looking for neighbours takes time that grows with the jobs squared.
    fn job_limits(&self) -> (usize, usize) {
        let asked = self.resamplers.as_ref().map(|asked| asked.iter().any(|resampler| resampler.searches()));
        if asked.unwrap_or(self.search == Search::Grid) { (20_000, 50_000) } else { (150_000, 500_000) }
    }

    pub fn terms(&self) -> Result<Terms> {
        Terms::default().amended(self.margin, self.penalty_rate)
    }

    /// The other traces to read, in the order in which training takes them.
    pub fn related(&self) -> impl Iterator<Item = &String> {
        self.instances.iter().chain(&self.machines)
    }

    /// Refuses what is wrong whatever the trace.
    pub(super) fn check(&self) -> Result<()> {
        if !(2..=20).contains(&self.folds()) {
            refuse!(InvalidField, "`folds` must be from 2 to 20");
        }
        if !(0.0..=0.9).contains(&self.holdout()) {
            refuse!(InvalidField, "`holdout` must be a share from 0 to 0.9");
        }
        let (_, most) = self.job_limits();
        if !(100..=most).contains(&self.max_jobs()) {
            refuse!(InvalidField, "`max_jobs` must be from 100 to {most} with these resamplers");
        }
        let lengths = [
            ("failing", self.failing.as_ref().map(Vec::len)),
            ("fulfilled", self.fulfilled.as_ref().map(Vec::len)),
            ("columns", self.columns.as_ref().map(Vec::len)),
            ("classifiers", self.classifiers.as_ref().map(Vec::len)),
            ("resamplers", self.resamplers.as_ref().map(Vec::len)),
        ];
        for (field, length) in lengths {
            if length.is_some_and(|length| !(1..=MAX_LISTED).contains(&length)) {
                refuse!(InvalidField, "`{field}` must list from 1 to {MAX_LISTED} names, or be left out");
            }
        }
        self.terms().map(drop)
    }
}
