//! Trains a model. Time is split three ways: learn, choose and calibrate, then backtest.
//! Only after the backtest does the model learn from everything.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::error::{Code, Result};
use crate::forecast::backtest::{Backtest, Trial};
use crate::forecast::blend;
use crate::forecast::calibration::Calibration;
use crate::forecast::dataset::{Dataset, Omissions};
use crate::forecast::forecaster::Forecaster;
use crate::forecast::model::{Member, Model};
use crate::forecast::pretrained;
use crate::forecast::report::Report;
use crate::forecast::score::Outcome;
use crate::forecast::spec::{Method, Spec, Task};
use crate::progress::Share;
use crate::trace::Trace;
use crate::trace::series::floor;

const BASELINES: [Method; 2] = [Method::Naive, Method::SeasonalNaive];
/// What `auto` tries beside MICRAST and the baselines, while its budget lasts.
const HOPEFULS: [Method; 3] = [Method::Ar, Method::Arimax, Method::Sma];
const BUDGET: Duration = Duration::from_secs(300);

/// A request, with the data that it comes to.
struct Plan<'a> {
    spec: &'a Spec,
    method: Method,
    data: Dataset<'a>,
    omissions: Omissions,
    shortfall: Option<String>,
    split: [i64; 2],
}

/// The methods as fitted on the earliest period, and how they did on the two after it.
struct Contest {
    /// Those that may be in the model, the main one first.
    candidates: Vec<Member>,
    outcomes: Vec<Vec<Outcome>>,
    independent: f64,
    backtest: Backtest,
}

impl Spec {
    /// Refuses what would fail in training.
    pub fn check(&self, trace: &Trace) -> Result<()> {
        Plan::new(self, trace, &self.task(trace)?).map(drop)
    }

    fn until(&self, trace: &Trace) -> i64 {
        self.until.map_or(trace.as_of, |until| until.0.min(trace.as_of))
    }
}

/// Ranks the methods, and keeps no model.
pub fn backtest(trace: &Trace, spec: &Spec, share: Share) -> Result<Backtest> {
    Ok(Plan::new(spec, trace, &spec.task(trace)?)?.contest(share)?.backtest)
}

pub fn train(trace: &Trace, spec: &Spec, share: Share) -> Result<(Model, Report)> {
    let task = spec.task(trace)?;
    let plan = Plan::new(spec, trace, &task)?;
    let Contest { candidates, outcomes, independent, backtest } = plan.contest(share.part(0.7))?;

    let mut model = plan.blend(&candidates, &outcomes, independent, &plan.data);
    let refitting = share.part(0.3).stage("refitting").one_of(model.members.len());
    for member in &mut model.members {
        member.forecaster =
            member.forecaster.refit(&spec.for_method(member.method), &plan.data, refitting)?.into();
    }
    model.trained_until = floor(spec.until(trace), task.step);
    let report = Report::new(&model, plan.data.series.len(), plan.omissions, backtest);
    Ok((model, report))
}

impl<'a> Plan<'a> {
    fn new(spec: &'a Spec, trace: &'a Trace, task: &'a Task) -> Result<Self> {
        let dataset = |method: Method| {
            let needed =
                spec.compare.iter().fold(method.needs(task), |most, other| most.max(other.needs(task)));
            Dataset::new(trace, task, spec.until(trace), &spec.exclude, needed)
        };
        let has_weights = || pretrained::network_for(task);
        if spec.method == Method::Pretrained || spec.compare.contains(&Method::Pretrained) {
            has_weights().map_err(|reason| Code::InvalidField.because(reason))?;
        }
        let (method, shortfall, (data, omissions)) = match dataset(spec.method) {
            Err(error) if error.code == Code::NotEnoughData && spec.method == Method::Auto => {
                match has_weights().ok().and_then(|_| dataset(Method::Pretrained).ok()) {
                    Some(data) => (Method::Pretrained, Some(error.detail), data),
                    None => (Method::Naive, Some(error.detail), dataset(Method::Naive)?),
                }
            }
            other => (spec.method, None, other?),
        };
        let split = data.split(spec.backtest_from)?;
        Ok(Self { spec, method, data, omissions, shortfall, split })
    }

