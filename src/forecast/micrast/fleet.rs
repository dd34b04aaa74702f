//! The inputs that only a fleet's networks have: a series' companion, and its levels over a longer past.

use super::features::PATCH;
use super::frame::Frame;
use crate::forecast::fleet::Companion;
use crate::forecast::history::{Past, WINDOW};
use crate::ml::stats;

const LEVELS: [f64; 4] = [0.5, 0.75, 0.9, 0.99];
/// How many steps of the past give those levels.
const SAMPLED: i64 = 256;
pub const INPUTS: usize = LEVELS.len() + PATCH + WINDOW as usize / PATCH + 8;

pub fn inputs(past: Past, companion: Option<&Companion>, frame: Frame) -> Vec<f32> {
    let sample = stats::sorted((0..SAMPLED).filter_map(|index| past.ago(1 + 8 * index)));
    let mut inputs = LEVELS.map(|level| 0.5 * frame.quantile(&sample, level)).to_vec();
    if let Some(Companion { values, range, correlation }) = companion {
        let means = values.chunks(PATCH).map(|patch| stats::mean(patch.iter().flatten().copied()));
        let gaps =
            |steps| past.recent(steps).filter_map(|(ago, value)| Some(value - values[ago as usize - 1]?));
        let shifted = [12, WINDOW].map(|steps| Some(values[0]? + stats::mean(gaps(steps))?));
        let levels = values[..PATCH].iter().copied().chain(means).chain(*range).chain(shifted);
        inputs
            .extend(levels.map(|value| value.map_or(0.0, |value| correlation.powi(2) * frame.encode(value))));
        let scatter = stats::mean_and_deviation(gaps(WINDOW)).map(|(_, deviation)| deviation);
        inputs.extend([frame.ratio(scatter), f32::from(values[0].is_none()), *correlation]);
    }
    inputs.resize(INPUTS, 0.0);
    inputs
}
