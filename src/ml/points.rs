//! Points to cluster. Records repeat a few values many times, so equal rows become one weighted point.

use ndarray::{Array2, ArrayView2};
use rand::RngExt;

use crate::ml::Rng;

/// When made from columns, they are distinct and in lexicographic order.
#[derive(Debug, Clone)]
pub struct Points {
    dimensions: usize,
    coordinates: Vec<f64>,
    /// How many rows each point stands for.
    pub weights: Vec<f64>,
    /// The point that each row became.
    pub of_row: Vec<usize>,
}

impl Points {
    pub fn from_columns(columns: &[&[f64]]) -> Self {
        let row = |index: usize| columns.iter().map(move |column| column[index]);
        let mut order: Vec<_> = (0..columns[0].len()).collect();
        order.sort_unstable_by(|&a, &b| {
            row(a)
                .zip(row(b))
                .map(|(a, b)| a.total_cmp(&b))
                .find(|order| order.is_ne())
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        let (mut coordinates, mut weights, mut of_row) = (Vec::new(), Vec::new(), vec![0; order.len()]);
        for equal in order.chunk_by(|&a, &b| row(a).eq(row(b))) {
            equal.iter().for_each(|&index| of_row[index] = weights.len());
            coordinates.extend(row(equal[0]));
            weights.push(equal.len() as f64);
        }
        Self { dimensions: columns.len(), coordinates, weights, of_row }
    }

    /// Some of the points, each standing for as many rows as it is listed.
    pub fn subset(&self, of_rows: &[usize]) -> Self {
        let coordinates = of_rows.iter().flat_map(|&point| self.get(point)).copied().collect();
        Self {
            dimensions: self.dimensions,
            coordinates,
            weights: vec![1.0; of_rows.len()],
            of_row: (0..of_rows.len()).collect(),
        }
    }

    /// Some of the points, with all their rows.
    pub fn part(&self, points: &[usize]) -> Self {
        let weights: Vec<_> = points.iter().map(|&point| self.weights[point]).collect();
        let of_row = weights
            .iter()
            .enumerate()
            .flat_map(|(point, &rows)| std::iter::repeat_n(point, rows as usize))
            .collect();
        Self { weights, of_row, ..self.subset(points) }
    }

    /// The point of a row drawn at random.
    pub fn draw(&self, rng: &mut Rng) -> usize {
        self.of_row[rng.random_range(0..self.of_row.len())]
    }

    /// The points of up to `most` rows, evenly spread.
    pub fn spread(&self, most: usize) -> impl Iterator<Item = usize> {
        self.of_row.iter().copied().step_by(self.of_row.len().div_ceil(most).max(1))
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn get(&self, index: usize) -> &[f64] {
        &self.coordinates[index * self.dimensions..][..self.dimensions]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.coordinates.chunks_exact(self.dimensions)
    }

    pub fn total_weight(&self) -> f64 {
        self.of_row.len() as f64
    }
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    squared_distance(a, b).sqrt()
}

/// The index of the nearest centre, and the squared distance to it.
pub fn nearest<'a>(point: &[f64], centres: impl IntoIterator<Item = &'a [f64]>) -> (usize, f64) {
    let distances = centres.into_iter().map(|centre| squared_distance(point, centre)).enumerate();
    distances.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}

/// The rows of a matrix, as slices.
pub fn rows<'a>(matrix: ArrayView2<'a, f64>) -> impl ExactSizeIterator<Item = &'a [f64]> + Clone {
    matrix.to_slice().expect("matrices are in row order").chunks_exact(matrix.ncols())
}

/// A partition of points into clusters, none of them empty.
#[derive(Debug, Clone)]
pub struct Clustering {
    /// The cluster of each point.
    pub labels: Vec<usize>,
    pub centroids: Array2<f64>,
    /// How many rows each cluster has.
    pub sizes: Vec<f64>,
}

impl Clustering {
    pub fn new(points: &Points, mut labels: Vec<usize>) -> Self {
        let mut numbers = vec![None; labels.iter().max().map_or(0, |last| last + 1)];
        let mut count = 0;
        for label in &mut labels {
            *label = *numbers[*label].get_or_insert_with(|| {
                count += 1;
                count - 1
            });
        }
        let dimensions = points.dimensions();
        let (mut sums, mut sizes) = (vec![0.0; count * dimensions], vec![0.0; count]);
        for ((point, &label), weight) in points.iter().zip(&labels).zip(&points.weights) {
            sizes[label] += weight;
            sums[label * dimensions..].iter_mut().zip(point).for_each(|(sum, value)| *sum += weight * value);
        }
        let centroids =
            Array2::from_shape_fn((count, dimensions), |(c, axis)| sums[c * dimensions + axis] / sizes[c]);
        Self { labels, centroids, sizes }
    }

    /// Gives each point to its nearest centre.
    pub fn around(points: &Points, centres: ArrayView2<f64>) -> Self {
        Self::new(points, points.iter().map(|point| nearest(point, rows(centres)).0).collect())
    }

    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    pub fn centroids(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        rows(self.centroids.view())
    }

    /// The sum of the rows' squared distances to their centroids.
    pub fn inertia(&self, points: &Points) -> f64 {
        let centroids: Vec<_> = self.centroids().collect();
        points
            .iter()
            .zip(&self.labels)
            .zip(&points.weights)
            .map(|((point, &label), w)| w * squared_distance(point, centroids[label]))
            .sum()
    }

    /// The share of rows in the largest cluster.
    pub fn largest_share(&self) -> f64 {
        self.sizes.iter().copied().fold(0.0, f64::max) / self.sizes.iter().sum::<f64>()
    }
}
