//! A trained SLA model, and its advice.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::applicants::{self, Applicant};
use super::correction::Correction;
use super::features::{Encoder, Layer, Source};
use super::history::History;
use super::outcome::Labelling;
use super::pipeline::{Pipeline, known};
use super::profit::Terms;
use super::spec::FeatureSet;
use crate::error::{Result, refuse};
use crate::ml::classify::calibration::Calibration;
use crate::trace::Trace;
use crate::trace::records::Records;

const REASONS: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub struct Model {
    pub(super) encoder: Encoder,
    pub(super) labelling: Labelling,
    pub(super) history_since: i64,
    pub(super) features: FeatureSet,
    /// For callers who name none.
    pub terms: Terms,
    pub(super) calibration: Calibration,
    /// The fit from before the holdout, and then any that learnt the holdout too.
    pub(super) stages: Vec<Stage>,
    #[serde(flatten)]
    pub(super) correction: Correction,
    #[serde(skip)]
    pub(super) names: OnceLock<Vec<(String, Layer)>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Stage {
    /// The last moment from which it knows an outcome, if jobs have times.
    pub until: Option<i64>,
    pub pipeline: Pipeline,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[schema(as = SlaPrediction)]
pub struct Prediction {
    /// That the job is violated.
    pub probability: f64,
    /// Null without `advice`.
    pub decision: Option<Decision>,
    /// From accepting the job, as a share of its revenue. Null without `advice`.
    pub expected_profit: Option<f64>,
    /// The features that did most to make it higher, or lower, than an ordinary job's.
    pub reasons: Vec<Reason>,
    /// Whether the model has learnt outcomes from after this job's submit, so that this is no fair prediction.
    pub seen_in_training: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Accept,
    Reject,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Reason {
    pub feature: String,
    pub layer: Layer,
    /// Null where it is unknown.
    pub value: Option<f64>,
    /// In log-odds: above 0 raises the risk.
    pub effect: f64,
}

impl Model {
    /// Brings a history, empty or of an earlier state of the trace, up to date.
    pub fn follow(&self, trace: &Trace, history: &mut History) {
        if let Some(log) = trace.log().filter(|_| self.encoder.source == Source::Log) {
            history.update(log, &self.labelling, self.history_since);
        }
    }

    /// With terms, each prediction has a decision.
    pub fn predict(
        &self,
        jobs: &[Applicant],
        trace: &Trace,
        history: &History,
        terms: Option<Terms>,
    ) -> Result<Vec<Prediction>> {
        if terms.is_some() && self.features == FeatureSet::Runtime {
            refuse!(
                InvalidField,
                "this model uses runtime features, which are unknown at submit, so it gives no admission advice: \
                 train one with `features` set to `admission`, or set `advice` to false for probabilities alone"
            );
        }
        let (mut predictions, mut values) = (Vec::with_capacity(jobs.len()), Vec::new());
        for block in &applicants::records(jobs, &self.encoder, trace)? {
            let records = Records::new(block);
            let read = self.encoder.reader(records, history);
            for row in records.rows() {
                values.clear();
                read(row, &mut values);
                predictions.push(self.advise(records.life(row).submit, &values, terms));
            }
        }
        Ok(predictions)
    }

    fn advise(&self, submit: i64, row: &[f64], terms: Option<Terms>) -> Prediction {
        // A job from the holdout's time is answered by the fit that had not seen it.
        let fair = self.stages.iter().rev().find(|stage| stage.until < Some(submit));
        let (probability, effects) = self.assess(fair.unwrap_or(self.earliest()), row);
        let direction = effects.iter().sum::<f64>().signum();
        let mut effects: Vec<_> =
            effects.into_iter().enumerate().filter(|(_, effect)| effect * direction > 0.0).collect();
        effects.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let reason = |(place, effect): (usize, f64)| {
            let (feature, layer) = self.names()[place].clone();
            Reason { feature, layer, value: known(row[place]), effect }
        };
        let decide =
            |terms: Terms| if probability > terms.threshold() { Decision::Reject } else { Decision::Accept };
        Prediction {
            probability,
            decision: terms.map(decide),
            expected_profit: terms.map(|terms| terms.expected_profit(probability)),
            reasons: effects.into_iter().take(REASONS).map(reason).collect(),
            seen_in_training: fair.is_none(),
        }
    }

    /// The calibrated probability, and each feature's effect on its log-odds.
    pub(super) fn assess(&self, stage: &Stage, row: &[f64]) -> (f64, Vec<f64>) {
        let (score, mut effects) = stage.pipeline.explain(row);
        effects.iter_mut().for_each(|effect| *effect *= self.calibration.slope);
        (self.correction.apply(self.calibration.probability(score), row, &mut effects), effects)
    }

    pub(super) fn names(&self) -> &[(String, Layer)] {
        self.names.get_or_init(|| self.encoder.features())
    }

    pub(super) fn earliest(&self) -> &Stage {
        &self.stages[0]
    }

    pub(super) fn latest(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }
}
