//! Multivariate k nearest neighbours: finds the moments of the past most like the present, and follows what came next.

use serde::{Deserialize, Serialize};

use super::Replay;
use super::recent::{Recent, held};
use crate::ml::regress::neighbours;
use crate::ml::stats;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Knn {
    pub k: usize,
    pub window: usize,
    /// Whether a neighbour's next value is shifted by the difference between its window's mean and the present one's.
    pub level_shift: bool,
}

impl Knn {
    pub fn options() -> impl Iterator<Item = Self> {
        let sizes = [5, 20].into_iter().flat_map(|k| [3, 12].map(|window| (k, window)));
        sizes.flat_map(|(k, window)| [false, true].map(|level_shift| Self { k, window, level_shift }))
    }

    pub fn prepare(self, recent: &Recent, horizon: usize) -> Replay<'_> {
        // With the variables interleaved, a window over all of them is one slice.
        let interleave = |variables: &[Vec<f64>]| -> Vec<f64> {
            (0..variables[0].len()).flat_map(|t| variables.iter().map(move |values| values[t])).collect()
        };
        let filled: Vec<_> = recent.variables.iter().map(|values| held(values)).collect();
        let (observed, filled, count) = (interleave(&recent.variables), interleave(&filled), filled.len());
        let width = self.window * count;
        Box::new(move |origin| {
            let mut path = filled[(origin * count).saturating_sub(width)..origin * count].to_vec();
            let complete = |&t: &usize| !observed[t * count..][..count].iter().any(|value| value.is_nan());
            let usable: Vec<_> = (self.window..origin).filter(complete).collect();
            let before = |t: usize| &observed[t * count - width..t * count];
            let step = |_| {
                let query = path[path.len().saturating_sub(width)..].to_vec();
                let found = neighbours::nearest(&query, usable.iter().map(|&t| (t, before(t))), self.k);
                for variable in 0..count {
                    let level = |window: &[f64]| {
                        stats::mean(window.iter().skip(variable).step_by(count).copied()).unwrap_or(0.0)
                    };
                    let shift = |t| if self.level_shift { level(&query) - level(before(t)) } else { 0.0 };
                    let next = found
                        .iter()
                        .map(|&(t, weight)| weight * (observed[t * count + variable] + shift(t)))
                        .sum();
                    path.push(if found.is_empty() { path[path.len() - count] } else { next });
                }
                recent.restore(path[path.len() - count])
            };
            (0..horizon).map(step).collect()
        })
    }
}
