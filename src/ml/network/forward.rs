//! The one forward pass. It runs on libtorch's tensors to be trained, and on plain arrays to predict.

use super::Shape;

/// Slows the learning of the direct path, whose inputs are many and alike.
const GATE_RATE: f32 = 0.3;

/// What the forward pass needs of a matrix. A bias is one row.
pub trait Matrix: Sized {
    /// Cuts it into runs of columns.
    fn cut(&self, widths: [usize; 3]) -> [Self; 3];
    fn beside(&self, other: &Self) -> Self;
    fn in_rows_of(self, width: usize) -> Self;
    fn times(&self, weights: &Self) -> Self;
    /// `other` has one row or one column, which is repeated.
    fn plus(self, other: &Self) -> Self;
    /// Adds a row of each step and a row of each example, where there is a row for each step of each example.
    fn plus_by(self, steps: &Self, examples: &Self) -> Self;
    fn rectified(self) -> Self;
    /// A column: the scaled dot product of each row with the same row of `other`.
    fn row_products(&self, other: &Self, scale: f32) -> Self;
    /// The cell's state once it has read each row's patches.
    fn read(self, shape: &Shape, cell: [&Self; 4]) -> Self;
}

/// Gives a row for each step of each example.
pub fn forward<M: Matrix>(shape: &Shape, parameters: &[M], inputs: &M) -> M {
    let [w_ih, w_hh, b_ih, b_hh, state_w, step_w, step_b, hidden_w, hidden_b, out_w, out_b, gate_w] =
        parameters
    else {
        unreachable!("a shape has twelve parameters");
    };
    let [past, context, steps] =
        inputs.cut([shape.patches * shape.patch, shape.context, shape.horizon * shape.step]);
    let summary = past.read(shape, [w_ih, w_hh, b_ih, b_hh]).beside(&context).times(state_w);
    let steps = steps.in_rows_of(shape.step);
    let mixed = steps.times(step_w).plus_by(step_b, &summary).rectified();
    let hidden = mixed.times(hidden_w).plus(hidden_b).rectified();
    // Many of a step's features are forecasts in themselves, so the head also weighs them directly.
    let weighed = hidden.times(gate_w).row_products(&steps, GATE_RATE);
    hidden.times(out_w).plus(out_b).plus(&weighed)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use tch::Tensor;

    use super::*;
    use crate::ml::network::{Cell, Network, tensor};
    use crate::ml::rng;

    #[test]
    fn arrays_give_what_libtorch_gives_for_each_cell() {
        let mut rng = rng(1, 0);
        for cell in [Cell::Rnn, Cell::Lstm, Cell::Gru].repeat(10) {
            let [patches, patch, hidden, context, horizon, step, head, outputs, rows] =
                std::array::from_fn(|_| rng.random_range(1..9));
            let shape = Shape { cell, patches, patch, hidden, context, horizon, step, head, outputs };
            let mut draw = |count| (0..count).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f32>>();
            let weights = draw(shape.parameters().iter().map(|parameter| parameter.len()).sum());
            let inputs = draw(rows * shape.inputs());

            let parameters = tensor::split(&shape, &Tensor::from_slice(&weights));
            let expected = forward(&shape, &parameters, &Tensor::from_slice(&inputs).view([rows as i64, -1]));
            let found = Tensor::from_slice(&Network::new(shape, &weights).predict(&inputs));
            assert!(found.allclose(&expected.view(-1), 1e-4, 1e-4, false), "{shape:?}");
        }
    }
}
