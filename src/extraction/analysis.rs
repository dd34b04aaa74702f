//! The analyses that a caller can ask of a trace.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, listed, quoted, refuse};
use crate::extraction::efection::{self, Efection, Search};
use crate::extraction::filter::{self, Dropped};
use crate::extraction::regression::{self, Regression};
use crate::extraction::sample::{self, Attribute};
use crate::extraction::sequal::{self, Rank};
use crate::extraction::window;
use crate::ml::cluster::Clusterer;
use crate::progress::Share;
use crate::trace::job_log::JobLog;
use crate::trace::series::training_steps;
use crate::trace::time::Seconds;
use crate::trace::{Data, Trace};

const MAX_SAMPLE: usize = 100_000;
const CLUSTER_COUNTS: [usize; 7] = [2, 3, 4, 6, 8, 12, 16];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = AnalysisMethod)]
pub enum Method {
    Sequal,
    Efection,
    /// Linear regression against SVR, on one attribute of a job from its others.
    Regression,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AnalysisRequest, example = json!({"method": "sequal"}))]
pub struct Request {
    pub method: Method,
    /// The attributes to consider. By default all but `submit`.
    pub attributes: Option<Vec<String>>,
    /// How many records or windows to draw. By default 10,000; at most 100,000.
    pub sample: Option<usize>,
    #[serde(default)]
    pub seed: u64,
    /// For metrics: the value column whose windows are clustered. For a regression: the attribute to predict,
    /// by default `cpu_time`.
    pub target: Option<String>,
    /// For metrics: the step of those windows. By default the sampling interval.
    pub step: Option<Seconds>,
    /// For EFection: the clustering methods to try. By default all.
    pub methods: Option<Vec<Clusterer>>,
    /// For EFection: the cluster counts to try, from 2 to 50.
    pub clusters: Option<Vec<usize>>,
    /// For EFection: the most attributes in a candidate. By default 3.
    pub max_attributes: Option<usize>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Analysis {
    pub method: Method,
    /// How many records or windows were drawn.
    pub sample: usize,
    /// The attributes that the filter removed.
    pub dropped: Vec<Dropped>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Outcome {
    Sequal { ranking: Vec<Rank> },
    Efection(Efection),
    Regression(Regression),
}

impl Request {
    /// Refuses what can be seen to be wrong without doing the work.
    pub fn check(&self, trace: &Trace) -> Result<()> {
        if self.sample.is_some_and(|size| !(2..=MAX_SAMPLE).contains(&size)) {
            refuse!(InvalidField, "`sample` must be from 2 to {MAX_SAMPLE}");
        }
        let counts = 2..=sequal::MOST_CLUSTERS;
        if self
            .clusters
            .as_ref()
            .is_some_and(|ks| ks.is_empty() || ks.len() > 49 || !ks.iter().all(|k| counts.contains(k)))
        {
            refuse!(InvalidField, "`clusters` must list one or more counts from 2 to {}", counts.end());
        }
        if self.methods.as_ref().is_some_and(|methods| !(1..=Clusterer::ALL.len()).contains(&methods.len())) {
            refuse!(InvalidField, "`methods` must list one or more clustering methods, each once");
        }
        if self.max_attributes == Some(0) {
            refuse!(InvalidField, "`max_attributes` must be at least 1");
        }
        if let Data::Metrics(_) = trace.data {
            trace.target(self.target.as_deref(), None)?;
        }
        let attributes = trace.log().map(JobLog::attributes).unwrap_or_default();
        if self.method == Method::Regression && !attributes.contains(&self.predicted()) {
            let (target, attributes) = (quoted(self.predicted()), listed(attributes));
            refuse!(
                InvalidField,
                "a regression needs a job log with the attribute {target}: set `target` to one of {attributes}"
            );
        }
        self.attribute_names(trace).map(drop)
    }

    fn predicted(&self) -> &str {
        self.target.as_deref().unwrap_or("cpu_time")
    }

    fn attribute_names<'a>(&'a self, trace: &'a Trace) -> Result<Vec<&'a str>> {
        let (usual, optional) = match &trace.data {
            Data::Jobs(log) => (log.attributes(), vec!["submit"]),
            Data::Metrics(_) => (window::ATTRIBUTES.to_vec(), Vec::new()),
        };
        let allowed = [usual.clone(), optional].concat();
        sample::choose(self.attributes.as_deref(), usual, &allowed)
    }

    fn draw(&self, trace: &Trace, names: &[&str]) -> Result<Vec<Attribute>> {
        let size = self.sample.unwrap_or(sample::DEFAULT_SIZE);
        Ok(match &trace.data {
            Data::Jobs(log) => sample::of_records(log, names, i64::MIN..i64::MAX, size, self.seed),
            Data::Metrics(metrics) => {
                let target = trace.target(self.target.as_deref(), None)?;
                let step = self.step.map_or_else(|| trace.default_step(), |step| Ok(step.0))?;
                let steps = training_steps(metrics.names().len());
                let series = metrics
                    .names()
                    .map(|name| trace.series(name, &target, trace.grid(name, &target, step).last(steps)));
                let series = series.collect::<Result<Vec<_>>>()?;
                sample::of_windows(&series.iter().collect::<Vec<_>>(), names, trace.as_of, size, self.seed)
            }
        })
    }

    pub fn run(&self, trace: &Trace, share: Share) -> Result<Analysis> {
        let attributes = self.draw(trace, &self.attribute_names(trace)?)?;
        let sample = attributes.first().map_or(0, |attribute| attribute.values.len());
        let (mut kept, dropped) = filter::apply(attributes);
        share.part(0.1).stage("analysing").done()?;
        let outcome = match self.method {
            Method::Sequal => Outcome::Sequal { ranking: sequal::rank(&kept) },
            Method::Regression => {
                kept.retain(|attribute| attribute.name != self.predicted());
                Outcome::Regression(regression::run(
                    &self.draw(trace, &[self.predicted()])?[0],
                    &kept,
                    share.part(0.9),
                )?)
            }
            Method::Efection => {
                let search = Search {
                    methods: self.methods.as_deref().unwrap_or(&Clusterer::ALL),
                    counts: self.clusters.as_deref().unwrap_or(&CLUSTER_COUNTS),
                    most_attributes: self.max_attributes.unwrap_or(3),
                    seed: self.seed,
                };
                Outcome::Efection(efection::search(&kept, &search, share.part(0.9))?)
            }
        };
        Ok(Analysis { method: self.method, sample, dropped, outcome })
    }
}
