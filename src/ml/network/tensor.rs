//! The forward pass's operations on libtorch's tensors, which carry gradients and can be on a GPU.
//! Axes are counted from the end, since a stack of networks has one more in front.

use tch::{Kind, Tensor};

use super::forward::Matrix;
use super::shape::Parameter;
use super::{Cell, Shape, stack};

/// Views of one flat tensor. Holding all weights in one makes an optimiser step a handful of operations.
pub fn split(shape: &Shape, flat: &Tensor) -> Vec<Tensor> {
    let parameters = shape.parameters();
    let lengths: Vec<_> = parameters.iter().map(|parameter| parameter.len() as i64).collect();
    let view = |(part, parameter): (Tensor, &Parameter)| match parameter.dimensions[..] {
        [rows, columns] => part.unflatten(-1, [rows as i64, columns as i64]),
        _ if flat.dim() > 1 => part.unsqueeze(1),
        _ => part,
    };
    flat.split_with_sizes(lengths, -1).into_iter().zip(&parameters).map(view).collect()
}

pub fn to_vec(tensor: &Tensor) -> Vec<f32> {
    let mut values = vec![0.0; tensor.numel()];
    tensor.to_device(tch::Device::Cpu).copy_data(&mut values, tensor.numel());
    values
}

impl Matrix for Tensor {
    fn cut(&self, widths: [usize; 3]) -> [Self; 3] {
        let parts = self.split_with_sizes(widths.map(|width| width as i64), -1);
        parts.try_into().expect("there is a part for each width")
    }

    fn beside(&self, other: &Self) -> Self {
        Self::cat(&[self, other], -1)
    }

    fn in_rows_of(self, width: usize) -> Self {
        self.reshape([&self.size()[..self.dim() - 2], &[-1, width as i64]].concat())
    }

    fn times(&self, weights: &Self) -> Self {
        if self.dim() > 2 { self.bmm(weights) } else { self.mm(weights) }
    }

    fn plus(mut self, other: &Self) -> Self {
        self += other;
        self
    }

    fn plus_by(self, steps: &Self, examples: &Self) -> Self {
        let by_example = self.unflatten(-2, [-1, steps.size()[steps.dim() - 2]]);
        (by_example + steps.unsqueeze(-3)).plus(&examples.unsqueeze(-2)).flatten(-3, -2)
    }

    fn rectified(self) -> Self {
        self.relu()
    }

    fn row_products(&self, other: &Self, scale: f32) -> Self {
        (self * other).sum_dim_intlist(-1, true, Kind::Float) * f64::from(scale)
    }

    fn read(self, shape: &Shape, [w_ih, w_hh, b_ih, b_hh]: [&Self; 4]) -> Self {
        if self.dim() > 2 {
            return stack::read(&self, shape, [w_ih, w_hh, b_ih, b_hh]);
        }
        let mut state = Self::zeros([self.size()[0], shape.hidden as i64], (Kind::Float, self.device()));
        let mut memory = state.shallow_clone();
        let (b_ih, b_hh) = (Some(b_ih), Some(b_hh));
        for patch in self.split(shape.patch as i64, 1) {
            match shape.cell {
                Cell::Rnn => state = patch.rnn_tanh_cell(&state, w_ih, w_hh, b_ih, b_hh),
                Cell::Gru => state = patch.gru_cell(&state, w_ih, w_hh, b_ih, b_hh),
                Cell::Lstm => (state, memory) = patch.lstm_cell(&[&state, &memory], w_ih, w_hh, b_ih, b_hh),
            }
        }
        state
    }
}
