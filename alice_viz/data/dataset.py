"""Rows as a user brings them, before any model has seen them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz.data.holdout import row_keys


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

    ``native`` is a Python caller's input that only their model can read, such as a DataLoader. Such rows have no
    ``positions``. ``original`` is a caller's data frame, whose columns their model gets in the caller's own types.
    """

    source: str
    positions: np.ndarray
    labels: np.ndarray | None = None
    ids: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    images: Images | None = None
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    predictions: np.ndarray | None = None
    classes: tuple[str, ...] | None = None
    parts: np.ndarray | None = None
    target: str | None = None
    notes: tuple[str, ...] = ()
    native: Any = None
    original: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray) -> "Dataset":
        arrays = ("positions", "labels", "ids", "predictions", "parts")
        images = self.images
        return replace(
            self,
            columns={name: values[chosen] for name, values in self.columns.items()},
            outputs={name: values[chosen] for name, values in self.outputs.items()},
            images=images and replace(images, thumbnails=images.thumbnails[chosen], positions=images.positions[chosen]),
            original=None if self.original is None else self.original.iloc[chosen],
            notes=(),
            **{name: getattr(self, name)[chosen] for name in arrays if getattr(self, name) is not None},
        )

    def keys(self) -> np.ndarray:
        """A digest of each row's input."""
        if self.images:
            return row_keys(self.images.thumbnails)
        return pd.util.hash_pandas_object(self.frame(self.inputs), index=False).to_numpy()

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """Some columns as pandas would have read them, with NaN for missing text."""
        columns = {name: self.columns[name] for name in names}
        return pd.DataFrame(
            {name: np.where(v == "", np.nan, v) if v.dtype == object else v for name, v in columns.items()}
        )

    def model_frame(self, names: Sequence[str]) -> pd.DataFrame:
        """Some columns for a user's own model."""
        return self.frame(names) if self.original is None else self.original[list(names)]
