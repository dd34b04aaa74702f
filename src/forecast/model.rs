//! A trained model: a blend of forecasters, with its calibration, its bounds and its fallback.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::forecast::calibration::Calibration;
use crate::forecast::clock::Clock;
use crate::forecast::fleet::Fleet;
use crate::forecast::forecaster::{Answer, Forecaster, Unable};
use crate::forecast::history::History;
use crate::forecast::micrast::{Micrast, Part};
use crate::forecast::pretrained;
use crate::forecast::quantiles::{Quantiles, blend};
use crate::forecast::spec::{Method, Task};
use crate::ml::network::Network;
use crate::trace::time::Time;
use crate::trace::{Kind, Trace};

/// The version of the stored form, which includes the meaning of the networks' inputs.
pub const FORMAT: i16 = 2;
const QUICK_HORIZON: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    pub task: Task,
    pub method: Method,
    /// The model has seen data up to here.
    pub trained_until: i64,
    pub(super) never_negative: bool,
    /// The first gives the segments.
    pub(super) members: Vec<Member>,
    pub(super) calibration: Calibration,
    /// Why it is simpler than the model that was asked for, if it is.
    pub(super) shortfall: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    pub method: Method,
    pub weight: f64,
    pub forecaster: Arc<Forecaster>,
}

pub struct Forecast {
    pub total: Quantiles,
    pub parts: Vec<Part>,
    /// The method that answered, and the weight of each method in it.
    pub method: Method,
    pub members: Vec<(Method, f64)>,
    /// Why a simpler method answered in place of the model's own, if one did.
    pub fallback: Option<String>,
    /// What was assumed about the data, if anything was.
    pub note: Option<String>,
    /// The pretrained network's own answer, which is worth keeping.
    pretrained: Option<Quantiles>,
}

/// A model as it is stored: its description in JSON, and a safetensors file for each network.
pub struct Saved {
    pub description: String,
    pub weights: Vec<Vec<u8>>,
}

impl Model {
    /// A model that needs no training: the pretrained network or, without its weights, a baseline that says so.
    pub fn instant(task: Task) -> Self {
        let member =
            Member { method: Method::Pretrained, weight: 1.0, forecaster: Forecaster::Pretrained.into() };
        Self {
            task,
            method: member.method,
            trained_until: i64::MIN,
            never_negative: true,
            members: vec![member],
            calibration: Calibration::default(),
            shortfall: None,
        }
    }

    /// Whether a forecast takes a good part of a second, and not a millisecond.
    pub fn is_costly(&self) -> bool {
        self.members.iter().any(|member| member.method == Method::Pretrained) && pretrained::is_present()
    }

    /// Whether a forecast from a series alone takes well under a millisecond.
    pub fn is_quick(&self) -> bool {
        self.task.horizon <= QUICK_HORIZON
            && self.task.kind == Kind::Metrics
            && self.members.iter().all(|member| member.method.is_quick())
    }

    /// Whether a forecast of one series also reads the others.
    pub fn reads_fleet(&self) -> bool {
        self.micrast().is_some_and(Micrast::reads_fleet)
    }

    /// What it reads to forecast a stored series.
    pub fn history(&self, trace: &Trace, series: &str, origin: i64) -> Result<History> {
        let history = History::stored(trace, &self.task, series, origin)?;
        Ok(if self.reads_fleet() {
            history.among(&Fleet::stored(trace, &self.task, origin)?)
        } else {
            history
        })
    }

    pub fn forecast(&self, history: &History) -> Result<Forecast> {
        self.combine(history, |member| member.forecaster.forecast(history, &self.task))
    }

    /// The same, where only the companion has changed since an earlier one. The pretrained network does not read that.
    pub fn revise(&self, earlier: &Forecast, history: &History) -> Result<Forecast> {
        self.combine(history, |member| match (member.method, &earlier.pretrained) {
            (Method::Pretrained, Some(total)) => Ok(total.clone().into()),
            _ => member.forecaster.forecast(history, &self.task),
        })
    }

