"""Rows as a user brings them, before any model has seen them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz.data.holdout import row_keys
from alice_viz.data.split import Split

LONGEST_STORED_TEXT = 1000


@dataclass(frozen=True)
class Images:
    """Images that are decoded when asked for. ``array`` is set where they came as one."""

    load: Callable[[int], Image.Image]
    thumbnails: np.ndarray
    positions: np.ndarray
    array: np.ndarray | None = None

    def image(self, row: int) -> Image.Image:
        return self.load(int(self.positions[row]))


@dataclass(frozen=True, eq=False)
class Dataset:
    """``columns`` holds numbers, or text as objects with "" where it is missing. ``inputs`` are for the model.

    ``outputs`` has a table's own probabilities by class, and ``classes`` the order of a dataset's classes.
    ``parts`` says "train", "validation" or "test" where a folder was laid out so.
    """

    source: str
    positions: np.ndarray
    labels: np.ndarray | None = None
    ids: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    pictures: Images | None = None
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    predictions: np.ndarray | None = None
    classes: tuple[str, ...] | None = None
    parts: np.ndarray | None = None
    target: str | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray) -> "Dataset":
        arrays = ("positions", "labels", "ids", "predictions", "parts")
        pictures = self.pictures
        return replace(
            self,
            columns={name: values[chosen] for name, values in self.columns.items()},
            outputs={name: values[chosen] for name, values in self.outputs.items()},
            pictures=pictures
            and replace(pictures, thumbnails=pictures.thumbnails[chosen], positions=pictures.positions[chosen]),
            notes=(),
            **{name: getattr(self, name)[chosen] for name in arrays if getattr(self, name) is not None},
        )

    def keys(self) -> np.ndarray:
        """A digest of each row's input."""
        if self.pictures:
            return row_keys(self.pictures.thumbnails)
        return pd.util.hash_pandas_object(self.frame(self.inputs), index=False).to_numpy()

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """Some columns as pandas would have read them, with NaN for missing text."""
        columns = {name: self.columns[name] for name in names}
        return pd.DataFrame(
            {name: np.where(v == "", np.nan, v) if v.dtype == object else v for name, v in columns.items()}
        )

    def split(self, inputs: Sequence[str] = (), **arrays: Any) -> Split:
        """These rows with a model's outputs and layers. ``inputs`` are the columns that it read."""
        meta = {
            name: np.array([text[:LONGEST_STORED_TEXT] for text in values], dtype=str)
            if values.dtype == object
            else values
            for name, values in self.columns.items()
        }
        images = self.pictures and self.pictures.thumbnails
        checked = Split.from_arrays(**arrays, labels=self.labels, ids=self.ids, meta=meta, images=images)
        return replace(checked, source=self.source, source_rows=self.positions, inputs=tuple(inputs))
