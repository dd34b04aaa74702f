//! Rolling-origin backtests, through the same code that serves forecasts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Result};
use crate::forecast::dataset::Dataset;
use crate::forecast::history::History;
use crate::forecast::model::Model;
use crate::forecast::score::{self, Outcome, Scores};
use crate::forecast::spec::Method;
use crate::ml::stats;
use crate::progress::Share;
use crate::trace::time::Time;

/// Origins for one series; a fleet gets more, up to the second number in all.
const ORIGINS: (usize, usize) = (150, 1200);
/// The same where the pretrained network takes part, each of whose forecasts costs hundreds of others.
const COSTLY_ORIGINS: (usize, usize) = (32, 128);
/// The origins that are forecast from in one pass.
const BATCH: usize = 8;
/// Fewer origins are used where the horizon is so long that they would give more points than this.
const MOST_POINTS: usize = 50_000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Backtest {
    /// The period scored. Nothing in it was learnt from.
    pub from: Time,
    pub to: Time,
    pub origins: usize,
    /// The observed values that each method was scored on.
    pub points: usize,
    /// From the lowest loss.
    pub leaderboard: Vec<Entry>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub method: Method,
    /// One minus its loss over that of `naive`: above zero is better than doing nothing.
    pub skill: Option<f64>,
    #[serde(flatten)]
    pub scores: Scores,
    /// The skill, and the share of values at or under the 0.9 quantile, at each step ahead.
    pub skill_by_step: Vec<Option<f64>>,
    pub cover90_by_step: Vec<Option<f64>>,
    /// The furthest step ahead at which it still beats `naive`, or 0.
    pub beats_naive_until: usize,
}

/// Several models' forecasts of the same points.
pub struct Trial {
    pub period: Range<i64>,
    pub origins: usize,
    /// How many of the forecasts do not overlap.
    pub independent: f64,
    /// For each model, its outcomes.
    pub outcomes: Vec<Vec<Outcome>>,
}

impl Trial {
    /// Forecasts from origins between `from` and the end of the data, scoring only steps in that period.
    pub fn run(models: &[Model], data: &Dataset, from: i64, share: Share) -> Result<Self> {
        let (task, period) = (data.task, from..data.end);
        let (each, most) = if models.iter().any(Model::is_costly) { COSTLY_ORIGINS } else { ORIGINS };
        let count = (each * data.series.len()).min(most).min(MOST_POINTS / task.horizon);
        let origins = data.origins(period.clone(), 1, count, 0);
        let batch = |some: &[(usize, i64)]| {
            share.one_of(origins.len().div_ceil(BATCH)).done()?;
            attempt(models, data, some)
        };
        let mut outcomes = vec![Vec::new(); models.len()];
        for attempt in origins.par_chunks(BATCH).map(batch).collect::<Result<Vec<_>>>()?.into_iter().flatten()
        {
            outcomes.iter_mut().zip(attempt).for_each(|(all, new)| all.extend(new));
        }
        let steps: usize =
            data.series.iter().map(|(_, channels)| channels.grid().within(&period).len()).sum();
        let independent = (steps as f64 / task.horizon as f64).min(origins.len() as f64);
        Ok(Self { period, origins: origins.len(), independent, outcomes })
    }

    /// `methods` names the models, and includes `naive`.
    pub fn report(&self, methods: &[Method], horizon: usize) -> Backtest {
        let results = || methods.iter().zip(&self.outcomes);
        let by_step = |outcomes: &[Outcome]| {
            let mut steps = vec![Vec::new(); horizon];
            outcomes.iter().for_each(|outcome| steps[outcome.ahead].push(*outcome));
            steps
        };
        let naive =
            results().find(|(method, _)| **method == Method::Naive).map_or(&[][..], |(_, outcomes)| outcomes);
        let skill = |own: &[Outcome], naive: &[Outcome]| {
            score::ratio(score::total_loss(own), score::total_loss(naive)).map(|ratio| 1.0 - ratio)
        };
        let entry = |(&method, outcomes): (&Method, &Vec<Outcome>)| {
            let steps = by_step(outcomes);
            let skill_by_step: Vec<_> =
                steps.iter().zip(by_step(naive)).map(|(own, naive)| skill(own, &naive)).collect();
            Entry {
                method,
                skill: skill(outcomes, naive),
                scores: Scores::of(outcomes),
                beats_naive_until: skill_by_step
                    .iter()
                    .rposition(|skill| *skill > Some(0.0))
                    .map_or(0, |last| last + 1),
                cover90_by_step: steps.iter().map(|outcomes| score::cover90(outcomes)).collect(),
                skill_by_step,
            }
        };
        let mut leaderboard: Vec<_> = results().map(entry).collect();
        leaderboard.sort_by(|a, b| b.skill.unwrap_or(0.0).total_cmp(&a.skill.unwrap_or(0.0)));
        let (from, to) = (Time(self.period.start), Time(self.period.end));
        Backtest { from, to, origins: self.origins, points: self.outcomes[0].len(), leaderboard }
    }
}

/// For each origin that has a past, each model's outcomes. A member of several models is asked once.
fn attempt(models: &[Model], data: &Dataset, origins: &[(usize, i64)]) -> Result<Vec<Vec<Vec<Outcome>>>> {
    let task = data.task;
    let reader = models.iter().find(|model| model.reads_fleet()).unwrap_or(&models[0]);
    let history =
        |&(series, origin): &(usize, i64)| reader.history(data.trace, data.series[series].0, origin);
    let histories = origins.iter().map(history).collect::<Result<Vec<_>>>()?;
    let (histories, mut answers) = (histories.iter().collect::<Vec<_>>(), BTreeMap::new());
    for member in models.iter().flat_map(|model| &model.members) {
        answers
            .entry(Arc::as_ptr(&member.forecaster))
            .or_insert_with(|| member.forecaster.forecast_all(&histories, task));
    }
    let from_origin = |(index, history): (usize, &&History)| {
        let actuals = data.series[origins[index].0].1.target();
        let scale = stats::mean(history.past().changes(i64::MAX, 1)).unwrap_or(0.0);
        let first = actuals.grid().index(history.origin);
        let outcomes = |model: &Model| {
            let forecast = model
                .combine(history, |member| answers[&Arc::as_ptr(&member.forecaster)][index].clone())?
                .total;
            let outcome = |(step, actual)| {
                let ahead = (step - first) as usize;
                Outcome { ahead, forecast: forecast.0[ahead], actual, scale }
            };
            Ok(actuals.observed(first..first + task.horizon as i64).map(outcome).collect())
        };
        match models.iter().map(outcomes).collect::<Result<_>>() {
            Err(error) if error.code == Code::NotEnoughData => Ok(Vec::new()),
            other => other,
        }
    };
    histories.iter().enumerate().map(from_origin).collect()
}
