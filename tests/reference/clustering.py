"""Writes clustering.json: scikit-learn's answers on fixed inputs. Needs numpy and scikit-learn."""

import json
from pathlib import Path

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import (
    adjusted_rand_score,
    calinski_harabasz_score,
    davies_bouldin_score,
    homogeneity_score,
    silhouette_score,
)
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture


def case(dimensions: int, clusters: int) -> dict[str, object]:
    """Overlapping blobs, rounded so that rows repeat, and one outlier that is a cluster by itself."""
    rng = np.random.default_rng(dimensions)
    centres = rng.uniform(-6, 6, (clusters - 1, dimensions))
    which = rng.integers(clusters - 1, size=150)
    rows = centres[which] + rng.normal(size=(150, dimensions)) * (0.4 + 0.4 * which[:, None])
    rows = np.vstack([rows.round(1), np.full((1, dimensions), 60.0)])

    k_means = KMeans(clusters, n_init=200, tol=0, random_state=0).fit(rows)
    members = [rows[k_means.labels_ == label] for label in range(clusters)]
    mixture = GaussianMixture(
        clusters,
        covariance_type="diag",
        weights_init=[len(member) / len(rows) for member in members],
        means_init=k_means.cluster_centers_,
        precisions_init=[1 / (member.var(axis=0) + 1e-6) for member in members],
    )
    classes = np.where(rng.random(len(rows)) < 0.3, rng.integers(6, size=len(rows)), np.append(which, 0))
    table = contingency_matrix(k_means.labels_, classes) / len(rows)
    return {
        "columns": rows.T.tolist(),
        "k_means": k_means.labels_.tolist(),
        "gaussian_mixture": mixture.fit_predict(rows).tolist(),
        "agglomerative": AgglomerativeClustering(clusters).fit_predict(rows).tolist(),
        "components": PCA().fit(rows).explained_variance_ratio_.tolist(),
        "classes": classes.tolist(),
        "agreement": [
            adjusted_rand_score(classes, k_means.labels_),
            table.max(axis=1).sum(),
            table.max(axis=0).sum(),
            1 - homogeneity_score(classes, k_means.labels_),
        ],
        "calinski_harabasz": calinski_harabasz_score(rows, k_means.labels_),
        "silhouette": silhouette_score(rows, k_means.labels_),
        "davies_bouldin": davies_bouldin_score(rows, k_means.labels_),
    }


cases = [case(1, 5), case(2, 4), case(3, 4)]
Path(__file__).with_suffix(".json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
