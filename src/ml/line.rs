//! Points on a line, where k-means is exact by dynamic programming and the silhouette needs only prefix sums.

use std::ops::Range;

use crate::ml::points::{Clustering, Points};

/// Weight, first moment and second moment.
type Moments = [f64; 3];

pub struct Line<'a> {
    points: &'a Points,
    /// The moments of the points before each index.
    prefix: Vec<Moments>,
}

/// Clusters on a line are runs of neighbours: cluster `i` is the points `edges[i]..edges[i + 1]`.
#[derive(Debug, Clone)]
pub struct Partition {
    edges: Vec<usize>,
}

impl Partition {
    fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.edges.windows(2).map(|pair| pair[0]..pair[1])
    }

    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }
}

impl<'a> Line<'a> {
    pub fn new(points: &'a Points) -> Self {
        assert_eq!(points.dimensions(), 1);
        let mut prefix = vec![[0.0; 3]];
        for (index, (point, weight)) in points.iter().zip(&points.weights).enumerate() {
            let [w, x, xx] = prefix[index];
            prefix.push([w + weight, x + weight * point[0], xx + weight * point[0] * point[0]]);
        }
        Self { points, prefix }
    }

    fn moments(&self, run: Range<usize>) -> Moments {
        std::array::from_fn(|moment| self.prefix[run.end][moment] - self.prefix[run.start][moment])
    }

    fn mean(&self, run: Range<usize>) -> f64 {
        let [w, x, _] = self.moments(run);
        x / w
    }

    /// The sum of squared distances to the run's mean.
    fn cost(&self, run: Range<usize>) -> f64 {
        let [w, x, xx] = self.moments(run);
        xx - x * x / w
    }

    /// The best partition into 2 clusters, 3, and so on up to `most` or one for each point.
    pub fn k_means(&self, most: usize) -> Vec<Partition> {
        let count = self.points.len();
        let mut costs: Vec<f64> =
            (0..=count).map(|end| if end == 0 { 0.0 } else { self.cost(0..end) }).collect();
        // For each k and each end: where the last of k clusters over the points before that end starts.
        let mut starts = vec![vec![0; count + 1]];
        for k in 2..=most.min(count) {
            let mut layer = Layer {
                before: &costs,
                floor: &starts[k - 2],
                costs: costs.clone(),
                starts: vec![0; count + 1],
            };
            self.fill(&mut layer, k..count + 1, k - 1..count);
            let Layer { costs: next_costs, starts: next_starts, .. } = layer;
            costs = next_costs;
            starts.push(next_starts);
        }
        let trace_back = |k: usize| {
            let mut edges = vec![count; k + 1];
            (0..k).rev().for_each(|cluster| edges[cluster] = starts[cluster][edges[cluster + 1]]);
            Partition { edges }
        };
        (2..=starts.len()).map(trace_back).collect()
    }

    /// The best start never moves left as the end moves right, so each solved end halves the search.
    fn fill(&self, layer: &mut Layer, ends: Range<usize>, starts: Range<usize>) {
        if ends.is_empty() {
            return;
        }
        let end = ends.start.midpoint(ends.end);
        let last = starts.end.min(end);
        let first = starts.start.max(layer.floor[end]).min(last - 1);
        let options = (first..last).map(|start| (start, layer.before[start] + self.cost(start..end)));
        let (start, cost) =
            options.fold((first, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best });
        (layer.starts[end], layer.costs[end]) = (start, cost);
        self.fill(layer, ends.start..end, starts.start..start + 1);
        self.fill(layer, end + 1..ends.end, start..starts.end);
    }

    /// The exact mean silhouette. The mean distance to another cluster is the distance to its mean,
    /// since all of it lies on one side.
    pub fn silhouette(&self, partition: &Partition) -> f64 {
        let means: Vec<_> = partition.runs().map(|run| self.mean(run)).collect();
        let mut total = 0.0;
        for (cluster, run) in partition.runs().enumerate() {
            let size = self.moments(run.clone())[0];
            let below = cluster.checked_sub(1).map_or(f64::NEG_INFINITY, |previous| means[previous]);
            let above = means.get(cluster + 1).copied().unwrap_or(f64::INFINITY);
            for index in run.clone().filter(|_| size > 1.0) {
                let value = self.points.get(index)[0];
                let ([left, left_sum, _], [right, right_sum, _]) =
                    (self.moments(run.start..index), self.moments(index + 1..run.end));
                let own = (value * (left - right) - left_sum + right_sum) / (size - 1.0);
                let other = (value - below).min(above - value);
                total += self.points.weights[index] * (other - own) / other.max(own).max(f64::MIN_POSITIVE);
            }
        }
        total / self.points.total_weight()
    }

    pub fn clustering(&self, partition: &Partition) -> Clustering {
        let labels = partition.runs().enumerate().flat_map(|(cluster, run)| run.map(move |_| cluster));
        Clustering::new(self.points, labels.collect())
    }
}

/// One more cluster than the layer before.
struct Layer<'a> {
    before: &'a [f64],
    /// With one more cluster, the last one starts no earlier.
    floor: &'a [usize],
    costs: Vec<f64>,
    starts: Vec<usize>,
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ml::{rng, scores};

    fn least_cost(line: &Line, from: usize, clusters: usize) -> f64 {
        let count = line.points.len();
        if clusters == 1 {
            return line.cost(from..count);
        }
        let splits = (from + 1..=count + 1 - clusters)
            .map(|at| line.cost(from..at) + least_cost(line, at, clusters - 1));
        splits.fold(f64::INFINITY, f64::min)
    }

    #[test]
    fn fast_paths_equal_exhaustive_search_and_the_pairwise_silhouette() {
        for seed in 0..40 {
            let mut rng = rng(seed, 0);
            let values: Vec<_> =
                (0..rng.random_range(3..40)).map(|_| f64::from(rng.random_range(0..14)).powi(2)).collect();
            let points = Points::from_columns(&[&values]);
            let line = Line::new(&points);
            let partitions = line.k_means(6);
            assert_eq!(partitions.len(), points.len().min(6) - 1);
            for partition in partitions {
                let cost: f64 = partition.runs().map(|run| line.cost(run)).sum();
                assert!((cost - least_cost(&line, 0, partition.count())).abs() < 1e-6);
                let pairwise = scores::silhouette(&points, &line.clustering(&partition));
                assert!((line.silhouette(&partition) - pairwise).abs() < 1e-12);
            }
        }
    }
}
