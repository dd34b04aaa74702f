"""MICRAST's network in PyTorch. A shape is the `network` field of a model."""

import torch


def sizes(shape: dict[str, int]) -> list[int]:
    """The parts of a row of inputs."""
    return [shape["patches"] * shape["patch"], shape["context"], shape["horizon"] * shape["step"]]


class Network(torch.nn.Module):
    def __init__(self, shape: dict[str, int]) -> None:
        super().__init__()
        self.shape, self.sizes = shape, sizes(shape)
        self.cell = torch.nn.GRU(shape["patch"], shape["hidden"], batch_first=True)
        self.state = torch.nn.Linear(shape["hidden"] + shape["context"], shape["head"])
        self.step = torch.nn.Linear(shape["step"], shape["head"])
        self.hidden = torch.nn.Linear(shape["head"], shape["head"])
        self.output = torch.nn.Linear(shape["head"], shape["outputs"])
        self.gate = torch.nn.Linear(shape["head"], shape["step"], bias=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        past, context, steps = inputs.split(self.sizes, 1)
        state = self.cell(past.view(-1, self.shape["patches"], self.shape["patch"]))[1][0]
        summary = self.state(torch.cat([state, context], 1))[:, None]
        steps = steps.view(-1, self.shape["horizon"], self.shape["step"])
        hidden = self.hidden((self.step(steps) + summary).relu()).relu()
        return self.output(hidden) + (self.gate(hidden) * steps).sum(2, keepdim=True)
