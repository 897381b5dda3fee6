"""`torchvision:NAME`, with a checkpoint of the user's or torchvision's own weights."""

import argparse
import difflib
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import torchvision
from safetensors.torch import load_file
from torch import nn

from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import ModelOptions, first_line
from alice_viz.models.networks import Network, normalisation, plain_preprocessing
from alice_viz.text import listed

_WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "model_state", "weights", "module")


def architectures() -> list[str]:
    return list(torchvision.models.list_models(torchvision.models))


def load_torchvision(architecture: str, options: ModelOptions) -> Network:
    architecture = architecture.strip().lower()
    if architecture not in architectures():
        near = difflib.get_close_matches(architecture, architectures(), 5, 0.4) or ["resnet18", "resnet50"]
        raise InputError(f"torchvision has no classifier of that name. Choose one such as: {listed(near)}.")
    published = torchvision.models.get_model_weights(architecture).DEFAULT
    if options.weights is None:
        try:
            module, classes = (
                torchvision.models.get_model(architecture, weights=published),
                published.meta["categories"],
            )
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"Its weights could not be downloaded ({first_line(error)}). Give a checkpoint with --weights."
            ) from None
    else:
        state, classes = read_checkpoint(options.weights)
        module, n_classes = _restored(architecture, state, options.weights)
        classes = classes or (published.meta["categories"] if n_classes == len(published.meta["categories"]) else None)

    own = published.transforms()
    if options.image_size:
        prepare, words = plain_preprocessing(options, own.mean, own.std)
    else:
        prepare = own
        own.mean, own.std = list(options.mean or own.mean), list(options.std or own.std)
        words = (
            f"resize to {own.resize_size[0]}, crop the centre {own.crop_size[0]}; {normalisation(own.mean, own.std)}"
        )
    names = distinct_names(classes) if classes else None
    return Network(
        f"torchvision:{architecture}",
        module,
        prepare,
        images_only=True,
        options=options,
        classes=names,
        preprocessing=words,
    )


def read_checkpoint(path: Path) -> tuple[dict[str, torch.Tensor], list[Any] | None]:
    """The tensors, out of whatever wraps them, and the class names if the checkpoint has any. No code is run."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Give --weights a .safetensors, .pt or .pth file.")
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


def _restored(architecture: str, state: dict[str, torch.Tensor], path: Path) -> tuple[nn.Module, int]:
    """The architecture with these weights, and its number of classes, which is read from the head."""
    extra: dict[str, Any] = {}
    if architecture in ("googlenet", "inception_v3"):
        extra = {"aux_logits": any("aux" in key.lower() for key in state), "init_weights": False}

    def build(n_classes: int) -> nn.Module:
        return torchvision.models.get_model(architecture, weights=None, num_classes=n_classes, **extra)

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
