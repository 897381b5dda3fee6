"""Which of a network's modules to read, and how to pool what they give."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from alice_viz.data.layers import DEPTHS, PENULTIMATE
from alice_viz.exceptions import InputError
from alice_viz.models.torch_padding import dense
from alice_viz.text import listed

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_WEIGHTED = (*_CONVOLUTIONS, nn.Linear, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)

Axes = Mapping[tuple[nn.Module, bool], int | None]
"""The axis that holds the rows, if any does, in each module's output and (True) in its input."""


@dataclass(frozen=True)
class HookPoint:
    """One place to read: a module's output or its input, the axis that holds the features, and that of the rows."""

    module: nn.Module
    reads_input: bool
    channels_last: bool
    time_first: bool = False

    def pooled(self, tensor: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        return pool(tensor.transpose(0, 1) if self.time_first else tensor, channels_last=self.channels_last, mask=mask)


def _is_weighted(module: nn.Module) -> bool:
    return isinstance(module, _WEIGHTED) or type(module).__name__ == "Conv1D"  # GPT-2's linear layer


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

    def __init__(self, model: nn.Module, n_rows: int, mask: torch.Tensor | None, axes: Axes, *, decoder: bool) -> None:
        """``axes`` may be empty at first. If the trace then ``is_unsure``, it must be made again with them."""
        self._model, self._n_rows, self._mask, self._axes, self._decoder = model, n_rows, mask, axes, decoder
        self._channels_last = False
        self._width = 0
        self._calls: Counter[str] = Counter()
        self._head: str | None = None
        self.points: dict[str, HookPoint] = {}
        self.values: dict[str, torch.Tensor] = {}
        self.is_unsure = False

    def watch(self, name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        """The forward hook. A module that is called twice is read at its last call."""
        self._calls[name] += 1
        if _is_weighted(module):
            self._channels_last = not isinstance(module, _CONVOLUTIONS)
            self._width = 0
            if self._read(PENULTIMATE, module, inputs, reads_input=True):
                self._head = name
            tensor = dense(output)[0]
            self._width = 0 if tensor is None or not tensor.ndim else tensor.shape[-1 if self._channels_last else 1]
        self._read(name, module, output, reads_input=False)

    def _read(self, name: str, module: nn.Module, value: Any, *, reads_input: bool) -> bool:
        tensor, own_mask = dense(value)
        if tensor is None or tensor.ndim == 0 or not tensor.is_floating_point():
            return False
        fitting = [axis for axis in range(2 if tensor.ndim == 3 else 1) if tensor.shape[axis] == self._n_rows]
        if (module, reads_input) in self._axes:
            fitting = [axis for axis in fitting if axis == self._axes[module, reads_input]]
        elif tensor.ndim == 3 and fitting not in ([], [0]):
            self.is_unsure = True
        if not fitting:
            return False
        last = self._channels_last or fitting[0] == 1
        # The features lie where the latest weighted module put them, unless they have been permuted since.
        if (
            tensor.ndim > 2
            and fitting[0] == 0
            and tensor.shape[-1 if last else 1] != self._width == tensor.shape[1 if last else -1]
        ):
            last = not last
        self.points.pop(name, None)  # keeps the points in the order of their last calls
        self.points[name] = HookPoint(module, reads_input, last, fitting[0] == 1)
        self.values[name] = self.points[name].pooled(tensor, self._mask if own_mask is None else own_mask)
        return True

    def last_step(self, output: torch.Tensor) -> dict[str, bool]:
        """Whether the output is the last weighted module's own (``raw``), or comes from a ``sigmoid``."""
        head, flat = None if self._head is None else self.values.get(self._head), output.float().flatten()

        def is_output(values: torch.Tensor) -> bool:
            return values.numel() == len(flat) and torch.allclose(values.cpu().flatten(), flat, atol=1e-4)

        raw = head is not None and torch.equal(head.cpu().flatten(), flat)
        sigmoids = [self.values[name] for name, point in self.points.items() if isinstance(point.module, nn.Sigmoid)]
        sigmoids += [] if head is None else [head.sigmoid()]
        return {"raw": raw, "sigmoid": not raw and any(map(is_output, sigmoids))}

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
            weighted = any(map(_is_weighted, self.points[following].module.modules()))
            before = [self.points[earlier].module for earlier in order[: order.index(name) + 1]]
            # Before any attention, a decoder's last token knows nothing of the text.
            begun = any(
                _is_weighted(part) and not (self._decoder and isinstance(part, nn.Embedding)) for part in before
            )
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
