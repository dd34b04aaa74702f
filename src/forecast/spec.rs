//! What to forecast and how: the caller's request, and the task that it comes to on a trace.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, listed, quoted, refuse};
use crate::extraction::segments::{self, Segment, Selector};
use crate::extraction::{sample, window};
use crate::ml::network::Cell;
use crate::trace::load::Measure;
use crate::trace::records::{Content, KNOWN_AT_SUBMIT, KNOWN_LATER};
use crate::trace::time::{Seconds, Time, Zone};
use crate::trace::{Data, Kind, Target, Trace};

const MAX_HORIZON: usize = 2016;
const MAX_INPUTS: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// MICRAST, blended with whichever other methods earn a place.
    #[default]
    Auto,
    Micrast,
    /// One network, with no segments and no carry-over.
    Rnn,
    Naive,
    SeasonalNaive,
    Sma,
    Ar,
    Arma,
    Arima,
    Arimax,
    Var,
    Linear,
    Svr,
    /// Whichever of `linear` and `svr` does better in validation.
    Flexible,
    Knn,
    /// Chronos-2, which needs no training. It needs its weights: see `tracecast weights`.
    Pretrained,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// A tanh RNN of 100 units with a window of 5, min-max scaling, and one step at a time.
    Thesis,
}

/// From one time up to another.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = TimeWindow)]
pub struct Window {
    pub from: Time,
    pub to: Time,
}

impl Window {
    pub fn check(&self) -> Result<()> {
        let Self { from, to } = self;
        if from >= to {
            refuse!(InvalidField, "`exclude` has a period from {from} to {to}: `from` must be the earlier");
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ModelRequest, example = json!({"name": "cluster", "trace": "cluster"}))]
pub struct Spec {
    /// The model's name, required except in a backtest. One that exists gets a new version.
    #[serde(default)]
    pub name: String,
    /// The trace's name, required except in a backtest.
    #[serde(default)]
    pub trace: String,
    /// `demand` (the default), `usage` or `arrivals` for a job log. A value column for metrics.
    pub target: Option<String>,
    /// What a job log's target counts: `processors` (the default), another numeric column, or `jobs`.
    pub resource: Option<String>,
    /// By default an hour for a job log, and the sampling interval for metrics.
    pub step: Option<Seconds>,
    /// How many steps to forecast. By default 24 for a job log and 12 for metrics; at most 2,016.
    pub horizon: Option<usize>,
    #[serde(default)]
    pub method: Method,
    /// Other targets of the trace to read beside this one. By default none.
    pub inputs: Option<Vec<String>>,
    /// Learn only from before this time.
    pub until: Option<Time>,
    /// Periods to leave out of training and backtests, such as outages and load tests.
    #[serde(default)]
    pub exclude: Vec<Window>,
    /// What picks the attributes that define the segments.
    #[serde(default)]
    pub selector: Selector,
    /// The attributes to pick from. For a job log, by default, those known at submit.
    pub attributes: Option<Vec<String>>,
    /// By default 6; at most 50.
    pub max_segments: Option<usize>,
    /// A text column of a job log, such as `user`, `account` or `queue`, whose values are the segments.
    pub segment_by: Option<String>,
    #[serde(default)]
    pub cell: Cell,
    /// Another set-up of the networks, for `micrast` and `rnn`.
    pub preset: Option<Preset>,
    /// For `knn`: whether to shift neighbours to the present level. By default, whichever does better.
    pub level_shift: Option<bool>,
    /// Other methods to rank in the backtest, beside the baselines.
    #[serde(default)]
    pub compare: Vec<Method>,
    /// When the backtest begins. By default it has the last tenth of the data, up to 2,016 steps.
    pub backtest_from: Option<Time>,
    /// For `auto`: once this has passed, no further method is tried. By default 5 minutes.
    pub budget: Option<Seconds>,
    /// Whether a job log's networks are told what its queued and running jobs will still hold. By default true.
    pub carry_over: Option<bool>,
    /// How many batches the shared networks first learn from, which sets all of MICRAST's effort.
    /// By default 800 to 3,000, by the size of the data. Fewer make for a quick, rough trial.
    pub batches: Option<usize>,
    /// The same data and seed give the same model on a CPU.
    #[serde(default)]
    pub seed: u64,
    /// The segments of the version before, whose ids carry on.
    #[serde(skip)]
    pub earlier: Vec<Segment>,
}

/// What a model forecasts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub kind: Kind,
    #[serde(flatten)]
    pub target: Target,
    /// Other targets that the model reads.
    pub inputs: Vec<String>,
    /// In seconds.
    pub step: i64,
    pub horizon: usize,
    pub timezone: Zone,
}

