//! Makes an SLA model from a trace, and reports on it.

use arrow_array::RecordBatch;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::alibaba::{self, Related};
pub use super::cohort::Census;
use super::cohort::Cohort;
use super::correction::Correction;
use super::evaluation::{Evaluation, Importance, Judged};
use super::features::{Encoder, Source, is_numbered};
use super::history::{History, USER};
use super::model::{Model, Stage};
use super::outcome::Labelling;
use super::pipeline::Pipeline;
use super::profit::Terms;
use super::recent::LAST_FAILED;
use super::search::{Validation, search};
use super::spec::{FeatureSet, Search, Spec};
use crate::error::{Result, refuse};
use crate::ml::classify::calibration::Calibration;
use crate::ml::classify::folds::Folding;
use crate::ml::classify::{Classifier, Examples};
use crate::ml::{self, resample::Resampler};
use crate::progress::Share;
use crate::trace::Trace;
use crate::trace::job_log::JobLog;
use crate::trace::records::Records;
use crate::trace::time::Time;

/// How many jobs importance is averaged over.
const EXPLAINED: usize = 5000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = SlaReport)]
pub struct Report {
    pub source: Source,
    pub features: FeatureSet,
    /// The column that holds the outcome, and the values that are violations.
    pub label: String,
    pub failing: Vec<String>,
    pub jobs: Census,
    /// The winner of the search.
    pub classifier: Classifier,
    pub resampler: Resampler,
    #[serde(flatten)]
    pub terms: Terms,
    /// The last moment from which the model knows an outcome. Null for a table with no times.
    pub trained_until: Option<Time>,
    pub validation: Validation,
    /// On the latest jobs, of the winner as fitted and calibrated before them. Null where none has an outcome.
    pub holdout: Option<Evaluation>,
    pub importance: Importance,
    pub notes: Vec<String>,
}

/// A request that suits its trace.
struct Plan<'a> {
    spec: &'a Spec,
    log: &'a JobLog,
    labelling: Labelling,
    encoder: Encoder,
    /// For Alibaba's tasks, their jobs.
    gathered: Option<Vec<RecordBatch>>,
}

/// Refuses what training would refuse, at a small part of its cost.
pub fn check(trace: &Trace, related: &[Trace], spec: &Spec) -> Result<()> {
    Plan::new(trace, related, spec, false)?.cohort().map(drop)
}

/// `related` holds the traces that `Spec::related` names.
pub fn train(trace: &Trace, related: &[Trace], spec: &Spec, share: Share) -> Result<(Model, Report)> {
    share.stage("computing features");
    let plan = Plan::new(trace, related, spec, true)?;
    let (cohort, mut encoder) = (plan.cohort()?, plan.encoder.clone());
    let earlier = cohort.earlier();
    encoder.learn_categories(earlier.iter().map(|&index| cohort.record(index)))?;
    let (mut history, history_since) = (History::default(), plan.history_since());
    if encoder.source == Source::Log {
        history.update(plan.log, &plan.labelling, history_since);
    }
    let examples = cohort.examples(&encoder, &history);
    drop(history);
    share.part(0.05).done()?;

    let seen = examples.select(earlier.iter().copied());
    if seen.rows().all(|row| row.iter().zip(seen.row(0)).all(|(a, b)| a.total_cmp(b).is_eq())) {
        refuse!(NotEnoughData, "every job has the same features: add columns that tell them apart");
    }
    let is_shuffled = spec.search == Search::Grid || cohort.is_timeless;
    let folding = spec.folding.unwrap_or(if is_shuffled { Folding::Stratified } else { Folding::Blocked });
    let (winner, validation) = search(&seen, spec, folding, share.part(0.85))?;
    let (classifier, resampler) = (winner.trial.classifier, winner.trial.resampler);
    let calibration = Calibration::fit(&winner.scores, seen.labels());
    drop(seen);

    share.stage("fitting the winner");
    // The model that serves also learns the holdout, as far as the trace says that it is complete.
    let all = cohort.cut.map(|_| cohort.matching(|job| cohort.is_timeless || job.settled <= trace.as_of));
    let fit = |rows: &Vec<usize>| Stage {
        until: rows.iter().map(|&row| cohort.jobs[row].settled).max().filter(|_| !cohort.is_timeless),
        pipeline: Pipeline::fit(&examples, rows, classifier, resampler, &mut ml::rng(spec.seed, 0)),
    };
    let parts: Vec<_> =
        [&earlier].into_iter().chain(all.iter().filter(|all| all.len() > earlier.len())).collect();
    let stages = parts.into_par_iter().map(fit).collect();
    let Plan { labelling, .. } = &plan;
    let (features, terms) = (spec.features, spec.terms()?);
    // Runtime features tell of the job itself, which outweighs how others fared.
    let is_corrected = plan.has_history() && features == FeatureSet::Admission;
    let model = Model {
        correction: if is_corrected { Correction::new(&encoder.features()) } else { Correction::default() },
        labelling: labelling.clone(),
        names: Default::default(),
        encoder,
        history_since,
        features,
        terms,
        calibration,
        stages,
    };
    let latest = model.latest();
    let explained = (0..examples.len()).step_by(examples.len().div_ceil(EXPLAINED));
    let effects = explained.map(|row| model.assess(latest, examples.row(row)).1);
    let mut report = Report {
        source: plan.encoder.source,
        features,
        label: labelling.column.clone(),
        failing: labelling.failing.clone(),
        jobs: cohort.census.clone(),
        classifier,
        resampler,
        terms,
        trained_until: latest.until.map(Time),
        holdout: plan.evaluate(&model, &cohort, &examples, &validation),
        importance: Importance::new(model.names(), effects),
        validation,
        notes: Vec::new(),
    };
    report.notes = plan.notes(&report);
    share.part(0.1).done()?;
    Ok((model, report))
}

