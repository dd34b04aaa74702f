//! A forecast as the API gives it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::catalog::Served;
use super::forecasts::Made;
use crate::error::{Error, Result, refuse};
use crate::forecast::model::Forecast;
use crate::forecast::quantiles::{Level, MEDIAN, Quantiles, apportion};
use crate::forecast::spec::Method;
use crate::store::models::Active;
use crate::trace::export::{self, Cell, ReplyFormat};
use crate::trace::time::Time;

const DEFAULT_LEVELS: [f64; 3] = [0.1, 0.5, 0.9];
const MAX_LEVELS: usize = 99;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Forecast)]
pub struct Reply {
    /// Null for a forecast with no training.
    pub model: Option<String>,
    pub version: Option<i32>,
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
    /// What was assumed about the data. Absent if nothing was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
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

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn of(&self, quantiles: &Quantiles) -> BTreeMap<String, Vec<f64>> {
        self.0.iter().map(|&(number, level)| (number.to_string(), quantiles.at(level))).collect()
    }
}

impl Reply {
    pub fn new(active: Option<&Active>, start: i64, step: i64, forecast: &Forecast, levels: &Levels) -> Self {
        let Forecast { total, parts, method, members, fallback, note, .. } = forecast;
        let share = |ahead: usize| {
            apportion(
                total.0[ahead][MEDIAN],
                &parts.iter().map(|part| &part.quantiles.0[ahead]).collect::<Vec<_>>(),
            )
        };
        let shares: Vec<_> = (0..total.0.len()).map(share).collect();
        let segments = parts.iter().enumerate().map(|(index, part)| SegmentForecast {
            id: part.id,
            label: part.label.clone(),
            distance: part.found.distance,
            matched: part.found.matched,
            own_network: part.own_network,
            point: shares.iter().map(|shares| shares[index]).collect(),
            quantiles: levels.of(&part.quantiles),
        });
        Self {
            model: active.map(|active| active.name.clone()),
            version: active.map(|active| active.version),
            start: Time(start),
            step,
            point: total.median(),
            quantiles: levels.of(total),
            segments: segments.collect(),
            method: *method,
            members: members.iter().copied().collect(),
            fallback: fallback.clone(),
            note: note.clone(),
            data_age_seconds: 0,
        }
    }
}

/// A reply and its JSON, which is written again only when the data's age has moved on.
pub struct Rendered {
    data_end: i64,
    latest: Mutex<(Reply, Bytes)>,
}

impl Rendered {
    pub fn new(served: &Served, made: &Made, levels: &Levels) -> Result<Self> {
        let (active, step) = (served.active.as_ref(), served.model.task.step);
        let reply = Reply::new(active, made.origin, step, made.forecast()?, levels);
        Ok(Self { data_end: made.data_end, latest: Mutex::new((reply, Bytes::new())) })
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let reply = &self.latest.lock().0;
        1024 + 28 * reply.point.len() * (1 + reply.quantiles.len()) * (1 + reply.segments.len())
    }

    pub fn body(&self, series: &str, format: ReplyFormat, now: i64) -> Result<Bytes> {
        match format {
            ReplyFormat::Json => self.json(now),
            ReplyFormat::Csv => csv(&[(series, Ok(self.reply()))]),
        }
    }

    fn reply(&self) -> Reply {
        self.latest.lock().0.clone()
    }

    fn json(&self, now: i64) -> Result<Bytes> {
        let age = (now - self.data_end).max(0);
        let (reply, json) = &mut *self.latest.lock();
        if json.is_empty() || reply.data_age_seconds != age {
            reply.data_age_seconds = age;
            *json = serde_json::to_vec(reply).map_err(Error::internal)?.into();
        }
        Ok(json.clone())
    }
}

/// The reply to a list of series, in the same order.
#[derive(Serialize, ToSchema)]
#[schema(as = Forecasts)]
pub struct Many<'a> {
    forecasts: Vec<Outcome<'a>>,
}

/// One of `forecast` and `error` is null.
#[derive(Serialize, ToSchema)]
#[schema(as = SeriesOutcome)]
struct Outcome<'a> {
    series: &'a str,
    #[schema(value_type = Option<Reply>)]
    forecast: Option<Box<RawValue>>,
    error: Option<&'a Error>,
}

pub fn of_many(outcomes: &[(String, Result<Arc<Rendered>>)], format: ReplyFormat, now: i64) -> Result<Bytes> {
    if format == ReplyFormat::Csv {
        let replies =
            outcomes.iter().map(|(series, rendered)| (series.as_str(), rendered.as_ref().map(|r| r.reply())));
        return csv(&replies.collect::<Vec<_>>());
    }
    let raw =
        |rendered: &Arc<Rendered>| serde_json::from_slice(&rendered.json(now)?).map_err(Error::internal);
    let forecasts = outcomes.iter().map(|(series, rendered)| {
        Ok(Outcome {
            series,
            forecast: rendered.as_ref().ok().map(raw).transpose()?,
            error: rendered.as_ref().err(),
        })
    });
    Ok(serde_json::to_vec(&Many { forecasts: forecasts.collect::<Result<_>>()? })
        .map_err(Error::internal)?
        .into())
}

/// A row for each step, or one row for a series that has an error.
fn csv(replies: &[(&str, Result<Reply, &Error>)]) -> Result<Bytes> {
    let first = replies.iter().find_map(|(_, reply)| reply.as_ref().ok());
    let levels: Vec<_> =
        first.into_iter().flat_map(|reply| reply.quantiles.keys()).map(String::as_str).collect();
    let mut rows = Vec::new();
    for (series, reply) in replies {
        let row = |time, numbers: &mut dyn Iterator<Item = Option<f64>>, fallback, error| -> Vec<_> {
            let notes = [Cell::Text(fallback), Cell::Text(error)];
            [time, Cell::Text(series)].into_iter().chain(numbers.map(Cell::Number)).chain(notes).collect()
        };
        match reply {
            Ok(reply) => rows.extend((0..reply.point.len()).map(|ahead| {
                let mut numbers = [&reply.point]
                    .into_iter()
                    .chain(reply.quantiles.values())
                    .map(|steps| Some(steps[ahead]));
                let time = Cell::Time(reply.start.0 + ahead as i64 * reply.step);
                row(time, &mut numbers, reply.fallback.as_deref().unwrap_or_default(), "")
            })),
            Err(error) => rows.push(row(
                Cell::Text(""),
                &mut std::iter::repeat_n(None, 1 + levels.len()),
                "",
                &error.detail,
            )),
        }
    }
    Ok(export::csv(&[&["timestamp", "series", "point"], &levels[..], &["fallback", "error"]].concat(), rows)?
        .into())
}
