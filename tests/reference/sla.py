"""Writes sla.json: imbalanced-learn's and scikit-learn's answers on fixed inputs."""

import json
import warnings
from pathlib import Path

import numpy as np
from imblearn.over_sampling import ADASYN, BorderlineSMOTE
from imblearn.under_sampling import EditedNearestNeighbours, NearMiss, OneSidedSelection, TomekLinks
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

ROWS, TESTS = 400, 400
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)

every = rng.normal(size=(ROWS + TESTS, 3)).round(4)
truth = 2 * every[:, 0] + 1.5 * every[:, 1] ** 2 + rng.logistic(size=len(every)) > 4
inputs, labels = every[:ROWS], truth[:ROWS].astype(int)


def kept(sampler):
    sampler.fit_resample(inputs, labels)
    return sorted(sampler.sample_indices_.tolist())


def one_sided(seed):
    """The majority row that it starts from, and the rows that it keeps."""
    majority = np.flatnonzero(labels == 0)
    start = majority[np.random.RandomState(seed).randint(0, len(majority), 1)[0]]
    return {"start": int(start), "kept": kept(OneSidedSelection(random_state=seed))}


borderline = BorderlineSMOTE(random_state=0)
borderline.fit_resample(inputs, labels)
logistic = LogisticRegression(tol=1e-10).fit(inputs, labels)
# Rounded, so that many are tied.
scores = logistic.decision_function(every[ROWS:]).round(1)
tested = truth[ROWS:]
boosting = XGBClassifier(n_estimators=200, learning_rate=0.04, base_score=labels.mean())
peers = {
    "gradient-boosting": boosting,
    "random-forest": RandomForestClassifier(min_samples_leaf=5, random_state=0),
    "logistic-regression": logistic,
    "neural-network": MLPClassifier((3,), "tanh", learning_rate_init=0.01, random_state=0),
}

answers = {
    "inputs": every.ravel().tolist(),
    "labels": truth.astype(int).tolist(),
    "kept": {f"near-miss-{version}": kept(NearMiss(version=version)) for version in (1, 2, 3)},
    "tomek": kept(TomekLinks(sampling_strategy="all")),
    "edited": kept(EditedNearestNeighbours(sampling_strategy="all")),
    "one_sided": [one_sided(seed) for seed in range(3)],
    "in_danger": borderline.in_danger_indices[1].tolist(),
    "adasyn_rows": len(ADASYN(random_state=0).fit_resample(inputs, labels)[1]),
    "log_odds": logistic.decision_function(every[ROWS : ROWS + 20]).tolist(),
    "scores": scores.tolist(),
    "metrics": {
        "accuracy": metrics.accuracy_score(tested, scores > 0),
        "precision": metrics.precision_score(tested, scores > 0),
        "recall": metrics.recall_score(tested, scores > 0),
        "f2": metrics.fbeta_score(tested, scores > 0, beta=2),
        "average_precision": metrics.average_precision_score(tested, scores),
        "roc_auc": metrics.roc_auc_score(tested, scores),
    },
    "log_loss": {
        name: metrics.log_loss(tested, peer.fit(inputs, labels).predict_proba(every[ROWS:]))
        for name, peer in peers.items()
    },
}
Path(__file__).with_suffix(".json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")
