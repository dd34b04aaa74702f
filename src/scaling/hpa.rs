//! Kubernetes' horizontal pod autoscaler, simulated tick by tick.

use serde::Serialize;
use utoipa::ToSchema;

use crate::trace::time::HOUR;

/// A replay is cut into this many parts, to tell a steady gain from luck.
pub const PARTS: usize = 12;

/// Durations are in seconds.
pub struct Hpa {
    pub tick: i64,
    pub startup: i64,
    pub tolerance: f64,
    pub stabilization: i64,
    pub per_replica: f64,
    pub min_replicas: f64,
}

/// The cost and the benefit of one way of scaling.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = ReplayOutcome)]
pub struct Outcome {
    /// A replica counts from when it is ordered.
    pub replica_hours: f64,
    /// The share of the load that was beyond the ready replicas.
    pub unserved: f64,
    /// The share of the time in which any was.
    pub time_short: f64,
    /// What each part adds to `unserved`.
    #[serde(skip)]
    pub by_part: [f64; PARTS],
}

impl Hpa {
    /// The replicas ordered in each tick, given how many the metric asks for at its start.
    /// Without a metric, the HPA changes nothing.
    fn order(&self, asked: &[Option<f64>]) -> Vec<f64> {
        let least = |replicas: f64| (replicas * (1.0 - 1e-12)).ceil().max(self.min_replicas);
        let mut current = least(asked.iter().find_map(|asked| *asked).unwrap_or_default());
        // A tick's advice is repeated until the tick ends, and the window runs from then.
        let held = (self.stabilization as u64).div_ceil(self.tick as u64) as usize;
        let mut advice = Vec::with_capacity(asked.len());
        let tick = |asked: &Option<f64>| {
            let is_far = |asked: &f64| (asked - current).abs() > self.tolerance * current * (1.0 + 1e-12);
            let advised = asked.filter(is_far).map_or(current, least);
            advice.push(advised);
            let highest = advice.iter().rev().take(held + 1).copied().fold(advised, f64::max);
            current = current.clamp(advised, highest);
            current
        };
        asked.iter().map(tick).collect()
    }

    /// Ticks in which the load was not observed count for nothing.
    pub fn run(&self, asked: &[Option<f64>], load: &[Option<f64>]) -> Outcome {
        let ordered = self.order(asked);
        // Replicas that are still starting are the first to be removed.
        let ready = |tick: usize, delay: usize| {
            ordered[tick.saturating_sub(delay)..=tick].iter().copied().fold(f64::INFINITY, f64::min)
        };
        let (delay, early) =
            ((self.startup / self.tick) as usize, (self.startup % self.tick) as f64 / self.tick as f64);
        let observed: Vec<_> = load
            .iter()
            .enumerate()
            .filter_map(|(tick, load)| Some((tick, load.as_ref()?.max(0.0))))
            .collect();
        let total = observed.iter().map(|(_, load)| load).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut by_part, mut short) = ([0.0; PARTS], 0.0);
        for (index, &(tick, load)) in observed.iter().enumerate() {
            for (share, delay) in [(early, delay + 1), (1.0 - early, delay)] {
                let beyond = load * (1.0 - 1e-12) - ready(tick, delay) * self.per_replica;
                by_part[index * PARTS / observed.len()] += share * beyond.max(0.0) / total;
                short += share * f64::from(beyond > 0.0);
            }
        }
        let replicas: f64 = observed.iter().map(|&(tick, _)| ordered[tick]).sum();
        Outcome {
            replica_hours: replicas * self.tick as f64 / HOUR as f64,
            unserved: by_part.iter().sum(),
            time_short: short / observed.len().max(1) as f64,
            by_part,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scaling::policy::{Evidence, Policy};
    use crate::trace::time::Zone;

    const HPA: Hpa = Hpa {
        tick: 60,
        startup: 90,
        tolerance: 0.1,
        stabilization: 120,
        per_replica: 10.0,
        min_replicas: 1.0,
    };

    #[test]
    fn scales_up_at_once_down_after_the_window_and_not_within_the_tolerance() {
        let asked = [10.0, 11.0, 19.5, 5.0, 8.0, 5.0, 5.0, 0.0, 0.0, 0.0].map(Some);
        assert_eq!(HPA.order(&asked), [10.0, 10.0, 20.0, 20.0, 20.0, 8.0, 8.0, 5.0, 5.0, 1.0]);
        assert_eq!(HPA.order(&[Some(4.0), None, None, None, None]), [4.0; 5]);
    }

    #[test]
    fn follows_every_change_of_a_policy_that_knows_its_tolerance() {
        let loads = || (1..2000).chain((1..2000).rev()).map(f64::from);
        let ordered = |tolerance| {
            let policy = Policy { per_replica: Some(1.0), tolerance, ..Policy::default() };
            let ask =
                |load| policy.decide(Evidence { forecast: Some(load), observed: None }, &Zone::default(), 0);
            let asked: Vec<_> = loads().map(|load| Some(ask(load)?.value)).collect();
            Hpa { stabilization: 0, ..HPA }.order(&asked).into_iter().zip(loads())
        };
        assert!(ordered(0.1).all(|(replicas, load)| (load..=load / 0.9).contains(&replicas)));
        assert!(ordered(0.0).any(|(replicas, load)| replicas < load));
    }

    #[test]
    fn load_goes_unserved_while_replicas_start() {
        let asked = [1.0, 3.0, 3.0, 3.0, 3.0].map(Some);
        let outcome = HPA.run(&asked, &[Some(10.0), Some(30.0), Some(30.0), Some(30.0), None]);
        // Twenty are unserved for a tick and a half, of a hundred in all.
        assert!((outcome.unserved - 0.3).abs() < 1e-9);
        assert_eq!((outcome.replica_hours, outcome.time_short), (10.0 / 60.0, 1.5 / 4.0));
    }
}
