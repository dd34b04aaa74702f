//! The methods that forecast one value a step.
//!
//! Each is also run from a few recent origins. The size of those errors sets the width of its quantiles,
//! so coverage recovers after a shift, and their shape is learnt in validation.

mod arima;
mod knn;
mod lagged;
mod recent;
pub mod thesis;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result};
use crate::forecast::dataset::Dataset;
use crate::forecast::forecaster::Unable;
use crate::forecast::history::{History, LEAST_OBSERVED, WINDOW};
use crate::forecast::quantiles::{LEVELS, MEDIAN, Quantiles, Step};
use crate::forecast::spec::{Method, Spec, Task};
use crate::ml::regress::linear::Linear;
use crate::ml::regress::svr::Svr;
use crate::ml::stats;
use crate::progress::Share;
use arima::Arima;
use knn::Knn;
use lagged::Regressor;
use recent::Recent;
use thesis::Thesis;

const SMA_WINDOWS: [usize; 5] = [3, 6, 12, 24, 48];
/// The series that orders are chosen on, and the validation origins that the rest is.
const SERIES: usize = 16;
const ORIGINS: usize = 120;
/// The recent origins whose errors set the width.
const REPLAYS: usize = 6;

/// Forecasts from an index of a [`Recent`], reading nothing from that index on.
type Replay<'a> = Box<dyn Fn(usize) -> Vec<f64> + 'a>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Sma(usize),
    Arima(Arima),
    Var(usize),
    Regression(Regressor),
    Knn(Knn),
    Thesis(Thesis),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    pub rule: Rule,
    /// For each step ahead, the quantiles of the error in units of the recent error.
    errors: Vec<Step>,
}

/// Point forecasts, and the mean size of the recent errors.
struct Attempt {
    points: Vec<f64>,
    recent_error: f64,
}

impl Rule {
    /// The rules that a method chooses among.
    fn options(method: Method, spec: &Spec, data: &Dataset, share: Share) -> Result<Vec<Self>> {
        let latest = || -> Vec<_> {
            let some = data.series.iter().step_by(data.series.len().div_ceil(SERIES));
            some.map(|(_, channels)| Recent::new(channels, channels.grid().end())).collect()
        };
        let linear = || Linear::fit(&lagged::rows(data)).map(Regressor::Linear).map(Self::Regression);
        let svr = || Svr::fit(&lagged::rows(data)).map(Regressor::Svr).map(Self::Regression);
        Ok(match method {
            Method::Sma => SMA_WINDOWS.map(Self::Sma).into(),
            Method::Ar | Method::Arma | Method::Arima | Method::Arimax => {
                vec![Self::Arima(Arima::choose(method, &latest(), data.task))]
            }
            Method::Var => vec![Self::Var(arima::choose_var_order(&latest()))],
            Method::Linear => linear().into_iter().collect(),
            Method::Svr => svr().into_iter().collect(),
            Method::Flexible => linear().into_iter().chain(svr()).collect(),
            Method::Knn => Knn::options()
                .filter(|knn| spec.level_shift.is_none_or(|shift| shift == knn.level_shift))
                .map(Self::Knn)
                .collect(),
            _ => vec![Self::Thesis(Thesis::fit(spec, data, share)?)],
        })
    }

    fn attempt(&self, history: &History, task: &Task, replays: usize) -> Result<Attempt, Unable> {
        history.past().check()?;
        let recent = Recent::new(&history.channels, history.origin);
        let (values, horizon) = (recent.target(), task.horizon);
        let replay: Option<Replay> = match self {
            Self::Sma(window) => Some(Box::new(|origin| {
                let observed = values[..origin].iter().rev().copied().filter(|value| !value.is_nan());
                vec![recent.restore(stats::mean(observed.take(*window)).unwrap_or(0.0)); horizon]
            })),
            Self::Arima(arima) => arima.prepare(&recent, task),
            Self::Var(order) => arima::prepare_var(*order, &recent, task),
            Self::Regression(regressor) => Some(regressor.prepare(&recent, horizon)),
            Self::Knn(knn) => Some(knn.prepare(&recent, horizon)),
            Self::Thesis(thesis) => thesis.prepare(history, values.len(), task),
        };
        let replay = replay.ok_or("the history has too few observed steps in a row to fit the model to")?;

        let stride = horizon.max(WINDOW as usize / REPLAYS).min(values.len() / (REPLAYS + 1)).max(1);
        let origins = (1..=replays)
            .map(|back| values.len().saturating_sub(back * stride))
            .filter(|&origin| origin >= LEAST_OBSERVED);
        let errors = origins.flat_map(|origin| replay(origin).into_iter().zip(&values[origin..]));
        let errors = errors
            .filter(|(_, actual)| !actual.is_nan())
            .map(|(point, &actual)| (point - recent.restore(actual)).abs());
        // A few errors can be small by luck, so the series' usual movement counts too.
        let usual = stats::mean(history.past().changes(7 * WINDOW, 1)).unwrap_or(0.0);
        Ok(Attempt {
            recent_error: stats::mean(errors).unwrap_or(usual) + 0.3 * usual,
            points: replay(values.len()),
        })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Sma(window) => format!("window {window}"),
            Self::Arima(arima) => arima.describe(),
            Self::Var(order) => format!("order {order}"),
            Self::Regression(Regressor::Linear(_)) => "linear regression".into(),
            Self::Regression(Regressor::Svr(_)) => "support vector regression".into(),
            Self::Knn(Knn { k, window, level_shift }) => {
                format!("k {k}, window {window}, level shift {level_shift}")
            }
            Self::Thesis(thesis) => format!("the thesis's preset, with {} networks", thesis.networks.len()),
        }
    }
}

