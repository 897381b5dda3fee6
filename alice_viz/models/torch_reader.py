"""Running batches through a network, and keeping its pooled layers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from alice_viz.data.checking import as_array
from alice_viz.data.layers import PENULTIMATE
from alice_viz.exceptions import InputError
from alice_viz.execution.scratch import GrowingArray
from alice_viz.io.unsupported import BOX_KEYS, DETECTION
from alice_viz.models.torch_batches import Call, class_scores
from alice_viz.models.torch_layers import Axes, HookPoint, LayerTrace
from alice_viz.models.torch_padding import dense, is_decoder, padded_on_the_right, token_mask, watch_padding


class LayerReader:
    """The first batch settles which modules are read, and how."""

    def __init__(self, model: nn.Module, wanted: Sequence[str] | None, hooks: ExitStack, recipe: int) -> None:
        self._model, self._wanted, self._hooks = model, wanted, hooks
        self._decoder = recipe > 1 and is_decoder(model)
        self._points: dict[str, HookPoint] | None = None
        self._batch: dict[str, torch.Tensor] = {}
        self._waiting: dict[str, torch.Tensor] = {}
        self._mask: torch.Tensor | None = None
        self._rows_axis = 0
        self._result: list[torch.Tensor] = []
        self._place: int | None = None
        self._inner_masks: list[torch.Tensor] = []
        self._masks_itself = False
        self.last_step = {"raw": False, "sigmoid": False}
        self.layers: dict[str, GrowingArray] = defaultdict(GrowingArray)
        watch_padding(model, self._inner_masks, hooks)

    def run(self, call: Call) -> np.ndarray:
        call = padded_on_the_right(self._model, call)
        self._batch = {}
        output = self._first(call) if self._points is None else self._later(call)
        for name in self._points or ():
            if name not in self._batch:
                raise InputError(f"Layer {name!r} does not run on every batch. Choose other layers.")
            self.layers[name].add(self._batch[name].cpu().numpy())
        return output

    def trace(self, call: Call) -> tuple[LayerTrace, np.ndarray]:
        """One pass with every module watched, and more where that does not show which axis holds the rows."""
        n_rows = 0 if call.first is None else len(call.first)
        trace, output = self._watched(call, n_rows, {}, self._given_mask(call))
        self._masks_itself = self._mask is None and bool(self._inner_masks)
        inner = self._inner_masks[0] if self._masks_itself else None
        # With one row, a table of positions that all rows share has the shape of a layer.
        is_unsure = trace.is_unsure or n_rows == 1 or len(output) != n_rows
        if is_unsure or inner is not None:
            axes = self._row_axes(call, len(output)) if is_unsure else {}
            trace, output = self._watched(call, len(output), axes, self._given_mask(call) if inner is None else inner)
        trace.points.pop("", None)
        return trace, output

    def _first(self, call: Call) -> np.ndarray:
        trace, output = self.trace(call)
        # A model may return its features first, and then what its head makes of them.
        if PENULTIMATE in trace.values and np.array_equal(trace.values[PENULTIMATE].cpu(), output):
            self._place = next((at for at, part in enumerate(self._result) if trace.last_step(part.cpu())["raw"]), None)
            output = output if self._place is None else as_array("logits", self._result[self._place])
        self.last_step = trace.last_step(torch.from_numpy(output))
        self._points = {name: trace.points[name] for name in trace.choose(self._wanted)}
        for name, point in self._points.items():
            self._batch[name] = trace.values[name]
            self._hooks.enter_context(point.module.register_forward_hook(partial(self._keep, name, point)))
        return output

    def _later(self, call: Call) -> np.ndarray:
        self._mask, self._waiting = self._given_mask(call), {}
        output = self._forward(call)
        for name, tensor in self._waiting.items():
            self._batch[name] = (self._points or {})[name].pooled(tensor, next(iter(self._inner_masks), None))
        return output

    def _keep(self, name: str, point: HookPoint, module: nn.Module, inputs: Any, output: Any) -> None:
        tensor, own_mask = dense(inputs if point.reads_input else output)
        if tensor is not None and self._masks_itself and own_mask is None:  # the mask may be yet to come
            self._waiting[name] = tensor.clone()
        elif tensor is not None:
            self._batch[name] = point.pooled(tensor, self._mask if own_mask is None else own_mask)

    def _given_mask(self, call: Call) -> torch.Tensor | None:
        mask = token_mask(self._model, call, last_token=self._decoder)
        return mask.T if mask is not None and self._rows_axis else mask

    def _watched(self, call: Call, n_rows: int, axes: Axes, mask: torch.Tensor | None) -> tuple[LayerTrace, np.ndarray]:
        self._mask, trace = mask, LayerTrace(self._model, n_rows, mask, axes, decoder=self._decoder)
        return trace, self._with_hooks(call, trace.watch)

    def _with_hooks(self, call: Call, hook: Callable[..., None]) -> np.ndarray:
        with ExitStack() as watching:
            for name, module in self._model.named_modules():
                if not isinstance(module, torch.jit.ScriptModule):  # these take no hooks
                    watching.enter_context(module.register_forward_hook(partial(hook, name)))
            return self._forward(call)

    def _row_axes(self, call: Call, n_rows: int) -> Axes:
        """The axis that grows when the batch has one more row. That of the model's own input is found on the way."""
        for axis in (0, 1):
            shapes: dict[tuple[nn.Module, bool], torch.Size] = {}
            with suppress(InputError):
                longer = call.mapped(partial(_with_one_more, axis=axis, n_rows=n_rows))
                if len(self._with_hooks(longer, partial(_note_shapes, shapes))) == n_rows + 1:
                    self._rows_axis, fewer = axis, dict[tuple[nn.Module, bool], torch.Size]()
                    self._with_hooks(call, partial(_note_shapes, fewer))
                    return {key: _grown_axis(fewer.get(key, shape), shape) for key, shape in shapes.items()}
        return {}

    def _forward(self, call: Call) -> np.ndarray:
        self._inner_masks.clear()
        try:
            result = self._model(*call.args, **call.kwargs)
        except (RuntimeError, TypeError, ValueError, LookupError, AssertionError, AttributeError) as error:
            raise InputError(
                f"The model failed on a batch of shape {None if call.first is None else tuple(call.first.shape)}: "
                f"{error}. Give the data with the preprocessing that the model was trained with."
            ) from error
        first = result[0] if isinstance(result, list | tuple) and result else result
        if isinstance(first, Mapping) and BOX_KEYS & first.keys():
            raise InputError(f"The model returns boxes. {DETECTION}")
        parts = result.values() if isinstance(result, Mapping) else result if isinstance(result, list | tuple) else ()
        self._result = [part for part in parts if isinstance(part, torch.Tensor)]
        output = class_scores(result) if self._place is None else self._result[self._place]
        if output is None:
            raise InputError("The model returned no tensor. It should return one row of outputs for each input.")
        # A model that squeezes its output loses the rows' axis in a batch of one.
        is_squeezed = output.ndim == 1 and call.first is not None and call.first.shape[self._rows_axis] == 1
        return as_array("logits", output[None] if is_squeezed and len(output) > 1 else torch.atleast_1d(output))


def _with_one_more(values: torch.Tensor, axis: int, n_rows: int) -> torch.Tensor:
    along = axis if values.ndim > axis else 0
    if values.ndim == 0 or values.shape[along] != n_rows:
        return values
    return torch.cat([values, values.narrow(along, n_rows - 1, 1)], dim=along)


def _note_shapes(shapes: dict[Any, torch.Size], name: str, module: nn.Module, inputs: Any, output: Any) -> None:
    for is_input, value in ((True, inputs), (False, output)):
        if (tensor := dense(value)[0]) is not None:
            shapes[module, is_input] = tensor.shape


def _grown_axis(before: torch.Size, after: torch.Size) -> int | None:
    return next((axis for axis, (old, new) in enumerate(zip(before, after, strict=False)) if new == old + 1), None)
