"""A torch module and its data in, its outputs and layers out, in one forward pass."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset
from torch.utils.data import Dataset as TorchDataset

from alice_viz.data.checking import as_array
from alice_viz.data.thumbnails import LONGEST_SIDE
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.execution.progress import tracked
from alice_viz.execution.scratch import GrowingArray
from alice_viz.models.base import Outputs
from alice_viz.models.torch_layers import HookPoint, LayerTrace, first_tensor, pool

_LABEL_KEYS = ("label", "labels", "target", "y")

_TURNS: WeakKeyDictionary[nn.Module, AbstractContextManager[Any]] = WeakKeyDictionary()

logger = logging.getLogger(__name__)


def torch_pass(
    model: nn.Module,
    data: Any,
    layers: Sequence[str] | None,
    *,
    device: str | None = None,
    batch_size: int = 128,
    thumbnails: bool = True,
) -> Outputs:
    """Run a network on a torch Dataset, a DataLoader, a tensor or an array."""
    loader = _loader(data, batch_size)
    outputs, images, labels, shapes = GrowingArray(), GrowingArray(), [], set()
    with _turn(model), _evaluating(model, device) as target, ExitStack() as hooks, torch.no_grad():
        reader = _Reader(model, layers, hooks)
        for batch in tracked(loader, "Reading layers", "batch"):
            inputs, batch_labels = _unpack(batch)
            small = _small_images(inputs) if thumbnails else None
            shapes.add(None if small is None else small.shape[1:])
            if small is not None and len(shapes) == 1:
                images.add(small)
            labels.append(batch_labels)
            outputs.add(reader.run(_moved(inputs, model, target)))
    if not outputs:
        raise InputError("The data has no rows. Give at least one input.")
    output = outputs.array()
    are_probabilities = not reader.raw and _are_probabilities(output)
    return Outputs(
        probabilities=output if are_probabilities else None,
        logits=None if are_probabilities else output,
        layers={name: values.array() for name, values in reader.layers.items()},
        labels=None if labels[0] is None else np.concatenate([as_array("labels", part) for part in labels]),
        images=images.array() if images and len(shapes) == 1 else None,
        label_classes=getattr(getattr(data, "dataset", data), "classes", None),
    )


def trace_layers(model: nn.Module, example: Any) -> list[tuple[str, str, int, bool]]:
    """Each layer that can be read: its name, its module's type, its pooled width, and whether it is a default."""
    with _turn(model), _evaluating(model, "cpu") as target, ExitStack() as hooks, torch.no_grad():
        trace = _Reader(model, None, hooks).trace(_moved(example, model, target))[0]
    defaults = trace.choose(None)
    return [
        (
            name,
            ("input of " if point.reads_input else "") + type(point.module).__name__,
            trace.values[name].shape[1],
            name in defaults,
        )
        for name, point in trace.points.items()
    ]


def torch_digest(model: nn.Module) -> str:
    """A digest of the network's weights."""
    weights = {name: value for name, value in model.state_dict().items() if isinstance(value, torch.Tensor)}
    return digest({name: as_array(name, value) for name, value in weights.items()})


def best_device() -> torch.device:
    """CUDA, else MPS, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


class _Reader:
    """Runs batches through the model and keeps the pooled layers."""

    def __init__(self, model: nn.Module, wanted: Sequence[str] | None, hooks: ExitStack) -> None:
        self._model, self._wanted, self._hooks = model, wanted, hooks
        self._points: dict[str, HookPoint] | None = None
        self._batch: dict[str, torch.Tensor] = {}
        self._mask: torch.Tensor | None = None
        self.raw = False  # a few logits may look like probabilities by chance
        self.layers: dict[str, GrowingArray] = defaultdict(GrowingArray)

    def run(self, inputs: Any) -> np.ndarray:
        self._mask = _token_mask(self._model, inputs)
        self._batch = {}
        output = self._first(inputs) if self._points is None else self._forward(inputs)
        for name in self._points or ():
            if name not in self._batch:
                raise InputError(f"Layer {name!r} does not run on every batch. Choose other layers.")
            self.layers[name].add(self._batch[name].cpu().numpy())
        return output

    def trace(self, inputs: Any) -> tuple[LayerTrace, np.ndarray]:
        """One pass with every module watched."""
        tensor = first_tensor(inputs)
        trace = LayerTrace(self._model, 0 if tensor is None else len(tensor), self._mask)
        with ExitStack() as watching:
            for name, module in self._model.named_modules():
                if not isinstance(module, torch.jit.ScriptModule):  # compiled modules take no hooks
                    watching.enter_context(module.register_forward_hook(partial(trace.watch, name)))
            output = self._forward(inputs)
        trace.points.pop("", None)
        return trace, output

    def _first(self, inputs: Any) -> np.ndarray:
        trace, output = self.trace(inputs)
        self.raw = trace.is_raw(torch.from_numpy(output))
        self._points = {name: trace.points[name] for name in trace.choose(self._wanted)}
        for name, point in self._points.items():
            self._batch[name] = trace.values[name]
            self._hooks.enter_context(point.module.register_forward_hook(partial(self._keep, name, point)))
        return output

    def _keep(self, name: str, point: HookPoint, module: nn.Module, inputs: Any, output: Any) -> None:
        tensor = first_tensor(inputs if point.reads_input else output)
        if tensor is not None:
            self._batch[name] = pool(tensor, channels_last=point.channels_last, mask=self._mask)

    def _forward(self, inputs: Any) -> np.ndarray:
        try:
            result = self._model(**inputs) if isinstance(inputs, Mapping) else self._model(inputs)
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            given = first_tensor(inputs)
            raise InputError(
                f"The model failed on a batch of shape {None if given is None else tuple(given.shape)}: {error}. "
                "Give the data with the preprocessing that the model was trained with."
            ) from error
        output = first_tensor(result["logits"] if isinstance(result, Mapping) and "logits" in result else result)
        if output is None:
            raise InputError("The model returned no tensor. It should return one row of class scores an input.")
        # A binary model that squeezes its output gives a bare number for a batch of one.
        return np.atleast_1d(as_array("logits", output))


def _token_mask(model: nn.Module, inputs: Any) -> torch.Tensor | None:
    """Which positions are no padding: by the attention mask, or else by the embedding's padding index."""
    if isinstance(inputs, Mapping):
        return inputs.get("attention_mask")
    if not isinstance(inputs, torch.Tensor) or inputs.ndim != 2 or inputs.is_floating_point():
        return None
    padding = next((module.padding_idx for module in model.modules() if isinstance(module, nn.Embedding)), None)
    return None if padding is None else inputs != padding


