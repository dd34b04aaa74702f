//! Weighs forecasters by their errors on the same points.

use crate::forecast::quantiles::{self, blend};
use crate::forecast::score::Outcome;
use crate::ml::stats;

/// A method earns a place by taking this much off the loss.
const LEAST_GAIN: f64 = 0.01;
/// With this many independent forecasts, a weight is half believed.
const HALF_TRUST: f64 = 60.0;
/// A gain this large is believed however short the trial.
const CLEAR_GAIN: f64 = 0.25;
/// The first method keeps some weight, since it supplies the segments.
const LEAST_FIRST: f64 = 0.05;
/// A partner's weight before the trial has had its say.
const PARTNER: f64 = 0.6;
const SHARES: [f64; 5] = [0.15, 0.3, 0.5, 0.75, 1.0];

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

/// Starts from the first method, mixed with its `partner` if it has one, and keeps mixing in whichever
/// other helps most. A short trial is noisy, so the partner leaves, and others join, only on clear evidence.
pub fn weigh(members: &[Vec<Outcome>], partner: Option<usize>, independent: f64) -> Vec<f64> {
    let judge = Judge { members, independent };
    let alone = mix(&vec![0.0; members.len()], 0, 1.0);
    let mut weights = alone.clone();
    if let Some(partner) = partner {
        let (usual, best) = (mix(&alone, partner, PARTNER), judge.best(&alone, partner));
        let paired = judge.towards(&usual, &best);
        let gain = judge.gain(&alone, &paired);
        if gain.mean + gain.error >= LEAST_GAIN {
            weights = paired;
        }
    }
    let settled = weights.clone();
    loop {
        let newcomers =
            (1..members.len()).filter(|&member| weights[member] == 0.0 && Some(member) != partner);
        let options = newcomers.map(|member| judge.best(&weights, member));
        let gains = options.map(|option| (judge.gain(&weights, &option), option));
        let sure = gains.filter(|(gain, _)| gain.mean - gain.error >= LEAST_GAIN || gain.mean >= CLEAR_GAIN);
        match sure.max_by(|a, b| a.0.mean.total_cmp(&b.0.mean)) {
            Some((_, option)) => weights = option,
            None => break,
        }
    }
    let weights = judge.towards(&settled, &weights);
    mix(&weights, 0, (1.0 - (1.0 - LEAST_FIRST) / (1.0 - weights[0])).max(0.0))
}

fn mix(weights: &[f64], member: usize, share: f64) -> Vec<f64> {
    let weight = |(index, weight): (usize, &f64)| weight * (1.0 - share) + share * f64::from(index == member);
    weights.iter().enumerate().map(weight).collect()
}

struct Judge<'a> {
    members: &'a [Vec<Outcome>],
    /// How many of the forecasts do not overlap.
    independent: f64,
}

/// The share of the loss that is saved, and its standard error.
struct Gain {
    mean: f64,
    error: f64,
}

impl Judge<'_> {
    /// The loss of each forecast.
    fn losses(&self, weights: &[f64]) -> Vec<f64> {
        let loss =
            |steps: &[Outcome]| steps.iter().map(|step| quantiles::loss(&step.forecast, step.actual)).sum();
        outcomes(self.members, weights).chunk_by(|a, b| a.ahead < b.ahead).map(loss).collect()
    }

    fn gain(&self, from: &[f64], to: &[f64]) -> Gain {
        let (before, after) = (self.losses(from), self.losses(to));
        let usual = stats::mean(before.iter().copied()).unwrap_or(0.0).max(f64::MIN_POSITIVE);
        let savings = before.iter().zip(&after).map(|(before, after)| (before - after) / usual);
        let (mean, deviation) = stats::mean_and_deviation(savings).unwrap_or((0.0, 1.0));
        Gain { mean, error: deviation / self.independent.max(1.0).sqrt() }
    }

    /// Some weights, with the share of a member that does best.
    fn best(&self, weights: &[f64], member: usize) -> Vec<f64> {
        let options = SHARES.map(|share| mix(weights, member, share));
        let scored = options.into_iter().map(|option| (self.losses(&option).iter().sum::<f64>(), option));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(Vec::new, |(_, option)| option)
    }

    /// Moves from some weights towards others, as far as the trial can be believed.
    fn towards(&self, from: &[f64], to: &[f64]) -> Vec<f64> {
        let length = self.independent / (self.independent + HALF_TRUST);
        let trust = length.max(self.gain(from, to).mean / CLEAR_GAIN).min(1.0);
        from.iter().zip(to).map(|(from, to)| from + trust * (to - from)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(errors: impl Fn(usize) -> f64) -> Vec<Outcome> {
        (0..100)
            .map(|index| Outcome { ahead: 0, forecast: [errors(index); 13], actual: 0.0, scale: 1.0 })
            .collect()
    }

    fn erratic() -> Vec<Outcome> {
        member(|index| if index % 2 == 0 { 0.2 } else { 1.6 })
    }

    #[test]
    fn only_methods_that_help_get_weight_and_a_short_trial_moves_it_less() {
        let members = [member(|_| 1.0), member(|_| 5.0), erratic()];
        let (long, short) = (weigh(&members, None, 1000.0), weigh(&members, None, 2.0));
        assert!(long[1] == 0.0 && long[2] > 0.9 && short[2] < 0.5, "{long:?} {short:?}");
        assert!((long.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        assert_eq!(weigh(&members[..2], None, 1000.0), [1.0, 0.0]);
    }

    #[test]
    fn clearly_better_baseline_takes_over_however_short_the_trial() {
        let weights = weigh(&[member(|_| 1.0), member(|_| 0.1)], None, 1.0);
        assert!((weights[0] - LEAST_FIRST).abs() < 1e-12 && weights[1] > 0.9, "{weights:?}");
    }

    #[test]
    fn partner_stays_while_in_doubt_and_leaves_when_it_adds_under_a_percent() {
        let paired = |partner, independent| weigh(&[member(|_| 0.9), partner], Some(1), independent)[1];
        assert!(paired(erratic(), 10.0) > 0.4);
        assert_eq!(paired(member(|_| 0.895), 10.0), 0.0);
        assert_eq!(paired(member(|_| 2.0), 10.0), 0.0);
    }
}