impl<'a> Plan<'a> {
    /// Reading the related traces is slow, and only the features need it.
    fn new(trace: &'a Trace, related: &[Trace], spec: &'a Spec, read_related: bool) -> Result<Self> {
        spec.check()?;
        let Some(log) = trace.log() else {
            refuse!(
                InvalidField,
                "the trace holds metrics, and SLA risk needs jobs with a `state` or a `label`"
            )
        };
        let labelling = Labelling::new(spec, log)?;
        let encoder = Encoder::new(spec, trace, log, &labelling)?;
        let gathered = if encoder.source == Source::Alibaba {
            let related = Some(Related::new(spec, related)?).filter(|_| read_related);
            Some(alibaba::jobs(log, &related.unwrap_or_default(), &labelling))
        } else if related.is_empty() {
            None
        } else {
            refuse!(
                InvalidField,
                "`instances` and `machines` go only with Alibaba's task table: leave them out"
            )
        };
        Ok(Self { spec, log, labelling, encoder, gathered })
    }

    fn cohort(&self) -> Result<Cohort<'_>> {
        match &self.gathered {
            Some(jobs) => {
                Cohort::new(jobs.iter().map(Records::new).collect(), &Labelling::plain(), self.spec, false)
            }
            None => Cohort::new(self.log.all().collect(), &self.labelling, self.spec, is_numbered(self.log)),
        }
    }

    fn has(&self, column: &str) -> bool {
        self.log.columns().contains_key(column)
    }

    fn has_history(&self) -> bool {
        self.encoder.source == Source::Log && self.has(USER) && self.has("end")
    }

    /// History reaches as far back again as the jobs that are used, which bounds its memory.
    fn history_since(&self) -> i64 {
        let submits =
            self.log.all().flat_map(|records| records.rows().map(move |row| records.life(row).submit));
        let unused = self.log.records().checked_sub(2 * self.spec.max_jobs());
        unused.and_then(|unused| { submits }.nth(unused)).unwrap_or(i64::MIN)
    }

    fn evaluate(
        &self,
        model: &Model,
        cohort: &Cohort,
        examples: &Examples,
        folds: &Validation,
    ) -> Option<Evaluation> {
        let cut = cohort.cut?;
        let held = Some(examples.select(cohort.matching(|job| job.submit >= cut)))
            .filter(|held| !held.is_empty())?;
        let probability = |row| model.assess(model.earliest(), held.row(row)).0;
        let rule = model.names().iter().position(|(name, _)| name == LAST_FAILED);
        let flags = |place: usize| held.rows().map(|row| f64::from(row[place] == 1.0)).collect();
        let judged = Judged {
            from: (!cohort.is_timeless).then_some(Time(cut)),
            probabilities: (0..held.len()).into_par_iter().map(probability).collect(),
            labels: held.labels(),
            last_failed: rule.filter(|_| self.has_history()).map(flags),
            base_rate: folds.jobs.violated as f64 / (folds.jobs.violated + folds.jobs.fulfilled) as f64,
        };
        Some(judged.evaluate(model.terms))
    }

    fn notes(&self, report: &Report) -> Vec<String> {
        let holdout = report.holdout.as_ref();
        let notes = [
            (
                report.source == Source::Log && !self.has("end"),
                "the log has no ends, so there is no telling what had failed before a submit: export `end`",
            ),
            (
                self.spec.holdout() > 0.0 && holdout.is_none_or(|held| held.model.roc_auc.is_none()),
                "the holdout lacks failures or successes, so it cannot show how well the model ranks jobs",
            ),
            (
                holdout.is_some_and(|held| held.brier >= held.baseline_brier),
                "on the holdout, the probabilities were no better than the plain failure rate",
            ),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }
}
