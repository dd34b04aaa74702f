//! The replies of Prometheus's query API, with their envelope or without.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::context::{Context, Gathered};
use super::source::{Source, bad_json};
use crate::error::{Result, quoted, refuse};
use crate::trace::Kind;

/// The series of a reply.
#[derive(Debug, Default)]
pub struct Matrix {
    pub series: Vec<RangeSeries>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct RangeSeries {
    pub labels: BTreeMap<String, String>,
    /// Times in milliseconds. A value that is not finite is NaN.
    pub samples: Vec<(i64, f64)>,
}

/// The target that a query's values go under.
pub const TARGET: &str = "value";

/// A reply, or its `data`: a file may begin at either.
#[derive(Deserialize)]
struct Layer {
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    data: Option<Box<Layer>>,
    result: Option<Vec<Series>>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    #[serde(default)]
    values: Vec<Sample>,
    /// What an instant query gives in their place.
    value: Option<Sample>,
    #[serde(alias = "histogram")]
    histograms: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Sample(f64, #[serde(deserialize_with = "spelled")] f64);

/// Values are strings, as JSON has no NaN or infinity.
fn spelled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value: f64 = String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
    Ok(if value.is_finite() { value } else { f64::NAN })
}

impl Matrix {
    fn add_layer(&mut self, layer: Layer) -> Result<()> {
        self.warnings.extend(layer.warnings);
        match (layer.error, layer.data, layer.result) {
            (Some(error), ..) => refuse!(
                InvalidFile,
                "Prometheus answered with an error and no data: {:?}. Correct the query",
                error.chars().take(300).collect::<String>()
            ),
            (None, Some(data), _) => self.add_layer(*data),
            (None, None, Some(result)) => self.add(result),
            _ => refuse!(InvalidFile, "the JSON has no `result`: send the reply of /api/v1/query_range"),
        }
    }

    fn add(&mut self, result: Vec<Series>) -> Result<()> {
        for Series { metric: labels, values, value, histograms } in result {
            if histograms.is_some() {
                refuse!(
                    InvalidFile,
                    "the result holds native histograms: query a number instead, with `histogram_count`, \
                     `histogram_sum` or `histogram_quantile`"
                );
            }
            let sample = |Sample(seconds, value)| ((seconds.clamp(-1e11, 1e11) * 1e3).round() as i64, value);
            self.series
                .push(RangeSeries { labels, samples: values.into_iter().chain(value).map(sample).collect() });
        }
        Ok(())
    }
}

/// Reads one reply. An empty result is no error.
pub fn parse(reply: &[u8]) -> Result<Matrix> {
    let mut matrix = Matrix::default();
    matrix.add_layer(serde_json::from_slice(reply).map_err(bad_json)?)?;
    Ok(matrix)
}

/// A series as PromQL would select it, such as `up{job="node"}`. With no labels the name is empty.
pub fn series_name(labels: &BTreeMap<String, String>) -> String {
    let metric = labels.get("__name__").map_or("", String::as_str);
    let others = labels.iter().filter(|(name, _)| *name != "__name__");
    let pairs: Vec<_> = others.map(|(name, value)| format!("{name}={value:?}")).collect();
    if pairs.is_empty() { metric.into() } else { format!("{metric}{{{}}}", pairs.join(",")) }
}

pub(super) fn recognises(source: &Source) -> bool {
    let is_list = || {
        source.head().trim_ascii_start().starts_with(b"[")
            && source.mentions("\"metric\"")
            && source.mentions("\"values\"")
    };
    source.is_json() && (source.mentions("\"resultType\"") || source.mentions("\"errorType\"") || is_list())
}

/// Reads a file of replies, such as the pages of a long range one after another.
pub(super) fn read(
    source: Source,
    file: Option<&str>,
    context: &Context,
    gathered: &mut Gathered,
) -> Result<()> {
    let mut matrix = Matrix::default();
    if source.head().trim_ascii_start().starts_with(b"[") {
        source.into_documents().try_for_each(|result| matrix.add(result?))?;
    } else {
        source.into_documents().try_for_each(|layer| matrix.add_layer(layer?))?;
    }
    (gathered.kind, gathered.tally.time_unit) = (Some(Kind::Metrics), Some("seconds"));
    for warning in &matrix.warnings {
        gathered.tally.note(format!("Prometheus warned: {}", quoted(warning)));
    }
    if matrix.series.is_empty() && context.existing.is_none() {
        refuse!(
            InvalidFile,
            "the result is empty, so the query matched no series: check its labels and its range"
        );
    }
    let given = context.options.series.is_some();
    if given && matrix.series.iter().any(|series| series.labels != matrix.series[0].labels) {
        refuse!(InvalidField, "the result has several series, which its labels name: leave out `series`");
    }
    for RangeSeries { labels, samples } in matrix.series {
        let name = if given || labels.is_empty() { context.sole_series(file)? } else { series_name(&labels) };
        for (time, value) in samples {
            gathered.sample(context, &name, TARGET, time, value)?;
        }
    }
    Ok(())
}