impl Point {
    pub fn fit(
        method: Method,
        spec: &Spec,
        training: &Dataset,
        validation: &Dataset,
        share: Share,
    ) -> Result<Self> {
        let (task, options) = (training.task, Rule::options(method, spec, training, share.part(0.5))?);
        let origins = validation.origins(
            training.end..validation.end,
            1,
            ORIGINS.min(20_000 / task.horizon),
            spec.seed,
        );
        // Each error as the step ahead, its size, and the recent error at its origin.
        let errors = |rule: &Rule, replays: usize| -> Result<Vec<(usize, f64, f64)>> {
            let at = |&(series, origin): &(usize, i64)| {
                share.part(0.5).one_of((options.len() + 1) * origins.len()).done()?;
                let (name, channels) = &validation.series[series];
                let attempt =
                    rule.attempt(&History::stored(validation.trace, task, name, origin)?, task, replays);
                let (Ok(attempt), first) = (attempt, channels.grid().index(origin)) else {
                    return Ok(Vec::new());
                };
                let actuals = channels
                    .target()
                    .observed(first..first + task.horizon as i64)
                    .map(|(index, actual)| ((index - first) as usize, actual));
                Ok(actuals
                    .map(|(ahead, actual)| (ahead, actual - attempt.points[ahead], attempt.recent_error))
                    .collect())
            };
            Ok(origins.par_iter().map(at).collect::<Result<Vec<_>>>()?.concat())
        };
        let mut best: Option<(f64, &Rule)> = None;
        for rule in &options {
            let loss = if options.len() > 1 {
                errors(rule, 0)?.iter().map(|error| error.1.abs()).sum()
            } else {
                0.0
            };
            best = best.filter(|best| best.0 <= loss).or(Some((loss, rule)));
        }
        let thin = || {
            Code::NotEnoughData.because(
                "the series have too few observed steps in a row for this method: choose a larger `step`",
            )
        };
        let rule = best.ok_or_else(thin)?.1.clone();
        Ok(Self { errors: shapes(&errors(&rule, REPLAYS)?, task.horizon), rule })
    }

    /// The other rules have nothing to learn, since they are estimated on each history.
    pub fn refit(&self, spec: &Spec, data: &Dataset, share: Share) -> Result<Self> {
        let method = match &self.rule {
            Rule::Regression(Regressor::Linear(_)) => Method::Linear,
            Rule::Regression(Regressor::Svr(_)) => Method::Svr,
            Rule::Thesis(_) => Method::Micrast,
            _ => return Ok(self.clone()),
        };
        let rule = Rule::options(method, spec, data, share)?.pop().unwrap_or_else(|| self.rule.clone());
        Ok(Self { rule, errors: self.errors.clone() })
    }

    pub fn forecast(&self, history: &History, task: &Task) -> Result<Quantiles, Unable> {
        let Attempt { points, recent_error } = self.rule.attempt(history, task, REPLAYS)?;
        Ok(Quantiles(
            points
                .iter()
                .zip(&self.errors)
                .map(|(point, errors)| errors.map(|error| point + recent_error * error))
                .collect(),
        ))
    }
}

/// One shape for all steps, since each alone has too few errors for its tails, and a width for each.
fn shapes(errors: &[(usize, f64, f64)], horizon: usize) -> Vec<Step> {
    let relative: Vec<_> = errors
        .iter()
        .filter(|error| error.2 > 0.0)
        .map(|&(ahead, error, recent)| (ahead, error / recent))
        .collect();
    let width = |ahead: usize| {
        let near = relative
            .iter()
            .filter(|(other, _)| other.abs_diff(ahead) <= ahead / 2)
            .map(|(_, error)| error.abs());
        stats::quantile(&stats::sorted(near), 0.7).filter(|&width| width > 0.0).unwrap_or(1.0)
    };
    let widths: Vec<_> = (0..horizon).map(width).collect();
    let pooled = stats::sorted(relative.iter().map(|&(ahead, error)| error / widths[ahead]));
    // With no errors to go by, a logistic distribution stands in.
    let shape = LEVELS.map(|level| stats::quantile(&pooled, level).unwrap_or(0.6 * stats::logit(level)));
    widths.iter().map(|width| shape.map(|error| width * (error - shape[MEDIAN]))).collect()
}
