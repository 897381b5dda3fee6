"""The demo's convolutional network."""

from collections import OrderedDict

import numpy as np
import torch
from torch import nn


def _block(channels_in: int, channels_out: int, *, pool: bool) -> nn.Sequential:
    steps = [
        nn.Conv2d(channels_in, channels_out, 3, padding=1, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(),
    ]
    return nn.Sequential(*steps, nn.MaxPool2d(2)) if pool else nn.Sequential(*steps)


def build_network(n_classes: int) -> nn.Sequential:
    """Three convolutional blocks and one hidden layer, for 28 × 28 grey images."""
    return nn.Sequential(
        OrderedDict(
            block1=_block(1, 16, pool=True),
            block2=_block(16, 32, pool=True),
            block3=_block(32, 64, pool=True),
            hidden=nn.Sequential(nn.Flatten(), nn.Linear(64 * 3 * 3, 48), nn.ReLU()),
            head=nn.Linear(48, n_classes),
        )
    )


def as_input(images: np.ndarray) -> torch.Tensor:
    """Turn n × 28 × 28 bytes into the network's n × 1 × 28 × 28 input."""
    return torch.from_numpy(images).unsqueeze(1).float() / 255
