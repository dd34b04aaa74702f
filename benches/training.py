"""Training the segment networks, beside PyTorch training the same networks for the same steps, in turn."""

import json
import os
import subprocess

import torch
from logs import Log
from peer_network import Network, sizes

from service import Service, report, seconds

COMMAND = ["cargo", "bench", "--quiet", "--locked", "--bench", "training", "--"]
MEMBERS, STEPS, EXAMPLES = 2, 200, 5000
# That of a job log's `demand`, by default.
SHAPE = dict(patches=6, patch=9, hidden=24, context=28, horizon=24, step=34, head=32, outputs=13)
BATCH = 96


def train(networks: int, device: str) -> None:
    inputs = torch.rand(EXAMPLES, sum(sizes(SHAPE)), device=device)
    levels = torch.linspace(0.01, 0.99, SHAPE["outputs"], device=device)
    for _ in range(networks):
        network = Network(SHAPE).to(device)
        optimizer = torch.optim.AdamW(network.parameters(), 0.002, weight_decay=0.1, fused=True)
        for _ in range(STEPS):
            batch = inputs[torch.randint(EXAMPLES, (BATCH,), device=device)]
            errors = batch[:, : SHAPE["horizon"], None] - network(batch)
            optimizer.zero_grad()
            torch.maximum(levels * errors, (levels - 1) * errors).mean().backward()
            optimizer.step()
        network.cpu()


def peer(segments: int, device: str, threads: int) -> float:
    torch.set_num_threads(threads)
    train(1, device)
    return seconds(lambda: train(segments * MEMBERS, device), 1)


def ours(segments: int, device: str) -> float:
    arguments = [json.dumps(SHAPE | {"cell": "gru"}), json.dumps(device), str(segments), str(STEPS)]
    # The libtorch that `make setup` installs has no CUDA.
    libraries = {"LD_LIBRARY_PATH": f"{torch.__path__[0]}/lib"} if device == "cuda" else {}
    return float(subprocess.check_output(COMMAND + arguments, env=os.environ | libraries))


def compare(segments: int, device: str, thread_counts: set[int]) -> None:
    own, theirs = ours(segments, device), min(peer(segments, device, threads) for threads in thread_counts)
    report(
        f"Training {segments} segments, on {device}", f"{own:.2f} s", f"{theirs:.2f} s", theirs / own, "2x"
    )


def training(_: Service, __: Log) -> None:
    compare(8, "cpu", {1, os.cpu_count() or 1})
    if torch.cuda.is_available():
        compare(50, "cuda", {1})
