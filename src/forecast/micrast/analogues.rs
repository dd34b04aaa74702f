//! What followed the earlier moments at which a series stood, and moved, as it does now.

use super::frame::Frame;
use crate::forecast::history::Past;
use crate::ml::stats;

const SEARCHED: i64 = 2048;
const NEAREST: usize = 24;
/// Moments are compared by their means over 1, 2, 4 and more steps. Each span counts less than the one before.
const SPANS: i32 = 6;
const FADING: f32 = 0.85;
/// What the change in such a mean counts, beside its level.
const CHANGE: f32 = 0.5;
/// Brings a distance, which is a sum over the spans, to about the size of the frame's scale.
const DISTANCE_UNIT: f64 = 0.6;
const LEVELS: [f64; 3] = [0.15, 0.5, 0.85];
pub const INPUTS: usize = LEVELS.len() + 1;

/// For each step, some quantiles of what followed, and how unlike the present those moments were.
pub fn inputs(past: Past, frame: Frame, horizon: usize) -> Vec<[f32; INPUTS]> {
    // Distances are never negative, so their bits are in the same order, and quicker to compare.
    let mut moments: Vec<_> =
        distances(past, frame).into_iter().map(f32::to_bits).zip(0_u32..).skip(horizon).collect();
    if moments.len() < 2 * NEAREST {
        return vec![[0.0; INPUTS]; horizon];
    }
    let nearest = &*moments.select_nth_unstable(NEAREST).0;
    let distance = stats::mean(nearest.iter().map(|&(bits, _)| f32::from_bits(bits).into()));
    let unlikeness = frame.ratio(distance.map(|distance| DISTANCE_UNIT * distance * frame.scale));
    let step = |ahead: i64| {
        let followed = stats::sorted(nearest.iter().filter_map(|&(_, ago)| past.ago(i64::from(ago) - ahead)));
        let [low, middle, high] = LEVELS.map(|level| frame.quantile(&followed, level));
        [low, middle, high, unlikeness]
    };
    (0..horizon as i64).map(step).collect()
}

/// From the present to each earlier origin, the newest first, in units of the frame's scale.
fn distances(past: Past, frame: Frame) -> Vec<f32> {
    let (mut means, unit) = (Vec::with_capacity(SEARCHED as usize), frame.scale.recip());
    for (ago, value) in past.recent(SEARCHED) {
        // A gap takes the newer value beside it here, which only helps to choose the moments.
        means.resize(ago as usize - 1, means.last().copied().unwrap_or(0.0));
        means.push(((value - frame.centre) * unit) as f32);
    }
    let Some(origins) = means.len().checked_sub(1 << SPANS) else { return Vec::new() };
    let mut distances = vec![0.0; origins];
    for doubling in 0..SPANS {
        let (earlier, weight) = (&means[1 << doubling..], FADING.powi(doubling));
        let (level, change) = (means[0], means[0] - earlier[0]);
        for (distance, (newer, older)) in distances.iter_mut().zip(means.iter().zip(earlier)) {
            *distance += weight * ((newer - level).abs() + CHANGE * (newer - older - change).abs());
        }
        means = means.iter().zip(earlier).map(|(newer, older)| 0.5 * (newer + older)).collect();
    }
    distances
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ml::rng;
    use crate::trace::series::Series;

    #[test]
    fn burst_that_has_just_begun_is_expected_to_go_as_earlier_ones_did() {
        let (mut rng, burst, mut values) = (rng(0, 0), [50.0, 90.0, 70.0, 30.0], Vec::new());
        for _ in 0..40 {
            values.extend(std::iter::repeat_n(0.0, rng.random_range(35..50)).chain(burst));
        }
        // The rest of the last burst is in the series, but after the origin, and unlike the others.
        let origin = values.len() - 3;
        values[origin..].fill(1000.0);
        let series = Series::new(0, 300, values.into_iter().map(Some));
        let (past, frame) = (Past::new(&series, 300 * origin as i64), Frame { centre: 50.0, scale: 10.0 });
        let medians: Vec<_> = inputs(past, frame, 4).iter().map(|step| step[1]).collect();
        assert_eq!(medians, [90.0, 70.0, 30.0, 0.0].map(|value| frame.encode(value)));
        assert_eq!(inputs(Past::new(&series, 300 * 60), frame, 1), [[0.0; INPUTS]]);
    }
}
