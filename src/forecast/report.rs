//! What training found, for people to read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::forecast::backtest::Backtest;
use crate::forecast::dataset::{Omissions, Skipped};
use crate::forecast::micrast::{Micrast, Summary};
use crate::forecast::model::Model;
use crate::forecast::spec::{Method, Task};
use crate::trace::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = TrainingReport)]
pub struct Report {
    #[serde(flatten)]
    pub task: Task,
    pub method: Method,
    /// The methods in the model. Only `auto` has more than one.
    pub members: Vec<Member>,
    /// The model has seen data up to here, so it forecasts stored data only from here on.
    pub trained_until: Time,
    /// How many series it learnt from.
    pub series: usize,
    pub skipped: Vec<Skipped>,
    #[serde(flatten)]
    pub micrast: Summary,
    pub backtest: Backtest,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub method: Method,
    pub weight: f64,
    /// What it chose in training, such as its order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
}

impl Report {
    pub(super) fn new(model: &Model, series: usize, omissions: Omissions, backtest: Backtest) -> Self {
        let Omissions { skipped, mut notes } = omissions;
        let micrast = model.micrast().map(Micrast::summary).unwrap_or_default();
        if micrast.segments.len() == 1 && model.method != Method::Rnn {
            notes.push("no attribute divides this trace into segments, so it has a single network".into());
        }
        notes.extend(
            model
                .shortfall
                .as_ref()
                .map(|reason| format!("the model has learnt nothing from this trace, because {reason}")),
        );
        let members = model.members.iter();
        let members = members.map(|member| Member {
            method: member.method,
            weight: member.weight,
            choice: member.forecaster.describe(),
        });
        let (task, trained_until) = (model.task.clone(), Time(model.trained_until));
        Self {
            task,
            method: model.method,
            members: members.collect(),
            trained_until,
            series,
            skipped,
            micrast,
            backtest,
            notes,
        }
    }
}
