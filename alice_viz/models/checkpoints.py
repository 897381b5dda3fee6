"""A checkpoint's weights, loaded into an architecture. No code is run."""

import argparse
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.text import listed

_WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "model_state", "weights", "module")


def read_checkpoint(path: Path) -> tuple[dict[str, torch.Tensor], list[Any] | None]:
    """The tensors, out of whatever wraps them, and the class names if the checkpoint has any. No code is run."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Give --weights a .safetensors, .pt or .pth file.")
    limits.check_model_file(path)
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        # Training scripts, torchvision's own among them, save their arguments beside the weights.
        with warnings.catch_warnings(action="ignore"), torch.serialization.safe_globals([argparse.Namespace]):
            stored: Any = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch and safetensors raise many kinds
        raise InputError(
            f"{path} is damaged, or holds more than weights, such as a whole pickled model, which is never loaded. "
            "Save it with torch.save(model.state_dict(), path)."
        ) from None
    classes = None
    while isinstance(stored, Mapping):
        if isinstance(numbers := stored.get("class_to_idx"), Mapping):
            classes = sorted(numbers, key=numbers.__getitem__)
        classes = next(
            (list(stored[k]) for k in ("classes", "class_names") if isinstance(stored.get(k), list | tuple)),
            classes,
        )
        inner = next((stored[key] for key in _WRAPPERS if isinstance(stored.get(key), Mapping)), None)
        if inner is None:
            if state := {str(key): value for key, value in stored.items() if isinstance(value, torch.Tensor)}:
                return state, classes
            break
        stored = inner
    raise InputError(f"{path} holds no state dict. Save it with torch.save(model.state_dict(), path).")


def restored(build: Callable[[int], nn.Module], state: dict[str, torch.Tensor], path: Path) -> tuple[nn.Module, int]:
    """What ``build`` makes for a number of classes, with these weights, and that number, as the head has it."""
    two, three = (build(n_classes).state_dict() for n_classes in (2, 3))
    head = [key for key in two if two[key].shape != three[key].shape]
    # Training wrappers leave prefixes such as "module." or "model._orig_mod." on every key.
    first = next(iter(two))
    prefix = min((key.removesuffix(first) for key in state if f".{key}".endswith(f".{first}")), key=len, default="")
    state = {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}
    for key in head:  # a head that was put behind a dropout is called "fc.1.weight"
        stem, _, leaf = key.rpartition(".")
        moved = [other for other in state if re.fullmatch(rf"{re.escape(stem)}\.\d+\.{leaf}", other)]
        if key not in state and len(moved) == 1:
            state[key] = state.pop(moved[0])

    n_classes = len(state[head[-1]]) if head[-1] in state and state[head[-1]].ndim else 2
    limits.check_outputs(1, n_classes)
    module = build(n_classes)
    wanted = {key: value for key, value in module.state_dict().items() if not key.endswith("num_batches_tracked")}
    problems = {
        "lacks": [key for key in wanted if key not in state],
        "has other shapes for": [key for key in wanted if key in state and state[key].shape != wanted[key].shape],
        "also has": [key for key in state if key not in module.state_dict()],
    }
    if found := "; ".join(f"it {what} {listed(keys, 3)}" for what, keys in problems.items() if keys):
        raise InputError(
            f"{path} does not fit: {found}. Name the architecture that it was trained as, or give FILE.py:FUNCTION."
        )
    module.load_state_dict(state, strict=False)
    return module, n_classes
