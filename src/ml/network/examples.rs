//! What a network learns from.

use rand::RngExt;

use super::Shape;
use crate::ml::Rng;

/// Rows of inputs, each with a target and a weight for every step. A step that was not observed weighs nothing.
#[derive(Clone)]
pub struct Examples {
    shape: Shape,
    pub inputs: Vec<f32>,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Examples {
    pub fn new(shape: Shape) -> Self {
        Self { shape, inputs: Vec::new(), targets: Vec::new(), weights: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.targets.len() / self.shape.horizon
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn push(&mut self, inputs: &[f32], targets: impl Iterator<Item = Option<f32>>, weight: f32) {
        self.inputs.extend_from_slice(inputs);
        for target in targets {
            self.targets.push(target.unwrap_or(0.0));
            self.weights.push(if target.is_some() { weight } else { 0.0 });
        }
    }

    /// Adds some rows of other examples.
    fn extend(&mut self, other: &Self, rows: impl Iterator<Item = usize>) {
        let (width, horizon) = (self.shape.inputs(), self.shape.horizon);
        self.inputs.reserve(rows.size_hint().0 * width);
        for row in rows {
            self.inputs.extend_from_slice(&other.inputs[row * width..][..width]);
            self.targets.extend_from_slice(&other.targets[row * horizon..][..horizon]);
            self.weights.extend_from_slice(&other.weights[row * horizon..][..horizon]);
        }
    }

    /// Fills up to some rows with examples that weigh nothing.
    pub(super) fn pad(&mut self, rows: usize) {
        self.inputs.resize(rows * self.shape.inputs(), 0.0);
        self.targets.resize(rows * self.shape.horizon, 0.0);
        self.weights.resize(rows * self.shape.horizon, 0.0);
    }

    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut selected = Self::new(self.shape);
        selected.extend(self, rows);
        selected
    }
}

/// Examples that make up a share of every batch.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    examples: &'a Examples,
    /// Which of them, if not all.
    rows: Option<&'a [usize]>,
    pub share: f64,
}

impl<'a> Pool<'a> {
    pub fn whole(examples: &'a Examples, share: f64) -> Self {
        Self { examples, rows: None, share }
    }

    pub fn of(examples: &'a Examples, rows: &'a [usize], share: f64) -> Self {
        Self { examples, rows: Some(rows), share }
    }

    pub fn len(&self) -> usize {
        self.rows.map_or(self.examples.len(), <[usize]>::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn per_batch(&self) -> usize {
        (self.share * self.examples.shape.batch() as f64).ceil() as usize
    }

    /// Adds its share of a batch, with weights that add up to that share.
    pub(super) fn draw(&self, batch: &mut Examples, rng: &mut Rng) {
        let from = batch.weights.len();
        let drawn = (0..self.per_batch()).map(|_| rng.random_range(0..self.len()));
        batch.extend(self.examples, drawn.map(|index| self.rows.map_or(index, |rows| rows[index])));
        let total = batch.weights[from..].iter().sum::<f32>().max(f32::MIN_POSITIVE);
        batch.weights[from..].iter_mut().for_each(|weight| *weight = *weight / total * self.share as f32);
    }
}
