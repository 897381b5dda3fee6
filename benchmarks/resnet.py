"""Yerlan Idelbayev's checkpoints of the CIFAR-10 ResNets."""

from pathlib import Path

import torch

from alice_viz.experiments.networks import ResNet

CHECKPOINTS = {"resnet20": ("resnet20-12fca82f.th", 3), "resnet32": ("resnet32-d509ac18.th", 5)}


def load_resnet(data: Path, name: str) -> ResNet:
    file, blocks = CHECKPOINTS[name]
    stored = torch.load(data / "weights" / file, map_location="cpu", weights_only=True)["state_dict"]
    model = ResNet(10, blocks=blocks)
    model.load_state_dict({key.removeprefix("module."): value for key, value in stored.items()})
    return model.eval()