def _turn(model: nn.Module) -> AbstractContextManager[Any]:
    """Reading a network's layers puts hooks on it, so threads take turns."""
    return _TURNS.setdefault(model, threading.RLock())


@contextmanager
def _evaluating(model: nn.Module, device: str | None) -> Iterator[torch.device]:
    """Put the model in evaluation mode on the device, and afterwards back as it was."""
    modes = [(module, module.training) for module in model.modules()]
    homes = {tensor.device for tensor in chain(model.parameters(), model.buffers())}
    home = next((parameter.device for parameter in model.parameters()), torch.device("cpu"))
    # A model that already lies on an accelerator, or on several, stays where its owner put it.
    target = torch.device(device) if device else best_device() if home.type == "cpu" else home
    move = len(homes) == 1 and target != home
    try:
        model.eval()
        if move:
            model.to(target)
        yield target if len(homes) <= 1 else home
    finally:
        if move:
            model.to(home)
        for module, training in modes:
            module.training = training


def _loader(data: Any, batch_size: int) -> Iterable[Any]:
    if isinstance(data, DataLoader):
        if isinstance(data.sampler, RandomSampler):
            logger.warning("The DataLoader shuffles, so row numbers will not be the dataset's.")
        if data.drop_last:
            logger.warning("The DataLoader drops its last batch, so some rows will be missing.")
        return data
    if hasattr(data, "to_numpy"):  # a data frame or one of its columns
        try:
            data = data.to_numpy().astype(np.float32)
        except (TypeError, ValueError):
            raise InputError("A network reads numbers, and this frame holds other values. Encode them first.") from None
    if isinstance(data, np.ndarray | torch.Tensor):
        data = TensorDataset(data if isinstance(data, torch.Tensor) else torch.from_numpy(np.array(data)))
    if not isinstance(data, TorchDataset) and not hasattr(data, "__getitem__"):
        raise InputError(f"A network cannot read a {type(data).__name__}. Give a Dataset, DataLoader or array.")
    # Its own generator, or the loader would draw from the caller's random stream.
    return DataLoader(data, batch_size=batch_size, generator=torch.Generator())


def _unpack(batch: Any) -> tuple[Any, Any]:
    """A batch's inputs and its labels, if it has any."""
    if isinstance(batch, Mapping):
        inputs = {key: value for key, value in batch.items() if key not in _LABEL_KEYS}
        labels = next((batch[key] for key in _LABEL_KEYS if key in batch), None)
        return next(iter(inputs.values())) if len(inputs) == 1 else inputs, labels
    if isinstance(batch, list | tuple):
        return batch[0], batch[1] if len(batch) > 1 else None
    return batch, None


def _moved(inputs: Any, model: nn.Module, device: torch.device) -> Any:
    if isinstance(inputs, Mapping):
        return {key: _moved(value, model, device) for key, value in inputs.items()}
    if not isinstance(inputs, torch.Tensor):
        return inputs
    weights = next((parameter for parameter in model.parameters() if parameter.is_floating_point()), None)
    dtype = weights.dtype if weights is not None and inputs.is_floating_point() else inputs.dtype
    return inputs.to(device=device, dtype=dtype)


def _small_images(inputs: Any) -> np.ndarray | None:
    if not isinstance(inputs, torch.Tensor) or inputs.ndim != 4 or inputs.shape[1] not in (1, 3):
        return None
    images = inputs.float()
    shrink = LONGEST_SIDE / max(images.shape[2:])
    if shrink < 1:
        images = nn.functional.adaptive_avg_pool2d(
            images, (max(1, int(images.shape[2] * shrink)), max(1, int(images.shape[3] * shrink)))
        )
    return images.permute(0, 2, 3, 1).to(device="cpu", dtype=torch.float16, copy=True).numpy()


def _are_probabilities(output: np.ndarray) -> bool:
    """Whether the network ends in a softmax or a sigmoid."""
    rows = output.reshape(len(output), -1)
    inside = bool(rows.min() >= 0 and rows.max() <= 1)
    return inside and (rows.shape[1] == 1 or bool(np.allclose(rows.sum(axis=1, dtype=np.float64), 1, atol=1e-2)))
