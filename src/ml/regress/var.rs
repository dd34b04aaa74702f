//! Vector autoregression, by least squares. NaN is a missing value.

use super::linear::Linear;
use super::{Rows, lagged};
use crate::ml::stats;

pub struct Var {
    order: usize,
    /// One for each variable.
    pub equations: Vec<Linear>,
    pub rows: usize,
    means: Vec<f64>,
}

fn inputs(variables: &[impl AsRef<[f64]>], order: usize, t: usize) -> impl Iterator<Item = f64> {
    (1..=order).flat_map(move |lag| variables.iter().map(move |values| lagged(values.as_ref(), t, lag)))
}

impl Var {
    pub fn fit(variables: &[Vec<f64>], order: usize) -> Option<Self> {
        let mut var = Self { order, equations: Vec::new(), rows: 0, means: Vec::new() };
        for values in variables {
            let mut rows = Rows::new(order * variables.len());
            (0..values.len()).for_each(|t| rows.push(inputs(variables, order, t), values[t]));
            var.equations.push(Linear::fit(&rows)?);
            var.rows = var.rows.max(rows.len());
            var.means.push(stats::mean(rows.targets)?);
        }
        Some(var)
    }

    /// The variables carried on to `len` steps, with each gap and each new step at its expectation.
    pub fn extend(&self, variables: &[&[f64]], len: usize) -> Vec<Vec<f64>> {
        let mut filled = vec![Vec::with_capacity(len); variables.len()];
        for t in 0..len {
            for (variable, values) in variables.iter().enumerate() {
                let known = |value: f64| Some(value).filter(|value| !value.is_nan());
                let expected = || known(self.equations[variable].predict(inputs(&filled, self.order, t)));
                let value = known(lagged(values, t, 0)).or_else(expected).unwrap_or(self.means[variable]);
                filled[variable].push(value);
            }
        }
        filled
    }
}
