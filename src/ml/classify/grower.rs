//! Grows trees for both the forest and boosting.
//!
//! A node's value is its rows' summed targets over their summed weights, and a split maximises the sum of
//! target² / weight. With labels as targets that is the Gini criterion; with the loss's gradient and
//! curvature it is a Newton step.

use rand::seq::SliceRandom;

use super::bins::{BINS, Binned};
use super::tree::{Node, Tree};
use crate::ml::Rng;

#[derive(Clone, Copy)]
pub struct Growth {
    pub max_depth: usize,
    pub min_leaf_weight: f64,
    /// How many inputs, drawn anew at each node, compete for its split.
    pub inputs_tried: usize,
    /// Added to each node's weight, which draws the values of light nodes towards zero.
    pub ridge: f64,
    /// Multiplies every value.
    pub shrinkage: f64,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub row: u32,
    pub target: f32,
    pub weight: f32,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    target: f64,
    weight: f64,
}

impl Sums {
    fn add(&mut self, target: impl Into<f64>, weight: impl Into<f64>) {
        self.target += target.into();
        self.weight += weight.into();
    }

    fn less(self, part: Self) -> Self {
        Self { target: self.target - part.target, weight: self.weight - part.weight }
    }
}

struct Split {
    input: usize,
    /// The last bin that goes left.
    bin: u8,
    left: Sums,
    merit: f64,
}

pub struct Grower<'a> {
    columns: &'a [Binned],
    growth: Growth,
    inputs: Vec<usize>,
    /// All zero between uses.
    histogram: [Sums; BINS],
    spare: Vec<Item>,
    tree: Tree,
}

impl<'a> Grower<'a> {
    pub fn new(columns: &'a [Binned], growth: Growth) -> Self {
        let (inputs, histogram) = ((0..columns.len()).collect(), [Sums::default(); BINS]);
        Self { columns, growth, inputs, histogram, spare: Vec::new(), tree: Tree::default() }
    }

    /// `leaf` is shown each leaf's items and value.
    pub fn grow(&mut self, items: &mut [Item], rng: &mut Rng, mut leaf: impl FnMut(&[Item], f32)) -> Tree {
        let mut sums = Sums::default();
        items.iter().for_each(|item| sums.add(item.target, item.weight));
        self.spare = items.to_vec();
        self.branch(items, sums, 0, rng, &mut leaf);
        std::mem::take(&mut self.tree)
    }

    fn branch(
        &mut self,
        items: &mut [Item],
        sums: Sums,
        depth: usize,
        rng: &mut Rng,
        leaf: &mut impl FnMut(&[Item], f32),
    ) {
        let Growth { max_depth, min_leaf_weight, ridge, shrinkage, .. } = self.growth;
        let (at, value) = (self.tree.0.len(), (shrinkage * sums.target / (sums.weight + ridge)) as f32);
        self.tree.0.push(Node { value, ..Node::default() });
        let ratio = |item: &Item| item.target / item.weight;
        let may_split = depth < max_depth
            && sums.weight >= 2.0 * min_leaf_weight
            && items.iter().any(|item| ratio(item) != ratio(&items[0]));
        let Some(split) = may_split.then(|| self.best_split(items, sums, rng)).flatten() else {
            return leaf(items, value);
        };
        let (left, right) = self.partition(items, &split);
        self.branch(left, split.left, depth + 1, rng, leaf);
        let threshold = self.columns[split.input].edges[usize::from(split.bin)];
        self.tree.0[at] =
            Node { value, input: split.input as u32, threshold, right: self.tree.0.len() as u32 };
        self.branch(right, sums.less(split.left), depth + 1, rng, leaf);
    }

    fn best_split(&mut self, items: &[Item], whole: Sums, rng: &mut Rng) -> Option<Split> {
        let Growth { min_leaf_weight, inputs_tried, ridge, .. } = self.growth;
        let merit = |sums: Sums| sums.target * sums.target / (sums.weight + ridge);
        let mut best = Split { input: usize::MAX, bin: 0, left: whole, merit: merit(whole) + 1e-6 };
        for &mut input in self.inputs.partial_shuffle(rng, inputs_tried).0 {
            let mut left = Sums::default();
            drain(&mut self.histogram, &self.columns[input], items, |bin, sums| {
                left.add(sums.target, sums.weight);
                let right = whole.less(left);
                if left.weight >= min_leaf_weight && right.weight >= min_leaf_weight {
                    let merit = merit(left) + merit(right);
                    if merit > best.merit {
                        best = Split { input, bin, left, merit };
                    }
                }
            });
        }
        (best.input != usize::MAX).then_some(best)
    }

    /// Keeps the order of rows, so that reading a column stays a forward sweep. It has no branch to mispredict.
    fn partition<'i>(&mut self, items: &'i mut [Item], split: &Split) -> (&'i mut [Item], &'i mut [Item]) {
        let (bins, mut lefts) = (&self.columns[split.input].of_row, 0);
        for at in 0..items.len() {
            let item = items[at];
            (items[lefts], self.spare[at - lefts]) = (item, item);
            lefts += usize::from(bins[item.row as usize] <= split.bin);
        }
        let (left, right) = items.split_at_mut(lefts);
        right.copy_from_slice(&self.spare[..right.len()]);
        (left, right)
    }
}

/// Sums the items by bin, and shows `visit` the bins in order.
fn drain(histogram: &mut [Sums; BINS], column: &Binned, items: &[Item], mut visit: impl FnMut(u8, Sums)) {
    let bin_of = |item: &Item| usize::from(column.of_row[item.row as usize]);
    items.iter().for_each(|item| histogram[bin_of(item)].add(item.target, item.weight));
    let mut take = |bin: usize| visit(bin as u8, std::mem::take(&mut histogram[bin]));
    if items.len() > column.edges.len() {
        return (0..=column.edges.len()).for_each(take);
    }
    // Most of a deep tree's nodes have far fewer rows than there are bins.
    let mut used = [0_u64; BINS / 64];
    items.iter().map(bin_of).for_each(|bin| used[bin / 64] |= 1 << (bin % 64));
    for (word, mut bits) in used.into_iter().enumerate() {
        while bits != 0 {
            take(64 * word + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}
