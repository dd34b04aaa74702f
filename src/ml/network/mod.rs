//! The recurrent quantile network. This is the only module that knows libtorch.
//!
//! A cell reads the past in patches. Its last state, with some context, then meets each step's own
//! features in a small head, which gives every quantile of every step at once.

pub mod chronos;
mod committee;
mod device;
mod examples;
mod shape;
mod training;

use parking_lot::Mutex;
use rand::RngExt;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use tch::{Kind, Tensor};

use crate::error::{Error, Result};
use crate::ml::Rng;
pub use committee::Committee;
pub use device::Device;
pub use examples::{Examples, Pool};
pub use shape::{Cell, Shape};
pub use training::Schedule;

/// Slows the learning of the direct path, whose inputs are many and alike.
const GATE_RATE: f64 = 0.3;

/// A network's weights. It always predicts on the CPU, where one small forward pass is quickest.
pub struct Network {
    shape: Shape,
    weights: Vec<f32>,
    /// The same weights as tensors, which are not `Sync`: each caller takes its own handles.
    tensors: Mutex<Vec<Tensor>>,
}

impl Network {
    fn new(shape: Shape, weights: Vec<f32>) -> Self {
        Self { tensors: Mutex::new(split(&shape, &Tensor::from_slice(&weights))), shape, weights }
    }

    /// libtorch's seed is shared by the whole process, so the weights are drawn here.
    pub fn random(shape: Shape, rng: &mut Rng) -> Self {
        let mut weights = Vec::new();
        for parameter in shape.parameters() {
            weights.extend((0..parameter.len()).map(|_| parameter.spread * rng.random_range(-1.0..1.0)));
        }
        Self::new(shape, weights)
    }

    /// The outputs for rows of inputs: example by example, step by step.
    pub fn predict(&self, inputs: &[f32]) -> Vec<f32> {
        device::use_one_thread();
        let parameters: Vec<_> = self.tensors.lock().iter().map(Tensor::shallow_clone).collect();
        let _no_gradients = tch::no_grad_guard();
        let mut outputs = Vec::new();
        for inputs in inputs.chunks(4 * self.shape.batch() * self.shape.inputs()) {
            let inputs = Tensor::from_slice(inputs).view([-1, self.shape.inputs() as i64]);
            outputs.extend(to_vec(&forward(&self.shape, &parameters, &inputs)));
        }
        outputs
    }

    /// The weights as a safetensors file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (mut rest, mut views) = (self.weights.as_slice(), Vec::new());
        for parameter in self.shape.parameters() {
            let own = rest.split_off(..parameter.len()).unwrap_or_default();
            let view = TensorView::new(Dtype::F32, parameter.dimensions, bytemuck::cast_slice(own));
            views.push((parameter.name, view.map_err(Error::internal)?));
        }
        safetensors::serialize(views, None).map_err(Error::internal)
    }

    pub fn from_bytes(shape: Shape, bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(Error::internal)?;
        let mut weights = Vec::new();
        for parameter in shape.parameters() {
            let tensor = file.tensor(parameter.name).map_err(Error::internal)?;
            if tensor.shape() != parameter.dimensions || tensor.dtype() != Dtype::F32 {
                return Err(Error::internal(format!(
                    "the stored tensor {} has the wrong shape",
                    parameter.name
                )));
            }
            weights.extend(tensor.data().chunks_exact(4).map(bytemuck::pod_read_unaligned::<f32>));
        }
        Ok(Self::new(shape, weights))
    }
}

/// Views of one flat tensor. Holding all weights in one makes an optimiser step a handful of operations.
fn split(shape: &Shape, flat: &Tensor) -> Vec<Tensor> {
    let parameters = shape.parameters();
    let lengths: Vec<_> = parameters.iter().map(|parameter| parameter.len() as i64).collect();
    let view = |(part, parameter): (Tensor, &shape::Parameter)| match parameter.dimensions[..] {
        [rows, columns] => part.view([rows as i64, columns as i64]),
        _ => part,
    };
    flat.split_with_sizes(lengths, 0).into_iter().zip(&parameters).map(view).collect()
}

/// The one forward pass, for training and serving alike. Gives a row for each step of each example.
fn forward(shape: &Shape, parameters: &[Tensor], inputs: &Tensor) -> Tensor {
    let [w_ih, w_hh, b_ih, b_hh, state_w, step_w, step_b, hidden_w, hidden_b, out_w, out_b, gate_w] =
        parameters
    else {
        unreachable!("a shape has twelve parameters");
    };
    let (batch, head) = (inputs.size()[0], shape.head as i64);
    let widths =
        [shape.patches * shape.patch, shape.context, shape.horizon * shape.step].map(|width| width as i64);
    let [past, context, steps] = &inputs.split_with_sizes(widths, 1)[..] else {
        unreachable!("split in three")
    };

    let mut state = Tensor::zeros([batch, shape.hidden as i64], (Kind::Float, inputs.device()));
    let mut memory = state.shallow_clone();
    let (b_ih, b_hh) = (Some(b_ih), Some(b_hh));
    for patch in past.split(shape.patch as i64, 1) {
        match shape.cell {
            Cell::Rnn => state = patch.rnn_tanh_cell(&state, w_ih, w_hh, b_ih, b_hh),
            Cell::Gru => state = patch.gru_cell(&state, w_ih, w_hh, b_ih, b_hh),
            Cell::Lstm => (state, memory) = patch.lstm_cell(&[&state, &memory], w_ih, w_hh, b_ih, b_hh),
        }
    }
    let summary = Tensor::cat(&[&state, context], 1).mm(state_w).unsqueeze(1);
    let steps = steps.reshape([-1, shape.step as i64]);
    let mut mixed = steps.mm(step_w).view([batch, -1, head]) + step_b;
    mixed += summary;
    let hidden = hidden_b.addmm(&mixed.relu().view([-1, head]), hidden_w).relu_();
    // Many of a step's features are forecasts in themselves, so the head also weighs them directly.
    let weighed = (hidden.mm(gate_w) * &steps).sum_dim_intlist(1, true, Kind::Float) * GATE_RATE;
    out_b.addmm(&hidden, out_w) + weighed
}

fn to_vec(tensor: &Tensor) -> Vec<f32> {
    let mut values = vec![0.0; tensor.numel()];
    tensor.to_device(tch::Device::Cpu).copy_data(&mut values, tensor.numel());
    values
}
