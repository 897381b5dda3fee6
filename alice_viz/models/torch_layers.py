"""Which of a network's modules to read, and how to pool what they give."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from alice_viz.exceptions import InputError
from alice_viz.text import listed

PENULTIMATE = "penultimate"
"""The input of the network's last weighted module."""
DEPTHS = (0.07, 1 / 3, 2 / 3, 5 / 6)
"""How far through the network the default layers lie, besides the penultimate one."""

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_WEIGHTED = (*_CONVOLUTIONS, nn.Linear, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)


@dataclass(frozen=True)
class HookPoint:
    """One place to read: a module's output or its input, and the axis that holds the features."""

    module: nn.Module
    reads_input: bool
    channels_last: bool


def first_tensor(value: Any) -> torch.Tensor | None:
    """The tensor itself, or the first one in a tuple, list or dictionary."""
    if isinstance(value, torch.Tensor):
        return value
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return next((tensor for item in items if (tensor := first_tensor(item)) is not None), None)


def pool(values: torch.Tensor, *, channels_last: bool, mask: torch.Tensor | None) -> torch.Tensor:
    """Average over positions into a new n × d tensor, which later in-place steps cannot touch."""
    if values.ndim <= 2:
        return values.reshape(len(values), -1).to(torch.float32, copy=True)
    values = values.float()
    if not channels_last:
        return values.mean(dim=tuple(range(2, values.ndim)))
    if mask is not None and values.shape[:-1] == mask.shape:
        weights = mask.unsqueeze(-1).to(values)
        return (values * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)
    return values.mean(dim=tuple(range(1, values.ndim - 1)))


class LayerTrace:
    """Watches every module during the first batch, so that choosing layers costs no pass of its own."""

    def __init__(self, model: nn.Module, n_rows: int, mask: torch.Tensor | None) -> None:
        self._model, self._n_rows, self._mask = model, n_rows, mask
        self._channels_last = False
        self._width = 0
        self._calls: Counter[str] = Counter()
        self._head: str | None = None
        self.points: dict[str, HookPoint] = {}
        self.values: dict[str, torch.Tensor] = {}

    def watch(self, name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        """The forward hook. A module that is called twice is read at its last call."""
        self._calls[name] += 1
        if isinstance(module, _WEIGHTED):
            self._channels_last = not isinstance(module, _CONVOLUTIONS)
            self._width = 0
            if self._read(PENULTIMATE, module, inputs, reads_input=True):
                self._head = name
            tensor = first_tensor(output)
            self._width = 0 if tensor is None else tensor.shape[-1 if self._channels_last else 1]
        self._read(name, module, output, reads_input=False)

    def _read(self, name: str, module: nn.Module, value: Any, *, reads_input: bool) -> bool:
        tensor = first_tensor(value)
        if tensor is None or tensor.ndim == 0 or len(tensor) != self._n_rows or not tensor.is_floating_point():
            return False
        last = self._channels_last
        # The features lie where the latest weighted module put them, unless they have been permuted since.
        if tensor.ndim > 2 and tensor.shape[-1 if last else 1] != self._width == tensor.shape[1 if last else -1]:
            last = not last
        self.points.pop(name, None)  # keeps the points in the order of their last calls
        self.points[name] = HookPoint(module, reads_input, last)
        self.values[name] = pool(tensor, channels_last=last, mask=self._mask)
        return True

    def is_raw(self, output: torch.Tensor) -> bool:
        """Whether the output is the last weighted module's own, with no softmax or sigmoid after it."""
        head = self.values.get(self._head or "")
        return head is not None and torch.equal(head.cpu().flatten(), output.float().flatten())

    def choose(self, wanted: Sequence[str] | None) -> list[str]:
        """The wanted layers in the network's order, or a default spread through its depth."""
        if wanted is None:
            return self._defaults()
        if missing := [name for name in wanted if name not in self.points]:
            raise InputError(
                f"The model has no layer called {listed(map(repr, missing))} that gives one tensor for each "
                f"input. Choose from: {listed(self.points, 40)}."
            )
        return sorted(set(wanted), key=list(self.points).index)

    def _defaults(self) -> list[str]:
        if self._head is None:
            return []
        order = list(self.points)
        blocks = sorted(self._blocks("", self._model), key=order.index)
        ends: list[str] = []
        for name, following in pairwise(blocks):
            # A stage ends where the next weights begin, that is after its normalisation and activation.
            weighted = any(isinstance(part, _WEIGHTED) for part in self.points[following].module.modules())
            begun = any(isinstance(self.points[n].module, _WEIGHTED) for n in order[: order.index(name) + 1])
            repeated = any(self._same(name, other) for other in [*ends[-1:], PENULTIMATE])
            if weighted and begun and not repeated and order.index(name) < order.index(PENULTIMATE):
                ends.append(name)
        if len(ends) > len(DEPTHS):
            ends = list(dict.fromkeys(ends[round(depth * len(ends))] for depth in DEPTHS))
        return [*map(self._outermost, ends), PENULTIMATE]

    def _blocks(self, name: str, module: nn.Module) -> list[str]:
        """Open containers until no part holds more than a quarter of the network's modules."""
        children = [(f"{name}.{part}".lstrip("."), child) for part, child in module.named_children()]
        small = len(list(module.modules())) <= len(list(self._model.modules())) / 4
        # The parts of a DenseNet's block each give only the few channels that they add.
        whole = small or not children or isinstance(module, nn.ModuleDict)
        if name in self.points and self._calls[name] == 1 and whole:
            return [name]
        return [block for part, child in children for block in self._blocks(part, child)]

    def _same(self, name: str, other: str) -> bool:
        first, second = self.values[name], self.values[other]
        return first.shape == second.shape and torch.allclose(first, second, rtol=1e-4, atol=1e-6)

    def _outermost(self, name: str) -> str:
        """ "layer1" for "layer1.4", where the block is the last of its stage."""
        parent = name.rpartition(".")[0]
        return self._outermost(parent) if parent in self.points and self._same(name, parent) else name
