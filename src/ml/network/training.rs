//! Training on the quantile loss, with AdamW.

use std::sync::Arc;

use rayon::prelude::*;
use tch::{COptimizer, Kind, TchError, Tensor};

use super::forward::forward;
use super::tensor::{split, to_vec};
use super::{Course, Device, Examples, Network, device, stack};
use crate::error::{Error, Result};
use crate::progress::Share;

/// Bounds the card's memory that training takes.
const MOST_STACKED: usize = 128;

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::internal(error)
    }
}

/// The network that each course leads to, which gives the quantiles at `levels`. All have one shape.
pub fn train(courses: &[Course], levels: &[f64], device: Device, share: Share) -> Result<Vec<Arc<Network>>> {
    let train = |some: &[Course]| {
        train_stack(some, levels, device, share.part(some.len() as f64 / courses.len() as f64))
    };
    let stacks: Result<Vec<_>> = match device {
        Device::Cpu => courses.par_chunks(1).with_max_len(1).map(train).collect(),
        Device::Cuda => {
            let alike = courses.chunk_by(|a, b| a.schedule == b.schedule);
            alike.flat_map(|alike| alike.chunks(MOST_STACKED)).map(train).collect()
        }
    };
    Ok(stacks?.concat())
}

/// The courses have one schedule. No network's slope depends on another, so each learns what it would alone.
fn train_stack(
    courses: &[Course],
    levels: &[f64],
    device: Device,
    share: Share,
) -> Result<Vec<Arc<Network>>> {
    // These networks are too small to gain from threads within an operation, so they run side by side.
    // That also makes results independent of the number of cores.
    device::use_threads(1);
    let (shape, schedule, device) = (courses[0].network.shape, courses[0].schedule, device.torch());
    let levels = Tensor::from_slice(levels).to_kind(Kind::Float).to_device(device);
    let weights = courses.iter().map(|course| Tensor::from_slice(&course.network.weights()));
    let mut flat = stack::of(weights.collect()).f_to_device(device)?.set_requires_grad(true);
    let mut optimizer = COptimizer::adamw(schedule.rate, 0.9, 0.99, schedule.decay, 1e-8, false)?;
    optimizer.add_parameters(&flat, 0)?;

    let rows = courses.iter().map(Course::rows).max().unwrap_or(0);
    let mut sources: Vec<_> = courses.par_iter().map(|course| course.batches(rows)).collect();
    for step in 0..schedule.steps {
        let batches: Vec<_> = sources.par_iter_mut().map(|next| next()).collect();
        let upload = |part: fn(&Examples) -> &[f32], width: usize| {
            let own = |batch| {
                device::use_threads(1);
                Tensor::from_slice(part(batch)).view([-1, width as i64]).to_device(device)
            };
            stack::of(batches.par_iter().map(own).collect())
        };
        let outputs = forward(&shape, &split(&shape, &flat), &upload(|batch| &batch.inputs, shape.inputs()));
        // The quantile loss has a plain slope, so it need not be computed or differentiated itself.
        let mut slope = outputs.detach().gt_tensor(&upload(|batch| &batch.targets, 1)).to_kind(Kind::Float);
        slope -= &levels;
        slope *= upload(|batch| &batch.weights, 1);
        flat.zero_grad();
        outputs.view(-1).dot(&slope.view(-1)).f_backward()?;
        optimizer.set_learning_rate(schedule.rate_at(step))?;
        optimizer.step()?;
        share.one_of(schedule.steps).done()?;
    }
    let weights = to_vec(&flat.detach());
    if !weights.iter().all(|weight| weight.is_finite()) {
        return Err(Error::internal("training diverged"));
    }
    Ok(weights.chunks(weights.len() / courses.len()).map(|own| Arc::new(Network::new(shape, own))).collect())
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ml::network::{Cell, Pool, Schedule, Shape};
    use crate::ml::rng;
    use crate::progress::Monitor;

    const LEVELS: [f64; 2] = [0.1, 0.9];
    const INPUTS: [f32; 5] = [0.5, 0.0, 0.0, 0.0, 0.0];

    /// For each cell, a network and examples whose target is the first input plus noise from 0 to 1.
    fn beginners() -> [(Network, Examples); 3] {
        [Cell::Rnn, Cell::Lstm, Cell::Gru].map(|cell| {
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
            (Network::random(shape, &mut rng), examples)
        })
    }

    #[test]
    fn each_cell_learns_the_quantiles_of_a_remembered_input_and_survives_saving() {
        for (untrained, examples) in beginners() {
            let schedule = Schedule { steps: 400, rate: 0.02, decay: 0.0, jitter: 0.0 };
            let course = Course::new(&untrained, &[Pool::whole(&examples, 1.0)], schedule, rng(2, 0));
            let network = &train(&[course], &LEVELS, Device::best(), Monitor::default().whole()).unwrap()[0];

            let (shape, outputs) = (network.shape, network.predict(&INPUTS));
            assert!(
                (outputs[0] - 0.6).abs() < 0.04 && (outputs[1] - 1.4).abs() < 0.04,
                "{shape:?}: {outputs:?}"
            );
            assert_eq!(
                Network::from_bytes(shape, &network.to_bytes().unwrap()).unwrap().predict(&INPUTS),
                outputs
            );
        }
    }

    #[test]
    fn stacked_networks_learn_what_each_learns_alone_on_the_cpu() {
        for (untrained, examples) in beginners() {
            let schedule = Schedule { steps: 30, rate: 0.01, decay: 0.1, jitter: 0.1 };
            // Their batches are of different sizes.
            let courses = [(0, 1.0), (1, 0.4), (2, 0.7)].map(|(seed, share)| {
                Course::new(&untrained, &[Pool::whole(&examples, share)], schedule, rng(seed, 0))
            });
            let monitor = Monitor::default();
            let alone = train(&courses, &LEVELS, Device::Cpu, monitor.whole()).unwrap();
            let stacked = train_stack(&courses, &LEVELS, Device::best(), monitor.whole()).unwrap();
            let distance = |a: &Network, b: &Network| {
                a.weights().iter().zip(b.weights()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
            };
            assert!((0..3).all(|index| distance(&alone[index], &stacked[index]) < 1e-4));
            assert!(distance(&alone[0], &alone[1]) > 1e-2);
        }
    }
}
