"""A model's pass over many rows, a block at a time: here, or on a cluster's workers."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import unheard
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.scratch import GrowingArray
from alice_viz.execution.workers import CLUSTER, on_workers
from alice_viz.models.adapters import load_model
from alice_viz.models.base import Model, ModelOptions, Outputs
from alice_viz.models.trained import restore

BLOCK_ROWS, BLOCK_IMAGES = 8192, 256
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
        return PortableModel(spec, model.classes or (), model.files, options, model.digest())

    def loaded(self) -> Model:
        """Each thread keeps a copy of its own, or they would have to take turns with it."""
        if getattr(_loaded, "token", None) != self.token:
            try:
                with unheard():
                    model = self._load()
            except InputError as error:
                raise InputError(f"On a worker, {error} Every machine must have the model at the same path.") from None
            if model.digest() != self.digest:
                raise InputError(f"A worker's {self.name} has other weights than this one. Share the same model.")
            _loaded.token, _loaded.model = self.token, model
        return _loaded.model

    def _load(self) -> Model:
        return restore(self.name, self.classes, self.files) if self.files else load_model(self.name, self.options)


@telling_of_memory()
def run_model(model: Model, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
    """`Model.run`, in bounded memory. A caller's own object runs here."""
    if layers is not None and not rows.is_log:
        layers = [name for name in layers if name not in rows.embeddings]
    try:
        if rows.native is not None:
            return model.run(rows, layers)
        if CLUSTER.get() and not model.native:
            return _gathered(on_workers(_model_pass, (PortableModel.of(model), layers), map(_portable, _blocks(rows))))
        if len(rows) > WHOLE_UP_TO and not rows.images:
            return _gathered(model.run(block, layers) for block in _blocks(rows))
        return model.run(rows, layers)
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None


def _blocks(rows: Dataset) -> Iterator[Dataset]:
    step = BLOCK_IMAGES if rows.images else BLOCK_ROWS
    return (rows.take(np.arange(start, min(start + step, len(rows)))) for start in range(0, len(rows), step))


def _portable(block: Dataset) -> Dataset:
    return replace(block, images=block.images and block.images.portable())


def _model_pass(shared: tuple[PortableModel, Sequence[str] | None], rows: Dataset) -> Outputs:
    model, layers = shared
    images = rows.images and replace(rows.images, source=rows.images.source.at_hand())
    return model.loaded().run(replace(rows, images=images), layers)


def _gathered(blocks: Iterable[Outputs]) -> Outputs:
    arrays: dict[str, GrowingArray] = defaultdict(GrowingArray)
    layers: dict[str, GrowingArray] = defaultdict(GrowingArray)
    for block in blocks:
        for name in ("probabilities", "logits", "values", "predictions", "answers", "top_probability"):
            if (values := getattr(block, name)) is not None:
                arrays[name].add(values)
        if "probabilities" in arrays and "logits" in arrays and (block.logits is None or block.probabilities is None):
            raise InputError(
                "The model gives logits for some rows and probabilities for others. Make it give one kind."
            )
        for name, values in block.layers.items():
            layers[name].add(values)
    whole: dict[str, Any] = {name: values.array() for name, values in arrays.items()}
    return Outputs(
        **whole,
        layers={name: values.array() for name, values in layers.items()},
        inputs=block.inputs,
        threshold=block.threshold,
    )
