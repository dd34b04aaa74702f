//! Turns a record into a row of features. Training and prediction both come through here.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::history::{History, QUEUE, Request, USER};
use super::outcome::{Labelling, STATE};
use super::spec::{FeatureSet, Spec};
use super::{alibaba, precedent, recent};
use crate::error::{Result, listed, quoted, refuse};
use crate::trace::Trace;
use crate::trace::job_log::JobLog;
use crate::trace::records::{Content, KNOWN_AT_SUBMIT, KNOWN_LATER, Life, Records, RecordsBuilder};
use crate::trace::time::{DAY, HOUR, Zone, weekday};

/// A text column gives a feature for each of its commonest values, if it has enough jobs to learn from.
const MAX_CATEGORIES: usize = 24;
const MIN_CATEGORY_JOBS: usize = 5;
const MAX_FEATURES: usize = 300;

/// What kind of trace a model learns from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SlaSource)]
pub enum Source {
    /// A record a job: its request, and the history before it.
    Log,
    /// Alibaba's tasks, gathered into jobs.
    Alibaba,
    /// Features that the user has made, with a label.
    Table,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    #[serde(rename = "BDSaaS")]
    Software,
    #[serde(rename = "BDPaaS")]
    Platform,
    #[serde(rename = "CIaaS")]
    Infrastructure,
    Request,
    User,
    Cluster,
    Runtime,
    Table,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Column {
    pub name: String,
    layer: Layer,
    /// For a text column, the values that are features.
    pub categories: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Encoder {
    pub source: Source,
    pub columns: Vec<Column>,
    zone: Zone,
}

/// Whether a log is a table whose rows have numbers in place of times.
pub(super) fn is_numbered(log: &JobLog) -> bool {
    log.span() == Some((1, log.records() as i64)) && !log.columns().contains_key("end")
}

impl Source {
    pub(super) fn of(spec: &Spec, log: &JobLog) -> Self {
        if alibaba::has_tasks(log) {
            Self::Alibaba
        } else if is_numbered(log) || (spec.label.is_some() && !log.columns().contains_key("end")) {
            Self::Table
        } else {
            Self::Log
        }
    }
}

impl Encoder {
    /// Chooses the columns. Text columns give no features until `learn_categories`.
    pub fn new(spec: &Spec, trace: &Trace, log: &JobLog, labelling: &Labelling) -> Result<Self> {
        let source = Source::of(spec, log);
        let columns = if source == Source::Alibaba {
            if spec.columns.is_some() {
                refuse!(InvalidField, "the features of Alibaba's tasks are fixed: leave out `columns`");
            }
            let column = |&(name, layer): &(&str, _)| Column { name: name.into(), layer, categories: None };
            alibaba::features(spec).iter().map(column).collect()
        } else {
            choose_columns(spec, source, log, labelling)?
        };
        Ok(Self { source, columns, zone: trace.zone.clone() })
    }

    pub fn learn_categories<'a>(
        &mut self,
        jobs: impl Iterator<Item = (Records<'a>, usize)> + Clone,
    ) -> Result<()> {
        for Column { name, categories, .. } in &mut self.columns {
            let Some(categories) = categories else { continue };
            let mut counts = BTreeMap::<&str, usize>::new();
            let values = jobs.clone().filter_map(|(records, row)| records.label(name).get(row));
            values.for_each(|value| *counts.entry(value).or_default() += 1);
            let mut counts: Vec<_> =
                counts.into_iter().filter(|&(_, jobs)| jobs >= MIN_CATEGORY_JOBS).collect();
            counts.sort_by_key(|&(_, jobs)| std::cmp::Reverse(jobs));
            *categories = counts.into_iter().take(MAX_CATEGORIES).map(|(value, _)| value.into()).collect();
        }
        match self.features().len() {
            0 => refuse!(NotEnoughData, "the table has no usable feature: add columns beside the label"),
            1..=MAX_FEATURES => Ok(()),
            count => {
                refuse!(TooLarge, "{count} features are over the limit of {MAX_FEATURES}: pick `columns`")
            }
        }
    }

    /// The name and layer of each place in a row.
    pub fn features(&self) -> Vec<(String, Layer)> {
        let mut features = Vec::new();
        for Column { name, layer, categories } in &self.columns {
            match categories {
                Some(values) => {
                    features.extend(values.iter().map(|value| (format!("{name}={value}"), *layer)))
                }
                None => features.push((name.clone(), *layer)),
            }
        }
        // The code that computes the rest also names it, so the two cannot fall out of step.
        let mut blank = RecordsBuilder::default();
        blank.push(Life { submit: 0, start: None, end: None, open: true }, &[], []);
        let request = Request::reader(Records::new(&blank.finish()[0]))(0);
        let mut name = |layer, group: &str, name: &str, _| features.push((format!("{group}.{name}"), layer));
        self.derive(&request, &History::default(), &mut name);
        features
    }

    /// A function that adds a record's features to a row. Unknown is NaN.
    pub fn reader<'a>(&'a self, records: Records<'a>, history: &'a History) -> impl Fn(usize, &mut Vec<f64>) {
        let stored: Vec<_> = (self.columns.iter())
            .map(|column| (column, records.number(&column.name), records.label(&column.name)))
            .collect();
        let requests = Request::reader(records);
        move |row, values| {
            for (column, numbers, texts) in &stored {
                match &column.categories {
                    Some(all) => values.extend(all.iter().map(|one| f64::from(texts.get(row) == Some(one)))),
                    None => values.push(numbers.get(row).unwrap_or(f64::NAN)),
                }
            }
            self.derive(&requests(row), history, &mut |_, _: &str, _: &str, value| values.push(value));
        }
    }

    fn derive(&self, job: &Request, history: &History, sink: &mut impl recent::Sink) {
        if self.source == Source::Log {
            let local = self.zone.local(job.submit);
            sink(Layer::Request, "submit", "hour", (local.rem_euclid(DAY) / HOUR) as f64);
            sink(Layer::Request, "submit", "weekday", weekday(local) as f64);
            recent::describe(job, history, sink);
            // Stored models know their features by place, so new ones go last.
            precedent::describe(job, history, sink);
        }
    }
}

/// A log's other columns, such as an exit code, may give the outcome away, so they count only if asked for.
fn choose_columns(spec: &Spec, source: Source, log: &JobLog, labelling: &Labelling) -> Result<Vec<Column>> {
    let numeric = log.attributes();
    let texts = log.columns().iter().filter(|(_, content)| **content == Content::Label);
    let offered: BTreeSet<_> = (numeric.iter().copied().chain(texts.map(|(name, _)| name.as_str())))
        .filter(|&name| ![&labelling.column, STATE, "job_id"].contains(&name))
        .collect();
    let is_allowed = |name: &&str| spec.features == FeatureSet::Runtime || !KNOWN_LATER.contains(name);
    let mut chosen: BTreeSet<_> = spec.columns.iter().flatten().map(String::as_str).collect();
    if let Some(name) = chosen.difference(&offered).next() {
        refuse!(InvalidField, "`columns` has {}, and the features can be {}", quoted(name), listed(&offered));
    }
    if let Some(name) = chosen.iter().find(|name| !is_allowed(name)) {
        refuse!(
            InvalidField,
            "{} is known only once a job has run: set `features` to `runtime`",
            quoted(name)
        );
    }
    let is_usual = |name: &&str| match source {
        Source::Table => spec.columns.is_none(),
        // With no ends there is no telling what had failed by when, and only the name stands for the user.
        _ if *name == USER => !log.columns().contains_key("end"),
        _ => KNOWN_AT_SUBMIT.contains(name) || KNOWN_LATER.contains(name) || *name == QUEUE,
    };
    chosen.extend(offered.iter().copied().filter(is_usual).filter(is_allowed));
    let column = |name: &str| {
        let layer = match source {
            _ if KNOWN_LATER.contains(&name) => Layer::Runtime,
            Source::Table => Layer::Table,
            _ if name == USER => Layer::User,
            _ => Layer::Request,
        };
        Column { name: name.into(), layer, categories: (!numeric.contains(&name)).then(Vec::new) }
    };
    Ok(chosen.into_iter().map(column).collect())
}
