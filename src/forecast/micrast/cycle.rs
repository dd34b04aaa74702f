//! A short rhythm of a series' own.

use crate::forecast::history::Past;
use crate::ml::stats;

/// The short period at which a series best repeats itself, such as that of a cron job.
pub struct Cycle {
    period: i64,
    /// From 0 to 1: how much closer values are one period apart than at other lags.
    pub strength: f64,
}

impl Cycle {
    const LONGEST: usize = 36;
    const COMPARED: usize = 144;

    pub fn find(past: Past) -> Self {
        // A gap takes the newer value beside it here, which only helps to choose the period.
        let newest = past.values(i64::MAX).next().unwrap_or(0.0);
        let mut held = 0.0;
        let values: [f32; Self::COMPARED + Self::LONGEST] = std::array::from_fn(|index| {
            held = past.ago(index as i64 + 1).map_or(held, |value| (value - newest) as f32);
            held
        });
        let gaps: [f32; Self::LONGEST + 1] = std::array::from_fn(|lag| {
            let mut lanes = [0.0; 8];
            for (now, then) in values[..Self::COMPARED].chunks_exact(8).zip(values[lag..].chunks_exact(8)) {
                (0..8).for_each(|lane| lanes[lane] += (now[lane] - then[lane]).abs());
            }
            lanes.iter().sum()
        });
        // A true period is a dip: closer than the shorter lags before it, which a smooth series is not.
        let strength = |lag: usize| {
            let shorter = gaps[1..lag].iter().sum::<f32>() / (lag - 1) as f32;
            if shorter > 0.0 { f64::from(1.0 - gaps[lag] / shorter) } else { 0.0 }
        };
        let best = (2..=Self::LONGEST)
            .map(|lag| (lag, strength(lag)))
            .fold((12, 0.0), |best, next| if next.1 > best.1 + 0.01 { next } else { best });
        Self { period: best.0 as i64, strength: best.1 }
    }

    /// The value at the same phase of the last cycle, and the median over several.
    pub fn earlier(&self, past: Past, ahead: i64) -> [Option<f64>; 2] {
        let values = (1..=7).filter_map(|cycles| past.ago(cycles * self.period - ahead % self.period));
        [values.clone().next(), stats::quantile(&stats::sorted(values), 0.5)]
    }
}
