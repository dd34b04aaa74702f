//! Networks of one shape from different random starts. Their mean is steadier than any one of them.

use std::sync::Arc;

use super::{Course, Network, Pool, Schedule, Shape};
use crate::ml::rng;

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

    /// A course for each member, with batches of its own.
    pub fn courses<'a>(&'a self, pools: &[Pool<'a>], schedule: Schedule, seed: u64) -> Vec<Course<'a>> {
        let members = self.0.iter().zip(0..);
        members.map(|(network, member)| Course::new(network, pools, schedule, rng(seed, member))).collect()
    }
}
