//! How a scaler turns a forecast into one number, and why.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::schedule::{Floor, Override, check_amount};
use crate::error::{Code, Result, refuse};
use crate::forecast::quantiles::{Level, Quantiles};
use crate::forecast::spec::Task;
use crate::trace::series::floor;
use crate::trace::time::{Seconds, Zone};

const LEAD: i64 = 600;
const MAX_FLOORS: usize = 100;
pub const TOLERANCES: RangeInclusive<f64> = 0.01..=0.5;

/// `min`, `max`, `floors` and `on_stale` are in the unit of the value: replicas with `per_replica`, else load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({"model": "web", "lead": "10m", "quantile": 0.9, "per_replica": 50}))]
pub struct Policy {
    /// Required, unless `trace` is given.
    pub model: Option<String>,
    /// Needed where the trace has several.
    pub series: Option<String>,
    /// The data that answers while the model is not trained. By default the model's own, or that of its training job.
    pub trace: Option<String>,
    /// With `trace`, as for a model.
    pub target: Option<String>,
    /// With `trace`, as for a model.
    pub resource: Option<String>,
    /// With `trace`, as for a model.
    pub step: Option<Seconds>,
    /// How far ahead to look: the time that new capacity takes to be ready. By default 10 minutes.
    pub lead: Option<Seconds>,
    pub quantile: f64,
    /// A share to add to the load: 0.2 asks for a fifth more.
    pub headroom: f64,
    /// Whether the latest observed load counts when it is over the forecast.
    pub at_least_observed: bool,
    /// The load that one replica serves. With it, the value is a whole number of replicas.
    pub per_replica: Option<f64>,
    /// With `per_replica`, the share of change that the autoscaler ignores: 0.1 for Kubernetes' HPA.
    /// The replicas are rounded up to counts that lie further apart than this, so that it follows every change.
    pub tolerance: f64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Each counts from one `lead` before it begins, so that the capacity is ready.
    pub floors: Vec<Floor>,
    /// Older data is stale. By default six steps, and at least 15 minutes.
    pub max_age: Option<Seconds>,
    /// The value to answer on stale data, in place of a 503.
    pub on_stale: Option<f64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            model: None,
            series: None,
            trace: None,
            target: None,
            resource: None,
            step: None,
            lead: None,
            quantile: 0.9,
            headroom: 0.0,
            at_least_observed: true,
            per_replica: None,
            tolerance: 0.0,
            min: None,
            max: None,
            floors: Vec::new(),
            max_age: None,
            on_stale: None,
        }
    }
}

/// What set a scaler's value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ScalerReason)]
pub enum Reason {
    Forecast,
    Observed,
    Floor,
    Min,
    Max,
    Override,
    Stale,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
pub struct Decision {
    pub value: f64,
    pub reason: Reason,
}

/// What is known of the load. With neither, the data is stale.
#[derive(Debug, Clone, Copy, Default, Serialize, ToSchema)]
pub struct Evidence {
    /// The peak of the quantile over the lead time.
    pub forecast: Option<f64>,
    /// The latest sample or the last complete step, whichever is higher.
    pub observed: Option<f64>,
}

/// How many seconds ahead a model forecasts.
pub fn reach(task: &Task) -> i64 {
    task.horizon as i64 * task.step
}

impl Policy {
    pub fn check(&self) -> Result<()> {
        self.level()?;
        let amounts = [
            ("headroom", Some(self.headroom)),
            ("min", self.min),
            ("max", self.max),
            ("on_stale", self.on_stale),
        ];
        for (field, amount) in amounts {
            check_amount(field, amount.unwrap_or_default())?;
        }
        if self.headroom > 9.0 {
            refuse!(InvalidField, "`headroom` is a share, up to 9: for 20% more, give 0.2");
        }
        if self.per_replica.is_some_and(|load| load < 1e-9) {
            refuse!(
                InvalidField,
                "`per_replica` is the load that one replica serves: give a positive number"
            );
        }
        if self.tolerance != 0.0 && !(TOLERANCES.contains(&self.tolerance) && self.per_replica.is_some()) {
            refuse!(InvalidField, "`tolerance` is a share from 0.01 to 0.5, and needs `per_replica`");
        }
        if self.min.zip(self.max).is_some_and(|(min, max)| min > max) {
            refuse!(InvalidField, "`min` is over `max`: swap them");
        }
        if self.floors.len() > MAX_FLOORS {
            refuse!(
                InvalidField,
                "`floors` can have {MAX_FLOORS} entries at most: remove those that are over"
            );
        }
        self.floors.iter().try_for_each(Floor::check)
    }

    /// Refuses a lead that the model cannot see to the end of.
    pub fn check_reach(&self, task: &Task) -> Result<()> {
        let reach = reach(task);
        if let Some(Seconds(lead)) = self.lead.filter(|lead| lead.0 > reach) {
            refuse!(
                InvalidField,
                "`lead` is {lead} s, and the model forecasts {reach} s ahead: shorten it, or train with a longer `horizon`"
            );
        }
        Ok(())
    }

