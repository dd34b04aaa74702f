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
from pydantic import BaseModel

SHAPE = json.loads(os.environ["SHAPE"])
SIZES = [SHAPE["patches"] * SHAPE["patch"], SHAPE["context"], SHAPE["horizon"] * SHAPE["step"]]


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = torch.nn.GRU(SHAPE["patch"], SHAPE["hidden"], batch_first=True)
        self.state = torch.nn.Linear(SHAPE["hidden"] + SHAPE["context"], SHAPE["head"])
        self.step = torch.nn.Linear(SHAPE["step"], SHAPE["head"])
        self.hidden = torch.nn.Linear(SHAPE["head"], SHAPE["head"])
        self.output = torch.nn.Linear(SHAPE["head"], SHAPE["outputs"])
        self.gate = torch.nn.Linear(SHAPE["head"], SHAPE["step"], bias=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        past, context, steps = inputs.split(SIZES, 1)
        state = self.cell(past.view(-1, SHAPE["patches"], SHAPE["patch"]))[1][0]
        summary = self.state(torch.cat([state, context], 1))[:, None]
        steps = steps.view(-1, SHAPE["horizon"], SHAPE["step"])
        hidden = self.hidden((self.step(steps) + summary).relu()).relu()
        return self.output(hidden) + (self.gate(hidden) * steps).sum(2, keepdim=True)


class History(BaseModel):
    start: str
    values: list[float | None]


class Request(BaseModel):
    model: str
    history: History


torch.set_num_threads(1)
app, networks = FastAPI(), [Network().eval(), Network().eval()]
stored = np.random.default_rng(0).random(2048, dtype=np.float32)


@torch.inference_mode()
def forecast(values: np.ndarray) -> str:
    recent = np.nan_to_num(values[-sum(SIZES) :])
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
