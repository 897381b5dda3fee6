"""Rows as a user brings them, before any model has seen them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz.data.copies import row_keys, table_keys
from alice_viz.data.image_sources import ImageSource, Mirrored
from alice_viz.data.schema import LABEL, Schema
from alice_viz.execution.blocks import gathered


@dataclass(frozen=True)
class Images:
    """Images that are decoded when asked for. Each row has a thumbnail, and a position in the ``source``.

    ``ranges`` has the values that became black and white, for each kind of image of more than 8 bits.
    """

    source: ImageSource
    thumbnails: np.ndarray
    positions: np.ndarray
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def array(self) -> np.ndarray | None:
        return self.source.array

    def image(self, row: int) -> Image.Image:
        return self.source.image(int(self.positions[row]))

    def mirrored(self) -> "Images":
        return replace(self, source=Mirrored(self.source), thumbnails=self.thumbnails[:, :, ::-1])

    def source_of(self, rows: np.ndarray) -> ImageSource:
        """What a worker needs to read the images of some rows."""
        return self.source.part(self.positions[rows])

    def portable(self) -> "Images":
        """With nothing of the source's other images, and with thumbnails that have no pixels."""
        rows = np.arange(len(self.positions))
        return Images(self.source_of(rows), self.thumbnails[:, :0], rows, self.ranges)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with their columns in their roles.

    Attributes
    ----------
    columns : as they are understood: numbers, times, n × d vectors, or text as objects with "" where it is missing.
    inputs : the columns that are for the model.
    cells, texts, opinions : as in a Split.
    original : the columns that had types in their source, as pandas gives them.
    headers : the names that the source gave its columns, where those had to be tidied.
    spellings : a later file's names for columns, where they are not those of the schema.
    hidden : the columns that are not shown or exported, as the ids or the layers stand for them.
    outputs, predictions, top_probability, embeddings : what a log holds. A probability of no stated class is under "".
    classes : the order of a dataset's classes.
    parts : "train", "validation" or "test", where a folder was laid out so.
    native : a Python caller's input that only their model can read, such as a DataLoader. It has no ``positions``.
    mirrored : whether a network is to get the native images flipped from left to right.
    """

    source: str
    positions: np.ndarray
    labels: np.ndarray | None = None
    ids: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    schema: Schema | None = None
    cells: dict[str, np.ndarray] = field(default_factory=dict)
    texts: tuple[str, ...] = ()
    original: dict[str, pd.Series] = field(default_factory=dict)
    headers: dict[str, Any] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    images: Images | None = None
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    predictions: np.ndarray | None = None
    top_probability: np.ndarray | None = None
    embeddings: dict[str, np.ndarray] = field(default_factory=dict)
    opinions: dict[str, np.ndarray] = field(default_factory=dict)
    classes: tuple[str, ...] | None = None
    parts: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    native: Any = None
    mirrored: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def target(self) -> str | None:
        """The label's column."""
        return self.schema.name_of(LABEL) if self.schema else None

    @property
    def offered(self) -> tuple[str, ...]:
        """The columns for a user's own model."""
        return self.schema.offered if self.schema else self.inputs

    @property
    def is_log(self) -> bool:
        """Whether the rows hold a model's outputs."""
        return bool(self.outputs) or self.predictions is not None

    def take(self, chosen: np.ndarray) -> "Dataset":
        """The rows picked by a mask or by indices."""
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        arrays = ("positions", "labels", "ids", "predictions", "top_probability", "parts")
        picked: dict[str, Any] = {n: getattr(self, n)[rows] for n in arrays if getattr(self, n) is not None}
        for group in ("columns", "cells", "outputs", "embeddings", "opinions"):
            picked[group] = {name: gathered(values, rows) for name, values in getattr(self, group).items()}
        if images := self.images:
            images = replace(images, thumbnails=gathered(images.thumbnails, rows), positions=images.positions[rows])
        return replace(
            self,
            images=images,
            original={name: values.iloc[rows] for name, values in self.original.items()},
            notes=(),
            **picked,
        )

    def keys(self) -> np.ndarray:
        """A digest of each row's input."""
        if self.images:
            return row_keys(self.images.thumbnails)
        columns = [self.columns[name] for name in self.inputs] or [self.positions]
        return table_keys([row_keys(values) if values.ndim > 1 else values for values in columns])
