//! Linear regression and SVR on lagged values, one step at a time. One regressor serves every series.

use serde::{Deserialize, Serialize};

use super::Replay;
use super::recent::{Recent, held};
use crate::forecast::dataset::Dataset;
use crate::forecast::history::WINDOW;
use crate::ml::regress::linear::Linear;
use crate::ml::regress::svr::Svr;
use crate::ml::regress::{Rows, lagged};

const LAGS: usize = 12;
/// The rows come from stretches spread over the series and over time.
const STRETCHES: usize = 40;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Regressor {
    Linear(Linear),
    Svr(Svr),
}

/// The target's last values, and the other inputs' last one.
fn inputs(variables: &[Vec<f64>], t: usize) -> impl Iterator<Item = f64> {
    let own = (1..=LAGS).map(move |lag| lagged(&variables[0], t, lag));
    own.chain(variables[1..].iter().map(move |input| lagged(input, t.min(input.len()), 1)))
}

pub fn rows(data: &Dataset) -> Rows {
    let mut rows = Rows::new(LAGS + data.task.inputs.len());
    let mut ends = data.origins(i64::MIN..data.end, WINDOW as usize, STRETCHES, 0);
    ends.dedup_by(|next, kept| next.0 == kept.0 && next.1 - kept.1 < 256 * data.task.step);
    for (series, end) in ends {
        let recent = Recent::new(&data.series[series].1, end);
        let len = recent.target().len();
        (len.saturating_sub(256)..len)
            .for_each(|t| rows.push(inputs(&recent.variables, t), recent.target()[t]));
    }
    rows
}

impl Regressor {
    /// The other inputs stay at their last values.
    pub fn prepare<'a>(&'a self, recent: &'a Recent, horizon: usize) -> Replay<'a> {
        let filled: Vec<_> = recent.variables.iter().map(|values| held(values)).collect();
        Box::new(move |origin| {
            let mut variables: Vec<_> =
                filled.iter().map(|values| values[origin.saturating_sub(LAGS)..origin].to_vec()).collect();
            let step = |_| {
                let inputs: Vec<_> = inputs(&variables, variables[0].len())
                    .map(|value| if value.is_nan() { 0.0 } else { value })
                    .collect();
                let next = match self {
                    Self::Linear(linear) => linear.predict(inputs),
                    Self::Svr(svr) => svr.predict(&inputs),
                };
                variables[0].push(next);
                recent.restore(next)
            };
            (0..horizon).map(step).collect()
        })
    }
}
