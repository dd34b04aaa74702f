//! ARMA with exogenous inputs, estimated by Hannan and Rissanen's two regressions. NaN is a missing value.

use super::linear::Linear;
use super::{Rows, dot, lagged};
use crate::ml::stats;

/// The order of the long autoregression whose residuals stand in for the shocks.
const LONG_ORDER: usize = 16;

pub struct Arma {
    p: usize,
    q: usize,
    /// On `p` values, then `q` shocks, then the exogenous inputs.
    pub equation: Linear,
    pub rows: usize,
    mean: f64,
}

impl Arma {
    /// Each exogenous column has a value for every step. `None` if the data is too thin or the fit explosive.
    pub fn fit(values: &[f64], exogenous: &[Vec<f64>], p: usize, q: usize) -> Option<Self> {
        let shocks = match q {
            0 => Vec::new(),
            _ => {
                let long = Self::regress(values, &[], exogenous, LONG_ORDER.min(values.len() / 8).max(1), 0)?;
                (0..values.len()).map(|t| values[t] - long.predict(values, &[], exogenous, t)).collect()
            }
        };
        Self::regress(values, &shocks, exogenous, p, q).filter(|arma| {
            let (ar, ma) = arma.equation.weights[..p + q].split_at(p);
            dies_down(ar, 1.0) && dies_down(ma, -1.0)
        })
    }

    fn regress(values: &[f64], shocks: &[f64], exogenous: &[Vec<f64>], p: usize, q: usize) -> Option<Self> {
        let mut rows = Rows::new(p + q + exogenous.len());
        (0..values.len()).for_each(|t| rows.push(inputs(values, shocks, exogenous, (p, q), t), values[t]));
        Some(Self { p, q, equation: Linear::fit(&rows)?, rows: rows.len(), mean: stats::mean(rows.targets)? })
    }

    fn predict(&self, values: &[f64], shocks: &[f64], exogenous: &[Vec<f64>], t: usize) -> f64 {
        self.equation.predict(inputs(values, shocks, exogenous, (self.p, self.q), t))
    }

    /// The values carried on to `len` steps, with each gap and each new step at its expectation.
    pub fn extend(&self, values: &[f64], exogenous: &[Vec<f64>], len: usize) -> Vec<f64> {
        let (mut filled, mut shocks) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for t in 0..len {
            let expected = Some(self.predict(&filled, &shocks, exogenous, t)).filter(|value| !value.is_nan());
            let value =
                values.get(t).copied().filter(|value| !value.is_nan()).or(expected).unwrap_or(self.mean);
            filled.push(value);
            shocks.push(expected.map_or(0.0, |expected| value - expected));
        }
        filled
    }
}

fn inputs(
    values: &[f64],
    shocks: &[f64],
    exogenous: &[Vec<f64>],
    (p, q): (usize, usize),
    t: usize,
) -> impl Iterator<Item = f64> {
    let (values, shocks) =
        ((1..=p).map(move |lag| lagged(values, t, lag)), (1..=q).map(move |lag| lagged(shocks, t, lag)));
    values.chain(shocks).chain(exogenous.iter().map(move |column| column[t]))
}

/// Whether a recursion's response to one impulse stays bounded.
fn dies_down(weights: &[f64], sign: f64) -> bool {
    let mut response = vec![1.0];
    (0..300).for_each(|_| response.push(sign * dot(weights, response.iter().rev().copied())));
    response[280..].iter().all(|value| value.abs() < 2.0)
}
