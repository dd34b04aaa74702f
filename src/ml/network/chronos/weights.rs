//! The published tensors, laid out for inference.

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;
use tch::{Kind, Tensor};

use crate::error::{Error, Result};
use crate::ml::network::Device;

/// Tensors are not `Sync`, so each caller takes its own handle.
pub struct Shared(Mutex<Tensor>);

impl Shared {
    pub fn new(tensor: Tensor) -> Self {
        Self(Mutex::new(tensor.contiguous()))
    }

    pub fn get(&self) -> Tensor {
        self.0.lock().shallow_clone()
    }
}

/// A large matrix, cut into panels of columns. Each is then read from memory in one sweep,
/// which takes a quarter off the time for one series.
pub struct Panels(Shared);

impl Panels {
    /// The published widths then share evenly among one, two or four threads.
    const WIDTH: i64 = 192;

    pub fn new(matrix: Tensor) -> Self {
        let columns = matrix.size()[1];
        let width = if columns % Self::WIDTH == 0 { Self::WIDTH } else { columns };
        Self(Shared::new(matrix.unflatten(1, [-1, width]).transpose(0, 1)))
    }

    /// Multiplies along the last axis.
    pub fn apply(&self, inputs: &Tensor) -> Tensor {
        let (panels, mut size) = (self.0.get(), inputs.size());
        size.pop();
        size.push(-1);
        let products = inputs.flatten(0, -2).expand([panels.size()[0], -1, -1], false).bmm(&panels);
        products.transpose(0, 1).reshape(size)
    }
}

pub struct Linear {
    matrix: Shared,
    bias: Shared,
}

impl Linear {
    pub fn apply(&self, inputs: &Tensor) -> Tensor {
        inputs.matmul(&self.matrix.get()) + self.bias.get()
    }
}

pub struct Weights {
    tensors: HashMap<String, Tensor>,
    device: tch::Device,
}

impl Weights {
    pub fn read(file: &Path, device: Device) -> Result<Self> {
        Ok(Self { tensors: Tensor::read_safetensors(file)?.into_iter().collect(), device: device.torch() })
    }

    pub fn take(&mut self, name: &str) -> Result<Tensor> {
        let tensor = self.tensors.remove(name);
        let tensor = tensor.ok_or_else(|| Error::internal(format!("it has no tensor {name}")))?;
        Ok(tensor.f_to_kind(Kind::Float)?.f_to_device(self.device)?)
    }

    /// A layer's matrix, with a row for each input.
    pub fn matrix(&mut self, layer: &str) -> Result<Tensor> {
        Ok(self.take(&format!("{layer}.weight"))?.f_transpose(0, 1)?)
    }

    /// The gain of a normalisation as a column, to be folded into the matrix that follows it.
    pub fn gain(&mut self, layer: &str) -> Result<Tensor> {
        Ok(self.take(&format!("{layer}.weight"))?.f_unsqueeze(1)?)
    }

    pub fn linear(&mut self, layer: &str) -> Result<Linear> {
        let bias = Shared::new(self.take(&format!("{layer}.bias"))?);
        Ok(Linear { matrix: Shared::new(self.matrix(layer)?), bias })
    }
}
