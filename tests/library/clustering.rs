//! Against scikit-learn. `tests/reference/clustering.py` wrote the expected values.

use serde::Deserialize;
use tracecast::ml::agreement::Agreement;
use tracecast::ml::cluster::{Clusterer, Sweep};
use tracecast::ml::line::Line;
use tracecast::ml::points::{Clustering, Points};
use tracecast::ml::{pca, scores};

#[derive(Deserialize)]
struct Case {
    columns: Vec<Vec<f64>>,
    k_means: Vec<usize>,
    gaussian_mixture: Vec<usize>,
    agglomerative: Vec<usize>,
    components: Vec<f64>,
    classes: Vec<usize>,
    agreement: [f64; 4],
    calinski_harabasz: f64,
    silhouette: f64,
    davies_bouldin: f64,
}

fn cases() -> impl Iterator<Item = (Points, Case)> {
    let cases: Vec<Case> = serde_json::from_str(include_str!("../reference/clustering.json")).unwrap();
    cases
        .into_iter()
        .map(|case| (Points::from_columns(&case.columns.iter().map(Vec::as_slice).collect::<Vec<_>>()), case))
}

fn clustering(points: &Points, of_rows: &[usize]) -> Clustering {
    let mut labels = vec![0; points.len()];
    points.of_row.iter().zip(of_rows).for_each(|(&point, &label)| labels[point] = label);
    Clustering::new(points, labels)
}

#[test]
fn scores_agree_with_scikit_learn() {
    for (points, case) in cases() {
        let expected = clustering(&points, &case.k_means);
        // scikit-learn's distances carry rounding errors of about this size.
        assert!((scores::silhouette(&points, &expected) - case.silhouette).abs() < 1e-7);
        assert!((scores::davies_bouldin(&points, &expected) - case.davies_bouldin).abs() < 1e-7);
        assert!((scores::calinski_harabasz(&points, &expected) / case.calinski_harabasz - 1.0).abs() < 1e-9);
        let close = |found: &[f64], expected: &[f64]| {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9)
        };
        let found = Agreement::of(case.k_means.iter().copied().zip(case.classes)).unwrap();
        assert!(close(
            &[found.adjusted_rand, found.precision, found.inverse_precision, found.entropy],
            &case.agreement
        ));
        let (_, shares) =
            pca::components(&case.columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), 1.0).unwrap();
        assert!(close(&shares, &case.components));
        if points.dimensions() == 1 {
            let line = Line::new(&points);
            assert!(
                (line.silhouette(line.k_means(expected.count()).last().unwrap()) - case.silhouette).abs()
                    < 1e-7
            );
        }
    }
}

#[test]
fn k_means_ward_and_the_mixture_find_scikit_learn_s_clusters() {
    for (points, case) in cases() {
        for (method, expected) in [
            (Clusterer::KMeans, &case.k_means),
            (Clusterer::Agglomerative, &case.agglomerative),
            (Clusterer::GaussianMixture, &case.gaussian_mixture),
        ] {
            let expected = clustering(&points, expected);
            let found = Sweep::new(&points, &[expected.count()], 0).run(method).pop().unwrap();
            assert_eq!(found.labels, expected.labels, "{method:?} in {} dimensions", points.dimensions());
        }
    }
}
