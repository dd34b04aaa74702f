"""Compares the forecasting methods on real traces, by the service's own backtests, and prints tables.

Every figure is a loss over that of `naive` on the same points, so under 1 beats doing nothing.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from service import Service, heading, row, serve

LOGS = ["KTH-SP2-1996-2.1-cln", "CTC-SP2-1996-3.1-cln", "SDSC-SP2-1998-4.2-cln", "HPC2N-2002-2.1-cln"]
MACHINES = range(1, 31)
CPU, MEMORY = "CPU usage [MHZ]", "Memory usage [KB]"

Request = dict[str, Any]
Scores = dict[str, dict[str, Any]]


def backtest(service: Service, trace: str, request: Request) -> Scores:
    leaderboard = service.work(f"/traces/{trace}/backtests", request)["leaderboard"]
    return {entry["method"]: entry for entry in leaderboard}


def relative(scores: Scores, method: str) -> float:
    return 1 - scores[method]["skill"]


def short(log: str) -> str:
    return log.split("-")[0]


def ablation(service: Service) -> None:
    heading("Demand, 24 hours ahead", [*map(short, LOGS), "geometric mean"])
    variants: dict[str, Request] = {
        "One network": {"method": "rnn"},
        "Segments": {"method": "micrast", "carry_over": False},
        "Carry-over": {"method": "micrast", "max_segments": 1},
        "Segments and carry-over": {"method": "micrast"},
    }
    for name, request in variants.items():
        losses = [relative(backtest(service, log, request), request["method"]) for log in LOGS]
        row(name, [*losses, geometric_mean(losses)])


def thesis(service: Service) -> None:
    heading("Demand, one hour ahead: geometric mean over the logs, and mean R²", ["loss", "R²"])
    several = {"inputs": ["usage", "arrivals"], "selector": "efection"}
    runs: list[tuple[str, Request, list[str]]] = [
        ("one attribute", {}, ["naive", "sma", "ar", "arma", "arima", "rnn", "micrast"]),
        ("several attributes", several, ["var", "arimax", "rnn", "micrast"]),
    ]
    for name, options, methods in runs:
        request = {"horizon": 1, "method": "micrast", "preset": "thesis", "compare": methods} | options
        results = [backtest(service, log, request) for log in LOGS]
        for method in methods:
            r_squared = sum(scores[method]["r_squared"] for scores in results) / len(results)
            row(f"`{method}`, {name}", [geometric_mean(relative(s, method) for s in results), r_squared])


def machines(service: Service) -> None:
    methods = ["linear", "svr", "flexible", "knn", "arima", "arimax", "seasonal-naive"]
    heading("A fleet, 12 steps of 5 minutes ahead", [f"`{method}`" for method in methods])
    for name, target, other in (("CPU", CPU, MEMORY), ("Memory", MEMORY, CPU)):
        request = {"target": target, "inputs": [other], "method": "naive", "compare": methods}
        scores = backtest(service, "fleet", request)
        row(name, [relative(scores, method) for method in methods])


def cpu_time(service: Service) -> None:
    columns = ["mean", "linear", "svr", "flexible", "hindsight"]
    heading("A job's CPU time from its other fields: RMSE of the standardised logarithm", columns)
    for log in LOGS:
        if "cpu_time" in service.call(f"/traces/{log}")["columns"]:
            errors = service.work(f"/traces/{log}/analyses", {"method": "regression"})["errors"]
            row(short(log), [errors[column] for column in columns])


TABLES: dict[str, Callable[[Service], None]] = {t.__name__: t for t in (ablation, thesis, machines, cpu_time)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with swf/*.swf.gz and bitbrains/rnd/2013-8/*.csv.gz")
parser.add_argument("only", nargs="*", help=f"some of: {', '.join(TABLES)}")
arguments = parser.parse_args()

with serve() as running:
    for trace in LOGS:
        running.call(f"/traces?name={trace}", (arguments.data / f"swf/{trace}.swf.gz").read_bytes())
    for machine in MACHINES:
        path = "/traces?name=fleet&" if machine == MACHINES[0] else "/traces/fleet/records?"
        file = arguments.data / f"bitbrains/rnd/2013-8/{machine}.csv.gz"
        running.call(f"{path}series={machine}", file.read_bytes())
    for table in arguments.only or TABLES:
        TABLES[table](running)
