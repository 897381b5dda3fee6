"""`torchvision:NAME`, with a checkpoint of the user's or torchvision's own weights."""

import difflib
from functools import partial
from typing import Any

import torch
import torchvision
from torch import nn

from alice_viz.data.labels import distinct_names
from alice_viz.exceptions import InputError
from alice_viz.io.unsupported import DETECTION
from alice_viz.models.base import ModelOptions, first_line
from alice_viz.models.checkpoints import read_checkpoint, restored
from alice_viz.models.networks import Network, normalisation, plain_preprocessing
from alice_viz.text import listed


def architectures() -> list[str]:
    return list(torchvision.models.list_models(torchvision.models))


def load_torchvision(architecture: str, options: ModelOptions) -> Network:
    architecture = architecture.strip().lower()
    if architecture in torchvision.models.list_models(torchvision.models.detection):
        raise InputError(DETECTION)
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
        module, n_classes = restored(partial(_built, architecture, state, options), state, options.weights)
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
    if getattr(module, "transform_input", False):
        words += "; then transform_input, as for the published weights"
    names = distinct_names(classes) if classes and len(classes) > 1 else None
    return Network(
        f"torchvision:{architecture}",
        module,
        prepare,
        images_only=True,
        options=options,
        classes=names,
        preprocessing=words,
    )


def _built(architecture: str, state: dict[str, torch.Tensor], options: ModelOptions, n_classes: int) -> nn.Module:
    """A checkpoint does not hold `transform_input`. It goes with the published weights and preprocessing."""
    extra: dict[str, Any] = {}
    if architecture in ("googlenet", "inception_v3"):
        published = torchvision.models.get_model_weights(architecture).DEFAULT.transforms()
        is_published = list(options.mean or published.mean) == list(published.mean)
        extra = {"aux_logits": any("aux" in key.lower() for key in state), "init_weights": False}
        extra["transform_input"] = is_published and options.recipe > 1
    return torchvision.models.get_model(architecture, weights=None, num_classes=n_classes, **extra)
