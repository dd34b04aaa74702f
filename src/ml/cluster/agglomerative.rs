//! Agglomerative clustering with Ward's linkage.

use kodama::{Dendrogram, Method, linkage};

use crate::ml::points::{Clustering, Points, distance, nearest};

/// Time and memory are quadratic, so the tree is built on this many rows. The others join the nearest cluster.
const MOST_ROWS: usize = 1000;

pub struct Tree {
    /// The point that each leaf is.
    leaves: Vec<usize>,
    merges: Dendrogram<f64>,
}

impl Tree {
    pub fn new(points: &Points) -> Self {
        let leaves: Vec<_> = points.spread(MOST_ROWS).collect();
        let pairs = leaves
            .iter()
            .enumerate()
            .flat_map(|(index, &a)| leaves[index + 1..].iter().map(move |&b| (a, b)));
        let mut distances: Vec<_> = pairs.map(|(a, b)| distance(points.get(a), points.get(b))).collect();
        Self { merges: linkage(&mut distances, leaves.len(), Method::Ward), leaves }
    }

    pub fn cut(&self, points: &Points, k: usize) -> Clustering {
        let count = self.leaves.len();
        let merges = &self.merges.steps()[..count.saturating_sub(k)];
        // Merge `i` makes node `count + i`, so going backwards hands each root down to its leaves.
        let mut roots: Vec<_> = (0..count + merges.len()).collect();
        for (index, merge) in merges.iter().enumerate().rev() {
            (roots[merge.cluster1], roots[merge.cluster2]) = (roots[count + index], roots[count + index]);
        }
        let sampled = Clustering::new(&points.subset(&self.leaves), roots[..count].to_vec());
        let mut labels: Vec<_> = points.iter().map(|point| nearest(point, sampled.centroids()).0).collect();
        self.leaves.iter().zip(&sampled.labels).for_each(|(&point, &label)| labels[point] = label);
        Clustering::new(points, labels)
    }
}
