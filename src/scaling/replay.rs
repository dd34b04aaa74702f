//! Runs a policy over history, beside reactive scaling. Both drive the same simulated HPA, and see the same data.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::hpa::Hpa;
use super::observation::resolution;
use super::policy::{Evidence, Policy};
use super::verdict::{Frontier, Predictive, Reactive, Verdict};
use crate::error::{Code, Result, refuse};
use crate::forecast::history::History;
use crate::forecast::model::Model;
use crate::forecast::quantiles::Quantiles;
use crate::forecast::spec::{Method, Spec, Task};
use crate::forecast::training;
use crate::ml::stats;
use crate::progress::Share;
use crate::trace::Trace;
use crate::trace::series::{Grid, Series, floor};
use crate::trace::time::{DAY, Seconds, Text, Time};

const QUANTILES: [f64; 6] = [0.5, 0.7, 0.8, 0.9, 0.95, 0.99];
const HEADROOMS: [f64; 6] = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5];
/// The steps replayed by default, and at most.
const STEPS: (usize, usize) = (2016, 20_160);
const MOST_TICKS: usize = 30_000;
/// The forecast steps held at once.
const MOST_POINTS: usize = 2_000_000;
/// With no `per_replica`, the mean load before the replay takes this many replicas.
const USUAL_REPLICAS: f64 = 50.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = ReplayRequest, example = json!({"startup": "10m", "policy": {"per_replica": 50}}))]
pub struct Request {
    /// How to train, as for a model, without `name`, `trace` and `until`. It learns only from before `from`.
    pub training: Option<Spec>,
    /// As for a scaler. Its `lead` is by default the start-up time.
    pub policy: Option<Policy>,
    /// By default the last 30% of the series is replayed, up to 2,016 steps.
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// From ordering a replica until it serves. By default the policy's `lead`, or 10 minutes.
    pub startup: Option<Seconds>,
    /// The HPA ignores a metric within this share of its target. By default 0.1.
    pub tolerance: Option<f64>,
    /// How long the HPA waits before it scales down. By default 5 minutes; it may be 0.
    #[serde(deserialize_with = "duration_or_zero")]
    #[schema(value_type = Option<Seconds>)]
    pub stabilization: Option<i64>,
}

fn duration_or_zero<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    let parse =
        |Text(text)| if matches!(&*text, "0" | "0s") { Ok(0) } else { text.parse().map(|Seconds(s)| s) };
    Option::deserialize(deserializer)?.map(parse).transpose().map_err(serde::de::Error::custom)
}

/// Durations are in seconds.
#[derive(Debug, Serialize, ToSchema)]
pub struct Replay {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub from: Time,
    pub to: Time,
    pub method: Method,
    /// A new forecast is made each `step`, and both scalers see new data each `tick`.
    pub step: i64,
    pub tick: i64,
    pub startup: i64,
    pub lead: i64,
    pub tolerance: f64,
    pub stabilization: i64,
    pub per_replica: f64,
    /// The policy as it was given.
    pub policy: Predictive,
    pub predictive: Vec<Predictive>,
    pub reactive: Vec<Reactive>,
}

/// A request, with its defaults filled in.
struct Plan<'a> {
    trace: &'a Trace,
    series: &'a str,
    spec: Spec,
    task: Task,
    policy: Policy,
    hpa: Hpa,
    steps: Grid,
    /// The load in each step and each tick, from one step before the replay.
    by_step: Series,
    by_tick: Series,
}

impl Request {
    pub fn check(&self, trace: &Trace) -> Result<()> {
        self.plan(trace)?.spec.check(trace)
    }

    pub fn run(&self, trace: &Trace, share: Share) -> Result<Replay> {
        let plan = self.plan(trace)?;
        let (model, _) = training::train(trace, &plan.spec, share.part(0.6))?;
        let forecasts = plan.forecasts(&model, share.part(0.35).stage("forecasting"))?;
        plan.compare(&forecasts, share.part(0.05).stage("replaying"))
    }

