//! NearMiss (Mani and Zhang, 2003), which picks majority rows by their distance to the minority.

use rayon::prelude::*;

use super::Classes;
use super::kd_tree::neighbours;
use crate::ml::points::squared_distance;

const NEIGHBOURS: usize = 3;

/// Those closest to their three nearest minority rows.
pub fn first(classes: &Classes) -> Vec<usize> {
    lowest(classes, &classes.majority, to_nearest(classes, &classes.majority))
}

/// Those closest to their three farthest minority rows.
pub fn second(classes: &Classes) -> Vec<usize> {
    let minority = classes.examples.select(classes.minority.iter().copied());
    let to_farthest = |&row: &usize| {
        // In rising order.
        let (row, mut farthest) = (classes.examples.row(row), [0.0; NEIGHBOURS]);
        for distance in minority.rows().map(|other| squared_distance(row, other)) {
            if distance > farthest[0] {
                farthest[0] = distance;
                farthest.sort_unstable_by(f64::total_cmp);
            }
        }
        farthest.into_iter().map(f64::sqrt).sum()
    };
    lowest(classes, &classes.majority, classes.majority.par_iter().map(to_farthest).collect())
}

/// Among the three nearest to each minority row, those farthest from their three nearest minority rows.
pub fn third(classes: &Classes) -> Vec<usize> {
    let near = neighbours(classes.examples, &classes.minority, &classes.majority, NEIGHBOURS);
    let mut rows: Vec<_> = near.iter().flatten().map(|neighbour| neighbour.row).collect();
    rows.sort_unstable();
    rows.dedup();
    lowest(classes, &rows, to_nearest(classes, &rows).into_iter().map(|sum| -sum).collect())
}

fn to_nearest(classes: &Classes, rows: &[usize]) -> Vec<f64> {
    let found = neighbours(classes.examples, rows, &classes.minority, NEIGHBOURS);
    found.iter().map(|near| near.iter().map(|neighbour| neighbour.squared_distance.sqrt()).sum()).collect()
}

/// As many rows as the minority has, by the lowest key and then the earliest.
fn lowest(classes: &Classes, rows: &[usize], keys: Vec<f64>) -> Vec<usize> {
    let mut ranked: Vec<_> = keys.into_iter().zip(rows).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().take(classes.minority.len()).map(|(_, &row)| row).collect()
}
