//! A network's sizes, and the parameters that follow from them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    Rnn,
    Lstm,
    #[default]
    Gru,
}

/// A row of inputs is the patches, then the context, then the features of each step.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shape {
    pub cell: Cell,
    /// How many patches the cell reads, and the inputs in each.
    pub patches: usize,
    pub patch: usize,
    /// The units of the cell.
    pub hidden: usize,
    /// Inputs that go straight to the head.
    pub context: usize,
    /// How many steps are forecast, and the inputs for each.
    pub horizon: usize,
    pub step: usize,
    /// The units of each of the head's two layers.
    pub head: usize,
    /// Quantiles for each step.
    pub outputs: usize,
}

pub(super) struct Parameter {
    pub name: &'static str,
    pub dimensions: Vec<usize>,
    /// Its first values are uniform within this of zero.
    pub spread: f32,
}

impl Parameter {
    pub fn len(&self) -> usize {
        self.dimensions.iter().product()
    }
}

impl Shape {
    pub fn inputs(&self) -> usize {
        self.patches * self.patch + self.context + self.horizon * self.step
    }

    /// How many examples to take at once, so that a batch costs about the same at any horizon.
    pub fn batch(&self) -> usize {
        (2304 / self.horizon).clamp(4, 128)
    }

    pub(super) fn parameters(&self) -> Vec<Parameter> {
        let Self { patch, hidden, context, horizon, step, head, outputs, .. } = *self;
        let gates = hidden
            * match self.cell {
                Cell::Rnn => 1,
                Cell::Gru => 3,
                Cell::Lstm => 4,
            };
        let table: [(_, &[usize], _); 12] = [
            ("cell.weight_ih", &[gates, patch], hidden),
            ("cell.weight_hh", &[gates, hidden], hidden),
            ("cell.bias_ih", &[gates], hidden),
            ("cell.bias_hh", &[gates], hidden),
            ("state.weight", &[hidden + context, head], hidden + context),
            ("step.weight", &[step, head], step),
            ("step.bias", &[horizon, head], 10_000),
            ("hidden.weight", &[head, head], head),
            ("hidden.bias", &[head], head),
            // Small outputs make an untrained network repeat the last value.
            ("output.weight", &[head, outputs], 100 * head),
            ("output.bias", &[outputs], 100 * head),
            ("gate.weight", &[head, step], 10_000 * head),
        ];
        let parameter = |(name, dimensions, fan_in): (_, &[usize], usize)| Parameter {
            name,
            dimensions: dimensions.to_vec(),
            spread: (fan_in as f32).sqrt().recip(),
        };
        table.into_iter().map(parameter).collect()
    }
}
