"""A model's pass over many rows, a block at a time: here, or on a cluster's workers."""

import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.exceptions import InputError
from alice_viz.execution.scratch import GrowingArray
from alice_viz.execution.workers import CLUSTER, on_workers
from alice_viz.io.images import array_images
from alice_viz.models.base import Model, ModelOptions
from alice_viz.models.loading import load_model
from alice_viz.models.trained import restore

BLOCK_ROWS, BLOCK_IMAGES = 8192, 1024
WHOLE_UP_TO = 100_000

_loaded = threading.local()


@dataclass(frozen=True)
class PortableModel:
    """What a worker needs to get the same model: the files of one that was trained here, or else its `--model` text."""

    name: str
    classes: tuple[str, ...]
    files: dict[str, bytes]
    options: ModelOptions
    digest: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @staticmethod
    def of(model: Model) -> "PortableModel":
        spec, options = model.origin or (model.name, ModelOptions())
        # A worker has a working folder of its own.
        file, _, function = spec.rpartition(":")
        if spec.startswith("hf:"):
            spec = f"hf:{Path(spec[3:]).resolve()}" if Path(spec[3:]).is_dir() else spec
        elif model.origin and not spec.startswith("torchvision:"):
            spec = f"{Path(file).resolve()}:{function}" if file.endswith(".py") else str(Path(spec).resolve())
        options = replace(options, weights=options.weights and options.weights.resolve())
        return PortableModel(spec, model.classes or (), model.files, options, model.digest())

    def loaded(self) -> Model:
        """Each thread keeps a copy of its own, as reading a network's layers puts hooks on it."""
        if getattr(_loaded, "token", None) != self.token:
            try:
                model = (
                    restore(self.name, self.classes, self.files) if self.files else load_model(self.name, self.options)
                )
            except InputError as error:
                raise InputError(f"On a worker, {error} Every machine must have the model at the same path.") from None
            if model.digest() != self.digest:
                raise InputError(f"A worker's {self.name} has other weights than this one. Share the same model.")
            _loaded.token, _loaded.model = self.token, model
        return _loaded.model


def model_arrays(model: Model, rows: Dataset, layers: Sequence[str] | None) -> dict[str, Any]:
    """`Model.run`, in bounded memory. Images that lie in files are read here, where their files are."""
    try:
        if CLUSTER.get() and not (rows.pictures and rows.pictures.array is None):
            return _gathered(on_workers(_model_pass, (PortableModel.of(model), layers), _sendable(rows)))
        if len(rows) > WHOLE_UP_TO and not rows.pictures:
            return _gathered(model.run(block, layers) for block in _blocks(rows))
        return model.run(rows, layers)
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None


def _blocks(rows: Dataset) -> Iterator[Dataset]:
    step = BLOCK_IMAGES if rows.pictures else BLOCK_ROWS
    return (rows.take(np.arange(start, min(start + step, len(rows)))) for start in range(0, len(rows), step))


def _sendable(rows: Dataset) -> Iterator[tuple[Dataset, np.ndarray | None]]:
    for block in _blocks(rows):
        pictures = block.pictures
        images = None if pictures is None or pictures.array is None else pictures.array[pictures.positions]
        yield replace(block, pictures=None), images


def _model_pass(
    shared: tuple[PortableModel, Sequence[str] | None], block: tuple[Dataset, np.ndarray | None]
) -> dict[str, Any]:
    (model, layers), (rows, images) = shared, block
    return model.loaded().run(rows if images is None else replace(rows, pictures=array_images(images)), layers)


def _gathered(blocks: Iterable[dict[str, Any]]) -> dict[str, Any]:
    first: dict[str, Any] = {}
    piles: dict[str, GrowingArray] = {}
    layers: dict[str, GrowingArray] = {}
    for block in blocks:
        first = first or block
        if block.keys() != first.keys():
            raise InputError(
                "The model gives logits for some rows and probabilities for others. Make it give one kind."
            )
        for name, values in block.items():
            if isinstance(values, np.ndarray):
                piles.setdefault(name, GrowingArray()).add(values)
        for name, values in block["layers"].items():
            layers.setdefault(name, GrowingArray()).add(values)
    whole: dict[str, Any] = {name: pile.array() for name, pile in piles.items()}
    return first | whole | {"layers": {name: pile.array() for name, pile in layers.items()}}
