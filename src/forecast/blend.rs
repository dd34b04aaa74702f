//! Weighs forecasters by their errors on the same points.

use crate::forecast::quantiles::{self, blend};
use crate::forecast::score::Outcome;

/// A method earns a place by taking this much off the loss.
const LEAST_GAIN: f64 = 0.01;
/// With this many independent forecasts, a weight is half believed.
const HALF_TRUST: f64 = 60.0;
/// A gain this large is believed however short the trial.
const CLEAR_GAIN: f64 = 0.25;
/// The first method keeps some weight, since it supplies the segments.
const LEAST_FIRST: f64 = 0.05;

/// The outcomes that a blend would have had.
pub fn outcomes(members: &[Vec<Outcome>], weights: &[f64]) -> Vec<Outcome> {
    let point = |(index, outcome): (usize, &Outcome)| Outcome {
        forecast: blend(
            members.iter().zip(weights).map(|(member, &weight)| (&member[index].forecast, weight)),
        ),
        ..*outcome
    };
    members[0].iter().enumerate().map(point).collect()
}

/// Starts from the first method alone, and keeps mixing in whichever other helps most.
pub fn weigh(members: &[Vec<Outcome>], independent: f64) -> Vec<f64> {
    let loss = |weights: &[f64]| -> f64 {
        outcomes(members, weights).iter().map(|o| quantiles::loss(&o.forecast, o.actual)).sum()
    };
    let mix = |weights: &[f64], member: usize, share: f64| -> Vec<f64> {
        weights
            .iter()
            .enumerate()
            .map(|(index, weight)| weight * (1.0 - share) + if index == member { share } else { 0.0 })
            .collect()
    };
    let alone = mix(&vec![0.0; members.len()], 0, 1.0);
    let (first_loss, mut weights) = (loss(&alone), alone);
    let mut current = first_loss;
    loop {
        let newcomers = (1..members.len()).filter(|&member| weights[member] == 0.0);
        let options = newcomers
            .flat_map(|member| [0.15, 0.3, 0.5, 0.75, 1.0].map(|share| mix(&weights, member, share)));
        match options.map(|option| (loss(&option), option)).min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((lower, option)) if lower < (1.0 - LEAST_GAIN) * current => {
                (current, weights) = (lower, option)
            }
            _ => break,
        }
    }
    // A short trial is noisy, so the weights are drawn back towards the first method.
    let gain = if first_loss > 0.0 { 1.0 - current / first_loss } else { 0.0 };
    let trust = (independent / (independent + HALF_TRUST)).max(gain / CLEAR_GAIN).min(1.0 - LEAST_FIRST);
    mix(&weights, 0, 1.0 - trust)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(errors: impl Fn(usize) -> f64) -> Vec<Outcome> {
        (0..100)
            .map(|index| Outcome { ahead: 0, forecast: [errors(index); 13], actual: 0.0, scale: 1.0 })
            .collect()
    }

    #[test]
    fn only_methods_that_help_get_weight_and_a_short_trial_moves_it_less() {
        let members =
            [member(|_| 1.0), member(|_| 5.0), member(|index| if index % 2 == 0 { 0.2 } else { 1.6 })];
        let (long, short) = (weigh(&members, 1000.0), weigh(&members, 2.0));
        assert!(long[1] == 0.0 && long[2] > 0.9 && short[2] < 0.5, "{long:?} {short:?}");
        assert!((long.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert_eq!(weigh(&members[..2], 1000.0), [1.0, 0.0]);
    }

    #[test]
    fn clearly_better_baseline_takes_over_however_short_the_trial() {
        assert!(weigh(&[member(|_| 1.0), member(|_| 0.1)], 1.0)[1] > 0.9);
    }
}
