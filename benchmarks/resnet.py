"""The CIFAR-10 ResNets of He et al. 2016, section 4.2, for Yerlan Idelbayev's checkpoints."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

CHECKPOINTS = {"resnet20": ("resnet20-12fca82f.th", 3), "resnet32": ("resnet32-d509ac18.th", 5)}
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    def __init__(self, channels_in: int, channels: int) -> None:
        super().__init__()
        self.padding = (channels - channels_in) // 2
        self.conv1 = nn.Conv2d(channels_in, channels, 3, 2 if self.padding else 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        if self.padding:
            x = functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, self.padding, self.padding))
        return (x + change).relu()


class ResNet(nn.Module):
    def __init__(self, blocks: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 16, 3, 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(16)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(before, after), *(Block(after, after) for _ in range(blocks - 1)))
            for before, after in ((16, 16), (16, 32), (32, 64))
        )
        self.linear = nn.Linear(64, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.layer3(self.layer2(self.layer1(self.bn1(self.conv1(x)).relu())))
        return self.linear(x.mean(dim=(2, 3)))


def load_resnet(data: Path, name: str) -> ResNet:
    file, blocks = CHECKPOINTS[name]
    stored = torch.load(data / "weights" / file, map_location="cpu", weights_only=True)["state_dict"]
    model = ResNet(blocks)
    model.load_state_dict({key.removeprefix("module."): value for key, value in stored.items()})
    return model.eval()


def as_input(images: np.ndarray) -> torch.Tensor:
    """Turn n × 32 × 32 × 3 bytes into the networks' input."""
    return ((torch.from_numpy(images) / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2)
