"""The one training loop. It writes a checkpoint after every epoch, and resumes from it to the same weights."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from alice_viz.execution.files import write_file
from alice_viz.models.torch_pass import best_device

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH, SHIFT = 64, 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    """AdamW, with the rate rising over the first tenth of the steps and falling in a straight line.

    ``regularised`` adds weight decay, random shifts and mirror images.
    """

    epochs: int
    rate: float
    regularised: bool = True


def as_input(images: np.ndarray | torch.Tensor) -> torch.Tensor:
    """Turn n × 32 × 32 × 3 bytes into the networks' input."""
    pixels = torch.as_tensor(images) / 255
    return ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)).permute(0, 3, 1, 2)


def stages(
    build: Callable[[], nn.Module],
    images: np.ndarray,
    labels: np.ndarray,
    schedule: Schedule,
    *,
    seed: int,
    folder: Path,
    epochs: Sequence[int],
) -> Iterator[nn.Module]:
    """Train to the end, then give the network as it was after each of ``epochs``. ``folder`` has the checkpoints."""
    folder.mkdir(parents=True, exist_ok=True)
    device, latest = best_device(), folder / "latest.safetensors"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = build().to(device).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05 * schedule.regularised)
    pixels, targets = torch.tensor(images, device=device), torch.tensor(labels, dtype=torch.long, device=device)
    for epoch in range(_restore(latest, network, optimiser), schedule.epochs):
        loss = _epoch(network, optimiser, pixels, targets, schedule, epoch, np.random.default_rng([seed, epoch]))
        if epoch + 1 in epochs:
            _save(folder / f"{epoch + 1}.safetensors", network.state_dict())
        moments = {
            f"optimiser.{index}.{name}": value
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        _save(latest, {**network.state_dict(), **moments, "epochs": torch.tensor(epoch + 1)})
        logger.info("Training, epoch %d of %d: loss %.3f", epoch + 1, schedule.epochs, loss)
    for epoch in epochs:
        network.load_state_dict(safetensors.torch.load_file(folder / f"{epoch}.safetensors"))
        yield network.eval()


def _epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    pixels: torch.Tensor,
    targets: torch.Tensor,
    schedule: Schedule,
    epoch: int,
    rng: np.random.Generator,
) -> float:
    network.train()
    count, total = math.ceil(len(pixels) / BATCH), pixels.new_zeros((), dtype=torch.float32)
    shown = _augmented(pixels, rng) if schedule.regularised else pixels
    for step, rows in enumerate(torch.tensor(rng.permutation(len(pixels)), device=pixels.device).tensor_split(count)):
        done = (epoch * count + step + 0.5) / (schedule.epochs * count)
        optimiser.param_groups[0]["lr"] = schedule.rate * min(done / 0.1, (1 - done) / 0.9)
        loss = nn.functional.cross_entropy(network(as_input(shown[rows])), targets[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.detach()
    return float(total) / count


def _augmented(pixels: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Each image shifted by up to SHIFT pixels, with its edge repeated, and mirrored half of the time."""
    n_images, side = pixels.shape[:2]
    down, across = np.clip(np.arange(side) + rng.integers(-SHIFT, SHIFT + 1, (2, n_images, 1)), 0, side - 1)
    across = np.where(rng.random((n_images, 1)) < 0.5, across[:, ::-1], across)
    places = (np.arange(n_images)[:, None, None], down[:, :, None], across[:, None, :])
    return pixels[tuple(torch.tensor(place, device=pixels.device) for place in places)]


def _save(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    write_file(path, safetensors.torch.save({name: value.cpu().contiguous() for name, value in tensors.items()}))


def _restore(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """How many epochs the checkpoint has behind it. A missing or damaged one has none."""
    try:
        stored = safetensors.torch.load_file(path)
    except (OSError, safetensors.SafetensorError):
        return 0
    network.load_state_dict({name: stored[name] for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in (key for key in stored if key.startswith("optimiser.")):
        _, index, name = key.split(".")
        state.setdefault(int(index), {})[name] = stored[key].clone()
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    logger.info("Resuming the training after epoch %d", int(stored["epochs"]))
    return int(stored["epochs"])
