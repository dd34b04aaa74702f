//! Training on the quantile loss, with AdamW.

use std::f64::consts::PI;

use rand::RngExt;
use tch::{COptimizer, Kind, TchError, Tensor};

use super::forward::forward;
use super::tensor::{split, to_vec};
use super::{Device, Examples, Network, Pool, device};
use crate::error::{Error, Result};
use crate::ml::Rng;
use crate::progress::Share;

const WARM_UP_STEPS: f64 = 20.0;

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub steps: usize,
    /// The highest learning rate. It falls to zero along a cosine.
    pub rate: f64,
    pub decay: f64,
    /// Each input is moved by noise of up to this size, which keeps a network from memorising its examples.
    pub jitter: f32,
    pub device: Device,
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::internal(error)
    }
}

impl Network {
    /// A network trained onward from this one, to give the quantiles at `levels`.
    pub fn train(
        &self,
        pools: &[Pool],
        levels: &[f64],
        schedule: Schedule,
        rng: &mut Rng,
        share: Share,
    ) -> Result<Self> {
        // These networks are too small to gain from threads within an operation, so they run side by side.
        // That also makes results independent of the number of cores.
        device::use_threads(1);
        let (shape, device) = (self.shape, schedule.device.torch());
        let upload = |values: &[f32], width: usize| {
            Tensor::from_slice(values).view([-1, width as i64]).to_device(device)
        };
        let levels = Tensor::from_slice(levels).to_kind(Kind::Float).to_device(device);
        let mut flat = Tensor::from_slice(&self.weights()).to_device(device).set_requires_grad(true);
        let mut optimizer = COptimizer::adamw(schedule.rate, 0.9, 0.99, schedule.decay, 1e-8, false)?;
        optimizer.add_parameters(&flat, 0)?;

        let pools: Vec<_> = pools.iter().filter(|pool| !pool.is_empty()).collect();
        let steps = if pools.is_empty() { 0 } else { schedule.steps };
        // Slices of one long draw serve as each batch's noise.
        let width = (shape.batch() + pools.len()) * shape.inputs();
        let noise: Vec<f32> = (0..2 * width).map(|_| schedule.jitter * rng.random_range(-1.0..1.0)).collect();
        for step in 0..steps {
            let mut batch = Examples::new(shape);
            pools.iter().for_each(|pool| pool.draw(&mut batch, rng));
            batch
                .inputs
                .iter_mut()
                .zip(&noise[rng.random_range(0..width)..])
                .for_each(|(input, noise)| *input += noise);

            let outputs = forward(&shape, &split(&shape, &flat), &upload(&batch.inputs, shape.inputs()));
            // The quantile loss has a plain slope, so it need not be computed or differentiated itself.
            let mut slope = outputs.detach().gt_tensor(&upload(&batch.targets, 1)).to_kind(Kind::Float);
            slope -= &levels;
            slope *= upload(&batch.weights, 1);
            flat.zero_grad();
            outputs.view(-1).dot(&slope.view(-1)).f_backward()?;

            let warmth = ((step + 1) as f64 / WARM_UP_STEPS).min(1.0);
            optimizer.set_learning_rate(
                schedule.rate * warmth * 0.5 * (1.0 + (PI * step as f64 / steps as f64).cos()),
            )?;
            optimizer.step()?;
            share.one_of(steps).done()?;
        }
        let weights = to_vec(&flat.detach());
        if !weights.iter().all(|weight| weight.is_finite()) {
            return Err(Error::internal("training diverged"));
        }
        Ok(Self::new(shape, &weights))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ml::network::{Cell, Shape};
    use crate::ml::rng;
    use crate::progress::Monitor;

    #[test]
    fn each_cell_learns_the_quantiles_of_a_remembered_input_and_survives_saving() {
        for cell in [Cell::Rnn, Cell::Lstm, Cell::Gru] {
            let shape = Shape {
                cell,
                patches: 3,
                patch: 1,
                hidden: 8,
                context: 1,
                horizon: 1,
                step: 1,
                head: 16,
                outputs: 2,
            };
            let (mut rng, mut examples) = (rng(1, 0), Examples::new(shape));
            for _ in 0..4000 {
                let (first, noise): (f32, f32) = (rng.random_range(-1.0..1.0), rng.random());
                examples.push(&[first, 0.0, 0.0, 0.0, 0.0], [Some(first + noise)].into_iter(), 1.0);
            }
            let schedule =
                Schedule { steps: 400, rate: 0.02, decay: 0.0, jitter: 0.0, device: Device::best() };
            let untrained = Network::random(shape, &mut rng);
            let network = untrained
                .train(
                    &[Pool::whole(&examples, 1.0)],
                    &[0.1, 0.9],
                    schedule,
                    &mut rng,
                    Monitor::default().whole(),
                )
                .unwrap();

            let inputs = [0.5, 0.0, 0.0, 0.0, 0.0];
            let outputs = network.predict(&inputs);
            assert!(
                (outputs[0] - 0.6).abs() < 0.04 && (outputs[1] - 1.4).abs() < 0.04,
                "{cell:?}: {outputs:?}"
            );
            assert_eq!(
                Network::from_bytes(shape, &network.to_bytes().unwrap()).unwrap().predict(&inputs),
                outputs
            );
        }
    }
}
