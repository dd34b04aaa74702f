//! When a model is trained again, and whether the new version may replace it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accuracy::Accuracy;
use super::policy::reach;
use crate::error::{Result, refuse};
use crate::extraction::segments::Segment;
use crate::forecast::backtest::Trial;
use crate::forecast::dataset::Dataset;
use crate::forecast::model::{Model, Saved};
use crate::forecast::report::Report;
use crate::forecast::score::total_loss;
use crate::forecast::spec::{Spec, Task, Window};
use crate::forecast::training;
use crate::progress::Share;
use crate::trace::Trace;
use crate::trace::series::floor;
use crate::trace::time::{DAY, Seconds, Time, WEEK};

/// Two equally good models differ by about this share, and then the newer one is preferred.
const SLACK: f64 = 0.02;
/// Fewer forecasts or points than this say nothing about drift.
const EVIDENCE: (usize, usize) = (8, 48);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({"every": "3d"}))]
pub struct Upkeep {
    /// Whether to retrain unasked. By default, if a scaler uses the model or its trace is live.
    pub enabled: Option<bool>,
    /// How much new data leads to retraining. By default a week.
    pub every: Seconds,
    /// Whether drift does too.
    pub on_drift: bool,
    /// Periods that retraining leaves out, beside those of the model's own request.
    pub exclude: Vec<Window>,
}

impl Default for Upkeep {
    fn default() -> Self {
        Self { enabled: None, every: Seconds(WEEK), on_drift: true, exclude: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Request,
    Schedule,
    /// A short history has doubled.
    Growth,
    LostCoverage,
    UnmatchedSegments,
}

/// The period over which forecasts are judged, which is also the least time between two retrainings for drift.
pub fn window(task: &Task) -> i64 {
    DAY.max(4 * reach(task))
}

/// The errors of nearby forecasts move together, so the limits are far from the expected 0.9, 0.8 and 0.
pub fn drift(accuracy: &Accuracy) -> Option<Trigger> {
    if accuracy.forecasts < EVIDENCE.0 || accuracy.points < EVIDENCE.1 {
        None
    } else if accuracy.cover90? < 0.7 || accuracy.cover_band? < 0.5 {
        Some(Trigger::LostCoverage)
    } else {
        (accuracy.unmatched? > 0.5).then_some(Trigger::UnmatchedSegments)
    }
}

impl Upkeep {
    pub fn check(&self) -> Result<()> {
        self.exclude.iter().try_for_each(Window::check)
    }

    /// Why to retrain now, if at all. Time is the data's, so a trace that has stopped is left alone.
    pub fn due(
        &self,
        model: &Model,
        tried_until: Option<i64>,
        trace: &Trace,
        accuracy: &Accuracy,
    ) -> Option<Trigger> {
        let since = tried_until.unwrap_or(i64::MIN).max(model.trained_until);
        let (new, whole) = (trace.as_of - since, trace.as_of - trace.span()?.0);
        if new >= self.every.0.max(2 * model.task.step) {
            Some(Trigger::Schedule)
        } else if new < window(&model.task) {
            None
        } else {
            let has_grown = whole < self.every.0 && 2 * new >= whole;
            drift(accuracy).filter(|_| self.on_drift).or(has_grown.then_some(Trigger::Growth))
        }
    }
}

/// A request to challenge a version.
#[derive(Debug, Serialize, Deserialize)]
pub struct Retraining {
    pub trigger: Trigger,
    pub model_id: i64,
    pub against: i32,
    /// What trained that version.
    pub spec: Spec,
    pub exclude: Vec<Window>,
}

/// Two versions' forecasts of a period that neither learnt from.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Comparison {
    pub from: Time,
    pub to: Time,
    pub points: usize,
    /// The mean quantile loss of each, in the target's unit.
    pub active_loss: f64,
    pub candidate_loss: f64,
    /// Whether the candidate's is at most 2% higher.
    pub holds_up: bool,
}

pub struct Candidate {
    pub saved: Saved,
    pub report: Report,
    pub comparison: Comparison,
}

/// Where the comparison begins: the candidate learns from at least half of what is new.
pub fn held_out_from(active: &Model, trace: &Trace) -> Result<i64> {
    let (step, end) = (active.task.step, floor(trace.as_of, active.task.step));
    let new = end - active.trained_until;
    if new < 2 * step {
        refuse!(
            NotEnoughData,
            "the active version has seen all data until {}, so nothing is left to compare on: \
             wait for more, or replace it with POST /models",
            Time(active.trained_until)
        );
    }
    Ok(floor(end - (new / 2).min(window(&active.task)), step))
}

impl Retraining {
    /// The candidate is not trained again on the held-out data: what is promoted is what was tested.
    pub fn run(&self, active: Model, trace: &Trace, earlier: &[Segment], share: Share) -> Result<Candidate> {
        let (from, task) = (held_out_from(&active, trace)?, active.task.clone());
        let spec = Spec {
            target: Some(task.target.name.clone()),
            step: Some(Seconds(task.step)),
            until: Some(Time(from)),
            backtest_from: None,
            exclude: [&self.spec.exclude[..], &self.exclude].concat(),
            earlier: earlier.to_vec(),
            ..self.spec.clone()
        };
        let (model, report) = training::train(trace, &spec, share.part(0.9))?;
        let saved = model.save()?;
        let (data, _) = Dataset::new(trace, &task, trace.as_of, &spec.exclude, 1)?;
        let trial = Trial::run(&[active, model], &data, from, share.part(0.1).stage("comparing"))?;
        let points = trial.outcomes[0].len();
        if points == 0 {
            refuse!(
                NotEnoughData,
                "nothing was observed from {} on, so the versions cannot be compared",
                Time(from)
            );
        }
        let [active_loss, candidate_loss] =
            [0, 1].map(|model| total_loss(&trial.outcomes[model]) / points as f64);
        let holds_up = candidate_loss <= active_loss * (1.0 + SLACK);
        let comparison = Comparison {
            from: Time(from),
            to: Time(data.end),
            points,
            active_loss,
            candidate_loss,
            holds_up,
        };
        Ok(Candidate { saved, report, comparison })
    }
}
