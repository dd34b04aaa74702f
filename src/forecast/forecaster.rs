//! The forecasting methods, behind one interface.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::forecast::dataset::Dataset;
use crate::forecast::history::{History, WINDOW};
use crate::forecast::micrast::{Micrast, Part};
use crate::forecast::point::{Point, Rule, thesis};
use crate::forecast::quantiles::Quantiles;
use crate::forecast::spec::{Method, Spec, Task};
use crate::forecast::{baseline, pretrained};
use crate::ml::network::{Network, Shape};
use crate::progress::Share;

/// A fitted method.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Forecaster {
    Micrast(Box<Micrast>),
    Point(Box<Point>),
    Naive,
    SeasonalNaive,
    Pretrained,
}

/// A method's forecast of the total, and of the segments if it has any.
#[derive(Clone)]
pub struct Answer {
    pub total: Quantiles,
    pub parts: Vec<Part>,
    /// Whether it started from the jobs that were queued and running at the origin.
    pub from_present: bool,
}

impl Answer {
    /// The factor on its method's weight. The jobs at hand decide the first steps, and say ever less of the later ones.
    pub fn authority(&self, ahead: usize) -> f64 {
        1.0 + if self.from_present { 8.0 * 0.6_f64.powi(ahead as i32) } else { 0.0 }
    }
}

impl From<Quantiles> for Answer {
    fn from(total: Quantiles) -> Self {
        Self { total, parts: Vec::new(), from_present: false }
    }
}

/// Why a method cannot forecast from some history.
pub type Unable = String;

impl Method {
    /// The observed steps that a series needs to be trained on.
    pub fn needs(self, task: &Task) -> usize {
        match self {
            Self::Naive | Self::SeasonalNaive => 1,
            Self::Pretrained => pretrained::LEAST_OBSERVED,
            _ => 2 * WINDOW as usize + task.horizon,
        }
    }

    /// Whether a forecast from one series takes well under a millisecond.
    pub(super) fn is_quick(self) -> bool {
        use Method::*;
        match self {
            Auto | Micrast | Rnn | Naive | SeasonalNaive | Sma | Ar | Arma | Arima | Arimax | Var
            | Linear => true,
            Svr | Flexible | Knn | Pretrained => false,
        }
    }
}

impl Forecaster {
    /// Learns from `training`, and makes its choices on the later part of `validation`.
    pub fn fit(
        method: Method,
        spec: &Spec,
        training: &Dataset,
        validation: &Dataset,
        share: Share,
    ) -> Result<Self> {
        let spec = &spec.for_method(method);
        Ok(match method {
            Method::Naive => Self::Naive,
            Method::SeasonalNaive => Self::SeasonalNaive,
            Method::Pretrained => Self::Pretrained,
            Method::Auto | Method::Micrast | Method::Rnn if spec.preset.is_none() => {
                Self::Micrast(Box::new(Micrast::fit(spec, training, validation, share)?))
            }
            _ => Self::Point(Box::new(Point::fit(method, spec, training, validation, share)?)),
        })
    }

    /// Keeps those choices, and learns from all of a longer data set.
    pub fn refit(&self, spec: &Spec, data: &Dataset, share: Share) -> Result<Self> {
        Ok(match self {
            Self::Micrast(micrast) => Self::Micrast(Box::new(micrast.refit(data, share)?)),
            Self::Point(point) => Self::Point(Box::new(point.refit(spec, data, share)?)),
            Self::Naive | Self::SeasonalNaive | Self::Pretrained => self.clone(),
        })
    }

    pub fn forecast(&self, history: &History, task: &Task) -> Result<Answer, Unable> {
        let total = match self {
            Self::Micrast(micrast) => return micrast.forecast(history, task),
            Self::Pretrained => return self.forecast_all(&[history], task).swap_remove(0),
            Self::Point(point) => Some(point.forecast(history, task)?),
            Self::Naive => baseline::naive(history, task),
            Self::SeasonalNaive => baseline::seasonal_naive(history, task),
        };
        Ok(total.ok_or("nothing was observed")?.into())
    }

    /// The same for each of several histories, in one pass where the method gains by it.
    pub fn forecast_all(&self, histories: &[&History], task: &Task) -> Vec<Result<Answer, Unable>> {
        match self {
            Self::Pretrained => {
                pretrained::forecast(histories, task).into_iter().map(|total| Ok(total?.into())).collect()
            }
            _ => histories.iter().map(|history| self.forecast(history, task)).collect(),
        }
    }

    /// What it chose in training.
    pub fn describe(&self) -> Option<String> {
        match self {
            Self::Point(point) => Some(point.rule.describe()),
            _ => None,
        }
    }

    pub fn networks(&self) -> Vec<&Network> {
        match self {
            Self::Micrast(micrast) => micrast.networks(),
            Self::Point(point) if let Rule::Thesis(thesis) = &point.rule => {
                thesis.networks.iter().map(AsRef::as_ref).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Takes back what `networks` gave, from a reader of each in turn.
    pub fn load_networks(
        &mut self,
        task: &Task,
        next: &mut impl FnMut(Shape) -> Result<Arc<Network>>,
    ) -> Result<()> {
        match self {
            Self::Micrast(micrast) => micrast.load_networks(next)?,
            Self::Point(point) => {
                if let Rule::Thesis(thesis) = &mut point.rule {
                    thesis.networks = thesis
                        .segmentation
                        .segments
                        .iter()
                        .map(|_| next(thesis::shape(task)))
                        .collect::<Result<_>>()?;
                }
            }
            Self::Naive | Self::SeasonalNaive | Self::Pretrained => {}
        }
        Ok(())
    }
}
