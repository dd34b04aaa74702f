"""Starts Tracecast for a benchmark, and calls it."""

import json
import os
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

BINARY = (
    Path(__file__).resolve().parent.parent / "target" / os.environ.get("PROFILE", "release") / "tracecast"
)
WEIGHTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracecast/chronos-2"


@dataclass
class Service:
    url: str
    database: str
    pid: int

    def call(self, path: str, body: dict[str, Any] | bytes | None = None, method: str | None = None) -> Any:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(self.url + path, data, method=method)
        try:
            with urllib.request.urlopen(request) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{path}: {error.read().decode()}") from None

    def work(self, path: str, request: dict[str, Any]) -> Any:
        """Asks for a job, and waits for its result."""
        job, began = self.call(path, request), time.perf_counter()
        while job["state"] in ("queued", "running"):
            time.sleep(min(0.2, 0.002 + (time.perf_counter() - began) / 50))
            job = self.call(f"/jobs/{job['id']}")
        if job["state"] != "succeeded":
            raise RuntimeError(job["error"])
        return job["result"]


@contextmanager
def running(command: list[str], variables: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TRACECAST_", "DATABASE_URL"))}
    process = subprocess.Popen(command, env=inherited | variables, stdout=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def serve(weights: Path | None = None) -> Iterator[Service]:
    """With no `weights`, the service has none, so that figures do not depend on what was fetched."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BINARY), "serve", "--listen", "127.0.0.1:0", "--data-dir", folder]
        variables = {"TRACECAST_LOG": "error", "TRACECAST_WEIGHTS_DIR": str(weights or folder)}
        with running(command, variables) as process:
            assert process.stdout
            url = process.stdout.readline().split()[-1]
            yield Service(url, f"host={folder}/postgres user=tracecast dbname=postgres", process.pid)


def generate(kind: str, days: int, size: int) -> bytes:
    return subprocess.check_output([BINARY, "generate", kind, f"--days={days}", f"--size={size}"])


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median time of some runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def report(work: str, ours: str, peer: str, ratio: float, target: str) -> None:
    print(f"| {work} | {ours} | {peer} | {ratio:.2f}x | {target} |", flush=True)


def heading(title: str, columns: list[str]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")


def row(name: str, values: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)
