//! AR, ARMA, ARIMA, ARIMAX and VAR. Training picks the orders; the coefficients are estimated afresh on
//! each series' own recent past, so they follow it, and a series never seen before needs nothing more.

use serde::{Deserialize, Serialize};

use super::Replay;
use super::recent::{Recent, held};
use crate::forecast::clock::Clock;
use crate::forecast::spec::{Method, Task};
use crate::ml::regress::arma::Arma;
use crate::ml::regress::lagged;
use crate::ml::regress::stationarity::kpss;
use crate::ml::regress::var::Var;
use crate::ml::stats;
use crate::trace::time::DAY;

const AR_ORDERS: [usize; 7] = [1, 2, 3, 4, 6, 12, 24];
const NOT_STATIONARY: f64 = 0.463;
/// The steps before an origin that a recursion is run over. Earlier shocks have died down.
const WARM_UP: usize = 96;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Arima {
    p: usize,
    differenced: bool,
    q: usize,
    /// Whether the time of day and the other inputs' last values are regressors.
    exogenous: bool,
}

/// The option with the lowest mean criterion over some series. One that cannot be fitted counts as knowing nothing.
fn best<T: Copy>(
    options: impl Iterator<Item = T>,
    series: &[Recent],
    criterion: impl Fn(T, &Recent) -> Option<f64>,
) -> T {
    let mean = |option| {
        stats::mean(series.iter().map(|recent| criterion(option, recent).unwrap_or(1.0))).unwrap_or(0.0)
    };
    options
        .map(|option| (mean(option), option))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there are options")
        .1
}

impl Arima {
    pub fn choose(method: Method, series: &[Recent], task: &Task) -> Self {
        let wandering = series.iter().filter(|recent| kpss(recent.target()) > NOT_STATIONARY).count();
        let differenced = matches!(method, Method::Arima | Method::Arimax) && 2 * wandering > series.len();
        let orders: Vec<_> = match method {
            Method::Ar => AR_ORDERS.map(|p| (p, 0)).into(),
            _ => (0..=3).flat_map(|p| (0..=2).map(move |q| (p, q))).collect(),
        };
        let options =
            orders.into_iter().map(|(p, q)| Self { p, differenced, q, exogenous: method == Method::Arimax });
        best(options, series, |arima, recent| {
            let exogenous = arima.regressors(recent, task)(0, recent.target().len(), 0);
            let arma = Arma::fit(&arima.stationary(recent.target()), &exogenous, arima.p, arima.q)?;
            Some(arma.equation.criterion(arma.rows))
        })
    }

    pub fn describe(self) -> String {
        format!("order ({}, {}, {})", self.p, u8::from(self.differenced), self.q)
    }

    fn stationary(self, values: &[f64]) -> Vec<f64> {
        (0..values.len())
            .map(|t| values[t] - if self.differenced { lagged(values, t, 1) } else { 0.0 })
            .collect()
    }

    /// Gives the exogenous columns from one index to `horizon` steps past an origin.
    /// An input's future is unknown, so it comes from that input's own autoregression.
    fn regressors<'a>(
        self,
        recent: &'a Recent,
        task: &'a Task,
    ) -> impl Fn(usize, usize, usize) -> Vec<Vec<f64>> + 'a {
        let inputs =
            recent.variables[1..].iter().filter(|_| self.exogenous).map(|input| self.stationary(input));
        let inputs: Vec<_> =
            inputs.filter_map(|input| Some((Arma::fit(&input, &[], 2, 0)?, input))).collect();
        let (clock, len) = (Clock::new(task, recent.origin), recent.target().len() as i64);
        let waves = [(DAY, 0), (DAY, 1), (DAY / 2, 0), (DAY / 2, 1)].into_iter();
        let waves = waves
            .filter(move |(period, _)| self.exogenous && 2 * task.step < *period && len * task.step >= DAY);
        move |from, origin, horizon| {
            let wave = |(period, part): (i64, usize)| {
                (from..origin + horizon).map(|t| clock.wave(t as i64 - len, period)[part]).collect()
            };
            let input = |(arma, input): &(Arma, Vec<f64>)| {
                [vec![0.0], arma.extend(&input[from..origin], &[], origin - from + horizon)].concat()
            };
            waves.clone().map(wave).chain(inputs.iter().map(input)).collect()
        }
    }

    pub fn prepare<'a>(self, recent: &'a Recent, task: &'a Task) -> Option<Replay<'a>> {
        let (values, regressors) = (self.stationary(recent.target()), self.regressors(recent, task));
        let exogenous = regressors(0, values.len(), 0);
        let mut arma = [(self.p, self.q), (1, 0), (0, 0)]
            .into_iter()
            .find_map(|(p, q)| Arma::fit(&values, &exogenous, p, q))?;
        if self.differenced {
            // A drift estimated from noise would run away.
            arma.equation.intercept = 0.0;
        }
        Some(Box::new(move |origin| {
            let from = origin.saturating_sub(WARM_UP);
            let path = arma.extend(
                &values[from..origin],
                &regressors(from, origin, task.horizon),
                origin - from + task.horizon,
            );
            let mut level = held(&recent.target()[..origin])[origin - 1];
            let integrate = |&value: &f64| {
                level = value + if self.differenced { level } else { 0.0 };
                recent.restore(level)
            };
            path[origin - from..].iter().map(integrate).collect()
        }))
    }
}

pub fn choose_var_order(series: &[Recent]) -> usize {
    best(AR_ORDERS[..6].iter().copied(), series, |order, recent| {
        let var = Var::fit(&recent.variables, order)?;
        stats::mean(var.equations.iter().map(|equation| equation.criterion(var.rows)))
    })
}

pub fn prepare_var<'a>(order: usize, recent: &'a Recent, task: &'a Task) -> Option<Replay<'a>> {
    let var = [order, 1].into_iter().find_map(|order| Var::fit(&recent.variables, order))?;
    Some(Box::new(move |origin| {
        let from = origin.saturating_sub(WARM_UP);
        let known: Vec<_> = recent.variables.iter().map(|values| &values[from..origin]).collect();
        var.extend(&known, origin - from + task.horizon)[0][origin - from..]
            .iter()
            .map(|&value| recent.restore(value))
            .collect()
    }))
}
