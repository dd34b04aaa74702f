//! The runs of a replay: the forecasts, and the HPA under each setting of each side.

use rayon::prelude::*;

use super::{Replay, Rounded};
use crate::error::{Code, Result};
use crate::forecast::model::Model;
use crate::forecast::quantiles::Quantiles;
use crate::forecast::spec::Spec;
use crate::progress::Share;
use crate::scaling::hpa::{Hpa, Outcome};
use crate::scaling::policy::{Evidence, Policy, TOLERANCES};
use crate::scaling::verdict::{Frontier, Reactive, Verdict};
use crate::trace::Trace;
use crate::trace::series::{Grid, Series, floor};
use crate::trace::time::Time;

const QUANTILES: [f64; 6] = [0.5, 0.7, 0.8, 0.9, 0.95, 0.99];
const HEADROOMS: [f64; 6] = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5];

/// A request, with its defaults filled in.
pub struct Plan<'a> {
    pub trace: &'a Trace,
    pub series: &'a str,
    pub spec: Spec,
    pub policy: Policy,
    pub hpa: Hpa,
    pub steps: Grid,
    /// The load in each step and each tick, from one step before the replay.
    pub by_step: Series,
    pub by_tick: Series,
}

impl Plan<'_> {
    pub fn forecasts(&self, model: &Model, share: Share) -> Result<Vec<Option<Quantiles>>> {
        let forecast = |index| {
            share.one_of(self.steps.len).done()?;
            match model.forecast(&model.history(self.trace, self.series, self.steps.time(index))?) {
                Err(error) if error.code == Code::NotEnoughData => Ok(None),
                forecast => forecast.map(|forecast| Some(forecast.total)),
            }
        };
        (0..self.steps.len).into_par_iter().map(forecast).collect()
    }

    pub fn compare(&self, forecasts: &[Option<Quantiles>], share: Share) -> Result<Replay> {
        let Self { policy, hpa, steps, .. } = self;
        let plain = Policy { tolerance: 0.0, ..policy.clone() };
        let settings = QUANTILES.iter().flat_map(|&quantile| HEADROOMS.map(|headroom| (quantile, headroom)));
        let sweep = settings.map(|(quantile, headroom)| Policy { quantile, headroom, ..plain.clone() });
        let run = |policy: Policy| Ok((self.predict(&policy, forecasts)?, policy));
        let sweep: Vec<_> = sweep.map(run).collect::<Result<_>>()?;
        let (given, rounded) = (run(policy.clone())?, self.rounded_policy().map(run).transpose()?);

        let runs = sweep.iter().chain([&given]).chain(&rounded);
        let dearest = runs.map(|(outcome, _)| outcome.replica_hours).fold(0.0, f64::max);
        let frontier = self.frontier(&plain, dearest);
        let beside = |frontier: &Frontier, (outcome, policy): &(Outcome, Policy)| {
            frontier.beside(policy.quantile, policy.headroom, *outcome)
        };
        let predictive: Vec<_> = sweep.iter().map(|run| beside(&frontier, run)).collect();
        let mut reactive: Vec<Reactive> = Vec::new();
        for headroom in HEADROOMS.into_iter().chain([0.75, 1.0, 2.0, 4.0, 9.0, 19.0]) {
            if headroom <= 1.0 || reactive.last().is_some_and(|last| last.outcome.replica_hours < dearest) {
                reactive.push(Reactive { headroom, outcome: self.react(&plain, headroom) });
            }
        }
        let rounded = rounded.as_ref().map(|run @ (outcome, policy)| Rounded {
            run: beside(&frontier, run),
            ratio_if_both: beside(&self.frontier(policy, outcome.replica_hours), run).ratio,
        });
        share.done()?;
        Ok(Replay {
            verdict: Verdict::of(&predictive),
            from: Time(steps.start),
            to: Time(steps.end()),
            method: self.spec.method,
            step: steps.step,
            tick: hpa.tick,
            startup: hpa.startup,
            lead: policy.lead(),
            tolerance: hpa.tolerance,
            stabilization: hpa.stabilization,
            per_replica: hpa.per_replica,
            policy: beside(&frontier, &given),
            rounded,
            predictive,
            reactive,
        })
    }

    /// Bounds that were given as load would be misread as replicas.
    fn rounded_policy(&self) -> Option<Policy> {
        let Self { policy, hpa, .. } = self;
        let is_bounded = policy.min.or(policy.max).or(policy.on_stale).is_some() || !policy.floors.is_empty();
        (TOLERANCES.contains(&hpa.tolerance) && (policy.per_replica.is_some() || !is_bounded)).then(|| {
            Policy { tolerance: hpa.tolerance, per_replica: Some(hpa.per_replica), ..policy.clone() }
        })
    }

    /// From half the load to twenty times it 1% apart, then in strides, until it costs clearly more than some hours.
    fn frontier(&self, policy: &Policy, replica_hours: f64) -> Frontier {
        let powers: Vec<_> = (-70..300).chain((300..1550).step_by(25)).collect();
        let mut outcomes = Vec::<Outcome>::new();
        for powers in powers.chunks(16) {
            outcomes
                .par_extend(powers.par_iter().map(|&power| self.react(policy, 1.01_f64.powi(power) - 1.0)));
            if outcomes.last().is_some_and(|last| last.replica_hours > 1.2 * replica_hours) {
                break;
            }
        }
        Frontier::new(outcomes)
    }

    fn react(&self, policy: &Policy, headroom: f64) -> Outcome {
        let policy = Policy { headroom, floors: Vec::new(), ..policy.clone() };
        self.drive(&policy, |now| Evidence { forecast: None, observed: self.latest(&self.by_tick, now) })
    }

    fn predict(&self, policy: &Policy, forecasts: &[Option<Quantiles>]) -> Result<Outcome> {
        let (level, step) = (policy.level()?, self.steps.step);
        Ok(self.drive(policy, |now| {
            let Some(observed) = self.latest(&self.by_tick, now) else { return Evidence::default() };
            let forecast = forecasts[self.steps.index(now) as usize].as_ref();
            Evidence {
                forecast: forecast.and_then(|f| policy.peak(level, f, floor(now, step), step, now)),
                observed: Some(self.latest(&self.by_step, now).map_or(observed, |mean| mean.max(observed))),
            }
        }))
    }

    fn drive(&self, policy: &Policy, evidence: impl Fn(i64) -> Evidence) -> Outcome {
        let ticks = Grid::between(self.steps.start, self.steps.end(), self.hpa.tick);
        let each = if policy.per_replica.is_some() { 1.0 } else { self.hpa.per_replica };
        let tick = |now| {
            let decision = policy.decide(evidence(now), &self.trace.zone, now);
            (decision.map(|decision| decision.value / each), self.by_tick.get(self.by_tick.grid().index(now)))
        };
        let (asked, load): (Vec<_>, Vec<_>) = (0..ticks.len).map(|index| tick(ticks.time(index))).unzip();
        self.hpa.run(&asked, &load)
    }

    /// The last value before a time, unless it is stale.
    fn latest(&self, series: &Series, now: i64) -> Option<f64> {
        let (index, max_age) = (series.grid().index(now), self.policy.max_age(self.steps.step));
        series.observed(index - 1 - max_age / series.grid().step..index).next_back().map(|(_, load)| load)
    }
}