    /// The forecast, from what each member answers.
    pub(super) fn combine(
        &self,
        history: &History,
        ask: impl Fn(&Member) -> Result<Answer, Unable>,
    ) -> Result<Forecast> {
        let mut forecast = self.blend(ask).or_else(|reason| self.fall_back(history, reason))?;
        if let Some(value) = Clock::new(&self.task, history.origin).resting(history.past())
            && forecast.parts.iter().all(|part| !part.carries)
        {
            forecast.total = Quantiles::constant(value, self.task.horizon);
        }
        let never_negative =
            self.never_negative && history.channels.target().values().all(|value| value >= 0.0);
        let floor = if never_negative { 0.0 } else { f64::NEG_INFINITY };
        forecast.total.tidy(floor);
        match &mut forecast.parts[..] {
            // A lone segment is the whole, so it too is blended and calibrated.
            [whole] => whole.quantiles = forecast.total.clone(),
            parts => parts.iter_mut().for_each(|part| part.quantiles.tidy(floor)),
        }
        Ok(Forecast { note: history.note.clone(), ..forecast })
    }

    fn blend(&self, ask: impl Fn(&Member) -> Result<Answer, Unable>) -> Result<Forecast, Unable> {
        let (mut answers, mut parts, mut absence) = (Vec::new(), Vec::new(), None);
        for member in &self.members {
            match ask(member) {
                Ok(mut answer) => {
                    answer.total.tidy(f64::NEG_INFINITY);
                    parts.append(&mut answer.parts);
                    answers.push((member, answer));
                }
                Err(reason) => absence = absence.or(Some(reason)),
            }
        }
        // The minor members have their place as correctives, and are not trusted alone.
        let leads = |method| method == self.members[0].method || method == Method::Pretrained;
        if !answers.iter().any(|(member, _)| leads(member.method)) {
            return Err(absence.unwrap_or_default());
        }
        let step =
            |ahead: usize| {
                blend(answers.iter().map(|(member, answer)| {
                    (&answer.total.0[ahead], member.weight * answer.authority(ahead))
                }))
            };
        let mut total = Quantiles((0..self.task.horizon).map(step).collect());
        self.calibration.apply(&mut total);
        let weight: f64 = answers.iter().map(|(member, _)| member.weight).sum();
        let members = answers.iter().map(|(member, _)| (member.method, member.weight / weight)).collect();
        let pretrained = answers.into_iter().find(|(member, _)| member.method == Method::Pretrained);
        Ok(Forecast {
            total,
            parts,
            method: self.method,
            members,
            fallback: absence.or_else(|| self.shortfall.clone()),
            note: None,
            pretrained: pretrained.map(|(_, answer)| answer.total),
        })
    }

    fn fall_back(&self, history: &History, reason: Unable) -> Result<Forecast> {
        let total =
            Forecaster::Naive.forecast(history, &self.task).map(|answer| answer.total).map_err(|_| {
                let origin = Time(history.origin);
                Code::NotEnoughData.because(format!(
                    "the series has no value before {origin}: send at least one complete step"
                ))
            })?;
        Ok(Forecast {
            total,
            parts: Vec::new(),
            method: Method::Naive,
            members: vec![(Method::Naive, 1.0)],
            fallback: Some(reason),
            note: None,
            pretrained: None,
        })
    }

    pub fn micrast(&self) -> Option<&Micrast> {
        match &*self.members[0].forecaster {
            Forecaster::Micrast(micrast) => Some(micrast),
            _ => None,
        }
    }

    pub fn save(&self) -> Result<Saved> {
        let networks = self.members.iter().flat_map(|member| member.forecaster.networks());
        let weights = networks.map(Network::to_bytes).collect::<Result<_>>()?;
        Ok(Saved { description: serde_json::to_string(self).map_err(Error::internal)?, weights })
    }

    pub fn load(saved: &Saved) -> Result<Self> {
        let mut model: Self = serde_json::from_str(&saved.description).map_err(Error::internal)?;
        let mut files = saved.weights.iter();
        let mut next =
            |shape| Network::from_bytes(shape, files.next().map_or(&[], Vec::as_slice)).map(Arc::new);
        for member in &mut model.members {
            Arc::make_mut(&mut member.forecaster).load_networks(&model.task, &mut next)?;
        }
        Ok(model)
    }
}
