//! Runs a policy over history, beside reactive scaling. Both drive the same simulated HPA, and see the same data.

mod plan;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::hpa::Hpa;
use super::observation::resolution;
use super::policy::Policy;
use super::verdict::{Predictive, Reactive, Verdict};
use crate::error::{Result, refuse};
use crate::forecast::spec::{Method, Spec, Task};
use crate::forecast::training;
use crate::ml::stats;
use crate::progress::Share;
use crate::trace::series::Grid;
use crate::trace::time::{DAY, Seconds, Text, Time};
use crate::trace::{Trace, tail};
use plan::Plan;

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
    /// The same with the HPA's `tolerance` as its own. Null where a policy could not have that tolerance.
    pub rounded: Option<Rounded>,
    /// Neither side is rounded in these, so that the verdict is on the forecast alone.
    pub predictive: Vec<Predictive>,
    pub reactive: Vec<Reactive>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Rounded {
    #[serde(flatten)]
    pub run: Predictive,
    /// The ratio if reactive scaling were rounded in the same way.
    pub ratio_if_both: Option<f64>,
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
        Ok(Plan { trace, series, spec, policy, hpa, steps, by_step, by_tick })
    }

    fn period(&self, trace: &Trace, series: &str, task: &Task, horizon: usize) -> Result<Grid> {
        let understated = task.measure().and_then(|measure| tail::understated_from(trace, measure));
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
