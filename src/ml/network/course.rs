//! What one network is to be taught, and the batches that come of it.

use std::f64::consts::PI;

use rand::RngExt;

use super::{Examples, Network, Pool};
use crate::ml::Rng;

const WARM_UP_STEPS: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Schedule {
    pub steps: usize,
    /// The highest learning rate. It falls to zero along a cosine.
    pub rate: f64,
    pub decay: f64,
    /// Each input is moved by noise of up to this size, which keeps a network from memorising its examples.
    pub jitter: f32,
}

impl Schedule {
    pub(super) fn rate_at(self, step: usize) -> f64 {
        let warmth = ((step + 1) as f64 / WARM_UP_STEPS).min(1.0);
        self.rate * warmth * 0.5 * (1.0 + (PI * step as f64 / self.steps as f64).cos())
    }
}

pub struct Course<'a> {
    pub(super) network: &'a Network,
    pub(super) schedule: Schedule,
    pools: Vec<Pool<'a>>,
    rng: Rng,
}

impl<'a> Course<'a> {
    /// Training goes onward from `network`, which stays as it is.
    pub fn new(network: &'a Network, pools: &[Pool<'a>], schedule: Schedule, rng: Rng) -> Self {
        let pools: Vec<_> = pools.iter().filter(|pool| !pool.is_empty()).copied().collect();
        let steps = if pools.is_empty() { 0 } else { schedule.steps };
        Self { network, schedule: Schedule { steps, ..schedule }, pools, rng }
    }

    /// The examples in each batch.
    pub(super) fn rows(&self) -> usize {
        self.pools.iter().map(Pool::per_batch).sum()
    }

    /// Gives a fresh batch at each call, padded to `rows`.
    pub(super) fn batches(&self, rows: usize) -> impl FnMut() -> Examples + Send {
        let (shape, jitter, mut rng) = (self.network.shape, self.schedule.jitter, self.rng.clone());
        // Slices of one long draw serve as each batch's noise.
        let width = (shape.batch() + self.pools.len()) * shape.inputs();
        let noise: Vec<f32> = (0..2 * width).map(|_| jitter * rng.random_range(-1.0..1.0)).collect();
        move || {
            let mut batch = Examples::new(shape);
            self.pools.iter().for_each(|pool| pool.draw(&mut batch, &mut rng));
            let noise = &noise[rng.random_range(0..width)..];
            batch.inputs.iter_mut().zip(noise).for_each(|(input, noise)| *input += noise);
            batch.pad(rows);
            batch
        }
    }
}
