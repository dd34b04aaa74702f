//! The load that records put on a cluster, step by step.

use serde::{Deserialize, Serialize};

use crate::error::{Result, listed, quoted, refuse};
use crate::trace::records::{Life, PROCESSORS, Records};
use crate::trace::series::Grid;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// The time average held by jobs that are queued or running.
    Demand,
    /// The time average held by running jobs.
    Usage,
    /// The sum requested by the jobs submitted in a step.
    Arrivals,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Demand, Self::Usage, Self::Arrivals];

    pub fn name(self) -> &'static str {
        match self {
            Self::Demand => "demand",
            Self::Usage => "usage",
            Self::Arrivals => "arrivals",
        }
    }

    /// The columns that it needs besides `submit`.
    pub fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Demand => &["end"],
            Self::Usage => &["start", "end"],
            Self::Arrivals => &[],
        }
    }
}

/// A measure of a resource: a job log's target.
#[derive(Debug, Clone)]
pub struct Load {
    pub measure: Measure,
    pub resource: String,
}

impl Load {
    /// The resource of which every record holds one.
    pub const COUNT: &str = "jobs";

    pub fn named(target: &str, resource: Option<&str>) -> Result<Self> {
        let Some(measure) = Measure::ALL.into_iter().find(|measure| measure.name() == target) else {
            let targets = listed(Measure::ALL.map(Measure::name));
            refuse!(InvalidField, "a job log has no target {}: choose one of {targets}", quoted(target));
        };
        Ok(Self { measure, resource: resource.unwrap_or(PROCESSORS).into() })
    }

    /// How much of the resource each record holds; nothing, where that is unknown.
    pub fn amounts<'a>(&self, records: &Records<'a>) -> impl Fn(usize) -> f64 + use<'a> {
        let column = (self.resource != Self::COUNT).then(|| records.number(&self.resource));
        move |row| column.map_or(1.0, |column| column.get(row).unwrap_or(0.0))
    }
}

/// Adds up records on a grid, in constant time for each. Nothing after the grid's end has any effect.
#[derive(Clone)]
pub struct LoadSum {
    measure: Measure,
    grid: Grid,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Default)]
struct Step {
    /// Resource-seconds from records that hold only a part of this step, or the sum of arrivals.
    partial: f64,
    /// The change in what is held throughout, from this step on, and in the number of holders.
    change: f64,
    holders: i64,
}

impl LoadSum {
    pub fn new(measure: Measure, grid: Grid) -> Self {
        Self { measure, grid, steps: vec![Step::default(); grid.len + 1] }
    }

    pub fn grid(&self) -> Grid {
        self.grid
    }

    pub fn add(&mut self, life: Life, amount: f64) {
        let grid = self.grid;
        let from = match self.measure {
            Measure::Demand => Some(life.submit),
            Measure::Usage => life.start,
            Measure::Arrivals => {
                if (grid.start..grid.end()).contains(&life.submit) {
                    self.steps[grid.index(life.submit) as usize].partial += amount;
                }
                return;
            }
        };
        let (Some(from), Some(to)) = (from, life.end.or(life.open.then_some(i64::MAX))) else { return };
        let (from, to) = (from.max(grid.start), to.min(grid.end()));
        if from >= to {
            return;
        }
        let (first, last) = (grid.index(from) as usize, grid.index(to) as usize);
        self.steps[first].partial += amount * (to.min(grid.time(first + 1)) - from) as f64;
        if last > first {
            self.steps[last].partial += amount * (to - grid.time(last)) as f64;
            for (index, sign) in [(first + 1, 1), (last, -1)] {
                self.steps[index].change += amount * sign as f64;
                self.steps[index].holders += sign;
            }
        }
    }

    pub fn finish(self) -> impl Iterator<Item = f64> {
        let seconds = if self.measure == Measure::Arrivals { 1.0 } else { self.grid.step as f64 };
        let (mut held, mut holders) = (0.0_f64, 0);
        self.steps.into_iter().take(self.grid.len).map(move |step| {
            holders += step.holders;
            // Rounding must not leave an idle cluster slightly busy.
            held = if holders == 0 { 0.0 } else { held + step.change };
            held + step.partial / seconds
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn sums_equal_a_count_made_second_by_second() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let grid = Grid::between(100, 400, 20);
        for _ in 0..50 {
            let jobs: Vec<_> = (0..rng.random_range(0..12))
                .map(|_| {
                    let submit = rng.random_range(0..450);
                    let start = rng.random_bool(0.8).then(|| submit + rng.random_range(0..60));
                    let end =
                        rng.random_bool(0.8).then(|| start.unwrap_or(submit) + rng.random_range(0..120));
                    let life = Life { submit, start, end, open: end.is_none() && rng.random() };
                    (life, rng.random_range(0.1..9.0))
                })
                .collect();
            for measure in Measure::ALL {
                let mut sum = LoadSum::new(measure, grid);
                jobs.iter().for_each(|&(life, amount)| sum.add(life, amount));
                let weight = |life: &Life, now: i64| {
                    let alive = life.end.map_or(life.open, |end| now < end);
                    match measure {
                        Measure::Demand => f64::from(alive && life.submit <= now) / 20.0,
                        Measure::Usage => {
                            f64::from(alive && life.start.is_some_and(|start| start <= now)) / 20.0
                        }
                        Measure::Arrivals => f64::from(life.submit == now),
                    }
                };
                for (index, value) in sum.finish().enumerate() {
                    let seconds = grid.time(index)..grid.time(index + 1);
                    let counted: f64 =
                        seconds.flat_map(|now| jobs.iter().map(move |(l, a)| a * weight(l, now))).sum();
                    assert!((value - counted).abs() < 1e-9 && (value == 0.0) == (counted == 0.0));
                }
            }
        }
    }
}
