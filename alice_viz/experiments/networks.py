"""VGG16 and the CIFAR ResNet for 32 × 32 images, at any width."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional

VGG_LAYERS = ("stage2", "stage3", "stage4", "penultimate")
RESNET_LAYERS = ("layer1", "layer2", "layer3.2", "penultimate")


def vgg16(n_classes: int, width: int = 64) -> nn.Sequential:
    """Simonyan and Zisserman 2015, configuration D, with batch normalisation and dense layers cut to CIFAR's size."""
    parts: OrderedDict[str, nn.Module] = OrderedDict()
    before = 3
    for stage, (factor, depth) in enumerate(((1, 2), (2, 2), (4, 3), (8, 3), (8, 3)), 1):
        steps: list[nn.Module] = []
        for _ in range(depth):
            after = factor * width
            steps += [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
            before = after
        parts[f"stage{stage}"] = nn.Sequential(*steps, nn.MaxPool2d(2))
    dense = [step for _ in range(2) for step in (nn.Linear(before, before), nn.BatchNorm1d(before), nn.ReLU())]
    parts["dense"] = nn.Sequential(nn.Flatten(), *dense)
    parts["head"] = nn.Linear(before, n_classes)
    return nn.Sequential(parts)


class Block(nn.Module):
    """Where the channels double, the shortcut takes every second pixel and is padded with zeros."""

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
    """He et al. 2016, section 4.2. Five blocks to a stage make ResNet32, and three ResNet20."""

    def __init__(self, n_classes: int, width: int = 16, blocks: int = 5) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, width, 3, 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(before, after), *(Block(after, after) for _ in range(blocks - 1)))
            for before, after in ((width, width), (width, 2 * width), (2 * width, 4 * width))
        )
        self.linear = nn.Linear(4 * width, n_classes)
        for block in (*self.layer1, *self.layer2, *self.layer3):
            nn.init.zeros_(block.get_parameter("bn2.weight"))  # each block starts as its shortcut (Goyal et al. 2017)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.layer3(self.layer2(self.layer1(self.bn1(self.conv1(x)).relu())))
        return self.linear(x.mean(dim=(2, 3)))
