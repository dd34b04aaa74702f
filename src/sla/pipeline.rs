//! Scale, resample, fit: in that order, and on training rows alone.

use serde::{Deserialize, Serialize};

use crate::extraction::scaler::Scaler;
use crate::ml::Rng;
use crate::ml::classify::{Classifier, Examples, Fitted};
use crate::ml::resample::Resampler;

/// The features that vary, each with its place in a row and its scaler.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scaling(Vec<(usize, Scaler)>);

impl Scaling {
    pub fn fit(examples: &Examples, rows: &[usize]) -> Self {
        let scaler = |place: usize| {
            let values: Vec<_> = rows.iter().map(|&row| known(examples.row(row)[place])).collect();
            values.iter().any(|value| *value != values[0]).then(|| (place, Scaler::fit(&values)))
        };
        Self((0..examples.width()).filter_map(scaler).collect())
    }

    pub fn row(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        self.0.iter().map(|(place, scaler)| scaler.scale(known(row[*place])))
    }

    pub fn apply(&self, examples: &Examples, rows: &[usize]) -> Examples {
        let inputs = rows.iter().flat_map(|&row| self.row(examples.row(row))).collect();
        Examples::new(self.0.len(), inputs, rows.iter().map(|&row| examples.labels()[row]).collect())
    }
}

pub fn known(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pipeline {
    scaling: Scaling,
    fitted: Fitted,
}

impl Pipeline {
    pub fn fit(
        examples: &Examples,
        rows: &[usize],
        classifier: Classifier,
        resampler: Resampler,
        rng: &mut Rng,
    ) -> Self {
        let scaling = Scaling::fit(examples, rows);
        let resampled = resampler.apply(&scaling.apply(examples, rows), rng);
        Self { fitted: classifier.fit(&resampled, rng), scaling }
    }

    /// A row's score, and how far each feature moved it.
    pub fn explain(&self, row: &[f64]) -> (f64, Vec<f64>) {
        let (scaled, mut effects) = (self.scaling.row(row).collect::<Vec<_>>(), vec![0.0; row.len()]);
        for ((place, _), effect) in self.scaling.0.iter().zip(self.fitted.effects(&scaled)) {
            effects[*place] = effect;
        }
        (self.fitted.score(&scaled), effects)
    }
}