    /// Each method once, with how many of the first may be in the model.
    fn fit(&self, training: &Dataset, validation: &Dataset, share: Share) -> Result<(Vec<Member>, usize)> {
        let is_auto = self.method == Method::Auto;
        let mut methods = if is_auto {
            let Dataset { task, series, .. } = &self.data;
            let is_usable =
                pretrained::keeps_up(series.len(), task.step) && pretrained::network_for(task).is_ok();
            let partner = is_usable.then_some(Method::Pretrained);
            [&[Method::Micrast][..], partner.as_slice(), &BASELINES, &HOPEFULS].concat()
        } else {
            vec![self.method]
        };
        let eligible = methods.clone();
        for &method in BASELINES.iter().chain(&self.spec.compare) {
            methods.extend((method != Method::Auto && !methods.contains(&method)).then_some(method));
        }
        let (began, budget) =
            (Instant::now(), self.spec.budget.map_or(BUDGET, |budget| Duration::from_secs(budget.0 as u64)));
        let fit = |method: Method, share: Share| {
            let forecaster = Forecaster::fit(method, self.spec, training, validation, share)?.into();
            Ok(Member { method, weight: 1.0, forecaster })
        };
        let first = fit(methods[0], share.part(0.9).stage("fitting"))?;
        let in_time = |method: &&Method| {
            began.elapsed() < budget || BASELINES.contains(method) || self.spec.compare.contains(method)
        };
        let others = methods[1..]
            .par_iter()
            .filter(in_time)
            .map(|&method| fit(method, share.part(0.1).one_of(methods.len())));
        let others = others.filter(|fitted: &Result<Member>| {
            !fitted.as_ref().is_err_and(|error| error.code == Code::NotEnoughData)
        });
        let members = [vec![first], others.collect::<Result<_>>()?].concat();
        let eligible = members.iter().filter(|member| eligible.contains(&member.method)).count();
        Ok((members, eligible))
    }

    fn contest(&self, share: Share) -> Result<Contest> {
        let [validation_from, backtest_from] = self.split;
        let (training, validation) = (self.data.before(validation_from), self.data.before(backtest_from));
        let (members, eligible) = self.fit(&training, &validation, share.part(0.8))?;
        let alone = |member: &Member| Model {
            method: member.method,
            ..self.model(vec![member.clone()], &validation)
        };
        let raw: Vec<_> = members.iter().map(alone).collect();
        let choosing = Trial::run(&raw, &validation, validation_from, share.part(0.08).stage("calibrating"))?;

        // Each method is ranked as it would be served: calibrated, or for `auto` blended, on the period before.
        let mut ranked = raw.clone();
        for (model, outcomes) in ranked.iter_mut().zip(&choosing.outcomes) {
            model.calibration = Calibration::fit(outcomes, choosing.independent);
        }
        if self.method == Method::Auto {
            ranked.push(self.blend(
                &members[..eligible],
                &choosing.outcomes[..eligible],
                choosing.independent,
                &validation,
            ));
        }
        let mut testing =
            Trial::run(&ranked, &self.data, backtest_from, share.part(0.12).stage("backtesting"))?;
        let backtest = testing
            .report(&ranked.iter().map(|model| model.method).collect::<Vec<_>>(), self.data.task.horizon);

        let mut outcomes = choosing.outcomes;
        for ((all, later), model) in outcomes.iter_mut().zip(&mut testing.outcomes).zip(&ranked) {
            all.extend(
                later
                    .drain(..)
                    .map(|outcome| Outcome { forecast: model.calibration.undo(outcome.forecast), ..outcome }),
            );
        }
        outcomes.truncate(eligible);
        Ok(Contest {
            candidates: members[..eligible].to_vec(),
            outcomes,
            independent: choosing.independent + testing.independent,
            backtest,
        })
    }

    /// The candidates that earn a place, weighed and calibrated by their outcomes.
    fn blend(
        &self,
        candidates: &[Member],
        outcomes: &[Vec<Outcome>],
        independent: f64,
        seen: &Dataset,
    ) -> Model {
        let partner = (1..candidates.len()).find(|&index| candidates[index].method == Method::Pretrained);
        let weights = blend::weigh(outcomes, partner, independent);
        let placed = candidates.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0);
        let members = placed.map(|(member, &weight)| Member { weight, ..member.clone() }).collect();
        Model {
            calibration: Calibration::fit(&blend::outcomes(outcomes, &weights), independent),
            ..self.model(members, seen)
        }
    }

    fn model(&self, members: Vec<Member>, seen: &Dataset) -> Model {
        Model {
            task: seen.task.clone(),
            method: self.method,
            trained_until: seen.end,
            never_negative: seen.is_never_negative(),
            members,
            calibration: Calibration::default(),
            shortfall: self.shortfall.clone(),
        }
    }
}