impl Task {
    /// What it measures, if it is of a job log.
    pub fn measure(&self) -> Option<Measure> {
        self.target.load().ok().filter(|_| self.kind == Kind::Jobs).map(|load| load.measure)
    }

    /// The target, then the inputs.
    pub fn channels(&self) -> impl Iterator<Item = Target> {
        let input = |name: &String| Target { name: name.clone(), resource: self.target.resource.clone() };
        std::iter::once(self.target.clone()).chain(self.inputs.iter().map(input))
    }
}

impl Spec {
    /// Checks the request against a trace, and fills in the defaults.
    pub fn task(&self, trace: &Trace) -> Result<Task> {
        let target = trace.target(self.target.as_deref(), self.resource.as_deref())?;
        let horizon = self.horizon.unwrap_or(if trace.kind() == Kind::Jobs { 24 } else { 12 });
        if !(1..=MAX_HORIZON).contains(&horizon) {
            refuse!(
                InvalidField,
                "`horizon` is {horizon}: give from 1 to {MAX_HORIZON} steps, with a larger `step` if need be"
            );
        }
        self.max_segments()?;
        if let Some(batches) = self.batches.filter(|batches| !(16..=10_000).contains(batches)) {
            refuse!(InvalidField, "`batches` is {batches}: give from 16 to 10,000");
        }
        let mut inputs = Vec::new();
        for name in self.inputs.iter().flatten() {
            let input = trace.target(Some(name), self.resource.as_deref());
            let input = input.map_err(|error| error.code.because(format!("`inputs`: {error}")))?.name;
            inputs.extend((input != target.name && !inputs.contains(&input)).then_some(input));
        }
        if inputs.len() > MAX_INPUTS {
            refuse!(InvalidField, "`inputs` can name {MAX_INPUTS} targets at most");
        }
        self.exclude.iter().try_for_each(Window::check)?;
        self.attributes(trace)?;
        self.check_segment_by(trace)?;
        if self.preset.is_some() && !matches!(self.method, Method::Micrast | Method::Rnn) {
            refuse!(InvalidField, "`preset` is a set-up of the networks: set `method` to `micrast` or `rnn`");
        }
        let step = trace.step(self.step)?;
        Ok(Task { kind: trace.kind(), target, inputs, step, horizon, timezone: trace.zone.clone() })
    }

    fn check_segment_by(&self, trace: &Trace) -> Result<()> {
        let Some(column) = &self.segment_by else { return Ok(()) };
        let columns = trace.log().into_iter().flat_map(|log| log.columns());
        // A job's state is not known while it waits.
        let labels: Vec<_> = columns
            .filter(|(name, content)| **content == Content::Label && *name != "state")
            .map(|(name, _)| name)
            .collect();
        if !labels.contains(&column) {
            refuse!(
                InvalidField,
                "`segment_by` is {}: it takes a text column of a job log, here {}",
                quoted(column),
                listed(labels)
            );
        }
        Ok(())
    }

    /// `rnn` is MICRAST with nothing to find segments by, and nothing carried over.
    pub(super) fn for_method(&self, method: Method) -> Self {
        match method {
            Method::Rnn => Self {
                method,
                attributes: Some(Vec::new()),
                segment_by: None,
                carry_over: Some(false),
                ..self.clone()
            },
            _ => Self { method, ..self.clone() },
        }
    }

    pub fn max_segments(&self) -> Result<usize> {
        segments::most(self.max_segments)
    }

    /// The attributes that segments may be defined by. Queued and running jobs must be assigned too,
    /// so nothing that is learnt only later is allowed.
    pub fn attributes<'a>(&'a self, trace: &'a Trace) -> Result<Vec<&'a str>> {
        let (usual, allowed) = match &trace.data {
            Data::Jobs(log) => {
                let among = |keep: &dyn Fn(&str) -> bool| {
                    log.attributes().into_iter().filter(|name| keep(name)).collect()
                };
                (among(&|name| KNOWN_AT_SUBMIT.contains(&name)), among(&|name| !KNOWN_LATER.contains(&name)))
            }
            Data::Metrics(_) => (window::ATTRIBUTES.to_vec(), window::ATTRIBUTES.to_vec()),
        };
        let allowed: Vec<&str> = allowed;
        sample::choose(self.attributes.as_deref(), usual, &allowed)
    }
}
