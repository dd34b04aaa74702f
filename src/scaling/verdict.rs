//! Compares predictive scaling with reactive scaling at equal cost.

use serde::Serialize;
use utoipa::ToSchema;

use super::hpa::Outcome;
use crate::forecast::score::ratio;

/// Prediction must cut the unserved load by a tenth to be worth running.
const WORTHWHILE: f64 = 0.9;

/// The least unserved load that reactive scaling reaches for any number of replica-hours.
pub struct Frontier(Vec<Outcome>);

impl Frontier {
    pub fn new(mut outcomes: Vec<Outcome>) -> Self {
        outcomes.sort_by(|a, b| {
            a.replica_hours.total_cmp(&b.replica_hours).then(a.unserved.total_cmp(&b.unserved))
        });
        outcomes.dedup_by(|dearer, cheaper| dearer.unserved >= cheaper.unserved);
        Self(outcomes)
    }

    pub fn unserved_at(&self, replica_hours: f64) -> f64 {
        let above = self.0.partition_point(|outcome| outcome.replica_hours <= replica_hours);
        match (self.0[..above].last(), self.0.get(above)) {
            (Some(low), Some(high)) => {
                let share = (replica_hours - low.replica_hours) / (high.replica_hours - low.replica_hours);
                low.unserved + share * (high.unserved - low.unserved)
            }
            (low, high) => low.or(high).map_or(0.0, |outcome| outcome.unserved),
        }
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Reactive {
    pub headroom: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Predictive {
    pub quantile: f64,
    pub headroom: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What reactive scaling leaves unserved, with its headroom set to cost the same replica-hours.
    pub reactive_unserved: f64,
    /// `unserved` over that: under 1, prediction wins. Null where reactive scaling leaves nothing.
    pub ratio: Option<f64>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Standing {
    pub quantile: f64,
    /// Its unserved load over that of reactive scaling at equal cost, each summed over the headroom settings.
    pub ratio: Option<f64>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = ReplayVerdict)]
pub struct Verdict {
    /// Whether some quantile leaves at least a tenth less unserved than reactive scaling at equal cost.
    pub helps: bool,
    /// The best quantile, if prediction helps.
    pub recommended_quantile: Option<f64>,
    pub summary: String,
    pub quantiles: Vec<Standing>,
}

impl Verdict {
    /// The runs of one quantile are next to each other.
    pub fn of(runs: &[Predictive]) -> Self {
        let standing = |runs: &[Predictive]| Standing {
            quantile: runs[0].quantile,
            ratio: ratio(
                runs.iter().map(|run| run.outcome.unserved).sum(),
                runs.iter().map(|run| run.reactive_unserved).sum(),
            ),
        };
        let quantiles: Vec<_> = runs.chunk_by(|a, b| a.quantile == b.quantile).map(standing).collect();
        let rated = quantiles.iter().filter_map(|standing| Some((standing.quantile, standing.ratio?)));
        let best = rated.min_by(|a, b| a.1.total_cmp(&b.1));
        let recommended_quantile =
            best.filter(|(_, ratio)| *ratio <= WORTHWHILE).map(|(quantile, _)| quantile);
        let summary = match best {
            None => {
                "Prediction does not help on this trace: reactive scaling serves all of it at the same cost."
                    .into()
            }
            Some((quantile, ratio)) => format!(
                "Prediction {} on this trace: at equal replica-hours, the best quantile, {quantile}, \
                 leaves {ratio:.2} times the unserved load of reactive scaling.",
                if recommended_quantile.is_some() { "helps" } else { "does not help" }
            ),
        };
        Self { helps: recommended_quantile.is_some(), recommended_quantile, summary, quantiles }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frontier_skips_settings_that_cost_more_and_serve_no_more() {
        let outcome = |(replica_hours, unserved)| Outcome { replica_hours, unserved, time_short: 0.0 };
        let frontier =
            Frontier::new([(30.0, 0.0), (10.0, 0.5), (15.0, 0.75), (20.0, 0.25)].map(outcome).into());
        assert_eq!(
            [5.0, 15.0, 25.0, 99.0].map(|hours| frontier.unserved_at(hours)),
            [0.5, 0.375, 0.125, 0.0]
        );
    }
}
