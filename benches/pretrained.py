"""Our Chronos-2 beside the chronos-forecasting package. Ours is timed over HTTP, the peer in its process."""

import numpy as np
import torch
from chronos import Chronos2Pipeline
from logs import Log

from service import WEIGHTS, Service, report, seconds

CONTEXT, HORIZON = 2048, 24


def pretrained(service: Service, _: Log) -> None:
    if not (WEIGHTS / "model.safetensors").exists():
        print("| Chronos-2 | skipped: run `make weights` | | | |")
        return
    values = np.array(service.call("/traces/log/series?target=demand&step=15m")["values"], dtype=float)
    peer, last = Chronos2Pipeline.from_pretrained(WEIGHTS), values[-CONTEXT:]
    spec = {"step": "15m", "horizon": HORIZON, "method": "pretrained"}

    rows = "".join(f"{1_700_000_100 + 900 * step},{value}\n" for step, value in enumerate(values))
    service.call("/traces?name=series", f"timestamp,value\n{rows}".encode())
    model = service.work("/models", spec | {"name": "pretrained", "trace": "series"})
    # A backtest forecasts twice as often as it reports: once more to calibrate.
    batch = [last] * 2 * model["backtest"]["origins"]
    ours = seconds(lambda: service.work("/traces/series/backtests", spec), 1)
    theirs = seconds(lambda: peer.predict(batch, prediction_length=HORIZON), 1)
    report(f"Chronos-2, {len(batch)} series", f"{ours:.2f} s", f"{theirs:.2f} s", theirs / ours, "1x")

    request = {"model": "pretrained", "history": {"start": 1_700_000_100, "values": last.tolist()}}
    ours = seconds(lambda: service.call("/predict", request), 15)
    theirs = seconds(lambda: peer.predict([torch.tensor(last)], prediction_length=HORIZON), 15)
    report("Chronos-2, one series", f"{ours:.3f} s", f"{theirs:.3f} s", theirs / ours, "1.5x")
