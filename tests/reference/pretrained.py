"""Writes pretrained.json: the chronos-forecasting package's answers, with the published weights and with
small random ones. It writes those to small-chronos/, so that the architecture is tested everywhere."""

import json
from pathlib import Path

import numpy as np
import torch
from chronos import Chronos2Pipeline
from chronos.chronos2 import Chronos2Model

HERE = Path(__file__).parent
LEVELS = [0.01, 0.1, 0.5, 0.9, 0.99]


def series(length, level=50.0, size=10.0, period=24, gap=(0, 0), known=0):
    return {"length": length, "level": level, "size": size, "period": period, "gap": gap, "known": known}


CASES = {
    "short": (12, [series(9)]),
    "usual": (24, [series(1024, 2e9, 7e8)]),
    "longer than the context": (5, [series(8300, period=288)]),
    "gappy": (12, [series(300, 0.01, 0.002, gap=(100, 170))]),
    "late": (12, [series(200, gap=(180, 200))]),
    "constant": (12, [series(100, 7.0, 0.0)]),
    "far": (70, [series(150, -20.0)]),
    "multivariate": (12, [series(250), series(250, 3.0, 1.0, 7, (0, 90)), series(250, 900.0, 300.0)]),
    "known ahead": (20, [series(130, gap=(30, 70)), series(130, 5.0, 2.0, known=20)]),
}


def values(length, level, size, period, gap, known):
    """The past, then what is known of the future. The test makes the same."""
    steps = np.arange(length + known)
    made = level + size * (np.sin(2 * np.pi * steps / period) + steps * steps * 7919 % 101 / 101)
    made[gap[0] : gap[1]] = np.nan
    return made[:length], made[length:]


def answers(pipeline):
    for name, (horizon, variates) in CASES.items():
        target, *others = (values(**variate) for variate in variates)
        task = {
            "target": target[0],
            "past_covariates": {str(n): past for n, (past, _) in enumerate(others)},
            "future_covariates": {str(n): ahead for n, (_, ahead) in enumerate(others) if len(ahead)},
        }
        quantiles = pipeline.predict([task], prediction_length=horizon)[0][0]
        rows = [quantiles[pipeline.quantiles.index(level)].tolist() for level in LEVELS]
        yield name, [[float(f"{value:.6g}") for value in row] for row in rows]


published = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
config = published.model.config.to_dict() | {
    "d_model": 12,
    "d_kv": 4,
    "d_ff": 16,
    "num_heads": 2,
    "num_layers": 2,
}
torch.manual_seed(0)
small = Chronos2Model(type(published.model.config)(**config)).eval()
with torch.no_grad():
    for name, weights in small.named_parameters():
        weights.normal_(float("layer_norm" in name), 0.6 / weights.shape[-1] ** 0.5)
small.save_pretrained(HERE / "small-chronos")

reference = {
    "levels": LEVELS,
    "cases": {
        name: {"horizon": horizon, "variates": variates} for name, (horizon, variates) in CASES.items()
    },
    "published": dict(answers(published)),
    "small": dict(answers(Chronos2Pipeline(small))),
}
(HERE / "pretrained.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
