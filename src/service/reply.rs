//! A forecast as the API gives it.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use crate::forecast::model::Forecast;
use crate::forecast::quantiles::{Level, MEDIAN, Quantiles, apportion};
use crate::forecast::spec::Method;
use crate::store::models::Active;
use crate::trace::time::Time;

const DEFAULT_LEVELS: [f64; 3] = [0.1, 0.5, 0.9];
const MAX_LEVELS: usize = 99;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Forecast)]
pub struct Reply {
    pub model: String,
    pub version: i32,
    /// The start of the first step.
    pub start: Time,
    /// In seconds.
    pub step: i64,
    /// The median of each step.
    pub point: Vec<f64>,
    /// Each level asked for, step by step.
    pub quantiles: BTreeMap<String, Vec<f64>>,
    pub segments: Vec<SegmentForecast>,
    /// The method that answered.
    pub method: Method,
    /// The weight of each method in the answer.
    pub members: BTreeMap<Method, f64>,
    /// Why a simpler method answered in place of the model, if one did.
    pub fallback: Option<String>,
    /// From the end of the data used to now.
    pub data_age_seconds: i64,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct SegmentForecast {
    /// The stored segment whose centroid is nearest.
    pub id: usize,
    pub label: String,
    /// From the incoming centroid to the stored one, in standard deviations.
    pub distance: f64,
    /// Whether that is within the segment's radius. If not, the shared network answered.
    pub matched: bool,
    /// Whether the segment's own network answered.
    pub own_network: bool,
    /// Its part of the total's `point`. These add up; the quantiles do not.
    pub point: Vec<f64>,
    pub quantiles: BTreeMap<String, Vec<f64>>,
}

/// The quantile levels that a caller asked for.
pub struct Levels(Vec<(f64, Level)>);

impl Levels {
    pub fn new(asked: Option<&[f64]>) -> Result<Self> {
        let asked = asked.unwrap_or(&DEFAULT_LEVELS);
        if asked.len() > MAX_LEVELS {
            refuse!(InvalidField, "`quantiles` can have {MAX_LEVELS} levels at most");
        }
        asked.iter().map(|&level| Ok((level, Level::new(level)?))).collect::<Result<_>>().map(Self)
    }

    fn of(&self, quantiles: &Quantiles) -> BTreeMap<String, Vec<f64>> {
        self.0.iter().map(|&(number, level)| (number.to_string(), quantiles.at(level))).collect()
    }
}

impl Reply {
    pub fn new(active: &Active, start: i64, step: i64, forecast: Forecast, levels: &Levels) -> Self {
        let Forecast { total, parts, method, members, fallback } = forecast;
        let share = |ahead: usize| {
            apportion(
                total.0[ahead][MEDIAN],
                &parts.iter().map(|part| &part.quantiles.0[ahead]).collect::<Vec<_>>(),
            )
        };
        let shares: Vec<_> = (0..total.0.len()).map(share).collect();
        let segments = parts.into_iter().enumerate().map(|(index, part)| SegmentForecast {
            id: part.id,
            label: part.label,
            distance: part.found.distance,
            matched: part.found.matched,
            own_network: part.own_network,
            point: shares.iter().map(|shares| shares[index]).collect(),
            quantiles: levels.of(&part.quantiles),
        });
        Self {
            model: active.name.clone(),
            version: active.version,
            start: Time(start),
            step,
            point: total.median(),
            quantiles: levels.of(&total),
            segments: segments.collect(),
            method,
            members: members.into_iter().collect(),
            fallback,
            data_age_seconds: 0,
        }
    }
}
