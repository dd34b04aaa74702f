//! The forecasts that a model served, each beside what then happened.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::models::ModelVersion;
use super::page_size;
use super::reply::Levels;
use super::{Service, compute};
use crate::error::Result;
use crate::scaling::accuracy::{Accuracy, Kept};
use crate::store::upkeep::Selection;
use crate::trace::time::Time;

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct KeptQuery {
    pub series: Option<String>,
    /// Only forecasts that start at or after this.
    #[param(inline)]
    pub from: Option<Time>,
    /// Only those that start before this.
    #[param(inline)]
    pub to: Option<Time>,
    /// By default 100; at most 1,000.
    pub limit: Option<u16>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct KeptPage {
    /// Of the forecasts listed.
    pub accuracy: Accuracy,
    pub step: i64,
    /// The newest first.
    pub forecasts: Vec<KeptForecast>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct KeptForecast {
    pub version: i32,
    pub series: String,
    pub start: Time,
    pub quantiles: BTreeMap<String, Vec<f64>>,
    /// Null where a step has not been observed.
    pub actual: Vec<Option<f64>>,
}

impl Service {
    pub async fn kept_forecasts(&self, name: &str, query: KeptQuery) -> Result<KeptPage> {
        let (model, limit) = (self.tended(name).await?, page_size(query.limit)?);
        let origins = query.from.map_or(i64::MIN, |from| from.0)..query.to.map_or(i64::MAX, |to| to.0);
        // A version that was trained for something else cannot be scored against this one's series.
        let versions = self.models().versions(name).await?;
        let subject = |v: &ModelVersion| (v.trace.clone(), v.report.task.target.clone(), v.report.task.step);
        let own = versions.iter().find(|version| version.version == model.active.version).map(subject);
        let wanted = Selection {
            versions: versions.iter().filter(|v| Some(subject(v)) == own).map(|v| v.version).collect(),
            series: query.series.as_deref(),
            origins,
            limit: limit.into(),
            newest: true,
            ..model.selection()
        };
        let kept = self.store.kept_forecasts(wanted).await?;
        compute(move || {
            let (trace, task, levels) = (&model.snapshot.trace, &model.served.model.task, Levels::new(None)?);
            let show = |kept: Kept| {
                let (actual, quantiles) =
                    (kept.actuals(trace, task)?.iter().collect(), levels.of(&kept.quantiles));
                Ok(KeptForecast {
                    version: kept.version,
                    series: kept.series,
                    start: Time(kept.origin),
                    quantiles,
                    actual,
                })
            };
            let accuracy = Accuracy::of(&kept, trace, task)?;
            Ok(KeptPage {
                accuracy,
                step: task.step,
                forecasts: kept.into_iter().map(show).collect::<Result<_>>()?,
            })
        })
        .await
    }
}
