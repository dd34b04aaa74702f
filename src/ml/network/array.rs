//! The forward pass's operations on plain arrays. On one example, libtorch spends far longer dispatching than computing.

use ndarray::{Array2, Axis, Zip, concatenate, s};

use super::forward::Matrix;
use super::{Cell, Shape};

pub fn of(values: Vec<f32>, width: usize) -> Array2<f32> {
    Array2::from_shape_vec((values.len() / width, width), values).expect("the values fill whole rows")
}

/// Row by row.
pub fn to_vec(array: Array2<f32>) -> Vec<f32> {
    if array.is_standard_layout() { array.into_raw_vec_and_offset().0 } else { array.into_iter().collect() }
}

fn sigmoid(x: f32) -> f32 {
    (1.0 + (-x).exp()).recip()
}

/// Several times faster than the standard library's.
fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

impl Matrix for Array2<f32> {
    fn cut(&self, [first, second, _]: [usize; 3]) -> [Self; 3] {
        [0..first, first..first + second, first + second..self.ncols()]
            .map(|columns| self.slice(s![.., columns]).to_owned())
    }

    fn beside(&self, other: &Self) -> Self {
        concatenate![Axis(1), *self, *other]
    }

    fn in_rows_of(self, width: usize) -> Self {
        of(to_vec(self), width)
    }

    fn times(&self, weights: &Self) -> Self {
        self.dot(weights)
    }

    fn plus(self, other: &Self) -> Self {
        self + other
    }

    fn plus_by(mut self, steps: &Self, examples: &Self) -> Self {
        for (mut rows, example) in self.axis_chunks_iter_mut(Axis(0), steps.nrows()).zip(examples.rows()) {
            rows += steps;
            rows += &example;
        }
        self
    }

    fn rectified(self) -> Self {
        self.mapv_into(|value| value.max(0.0))
    }

    fn row_products(&self, other: &Self, scale: f32) -> Self {
        Zip::from(self.rows()).and(other.rows()).map_collect(|a, b| scale * a.dot(&b)).insert_axis(Axis(1))
    }

    /// The gates are in libtorch's order.
    fn read(self, shape: &Shape, [w_ih, w_hh, b_ih, b_hh]: [&Self; 4]) -> Self {
        let mut state = Self::zeros((self.nrows(), shape.hidden));
        let mut memory = state.clone();
        let given = self.in_rows_of(shape.patch).dot(&w_ih.t()) + b_ih;
        for patch in 0..shape.patches {
            let kept = state.dot(&w_hh.t()) + b_hh;
            Zip::indexed(&mut state).and(&mut memory).for_each(|(row, unit), state, memory| {
                let given = |gate: usize| given[(row * shape.patches + patch, gate * shape.hidden + unit)];
                let kept = |gate: usize| kept[(row, gate * shape.hidden + unit)];
                let gate = |gate| sigmoid(given(gate) + kept(gate));
                *state = match shape.cell {
                    Cell::Rnn => tanh(given(0) + kept(0)),
                    Cell::Gru => {
                        let new = tanh(given(2) + gate(0) * kept(2));
                        new + gate(1) * (*state - new)
                    }
                    Cell::Lstm => {
                        *memory = gate(1) * *memory + gate(0) * tanh(given(2) + kept(2));
                        gate(3) * tanh(*memory)
                    }
                };
            });
        }
        state
    }
}
