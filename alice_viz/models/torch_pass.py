"""A torch module and its data in, its outputs and layers out, in one forward pass."""

import logging
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from alice_viz.data.checking import as_array
from alice_viz.data.tasks import REGRESSION
from alice_viz.data.thumbnails import LONGEST_SIDE
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.execution.progress import tracked
from alice_viz.execution.scratch import GrowingArray
from alice_viz.models.base import RECIPE, ModelOptions, Outputs, are_probabilities
from alice_viz.models.torch_batches import Call, batches_of, unpacker
from alice_viz.models.torch_exported import Exported, graph_ends_in_sigmoid, plain_module
from alice_viz.models.torch_reader import LayerReader

_TURNS: WeakKeyDictionary[nn.Module, AbstractContextManager[Any]] = WeakKeyDictionary()

logger = logging.getLogger(__name__)


def torch_pass(
    module: nn.Module,
    data: Any,
    layers: Sequence[str] | None,
    options: ModelOptions,
    *,
    thumbnails: bool = True,
    labels_apart: bool = False,
    mirrored: bool = False,
) -> Outputs:
    """Run a network on a torch Dataset, a DataLoader, a tensor or an array."""
    model, loader, unpack = plain_module(module), batches_of(data, options.batch_size), None
    outputs, images, labels, shapes = GrowingArray(), GrowingArray(), [], set()
    amounts = options.task == REGRESSION
    with _turn(module), _evaluating(model, options.device) as target, ExitStack() as hooks:
        reader = LayerReader(model, layers, hooks, options.recipe)
        for batch in tracked(loader, "Reading layers", "batch"):
            unpack = unpack or unpacker(
                model.graph if isinstance(model, Exported) else model, batch, labels_apart=labels_apart, amounts=amounts
            )
            call, batch_labels = unpack(batch)
            call = call.mapped(lambda values: values.flip(3) if values.ndim == 4 else values) if mirrored else call
            small = _small_images(call.first) if thumbnails else None
            shapes.add(None if small is None else small.shape[1:])
            if small is not None and len(shapes) == 1:
                images.add(small)
            labels.append(batch_labels)
            outputs.add(reader.run(_moved(call, model, target)))
    if not outputs:
        raise InputError("The data has no rows. Give at least one input.")
    if layers is None and not reader.layers:
        logger.warning(
            "No layer of the model can be read, as in a TorchScript or exported one, so its outputs stand in for them. "
            "For a better score and map, give the torch module that it was made from."
        )
    output = outputs.array()
    is_softmax = not amounts and are_probabilities(
        output, raw=reader.last_step["raw"], sigmoid=reader.last_step["sigmoid"] or graph_ends_in_sigmoid(model)
    )
    return Outputs(
        probabilities=output if is_softmax else None,
        logits=None if is_softmax or amounts else output,
        values=output if amounts else None,
        layers={name: values.array() for name, values in reader.layers.items()},
        labels=None if labels[0] is None else np.concatenate([as_array("labels", part) for part in labels]),
        images=images.array() if images and len(shapes) == 1 else None,
        label_classes=getattr(getattr(data, "dataset", data), "classes", None),
    )


def trace_layers(module: nn.Module, example: Any) -> list[tuple[str, str, int, bool]]:
    """Each layer that can be read: its name, its module's type, its pooled width, and whether it is a default."""
    model, call = plain_module(module), Call((), example) if isinstance(example, Mapping) else Call((example,))
    with _turn(module), _evaluating(model, "cpu") as target, ExitStack() as hooks:
        trace = LayerReader(model, None, hooks, RECIPE).trace(_moved(call, model, target))[0]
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


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """By default cuDNN convolves in TF32, whose ten bits would set a GPU's scores apart from a CPU's."""
    try:
        is_coarse = device.type == "cuda" and torch.backends.cudnn.allow_tf32
    except RuntimeError:  # the caller has chosen a precision for each kind of layer, and that stands
        is_coarse = False
    if not is_coarse:
        yield
        return
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = True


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
        # Compiled parts call no hooks. Where nothing has been compiled, the compiler is not even imported.
        eager = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
        with torch.no_grad(), eager, full_precision(target):
            yield target if len(homes) <= 1 else home
    finally:
        if move:
            model.to(home)
        for module, training in modes:
            module.training = training


def _moved(call: Call, model: nn.Module, device: torch.device) -> Call:
    """Lengths stay where they are, as packing takes them on the CPU."""
    weights = next((parameter for parameter in model.parameters() if parameter.is_floating_point()), None)

    def moved(values: torch.Tensor) -> torch.Tensor:
        if values.is_floating_point():
            return values.to(device=device, dtype=values.dtype if weights is None else weights.dtype)
        return values if values.ndim == 1 and values is not call.first and _packs(model) else values.to(device)

    return call.mapped(moved)


def _packs(model: nn.Module) -> bool:
    return any(isinstance(module, nn.RNNBase) for module in model.modules())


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
