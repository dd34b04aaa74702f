//! The recurrent quantile network. This is the only module that knows libtorch.
//!
//! A cell reads the past in patches. Its last state, with some context, then meets each step's own
//! features in a small head, which gives every quantile of every step at once.

mod array;
pub mod chronos;
mod committee;
mod course;
mod device;
mod examples;
mod forward;
mod shape;
mod stack;
mod tensor;
mod training;

use ndarray::Array2;
use rand::RngExt;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, Result};
use crate::ml::Rng;
pub use committee::Committee;
pub use course::{Course, Schedule};
pub use device::Device;
pub use examples::{Examples, Pool};
pub use shape::{Cell, Shape};
pub use training::train;

/// A network's weights. It always predicts on the CPU, where one small forward pass is quickest.
pub struct Network {
    shape: Shape,
    parameters: Vec<Array2<f32>>,
}

impl Network {
    /// From all its weights in a row.
    fn new(shape: Shape, mut weights: &[f32]) -> Self {
        let matrix = |parameter: &shape::Parameter| {
            let own = weights.split_off(..parameter.len()).unwrap_or_default();
            array::of(own.to_vec(), parameter.dimensions[parameter.dimensions.len() - 1])
        };
        Self { shape, parameters: shape.parameters().iter().map(matrix).collect() }
    }

    fn weights(&self) -> Vec<f32> {
        self.parameters.iter().flatten().copied().collect()
    }

    /// libtorch's seed is shared by the whole process, so the weights are drawn here.
    pub fn random(shape: Shape, rng: &mut Rng) -> Self {
        let mut weights = Vec::new();
        for parameter in shape.parameters() {
            weights.extend((0..parameter.len()).map(|_| parameter.spread * rng.random_range(-1.0..1.0)));
        }
        Self::new(shape, &weights)
    }

    /// The outputs for rows of inputs: example by example, step by step.
    pub fn predict(&self, inputs: &[f32]) -> Vec<f32> {
        let some = |inputs: &[f32]| {
            let inputs = array::of(inputs.to_vec(), self.shape.inputs());
            array::to_vec(forward::forward(&self.shape, &self.parameters, &inputs))
        };
        inputs.chunks(self.shape.batch() * self.shape.inputs()).flat_map(some).collect()
    }

    /// The weights as a safetensors file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut views = Vec::new();
        for (parameter, own) in self.shape.parameters().into_iter().zip(&self.parameters) {
            let own = own.as_slice().unwrap_or_default();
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
        Ok(Self::new(shape, &weights))
    }
}
