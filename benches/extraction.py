"""SeQual and EFection beside scikit-learn. Ours is timed as a whole job over HTTP, the peer as a loop."""

import warnings

import numpy as np
import pandas as pd
from logs import Log
from sklearn.cluster import KMeans
from sklearn.metrics import davies_bouldin_score, silhouette_score
from sklearn.mixture import GaussianMixture

from service import Service, report, seconds

ANALYSES = "/traces/log/analyses"


def scaled_sample(log: Log, names: list[str]) -> pd.DataFrame:
    logs = np.log1p(log.attributes()[names].sample(10_000, random_state=0).fillna(0).clip(lower=0))
    return (logs - logs.mean()) / logs.std()


def sequal(service: Service, log: Log) -> None:
    request = {"method": "sequal"}
    names = [rank["attribute"] for rank in service.work(ANALYSES, request)["ranking"]]
    sample = scaled_sample(log, names)

    def peer() -> None:
        for name in names:
            points = sample[[name]].to_numpy()
            for k in range(2, min(50, sample[name].nunique()) + 1):
                silhouette_score(points, KMeans(k, random_state=0).fit_predict(points))

    ours, theirs = seconds(lambda: service.work(ANALYSES, request), 9), seconds(peer, 1)
    report(f"SeQual, {len(names)} attributes", f"{ours:.3f} s", f"{theirs:.1f} s", theirs / ours, "200x")


def efection(service: Service, log: Log) -> None:
    counts = [2, 4, 8, 16, 32, 50]
    request = {"method": "efection", "methods": ["k-means", "gaussian-mixture"], "clusters": counts}
    sets = {tuple(candidate["attributes"]) for candidate in service.work(ANALYSES, request)["candidates"]}
    sample = scaled_sample(log, sorted({name for names in sets for name in names}))

    def peer() -> None:
        for names in sets:
            points = sample[list(names)].to_numpy()
            distinct = len(np.unique(points, axis=0))
            for k in (k for k in counts if k <= distinct):
                for method in (
                    KMeans(k, random_state=0),
                    GaussianMixture(k, covariance_type="diag", random_state=0),
                ):
                    davies_bouldin_score(points, method.fit_predict(points))

    with warnings.catch_warnings(action="ignore"):
        ours, theirs = seconds(lambda: service.work(ANALYSES, request), 5), seconds(peer, 1)
    report(f"EFection, {len(sets)} attribute sets", f"{ours:.3f} s", f"{theirs:.2f} s", theirs / ours, "5x")
