"""`fit:cnn`: a small convolutional network that trains in minutes on a laptop."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from alice_viz.data.dataset import Dataset
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import report
from alice_viz.models.base import Outputs
from alice_viz.models.description import description_file
from alice_viz.models.label_units import LabelUnits, described
from alice_viz.models.networks import Network, as_tensor
from alice_viz.models.pixels import image_shape, pixels
from alice_viz.models.torch_pass import best_device

WEIGHTS_FILE = "model.safetensors"
SIDE, BATCH = 32, 64
IMAGES_SEEN = 150_000
"""Training stops after about this many images, or after 30 epochs."""


def build_cnn(channels: int, n_classes: int) -> nn.Sequential:
    """Stored weights fit this layout, so it is part of the run's format."""

    def block(before: int, after: int) -> nn.Sequential:
        convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True))

    hidden = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(256, 64), nn.ReLU())
    blocks = {"block1": block(channels, 16), "block2": block(16, 32), "block3": block(32, 64)}
    return nn.Sequential(OrderedDict(**blocks, hidden=hidden, head=nn.Linear(64, n_classes)))


@dataclass(eq=False)
class _Regressor(Network):
    units: LabelUnits = field(kw_only=True)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        return self.units.restored(super().run(rows, layers))


def train_cnn(
    train: Dataset, targets: np.ndarray, classes: tuple[str, ...] | None, seed: int, units: LabelUnits | None = None
) -> Network:
    """A regressor has ``units`` and no ``classes``."""
    if train.images is None:
        raise InputError(
            f"{train.source}: fit:cnn reads images, and there are none here. For a table, use fit:mlp or fit:forest."
        )
    shape, device = image_shape(train.images, SIDE), best_device()
    images = torch.from_numpy(pixels(train.images, shape).reshape(len(train), shape[1], shape[0], -1)).permute(
        0, 3, 1, 2
    )
    labels, epochs, batches = (
        torch.from_numpy(targets).float()[:, None] if units else torch.from_numpy(targets).long(),
        int(np.clip(IMAGES_SEEN / len(train), 2, 30)),
        -(-len(train) // BATCH),
    )
    loss = nn.functional.smooth_l1_loss if units else nn.functional.cross_entropy
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        module = build_cnn(images.shape[1], len(classes) if classes else 1).to(device)
        optimiser = torch.optim.AdamW(module.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, epochs * batches)
        for epoch in range(epochs):
            if epoch % -(-epochs // 10) == 0:
                report(f"Training, epoch {epoch + 1} of {epochs}", epoch / epochs)
            for rows in torch.randperm(len(train)).tensor_split(batches):
                optimiser.zero_grad()
                loss(module(images[rows].to(device) / 255), labels[rows].to(device)).backward()
                optimiser.step()
                schedule.step()
    weights = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    files = description_file(shape=shape, **described(units)) | {WEIGHTS_FILE: safetensors.torch.save(weights)}
    return restore_cnn(shape, classes, files, units)


def restore_cnn(
    shape: tuple[int, int, str],
    classes: tuple[str, ...] | None,
    files: dict[str, bytes],
    units: LabelUnits | None = None,
) -> Network:
    module = build_cnn(1 if shape[2] == "L" else 3, len(classes) if classes else 1)
    module.load_state_dict(safetensors.torch.load(files[WEIGHTS_FILE]))

    def prepare(image: Image.Image) -> torch.Tensor:
        return as_tensor(image.resize(shape[:2], Image.Resampling.BILINEAR))

    words = f"resize to {shape[0]} × {shape[1]}; scale to 0-1"
    shared: dict[str, Any] = {"images_only": True, "preprocessing": words, "files": files}
    if units:
        return _Regressor("fit:cnn", module, prepare, units=units, task=REGRESSION, **shared)
    return Network("fit:cnn", module, prepare, classes=classes, **shared)
