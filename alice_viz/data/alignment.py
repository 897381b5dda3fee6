"""Another split's classes and layers in the training split's order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.data.label_scale import LabelScale
from alice_viz.data.labels import UNLABELLED, class_names, match
from alice_viz.data.split import Split, on_scale
from alice_viz.exceptions import InputError
from alice_viz.text import listed


@dataclass(frozen=True)
class Widths:
    """What `aligned` holds another split's layers and opinions to, and a regression's ranges."""

    layers: dict[str, int]
    opinions: dict[str, int]
    scale: LabelScale | None = None

    @staticmethod
    def of(split: Split) -> "Widths":
        layers, opinions = ({name: v.shape[1] for name, v in group.items()} for group in (split.layers, split.opinions))
        return Widths(layers, opinions, split.scale)


def aligned(split: Split, classes: tuple[str, ...], widths: Widths) -> Split:
    """The split with its classes, layers and opinions in the training split's order, or an error on what differs."""
    remedy = "Make every split with the same model and the same layers."
    if bool(split.scale) != bool(widths.scale):
        own, other = ("regressor", "classifier") if split.scale else ("classifier", "regressor")
        raise InputError(f"{split.source} has a {own}'s output, and the run's other rows a {other}'s. {remedy}")
    if widths.scale:
        split = on_scale(split, widths.scale)
    elif split.classes != classes:
        split = _with_classes(split, classes, remedy)
    layers = _picked(split.layers, widths.layers, f"{split.source}: layer", remedy)
    remedy = "Give every split the same opinion_<name> arrays."
    opinions = _picked(split.opinions, widths.opinions, f"{split.source}: the second opinion", remedy)
    return replace(split, layers=layers, opinions=opinions)


def _picked(
    arrays: Mapping[str, np.ndarray], widths: Mapping[str, int], what: str, remedy: str
) -> dict[str, np.ndarray]:
    for name, width in widths.items():
        if name not in arrays:
            raise InputError(f"{what} {name!r} is missing (it has: {listed(arrays) or 'none'}). {remedy}")
        if arrays[name].shape[1] != width:
            raise InputError(
                f"{what} {name!r} has {arrays[name].shape[1]} features, but {width} in the training rows. {remedy}"
            )
    return {name: arrays[name] for name in widths}


def _with_classes(split: Split, classes: tuple[str, ...], remedy: str) -> Split:
    if split.classes == class_names(None, len(classes)) and set(split.classes) != set(classes):
        # This file names no classes, so its columns are taken to be the training file's.
        if (split.labels == UNLABELLED).all():
            return replace(split, classes=classes)
        labels, label_names = match(split.label_names, classes)
        return replace(split, classes=classes, labels=labels, label_names=label_names)
    if set(split.classes) != set(classes):
        raise InputError(
            f"{split.source}: its {len(split.classes)} classes ({listed(split.classes)}) are not the "
            f"{len(classes)} of the training rows ({listed(classes)}). {remedy}"
        )
    order = np.array([split.classes.index(name) for name in classes])
    new_column = np.argsort(order).astype(np.int32)
    return replace(
        split,
        classes=classes,
        probabilities=split.probabilities[:, order],
        logits=None if split.logits is None else split.logits[:, order],
        predictions=new_column[split.predictions],
        labels=np.where(split.labels >= 0, new_column[np.maximum(split.labels, 0)], split.labels),
    )
