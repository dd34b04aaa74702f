"""Judges SeQual, EFection and their rivals by how well their choices recover the users of SWF logs.

Each figure is the quality of the choice over that of the best choice, so 1 is perfect.
"""

import argparse
from pathlib import Path
from statistics import mean
from typing import Any

from service import Service, heading, row, serve

Choice = dict[str, Any]


def share_of_best(chosen: Choice, options: list[Choice], quality: str) -> float:
    return chosen["users"][quality] / max(option["users"][quality] for option in options)


def judge(service: Service, log: str, seed: int) -> dict[str, tuple[Choice, list[Choice]]]:
    """Each method's choice, and the options that it is measured against."""

    def analyse(method: str) -> Any:
        return service.work(f"/traces/{log}/analyses", {"method": method, "seed": seed})

    rankings = {method: analyse(method)["ranking"] for method in ("sequal", "laplacian", "relief", "pearson")}
    attributes, candidates = rankings["sequal"], analyse("efection")["candidates"]
    return {f"`{method}`": (ranking[0], ranking) for method, ranking in rankings.items()} | {
        "Mean silhouette alone": (max(attributes, key=lambda a: a["mean_silhouette"]), attributes),
        "`efection`": (candidates[0], candidates),
        "`pca-mcdm`": (analyse("pca-mcdm")["alternatives"][0], candidates),
        "Lowest index, with no guards": (min(candidates, key=lambda c: c["davies_bouldin"]), candidates),
        "Highest index": (max(candidates, key=lambda c: c["davies_bouldin"]), candidates),
    }


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with swf/*.swf.gz")
parser.add_argument("--seeds", type=int, default=3, help="how many samples of each log to average over")
arguments = parser.parse_args()

with serve() as running:
    results = []
    for number, file in enumerate(sorted(arguments.data.glob("swf/*.swf.gz"))):
        running.call(f"/traces?name={number}", file.read_bytes())
        results.append([judge(running, str(number), seed) for seed in range(arguments.seeds)])

groups = {"all": results, "odd logs": results[0::2], "even logs": results[1::2]}
columns = [(quality, group) for quality in ("adjusted_rand", "precision") for group in groups]
heading(f"{len(results)} logs, in alphabetical order", [f"{quality}, {group}" for quality, group in columns])
for name in results[0][0]:
    runs = {group: [run[name] for log in logs for run in log] for group, logs in groups.items()}
    row(name, [mean(share_of_best(*run, quality) for run in runs[group]) for quality, group in columns])