    pub fn level(&self) -> Result<Level> {
        Level::new(self.quantile).map_err(|_| {
            Code::InvalidField.because(format!("`quantile` is {}: give from 0.01 to 0.99", self.quantile))
        })
    }

    pub fn lead(&self) -> i64 {
        self.lead.map_or(LEAD, |lead| lead.0)
    }

    /// Enough steps for the lead from anywhere in a step, even when the data is a step late.
    pub fn horizon(&self, usual: &Task) -> usize {
        usual.horizon.max((self.lead() / usual.step + 3) as usize)
    }

    pub fn max_age(&self, step: i64) -> i64 {
        self.max_age.map_or((6 * step).max(900), |age| age.0)
    }

    /// The highest a level gets from now to the end of the lead, in a forecast that starts at `origin`.
    /// A forecast that starts after the lead gives its first step, and one that is over gives nothing.
    pub fn peak(&self, level: Level, forecast: &Quantiles, origin: i64, step: i64, now: i64) -> Option<f64> {
        let [first, last] =
            [now, now + self.lead()].map(|time| ((floor(time, step) - origin) / step).max(0) as usize);
        forecast.0.iter().take(last + 1).skip(first).map(|step| level.of(step)).reduce(f64::max)
    }

    /// `None` where nothing is known and the policy has no value for that.
    pub fn decide(&self, evidence: Evidence, zone: &Zone, now: i64) -> Option<Decision> {
        let observed = evidence.observed.filter(|&observed| {
            evidence.forecast.is_none_or(|forecast| self.at_least_observed && observed > forecast)
        });
        let mut decision = match (observed, evidence.forecast) {
            (Some(load), _) => Decision { value: self.capacity(load), reason: Reason::Observed },
            (None, Some(load)) => Decision { value: self.capacity(load), reason: Reason::Forecast },
            (None, None) => Decision { value: self.on_stale?, reason: Reason::Stale },
        };
        let floor = self.floor(zone, now).map(|floor| floor.value);
        for (least, reason) in [(floor, Reason::Floor), (self.min, Reason::Min)] {
            if let Some(value) = least.filter(|&least| least > decision.value) {
                decision = Decision { value, reason };
            }
        }
        let most = self.max.filter(|&max| max < decision.value);
        Some(most.map_or(decision, |value| Decision { value, reason: Reason::Max }))
    }

    fn capacity(&self, load: f64) -> f64 {
        let load = load.max(0.0) * (1.0 + self.headroom);
        // 100 with a tenth more is 110.00000000000001, which must not cost a replica.
        self.per_replica.map_or(load, |each| self.round((load / each * (1.0 - 1e-12)).ceil()))
    }

    /// The next count on a ladder whose every rung is beyond the tolerance, from above and from below.
    fn round(&self, replicas: f64) -> f64 {
        if self.tolerance == 0.0 {
            return replicas;
        }
        let mut rung = 0.0;
        while rung < replicas {
            rung = (rung / (1.0 - self.tolerance) + 1e-9).floor() + 1.0;
        }
        rung
    }

    fn floor(&self, zone: &Zone, now: i64) -> Option<&Floor> {
        let period = now..=now + self.lead();
        self.floors
            .iter()
            .filter(|floor| floor.touches(&period, zone))
            .max_by(|a, b| a.value.total_cmp(&b.value))
    }

    /// The reason for a decision, in words. The forecast ends `seen` seconds from now.
    pub fn explain(&self, reason: Reason, evidence: Evidence, seen: i64, zone: &Zone, now: i64) -> String {
        let rounding = if self.tolerance > 0.0 { ", rounded up for the tolerance" } else { "" };
        let each =
            self.per_replica.map(|each| format!(", at {each} a replica{rounding}")).unwrap_or_default();
        let more =
            if self.headroom > 0.0 { format!(", with headroom of {}", self.headroom) } else { String::new() };
        let round = |load: Option<f64>| load.unwrap_or_default() as f32;
        match reason {
            Reason::Forecast => format!(
                "the {} quantile peaks at {} in the next {} s{more}{each}",
                self.quantile,
                round(evidence.forecast),
                self.lead().min(seen)
            ),
            Reason::Observed => {
                format!("the latest observed load is {}{more}{each}", round(evidence.observed))
            }
            Reason::Floor => with_reason(
                "a floor holds within the lead time",
                self.floor(zone, now).and_then(|f| f.reason.as_ref()),
            ),
            Reason::Min => "less would do, and `min` holds".into(),
            Reason::Max => "more is needed, and `max` holds".into(),
            Reason::Override => "an override holds".into(),
            Reason::Stale => "there is no fresh data, so `on_stale` holds".into(),
        }
    }
}

impl Override {
    pub fn explain(&self) -> String {
        let Self { until, reason, .. } = self;
        with_reason(&format!("an override holds until {until}"), reason.as_ref())
    }
}

fn with_reason(what: &str, reason: Option<&String>) -> String {
    reason.map_or(what.into(), |reason| format!("{what}: {reason}"))
}
