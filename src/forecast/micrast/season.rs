//! What a series did at the same time on earlier days.

use super::frame::Frame;
use crate::forecast::clock::Clock;
use crate::forecast::history::Past;
use crate::ml::stats;

/// The same time on earlier days, or in earlier weeks.
pub struct Season<'a> {
    past: Past<'a>,
    clock: &'a Clock<'a>,
    period: i64,
    count: usize,
    /// Where the series stands now, and where it stood at this time one period ago, two, and so on.
    now: Option<f64>,
    then: Vec<Option<f64>>,
    values: Vec<f64>,
    changes: Vec<f64>,
}

impl<'a> Season<'a> {
    pub fn new(past: Past<'a>, clock: &'a Clock, period: i64, count: usize) -> Self {
        let now = Self::level(past, 0);
        Self { past, clock, period, count, now, then: Vec::new(), values: Vec::new(), changes: Vec::new() }
    }

    /// The mean of the three steps before a point, which is steadier than one.
    fn level(past: Past, ago: i64) -> Option<f64> {
        stats::mean((1..=3).filter_map(|more| past.ago(ago + more)))
    }

    pub fn features(&mut self, ahead: i64, frame: Frame) -> [f32; 7] {
        self.values.clear();
        self.changes.clear();
        let first = self.clock.periods_back(ahead, self.period);
        for periods in first..first + self.count {
            while self.then.len() <= periods {
                self.then
                    .push(Self::level(self.past, self.clock.lag(0, self.then.len() as i64 * self.period)));
            }
            if let Some(value) = self.past.ago(self.clock.lag(ahead, periods as i64 * self.period) - ahead) {
                self.values.push(value);
                self.changes.extend(self.then[periods].zip(self.now).map(|(then, now)| value - then + now));
            }
        }
        let encode = |value: Option<f64>| value.map_or(0.0, |value| frame.encode(value));
        let (latest, latest_change) = (self.values.first().copied(), self.changes.first().copied());
        self.values.sort_unstable_by(f64::total_cmp);
        self.changes.sort_unstable_by(f64::total_cmp);
        [
            encode(latest),
            encode(latest_change),
            frame.quantile(&self.values, 0.5),
            frame.quantile(&self.changes, 0.5),
            frame.quantile(&self.values, 0.15),
            frame.quantile(&self.values, 0.85),
            1.0 - self.values.len() as f32 / self.count as f32,
        ]
    }
}

/// The usual level near a step, from its neighbours' features too. One step alone has few earlier values to go by.
pub fn around(features: &[[f32; 7]], ahead: usize) -> f32 {
    let near = &features[ahead.saturating_sub(2)..features.len().min(ahead + 3)];
    near.iter().map(|[_, _, median, _, low, high, _]| median + low + high).sum::<f32>()
        / (3 * near.len()) as f32
}
