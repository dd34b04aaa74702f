//! Rows of inputs, each positive or negative.

#[derive(Debug, Clone, PartialEq)]
pub struct Examples {
    width: usize,
    inputs: Vec<f64>,
    labels: Vec<bool>,
}

impl Examples {
    /// `inputs` holds the rows one after another.
    pub fn new(width: usize, inputs: Vec<f64>, labels: Vec<bool>) -> Self {
        assert_eq!(inputs.len(), width * labels.len());
        Self { width, inputs, labels }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = f64>, label: bool) {
        self.inputs.extend(row);
        self.labels.push(label);
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn labels(&self) -> &[bool] {
        &self.labels
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.inputs[index * self.width..][..self.width]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    /// The indices of one class's rows.
    pub fn class(&self, label: bool) -> Vec<usize> {
        (0..self.len()).filter(|&index| self.labels[index] == label).collect()
    }

    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::new(self.width, Vec::new(), Vec::new());
        for index in indices {
            selected.push(self.row(index).iter().copied(), self.labels[index]);
        }
        selected
    }
}