    fn plan<'a>(&self, trace: &'a Trace) -> Result<Plan<'a>> {
        let (spec, mut policy) =
            (self.training.clone().unwrap_or_default(), self.policy.clone().unwrap_or_default());
        if !spec.name.is_empty() || !spec.trace.is_empty() || spec.until.is_some() {
            refuse!(
                InvalidField,
                "a replay keeps no model, and trains up to `from`: leave out `name`, `trace` and `until`"
            );
        }
        policy.lead = policy.lead.or(self.startup);
        policy.check()?;
        let task = spec.task(trace)?;
        let horizon = spec.horizon.unwrap_or(policy.horizon(&task));
        let series = trace.pick_series(policy.series.as_deref())?;
        let steps = self.period(trace, series, &task, horizon)?;
        let spec = Spec { until: Some(Time(steps.start)), horizon: Some(horizon), ..spec };
        let task = spec.task(trace)?;
        policy.check_reach(&task)?;

        let read = |from, to, step| trace.series(series, &task.target, Grid::between(from, to, step));
        let finest = resolution(trace, &task.target, task.step);
        let tick = (finest..task.step)
            .find(|tick| task.step % tick == 0 && steps.len * (task.step / tick) as usize <= MOST_TICKS)
            .unwrap_or(task.step);
        let before = read(steps.start - STEPS.0 as i64 * task.step, steps.start, task.step)?;
        let usual = stats::mean(before.values()).filter(|&mean| mean > 0.0).map(|mean| mean / USUAL_REPLICAS);
        let hpa = Hpa {
            tick,
            startup: self.startup.map_or(policy.lead(), |startup| startup.0),
            tolerance: self.tolerance.unwrap_or(0.1),
            stabilization: self.stabilization.unwrap_or(300),
            per_replica: policy.per_replica.or(usual).unwrap_or(1.0),
            min_replicas: f64::from(policy.min != Some(0.0)),
        };
        if !(0.0..1.0).contains(&hpa.tolerance) {
            refuse!(InvalidField, "`tolerance` is a share, from 0 to under 1: for 10%, give 0.1");
        }
        if hpa.startup.max(hpa.stabilization) > DAY.min(1000 * tick) {
            refuse!(
                InvalidField,
                "`startup` and `stabilization` can be {} s at most here",
                DAY.min(1000 * tick)
            );
        }
        let by_step = read(steps.start - task.step, steps.end(), task.step)?;
        let by_tick = read(steps.start - task.step, steps.end(), tick)?;
        Ok(Plan { trace, series, spec, task, policy, hpa, steps, by_step, by_tick })
    }

    fn period(&self, trace: &Trace, series: &str, task: &Task, horizon: usize) -> Result<Grid> {
        let understated = match trace.log() {
            Some(log) => log.understated_from(task.target.load()?.measure, trace.as_of),
            None => None,
        };
        let to = self.to.map(|to| to.0).or(understated).unwrap_or(trace.as_of);
        let whole = trace.grid_before(series, &task.target, task.step, to);
        let usual = whole.last((whole.len * 3 / 10).min(STEPS.0));
        let steps = self.from.map_or(usual, |from| Grid::between(from.0, whole.end(), task.step));
        if steps.len < 2 || steps.start <= whole.start {
            let (start, end) = (Time(whole.start), Time(whole.end()));
            refuse!(
                NotEnoughData,
                "a replay needs data before `from` and after it, and the series runs from {start} to {end}"
            );
        }
        let most = STEPS.1.min(MOST_POINTS / horizon);
        if steps.len > most {
            refuse!(
                InvalidField,
                "a replay of {} steps is over the limit of {most}: give a later `from`",
                steps.len
            );
        }
        Ok(steps)
    }
}

impl Plan<'_> {
    fn forecasts(&self, model: &Model, share: Share) -> Result<Vec<Option<Quantiles>>> {
        let forecast = |index| {
            share.one_of(self.steps.len).done()?;
            match model.forecast(&History::stored(
                self.trace,
                &self.task,
                self.series,
                self.steps.time(index),
            )?) {
                Err(error) if error.code == Code::NotEnoughData => Ok(None),
                forecast => forecast.map(|forecast| Some(forecast.total)),
            }
        };
        (0..self.steps.len).into_par_iter().map(forecast).collect()
    }

    fn compare(&self, forecasts: &[Option<Quantiles>], share: Share) -> Result<Replay> {
        let Self { policy, hpa, steps, by_step, by_tick, trace, .. } = self;
        let ticks = Grid::between(steps.start, steps.end(), hpa.tick);
        let times: Vec<_> = (0..ticks.len).map(|tick| ticks.time(tick)).collect();
        let load: Vec<_> = times.iter().map(|&now| by_tick.get(by_tick.grid().index(now))).collect();
        let latest = |series: &Series, now: i64| {
            let (index, max_age) = (series.grid().index(now), policy.max_age(steps.step));
            series.observed(index - 1 - max_age / series.grid().step..index).next_back().map(|(_, load)| load)
        };
        let each = if policy.per_replica.is_some() { 1.0 } else { hpa.per_replica };
        let run = |policy: &Policy, evidence: &dyn Fn(i64) -> Evidence| {
            let asked =
                times.iter().map(|&now| Some(policy.decide(evidence(now), &trace.zone, now)?.value / each));
            hpa.run(&asked.collect::<Vec<_>>(), &load)
        };

        let react = |headroom: f64| {
            let policy = Policy { headroom, floors: Vec::new(), ..policy.clone() };
            run(&policy, &|now| Evidence { forecast: None, observed: latest(by_tick, now) })
        };
        // From half the load to twenty times it 1% apart, then in strides beyond what any forecast could cost.
        let powers =
            (-70..300).into_par_iter().chain((0..50).into_par_iter().map(|stride| 300 + 25 * stride));
        let frontier = Frontier::new(powers.map(|power| react(1.01_f64.powi(power) - 1.0)).collect());
        let predict = |policy: Policy| {
            let level = policy.level()?;
            let outcome = run(&policy, &|now| {
                let Some(observed) = latest(by_tick, now) else { return Evidence::default() };
                let forecast = forecasts[steps.index(now) as usize].as_ref();
                Evidence {
                    forecast: forecast
                        .and_then(|f| policy.peak(level, f, floor(now, steps.step), steps.step, now)),
                    observed: Some(latest(by_step, now).map_or(observed, |mean| mean.max(observed))),
                }
            });
            Ok(frontier.beside(policy.quantile, policy.headroom, outcome))
        };
        let settings = QUANTILES.iter().flat_map(|&quantile| HEADROOMS.map(|headroom| (quantile, headroom)));
        let predictive =
            settings.map(|(quantile, headroom)| predict(Policy { quantile, headroom, ..policy.clone() }));
        let predictive = predictive.collect::<Result<Vec<_>>>()?;
        let dearest = predictive.iter().map(|run| run.outcome.replica_hours).fold(0.0, f64::max);
        let mut reactive: Vec<Reactive> = Vec::new();
        for headroom in HEADROOMS.into_iter().chain([0.75, 1.0, 2.0, 4.0, 9.0, 19.0]) {
            if headroom <= 1.0 || reactive.last().is_some_and(|last| last.outcome.replica_hours < dearest) {
                reactive.push(Reactive { headroom, outcome: react(headroom) });
            }
        }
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
            policy: predict(policy.clone())?,
            predictive,
            reactive,
        })
    }
}
