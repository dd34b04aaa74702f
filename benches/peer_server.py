"""The peer for /predict: FastAPI and PyTorch, averaging two networks of the same shape.

It does less than Tracecast, which favours it: no centroid matching or calibration, and its inputs are the
scaled last values, with no seasonal features. SHAPE holds the `network` field of the model.
"""

import functools
import json
import os

import numpy as np
import torch
from fastapi import FastAPI, Response
from peer_network import Network, sizes
from pydantic import BaseModel

SHAPE = json.loads(os.environ["SHAPE"])
INPUTS = sum(sizes(SHAPE))


class History(BaseModel):
    start: str
    values: list[float | None]


class Request(BaseModel):
    model: str
    history: History


torch.set_num_threads(1)
app, networks = FastAPI(), [Network(SHAPE).eval(), Network(SHAPE).eval()]
stored = np.random.default_rng(0).random(2048, dtype=np.float32)


@torch.inference_mode()
def forecast(values: np.ndarray) -> str:
    recent = np.nan_to_num(values[-INPUTS:])
    last, scale = float(recent[-1]), float(np.abs(recent - recent[-1]).mean()) + 1e-9
    inputs = torch.from_numpy(np.arcsinh((recent - last) / scale))[None]
    outputs = (networks[0](inputs) + networks[1](inputs))[0].numpy() / 2
    low, median, high = (last + scale * np.sinh(np.sort(outputs)[:, [2, 6, 10]])).T.tolist()
    return json.dumps({"point": median, "quantiles": {"0.1": low, "0.5": median, "0.9": high}})


@functools.cache
def remembered(model: str, series: str) -> str:
    return forecast(stored)


@app.get("/predict")
async def predict_stored(model: str, series: str) -> Response:
    return Response(forecast(stored), media_type="application/json")


@app.get("/cached")
async def predict_cached(model: str, series: str) -> Response:
    return Response(remembered(model, series), media_type="application/json")


@app.post("/predict")
async def predict_inline(request: Request) -> Response:
    return Response(forecast(np.array(request.history.values, np.float32)), media_type="application/json")
