//! Inputs reduced to a byte each, so that a tree finds its splits by counting and not by sorting.

use rayon::prelude::*;

use super::Examples;

pub const BINS: usize = 256;

/// One input, for every row.
pub struct Binned {
    /// A value is in the first bin whose edge it does not exceed. The last bin has no edge.
    pub edges: Vec<f32>,
    pub of_row: Vec<u8>,
}

impl Binned {
    pub fn columns(examples: &Examples) -> Vec<Self> {
        let column = |input: usize| Self::new(examples.rows().map(|row| row[input] as f32).collect());
        (0..examples.width()).into_par_iter().map(column).collect()
    }

    /// Bins hold about equally many rows, and few values get one each.
    fn new(values: Vec<f32>) -> Self {
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
        let (mut edges, mut rows_left, mut in_bin) = (Vec::new(), sorted.len(), 0);
        for (at, pair) in runs.windows(2).enumerate() {
            in_bin += pair[0].len();
            let bins_left = BINS - edges.len();
            if bins_left > 1 && (in_bin * bins_left >= rows_left || runs.len() - at <= bins_left) {
                let (low, high) = (pair[0][0], pair[1][0]);
                edges.push(low.midpoint(high).min(high.next_down()));
                (rows_left, in_bin) = (rows_left - in_bin, 0);
            }
        }
        let of_row = values.iter().map(|value| edges.partition_point(|edge| edge < value) as u8).collect();
        Self { edges, of_row }
    }
}
