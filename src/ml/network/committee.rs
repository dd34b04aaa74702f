//! Networks of one shape from different random starts. Their mean is steadier than any one of them.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Network, Pool, Schedule, Shape};
use crate::error::Result;
use crate::ml::rng;
use crate::progress::Share;

#[derive(Clone, Default)]
pub struct Committee(pub Vec<Arc<Network>>);

impl Committee {
    pub fn random(shape: Shape, members: usize, seed: u64) -> Self {
        Self(
            (0..members as u64)
                .map(|member| Arc::new(Network::random(shape, &mut rng(seed, member))))
                .collect(),
        )
    }

    pub fn predict(&self, inputs: &[f32]) -> Vec<f32> {
        let mut mean = self.0[0].predict(inputs);
        for (earlier, network) in self.0.iter().enumerate().skip(1) {
            let outputs = network.predict(inputs);
            mean.iter_mut()
                .zip(outputs)
                .for_each(|(mean, output)| *mean += (output - *mean) / (earlier + 1) as f32);
        }
        mean
    }

    /// Trains each member onward, in parallel and on its own batches.
    pub fn train(
        &self,
        pools: &[Pool],
        levels: &[f64],
        schedule: Schedule,
        seed: u64,
        share: Share,
    ) -> Result<Self> {
        let train = |(member, network): (usize, &Arc<Network>)| {
            network
                .train(pools, levels, schedule, &mut rng(seed, member as u64), share.one_of(self.0.len()))
                .map(Arc::new)
        };
        self.0.par_iter().enumerate().map(train).collect::<Result<_>>().map(Self)
    }
}
