"""Puts a mixed load on the service for some minutes, and fails if its memory keeps growing."""

import itertools
import random
import sys
import time
from pathlib import Path
from statistics import median

from service import Service, generate, serve

ROUND_SECONDS = 0.5


def resident_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def churn(service: Service, name: str, log: bytes) -> None:
    """The whole life of a trace and its model."""
    service.call(f"/traces?name={name}", log)
    service.work(f"/traces/{name}/analyses", {"method": "sequal"})
    service.work("/models", {"name": name, "trace": name, "method": "ar", "horizon": 4})
    service.call(f"/predict?model={name}")
    for kind in ("models", "traces"):
        service.call(f"/{kind}/{name}", method="DELETE")


minutes = int(sys.argv[1]) if sys.argv[1:] else 15
log, rng = generate("jobs", 10, 10), random.Random(0)
with serve() as service:
    service.call("/traces?name=web", generate("metrics", 2, 1))
    service.work("/models", {"name": "web", "trace": "web", "target": "cpu", "method": "micrast"})
    service.call("/scalers/web", {"model": "web", "on_stale": 1}, "PUT")
    began = time.monotonic()
    memory: list[list[float]] = [[] for _ in range(minutes)]
    for turn in itertools.count():
        if (minute := int(time.monotonic() - began) // 60) >= minutes:
            break
        service.call("/traces/web/records", f"timestamp,cpu\n{int(time.time())},{rng.random()}\n".encode())
        history = {"start": 0, "values": [rng.random() for _ in range(300)]}
        service.call("/predict", {"model": "web", "history": history})
        for _ in range(5):
            service.call(f"/predict?model=web&quantiles=0.{rng.randint(1, 9)}")
        service.call("/scalers/web")
        if turn % 20 == 0:
            churn(service, f"log{turn}", log)
        memory[minute].append(resident_mib(service.pid))
        time.sleep(ROUND_SECONDS)

usual = [median(samples) for samples in memory]
print(f"{turn} rounds. Resident MiB by minute, without mapped files:", *(f"{mib:.0f}" for mib in usual))
third = max(minutes // 3, 1)
sys.exit("memory is growing" if median(usual[-third:]) > 1.1 * max(usual[third:-third] or usual) else 0)
