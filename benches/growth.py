"""Times each operation on generated traces of a usual size and of ten times that, in fresh services."""

import gzip
import io
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
from logs import Log

from service import BINARY, Service, generate, report, seconds, serve

ANALYSES = "sequal efection laplacian relief pearson pca-mcdm profile segmentation anomalies regression"
METHODS = "auto micrast rnn naive seasonal-naive sma ar arma arima arimax var linear svr flexible knn"
SLURM = {"job_id": "JobID", "submit": "Submit", "start": "Start", "end": "End", "processors": "NCPUS"}

# A name, the work, and how often to repeat it.
Operation = tuple[str, Callable[[], object], int]


def formats(jobs: pd.DataFrame, fleet: bytes) -> dict[str, bytes]:
    times = {"wait": jobs.start - jobs.submit, "run": jobs.end - jobs.start}
    swf = jobs.assign(submit=jobs.submit - jobs.submit.min(), unknown=-1, **times).fillna(-1)
    swf = swf[["job_id", "submit", "wait", "run", "processors", *["unknown"] * 13]]
    sacct = jobs.dropna().rename(columns=SLURM | {"user": "User", "state": "State"})
    csv = jobs.to_csv(index=False).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        files.writestr("jobs.csv", csv)
    return {
        "job CSV": csv,
        "job CSV, gzipped": gzip.compress(csv, 1),
        "job CSV, zipped": archive.getvalue(),
        "Parquet": jobs.to_parquet(),
        "SWF": swf.to_csv(sep=" ", header=False, index=False).encode(),
        "sacct": sacct[[*SLURM.values(), "User", "State"]].to_csv(sep="|", index=False).encode(),
        "JSON Lines": jobs.to_json(orient="records", lines=True).encode(),
        "metrics CSV": fleet,
    }


def forecast_file(file: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "jobs.csv"
        path.write_bytes(file)
        subprocess.run([BINARY, "forecast", path, "--weights-dir", folder], check=True, capture_output=True)


def operations(service: Service, times: int) -> Iterator[Operation]:
    """The log has more users, and the fleet more machines."""
    log, fleet, numbers = generate("jobs", 90, 40 * times), generate("metrics", 14, 12 * times), count()
    jobs = pd.read_csv(io.BytesIO(log)).convert_dtypes()
    call, work, now = service.call, service.work, int(jobs.submit.max())
    call("/traces?name=log", log)
    call("/traces?name=fleet", fleet)

    def upload(file: bytes) -> None:
        call(f"/traces?name=upload{next(numbers)}", file)

    def append() -> None:
        call("/traces/log/records", f"job_id,submit,start,end\n{-next(numbers)},{now},,\n".encode())

    def forecast() -> None:
        append()
        call("/predict?model=log")

    for name, file in formats(jobs, fleet).items():
        yield f"Upload of {name}", partial(upload, file), 3
    yield "Append of a record", append, 31
    yield "Series of a log", partial(call, "/traces/log/series?step=1h"), 9
    for method in ANALYSES.split():
        request = {"method": method} | ({"target": "run_time"} if method == "regression" else {})
        yield f"Analysis, `{method}`", partial(work, "/traces/log/analyses", request), 1
    yield "Training on a log, `auto`", partial(work, "/models", {"name": "log", "trace": "log"}), 1
    yield "Forecast of a log, after an append", forecast, 9
    yield "`tracecast forecast` of a log", partial(forecast_file, log), 1
    yield "`tracecast generate`", partial(generate, "jobs", 90, 40 * times), 3
    for method in METHODS.split():
        spec = {"name": method, "trace": "fleet", "target": "cpu", "method": method}
        inputs = {"inputs": ["memory"]} if method in ("arimax", "var") else {}
        yield f"Training on a fleet, `{method}`", partial(work, "/models", spec | inputs), 1
    origins = count(int(time.time()), 300)
    yield "Forecast of a fleet", lambda: call(f"/predict?model=auto&all_series=true&at={next(origins)}"), 9
    yield "Replay of a log, `ar`", partial(work, "/traces/log/replays", {"training": {"method": "ar"}}), 1
    risk = {"name": "risk", "trace": "log", "classifiers": ["blend"], "resamplers": ["none"]}
    yield "SLA training, `blend`", partial(work, "/sla/models", risk), 1
    asked = {"model": "risk", "jobs": [{"user": "user1", "processors": 4}] * 100 * times}
    yield "SLA prediction, 100 jobs", partial(call, "/sla/predict", asked), 5


def measure(times: int) -> tuple[dict[str, float], float]:
    """The seconds of each operation, and the peak resident MiB."""
    with serve() as service:
        taken = {name: seconds(work, repeats) for name, work, repeats in operations(service, times)}
        status = Path(f"/proc/{service.pid}/status").read_text()
    return taken, int(status.split("VmHWM:")[1].split()[0]) / 1024


def growth(_: Service, __: Log) -> None:
    (usual, memory), (larger, more_memory) = measure(1), measure(10)
    print("\n| work | ten times the input | usual | ratio | target |\n|---|---|---|---|---|")
    for name, taken in usual.items():
        target = "the same" if name.startswith("Append") else "at most 12x"
        report(name, f"{larger[name]:.4f} s", f"{taken:.4f} s", larger[name] / taken, target)
    report("Peak memory", f"{more_memory:.0f} MiB", f"{memory:.0f} MiB", more_memory / memory, "at most 12x")
