//! The analyses that a caller can ask of a trace.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, listed, quoted, refuse};
use crate::extraction::anomalies::{self, Anomalies};
use crate::extraction::efection::{self, Efection, Search};
use crate::extraction::filter::{self, Dropped};
use crate::extraction::patterns::{self, Pattern};
use crate::extraction::pca_mcdm::{self, PcaMcdm};
use crate::extraction::population::Population;
use crate::extraction::profile::{self, Profile};
use crate::extraction::regression::{self, Regression};
use crate::extraction::sample::{self, MOST_CLUSTERS};
use crate::extraction::segments::{self, Segment, Segmentation, Selector};
use crate::extraction::selectors::{self, Scored};
use crate::extraction::sequal::{self, Rank};
use crate::extraction::window;
use crate::ml::cluster::Clusterer;
use crate::progress::Share;
use crate::trace::job_log::JobLog;
use crate::trace::time::Seconds;
use crate::trace::{Data, Trace};

const MAX_SAMPLE: usize = 100_000;
const CLUSTER_COUNTS: [usize; 6] = [2, 4, 8, 16, 32, 50];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = AnalysisMethod)]
pub enum Method {
    Sequal,
    Efection,
    Laplacian,
    Relief,
    Pearson,
    PcaMcdm,
    Profile,
    Segmentation,
    Anomalies,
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
    /// For EFection and PCA: the clustering methods to try. By default all.
    pub methods: Option<Vec<Clusterer>>,
    /// For EFection and PCA: the cluster counts to try, from 2 to 50.
    pub clusters: Option<Vec<usize>>,
    /// For EFection: the most attributes in a candidate. By default 3.
    pub max_attributes: Option<usize>,
    /// What picks the attributes. By default `sequal` for a segmentation, and `all` for anomalies.
    pub selector: Option<Selector>,
    /// For a segmentation or anomalies. By default 6; at most 50.
    pub max_segments: Option<usize>,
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
    Sequal {
        ranking: Vec<Rank>,
    },
    Ranking {
        ranking: Vec<Scored>,
    },
    Efection(Efection),
    PcaMcdm(PcaMcdm),
    Profile(Profile),
    Segmentation {
        segments: Vec<Pattern>,
        /// What is needed to assign the trace to these segments again.
        #[schema(value_type = Object)]
        model: Segmentation,
    },
    Anomalies(Anomalies),
    Regression(Regression),
}

impl Request {
    /// Refuses what can be seen to be wrong without doing the work.
    pub fn check(&self, trace: &Trace) -> Result<()> {
        if self.sample.is_some_and(|size| !(2..=MAX_SAMPLE).contains(&size)) {
            refuse!(InvalidField, "`sample` must be from 2 to {MAX_SAMPLE}");
        }
        let counts = 2..=MOST_CLUSTERS;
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
        segments::most(self.max_segments)?;
        self.population(trace)?;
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

    fn population<'a>(&self, trace: &'a Trace) -> Result<Population<'a>> {
        Population::new(trace, self.target.as_deref(), self.step)
    }

    /// `earlier` are the segments of the trace's last segmentation, whose ids carry on.
    pub fn run(&self, trace: &Trace, earlier: &[Segment], share: Share) -> Result<Analysis> {
        let population = self.population(trace)?;
        let draw =
            |names: &[&str]| population.sample(names, self.sample.unwrap_or(sample::DEFAULT_SIZE), self.seed);
        let mut sample = draw(&self.attribute_names(trace)?)?;
        let size = sample.users.len();
        // A profile describes the attributes that the filter drops too, and a segmentation filters for itself.
        let unfiltered = matches!(self.method, Method::Profile | Method::Segmentation | Method::Anomalies);
        let mut dropped = if unfiltered { Vec::new() } else { filter::apply(&mut sample) };
        share.part(0.1).stage("analysing").done()?;

        let share = share.part(0.9);
        let search = Search {
            methods: self.methods.as_deref().unwrap_or(&Clusterer::ALL),
            counts: self.clusters.as_deref().unwrap_or(&CLUSTER_COUNTS),
            most_attributes: self.max_attributes.unwrap_or(3),
            seed: self.seed,
        };
        let mut segment = |sample, usual| {
            let (selector, most) = (self.selector.unwrap_or(usual), segments::most(self.max_segments)?);
            Segmentation::find(sample, selector, most, self.seed, share)
                .inspect(|found| dropped = found.dropped.clone())
        };
        let ranked = |scores| Outcome::Ranking { ranking: selectors::rank(&sample, scores) };
        let outcome = match self.method {
            Method::Sequal => Outcome::Sequal { ranking: sequal::rank(&sample) },
            Method::Laplacian => ranked(selectors::laplacian(&sample)),
            Method::Relief => ranked(selectors::relief(&sample)),
            Method::Pearson => ranked(selectors::pearson(&sample)),
            Method::Efection => Outcome::Efection(efection::search(&sample, &search, share)?),
            Method::PcaMcdm => Outcome::PcaMcdm(pca_mcdm::search(&sample, &search, share)?),
            Method::Profile => Outcome::Profile(profile::of(&sample, &population)?),
            Method::Segmentation => {
                let mut model = segment(sample, Selector::Sequal)?;
                model.inherit_ids(earlier);
                Outcome::Segmentation { segments: patterns::describe(&population, &model)?, model }
            }
            Method::Anomalies => {
                Outcome::Anomalies(anomalies::find(&population, &segment(sample, Selector::All)?)?)
            }
            Method::Regression => {
                sample.attributes.retain(|attribute| attribute.name != self.predicted());
                Outcome::Regression(regression::run(
                    &draw(&[self.predicted()])?.attributes[0],
                    &sample.attributes,
                    share,
                )?)
            }
        };
        Ok(Analysis { method: self.method, sample: size, dropped, outcome })
    }

    /// Every record or window of the trace with its segment, as CSV.
    pub fn assignments(&self, trace: &Trace, model: &Segmentation) -> Result<Vec<u8>> {
        patterns::assignments(&self.population(trace)?, model)
    }
}
