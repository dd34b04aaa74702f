"""The SLA grid beside scikit-learn, imbalanced-learn and XGBoost. As a script, accuracy on public logs."""

import argparse
import gzip
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn import combine, over_sampling, under_sampling
from joblib import Parallel, delayed
from logs import Log
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from service import Service, heading, report, row, seconds, serve

GRID = {"search": "grid", "holdout": 0}
# The paper's trace has 11,900 jobs, which keeps the peer busy for several minutes.
JOBS = 3000
LOGS = ["KTH-SP2-1996-2.1-cln", "CTC-SP2-1996-3.1-cln", "METACENTRUM-2009-2"]
TASK_FIELDS = "created ended job task instances status cpu_requested memory_requested".split()

RESAMPLERS: list[Callable[[], Any]] = [
    under_sampling.RandomUnderSampler,
    over_sampling.RandomOverSampler,
    over_sampling.SMOTE,
    over_sampling.BorderlineSMOTE,
    lambda: over_sampling.BorderlineSMOTE(kind="borderline-2"),
    over_sampling.ADASYN,
    under_sampling.NearMiss,
    lambda: under_sampling.NearMiss(version=2),
    lambda: under_sampling.NearMiss(version=3),
    under_sampling.OneSidedSelection,
    combine.SMOTETomek,
    combine.SMOTEENN,
]


def classifiers(rows: int) -> list[Any]:
    """Set as ours are. Each keeps to one core, because the folds run side by side."""
    evidence = {"min_child_weight": max(1, rows / 4000), "reg_lambda": max(1, rows / 1000)}
    return [
        XGBClassifier(n_estimators=200, learning_rate=0.04, n_jobs=1, **evidence),
        RandomForestClassifier(100, max_depth=32, min_samples_leaf=max(5, rows // 2000)),
        LogisticRegression(),
        MLPClassifier((3,), "tanh", alpha=0, learning_rate_init=0.01, n_iter_no_change=4),
    ]


def peer_fold(inputs: np.ndarray, labels: np.ndarray, fitted: np.ndarray, held: np.ndarray) -> list[Any]:
    """The held rows' probabilities under each pair. As in ours, a fold is resampled once for all four."""
    warnings.simplefilter("ignore")
    scaled = StandardScaler().fit(inputs[fitted]).transform(inputs)
    plain = scaled[fitted], labels[fitted]
    return [
        classifier.fit(rows, outcomes).predict_proba(scaled[held])[:, 1]
        for rows, outcomes in [plain, *(resampler().fit_resample(*plain) for resampler in RESAMPLERS)]
        for classifier in classifiers(len(rows))
    ]


def peer_grid(table: pd.DataFrame) -> float:
    """The best F2."""
    features, labels = table.drop(columns="violated"), table.violated.to_numpy()
    inputs = np.log1p(features / features.median().clip(upper=1)).to_numpy()
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(inputs, labels))
    scores = np.hstack(Parallel(-1)(delayed(peer_fold)(inputs, labels, *fold) for fold in folds))
    held = labels[np.concatenate([fold[1] for fold in folds])]
    return float(max(fbeta_score(held, pair > 0.5, beta=2) for pair in scores))


def alibaba_jobs(file: bytes) -> pd.DataFrame:
    """X1 to X4, and the label."""
    tasks = pd.read_csv(io.BytesIO(gzip.decompress(file)), names=TASK_FIELDS, skiprows=1)
    jobs = tasks.assign(failed=tasks.status == "Failed", done=tasks.status == "Terminated").groupby("job")
    table = jobs[["cpu_requested", "memory_requested", "instances"]].mean().assign(tasks=jobs.size())
    return table.assign(violated=jobs.failed.any().astype(int))[jobs.failed.any() | jobs.done.all()]


def generated_jobs(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(count, 4))
    violated = logs[:, 0] + logs[:, 1] * logs[:, 2] + rng.logistic(size=count) > 3
    return pd.DataFrame(np.exp(logs).round(3), columns=list("abcd")).assign(violated=violated.astype(int))


def time_grid(service: Service, table: pd.DataFrame) -> None:
    """Ours is timed as a whole job over HTTP, the peer as a loop in memory."""
    service.call("/traces?name=grid&format=table", table.to_csv(index=False).encode())
    request, best = {"name": "grid", "trace": "grid", "label": "violated"} | GRID, []
    ours = seconds(
        lambda: best.append(service.work("/sla/models", request)["validation"]["grid"][0]["f2"]), 1
    )
    theirs = seconds(lambda: best.append(peer_grid(table)), 1)
    cells = [f"{time:.1f} s, best F2 {f2:.3f}" for time, f2 in zip((ours, theirs), best, strict=True)]
    report(f"SLA grid, {len(table)} jobs", cells[0], cells[1], theirs / ours, "2x")


def sla_grid(service: Service, _: Log) -> None:
    time_grid(service, generated_jobs(JOBS))


def accuracy(service: Service, data: Path) -> None:
    service.call("/traces?name=tasks", (data / "alibaba2017/batch_task.csv.gz").read_bytes())
    model = service.work("/sla/models", {"name": "tasks", "trace": "tasks"} | GRID)
    scores = ["accuracy", "precision", "recall", "f2", "average_precision", "roc_auc"]
    heading(f"Alibaba, X1 to X4: {model['jobs']}", scores)
    for trial in model["validation"]["grid"]:
        row(f"{trial['classifier']}, {trial['resampler']}", [trial[score] for score in scores])
    row("baseline", [model["validation"]["baseline"][score] for score in scores])

    rivals = ["model", "last_failed", "baseline"]
    heading("The last 30%: average precision, then profit at the default terms", rivals * 2)
    for name in LOGS:
        service.call(f"/traces?name={name}", (data / f"swf/{name}.swf.gz").read_bytes())
        model = service.work("/sla/models", {"name": name, "trace": name})
        held = model["holdout"]
        profit = next(one for one in held["profit"] if one["threshold"] == held["threshold"])
        precisions = [held.get(rival, held)["average_precision"] for rival in rivals]
        row(f"{name}: {model['classifier']}, {model['resampler']}", precisions + [profit[r] for r in rivals])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with alibaba2017/ and swf/")
    parser.add_argument("--time", type=int, metavar="JOBS", help="time the grid on this many Alibaba jobs")
    arguments = parser.parse_args()
    with serve() as running:
        if arguments.time:
            every = alibaba_jobs((arguments.data / "alibaba2017/batch_task.csv.gz").read_bytes())
            time_grid(running, every.sample(min(arguments.time, len(every)), random_state=0))
        else:
            accuracy(running, arguments.data)
