"""/predict under load from wrk, beside FastAPI and PyTorch. wrk shares the cores with either server."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from logs import Log

from service import Service, generate, report, running

STORED = "/predict?model=fleet&series=vm0"
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


@dataclass
class Load:
    rate: float
    p99: float


def load(url: str, connections: int = 32, body: str | None = None) -> Load:
    """The middle of three runs."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        command = ["wrk", "--threads=1", f"--connections={connections}", "--duration=3s", "--latency", url]
        if body:
            script.write(f'wrk.method = "POST"; wrk.body = [==[{body}]==]; ')
            script.write('wrk.headers["Content-Type"] = "application/json"')
            script.flush()
            command += ["--script", script.name]
        runs = [parse(subprocess.check_output(command, text=True)) for _ in range(3)]
    return Load(sorted(run.rate for run in runs)[1], sorted(run.p99 for run in runs)[1])


def parse(output: str) -> Load:
    rate, p99 = re.search(r"Requests/sec:\s+([\d.]+)", output), re.search(r"99%\s+([\d.]+)(\w+)", output)
    if not rate or not p99 or "Non-2xx" in output:
        raise RuntimeError(output)
    return Load(float(rate[1]), float(p99[1]) * MILLISECONDS[p99[2]])


@contextmanager
def peer(shape: dict[str, int]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "peer_server:app", f"--app-dir={Path(__file__).parent}"]
    command += [f"--port={port}", f"--workers={os.cpu_count()}", "--log-level=error", "--no-access-log"]
    with running(command, {"SHAPE": json.dumps(shape)}) as process:
        while process.poll() is None:
            time.sleep(3)
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}{STORED}")
                break
            except OSError:
                continue
        # Every worker must have started, not only the first.
        time.sleep(3)
        yield f"http://127.0.0.1:{port}"


def compare(work: str, ours: Load, theirs: Load, target: str) -> None:
    report(work, f"{ours.rate:,.0f}/s", f"{theirs.rate:,.0f}/s", ours.rate / theirs.rate, target)


def predict(service: Service, log: Log) -> None:
    service.call("/traces?name=fleet", generate("metrics", 14, 12))
    model = service.work("/models", {"name": "fleet", "trace": "fleet", "target": "cpu", "method": "micrast"})
    series = service.call("/traces/fleet/series?series=vm0&target=cpu")
    history = {"start": series["start"], "values": series["values"][:2048]}
    inline = json.dumps({"model": "fleet", "history": history})

    stored = load(service.url + STORED)
    with peer(model["network"]) as url:
        compare("Stored series", stored, load(url + STORED), "30x")
        compare(
            "Stored series, peer with a cache", stored, load(url + STORED.replace("predict", "cached")), ""
        )
        ours, theirs = (load(server + "/predict", body=inline) for server in (service.url, url))
        compare("Inline history of 2,048 steps", ours, theirs, "5x")
    compare("Stored series, beside our `/health/live`", stored, load(service.url + "/health/live"), "0.5x")

    idle = load(service.url + "/predict", 1, inline).p99
    jobs = [service.call("/models", {"name": f"busy{number}", "trace": "log"}) for number in range(4)]
    busy = load(service.url + "/predict", 1, inline).p99
    for job in reversed(jobs):
        service.call(f"/models/{job['model']}", method="DELETE")
    report(
        "Inline p99 while training, beside idle",
        f"{busy:.2f} ms",
        f"{idle:.2f} ms",
        busy / idle,
        "at most 3x",
    )
