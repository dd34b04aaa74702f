//! Compares predictive scaling with reactive scaling at equal cost.

use serde::Serialize;
use utoipa::ToSchema;

use super::hpa::{Outcome, PARTS};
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

    /// The unserved load in each part of the replay.
    fn at(&self, replica_hours: f64) -> [f64; PARTS] {
        let above = self.0.partition_point(|outcome| outcome.replica_hours <= replica_hours);
        match (self.0[..above].last(), self.0.get(above)) {
            (Some(low), Some(high)) => {
                let share = (replica_hours - low.replica_hours) / (high.replica_hours - low.replica_hours);
                std::array::from_fn(|part| {
                    low.by_part[part] + share * (high.by_part[part] - low.by_part[part])
                })
            }
            (low, high) => low.or(high).map_or([0.0; PARTS], |outcome| outcome.by_part),
        }
    }

    pub fn beside(&self, quantile: f64, headroom: f64, outcome: Outcome) -> Predictive {
        let reactive_by_part = self.at(outcome.replica_hours);
        let reactive_unserved = reactive_by_part.iter().sum();
        let ratio = ratio(outcome.unserved, reactive_unserved);
        Predictive { quantile, headroom, outcome, reactive_unserved, ratio, reactive_by_part }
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
    #[serde(skip)]
    reactive_by_part: [f64; PARTS],
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Standing {
    pub quantile: f64,
    /// Its unserved load over that of reactive scaling at equal cost, each summed over the headroom settings.
    pub ratio: Option<f64>,
    /// Of the ratio, going by how it varies among twelve parts of the replay.
    pub standard_error: Option<f64>,
}

impl Standing {
    fn of(runs: &[Predictive]) -> Self {
        let sum = |of: fn(&Predictive) -> [f64; PARTS]| -> [f64; PARTS] {
            std::array::from_fn(|part| runs.iter().map(|run| of(run)[part]).sum())
        };
        let (own, reactive) = (sum(|run| run.outcome.by_part), sum(|run| run.reactive_by_part));
        let total = reactive.iter().sum();
        let ratio = ratio(own.iter().sum(), total);
        let standard_error = ratio.map(|ratio| {
            let squares: f64 =
                own.iter().zip(reactive).map(|(own, reactive)| (own - ratio * reactive).powi(2)).sum();
            (squares * PARTS as f64 / (PARTS - 1) as f64).sqrt() / total
        });
        Self { quantile: runs[0].quantile, ratio, standard_error }
    }

    /// The best of several quantiles often wins a little by luck, so the gain must be twice its error.
    fn is_a_gain(&self) -> bool {
        self.ratio
            .zip(self.standard_error)
            .is_some_and(|(ratio, error)| ratio <= WORTHWHILE && ratio + 2.0 * error < 1.0)
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = ReplayVerdict)]
pub struct Verdict {
    /// Whether some quantile leaves at least a tenth less unserved than reactive scaling at equal cost,
    /// and by more than chance would.
    pub helps: bool,
    /// The best quantile, if prediction helps.
    pub recommended_quantile: Option<f64>,
    pub summary: String,
    pub quantiles: Vec<Standing>,
}

impl Verdict {
    /// The runs of one quantile are next to each other.
    pub fn of(runs: &[Predictive]) -> Self {
        let quantiles: Vec<_> = runs.chunk_by(|a, b| a.quantile == b.quantile).map(Standing::of).collect();
        let rated = quantiles
            .iter()
            .filter_map(|standing| Some((standing.is_a_gain(), standing.quantile, standing.ratio?)));
        let best = rated.min_by(|a, b| b.0.cmp(&a.0).then(a.2.total_cmp(&b.2)));
        let summary = best.map_or_else(
            || "Prediction does not help on this trace: reactive scaling serves all of it at the same cost.".into(),
            |(helps, quantile, ratio)| {
                let (finding, doubt) = match helps {
                    true => ("helps", ""),
                    false if ratio <= WORTHWHILE => ("does not help reliably", ", which is within chance"),
                    false => ("does not help", ""),
                };
                format!(
                    "Prediction {finding} on this trace: at equal replica-hours, the best quantile, {quantile}, \
                     leaves {ratio:.2} times the unserved load of reactive scaling{doubt}."
                )
            },
        );
        let recommended_quantile = best.and_then(|(helps, quantile, _)| helps.then_some(quantile));
        Self { helps: recommended_quantile.is_some(), recommended_quantile, summary, quantiles }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frontier_skips_settings_that_cost_more_and_serve_no_more() {
        let outcome = |(replica_hours, unserved)| Outcome {
            replica_hours,
            unserved,
            time_short: 0.0,
            by_part: [unserved; PARTS],
        };
        let frontier =
            Frontier::new([(30.0, 0.0), (10.0, 0.5), (15.0, 0.75), (20.0, 0.25)].map(outcome).into());
        assert_eq!([5.0, 15.0, 25.0, 99.0].map(|hours| frontier.at(hours)[0]), [0.5, 0.375, 0.125, 0.0]);
    }
}
