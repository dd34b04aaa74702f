"""Training the segment networks, beside PyTorch training the same networks for the same steps, in turn."""

import json
import os
import subprocess

import torch
from logs import Log
from peer_network import Network, sizes

from service import Service, report, seconds

SEGMENTS, MEMBERS, STEPS, EXAMPLES = 8, 2, 200, 5000
# That of a job log's `demand`, by default.
SHAPE = dict(patches=6, patch=9, hidden=24, context=28, horizon=24, step=34, head=32, outputs=13)
BATCH = 96


def train(networks: int) -> None:
    inputs, levels = torch.rand(EXAMPLES, sum(sizes(SHAPE))), torch.linspace(0.01, 0.99, SHAPE["outputs"])
    for _ in range(networks):
        network = Network(SHAPE)
        optimizer = torch.optim.AdamW(network.parameters(), 0.002, weight_decay=0.1, fused=True)
        for _ in range(STEPS):
            batch = inputs[torch.randint(EXAMPLES, (BATCH,))]
            errors = batch[:, : SHAPE["horizon"], None] - network(batch)
            optimizer.zero_grad()
            torch.maximum(levels * errors, (levels - 1) * errors).mean().backward()
            optimizer.step()


def peer(threads: int) -> float:
    torch.set_num_threads(threads)
    train(1)
    return seconds(lambda: train(SEGMENTS * MEMBERS), 1)


def training(_: Service, __: Log) -> None:
    command = ["cargo", "bench", "--quiet", "--locked", "--bench", "training", "--"]
    shape = json.dumps(SHAPE | {"cell": "gru"})
    ours = float(subprocess.check_output([*command, shape, str(SEGMENTS), str(STEPS)]))
    theirs = min(peer(1), peer(os.cpu_count() or 1))
    report(f"Training {SEGMENTS} segments' networks", f"{ours:.2f} s", f"{theirs:.2f} s", theirs / ours, "2x")
