//! Exact nearest neighbours, from a k-d tree. The fast libraries fix the number of inputs when they are compiled.

use std::ops::Range;

use rayon::prelude::*;

use crate::ml::classify::Examples;
use crate::ml::points::squared_distance;
use crate::ml::stats;

const LEAF: usize = 16;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub row: usize,
    pub squared_distance: f64,
}

/// For each of the `rows`, the `k` nearest `among` some rows, nearest first. A row is not its own neighbour.
pub fn neighbours(examples: &Examples, rows: &[usize], among: &[usize], k: usize) -> Vec<Vec<Neighbour>> {
    let tree = Tree::new(examples, among.to_vec());
    let search = |&row: &usize| {
        let (query, gaps) = (examples.row(row), vec![0.0; examples.width()]);
        let found = Vec::with_capacity(k + 1);
        let mut search = Search { tree: &tree, row, query, k, gaps, found, radius: f64::INFINITY };
        search.visit(0..among.len(), 0.0);
        search.found
    };
    rows.par_iter().map(search).collect()
}

/// Each range of points longer than a leaf is halved along one axis.
struct Tree {
    rows: Vec<usize>,
    /// The rows' inputs in the same order, so that a leaf is read in one sweep.
    points: Examples,
    /// The axis and the value of the split, stored at the middle of its range.
    splits: Vec<(usize, f64)>,
}

impl Tree {
    fn new(examples: &Examples, mut rows: Vec<usize>) -> Self {
        let mut splits = vec![(0, 0.0); rows.len()];
        arrange(examples, &mut rows, &mut splits);
        Self { points: examples.select(rows.iter().copied()), rows, splits }
    }
}

fn arrange(examples: &Examples, rows: &mut [usize], splits: &mut [(usize, f64)]) {
    if rows.len() <= LEAF {
        return;
    }
    let value = |row: usize, axis: usize| examples.row(row)[axis];
    let spread = |axis: usize| {
        let some = rows.iter().step_by(rows.len() / LEAF).map(|&row| value(row, axis));
        stats::mean_and_deviation(some).unwrap_or_default().1
    };
    let widest = (0..examples.width()).map(|axis| (spread(axis), axis)).max_by(|a, b| a.0.total_cmp(&b.0));
    let (axis, middle) = (widest.map_or(0, |(_, axis)| axis), rows.len() / 2);
    rows.select_nth_unstable_by(middle, |&a, &b| value(a, axis).total_cmp(&value(b, axis)));
    splits[middle] = (axis, value(rows[middle], axis));
    arrange(examples, &mut rows[..middle], &mut splits[..middle]);
    arrange(examples, &mut rows[middle..], &mut splits[middle..]);
}

struct Search<'a> {
    tree: &'a Tree,
    row: usize,
    query: &'a [f64],
    k: usize,
    /// The squared distance along each axis from the query to the cell being visited.
    gaps: Vec<f64>,
    found: Vec<Neighbour>,
    /// The squared distance that a point must beat.
    radius: f64,
}

impl Search<'_> {
    /// No point of the range is nearer than `bound`, the sum of the gaps.
    fn visit(&mut self, range: Range<usize>, bound: f64) {
        if bound >= self.radius {
            return;
        }
        if range.len() <= LEAF {
            return range.for_each(|at| self.consider(at));
        }
        let middle = range.start + range.len() / 2;
        let (axis, split) = self.tree.splits[middle];
        let (low, high, offset) = (range.start..middle, middle..range.end, self.query[axis] - split);
        let (near, far) = if offset < 0.0 { (low, high) } else { (high, low) };
        self.visit(near, bound);
        let gap = std::mem::replace(&mut self.gaps[axis], offset * offset);
        self.visit(far, bound - gap + offset * offset);
        self.gaps[axis] = gap;
    }

    fn consider(&mut self, at: usize) {
        let squared_distance = squared_distance(self.query, self.tree.points.row(at));
        if squared_distance < self.radius && self.tree.rows[at] != self.row {
            let place = self.found.partition_point(|other| other.squared_distance <= squared_distance);
            self.found.insert(place, Neighbour { row: self.tree.rows[at], squared_distance });
            self.found.truncate(self.k);
            self.radius = self.found.get(self.k - 1).map_or(self.radius, |last| last.squared_distance);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ml;

    #[test]
    fn tree_finds_what_a_full_scan_finds_even_among_repeats() {
        let mut rng = ml::rng(0, 0);
        for (width, values) in [(1, 1000), (3, 4), (12, 1000)] {
            let inputs = (0..300 * width).map(|_| f64::from(rng.random_range(0..values))).collect();
            let examples = Examples::new(width, inputs, vec![false; 300]);
            let (rows, among): (Vec<_>, Vec<_>) = ((0..100).collect(), (50..300).collect());
            for (&row, found) in rows.iter().zip(neighbours(&examples, &rows, &among, 5)) {
                let to = |other: usize| squared_distance(examples.row(row), examples.row(other));
                let all = stats::sorted(among.iter().filter(|&&other| other != row).map(|&other| to(other)));
                assert_eq!(found.iter().map(|near| to(near.row)).collect::<Vec<_>>(), all[..5]);
            }
        }
    }
}
