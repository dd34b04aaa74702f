//! Regressors.

pub mod arma;
pub mod linear;
pub mod neighbours;
pub mod stationarity;
pub mod svr;
pub mod var;

/// Rows of inputs with their targets. Only complete rows are taken, so nothing is ever learnt from a gap.
#[derive(Debug, Clone, Default)]
pub struct Rows {
    width: usize,
    inputs: Vec<f64>,
    pub targets: Vec<f64>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn push(&mut self, inputs: impl IntoIterator<Item = f64>, target: f64) {
        let start = self.inputs.len();
        self.inputs.extend(inputs);
        if target.is_nan() || self.inputs[start..].iter().any(|value| value.is_nan()) {
            self.inputs.truncate(start);
        } else {
            self.targets.push(target);
        }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.inputs[index * self.width..][..self.width]
    }

    /// Some of the rows, with some of the columns.
    pub fn select(&self, rows: impl Iterator<Item = usize>, columns: &[usize]) -> Self {
        let mut selected = Self::new(columns.len());
        rows.for_each(|row| {
            selected.push(columns.iter().map(|&column| self.row(row)[column]), self.targets[row])
        });
        selected
    }

    fn matrix(&self) -> ndarray::ArrayView2<'_, f64> {
        ndarray::ArrayView2::from_shape((self.len(), self.width), &self.inputs)
            .expect("every row has one width")
    }
}

pub fn dot(a: &[f64], b: impl IntoIterator<Item = f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The value `lag` steps before an index; NaN before the beginning.
pub fn lagged(values: &[f64], index: usize, lag: usize) -> f64 {
    index.checked_sub(lag).and_then(|index| values.get(index)).copied().unwrap_or(f64::NAN)
}
