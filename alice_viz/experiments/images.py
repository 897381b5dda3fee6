"""The experiments' images: array files in a folder, or torchvision's datasets."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.holdout import assign
from alice_viz.data.labels import match
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.io.named_datasets import dataset_named, dataset_rows
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles

SIDE = 32
TITLES = {"cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "svhn": "SVHN", "mnist": "MNIST"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Images:
    """n × 32 × 32 × 3 bytes, with positions in ``classes``."""

    title: str
    pixels: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Images":
        return replace(self, pixels=self.pixels[rows], labels=self.labels[rows])

    def part(self, share: float, seed: int) -> np.ndarray:
        """Marks this share of each class."""
        return assign(self.labels, np.arange(len(self)), (share, 1 - share), seed) == 0

    def at_most(self, count: int | None) -> "Images":
        return self if count is None or count >= len(self) else self.take(self.part(count / len(self), 0))


class ImageSets:
    """With a ``folder``, its files DATASET_PART.npz. Without one, or with ``download``, torchvision's copies."""

    def __init__(self, folder: Path | None, *, download: bool) -> None:
        if folder is not None and not folder.is_dir():
            raise InputError(f"{folder} is no folder. Give --data one that holds files such as cifar10_train.npz.")
        self._folder, self._download = folder, download or folder is None
        self.digests: dict[str, str] = {}

    def has(self, dataset: str, part: str) -> bool:
        return self._download or self._file(dataset, part) is not None

    def read(self, dataset: str, part: str, classes: tuple[str, ...] | None = None) -> Images:
        """``classes`` gives the labels another file's order."""
        rows = self._rows(dataset, part)
        pixels = rows.images.thumbnails if rows.images else np.empty(0)
        if rows.labels is None or pixels.shape[1:] not in ((SIDE, SIDE, 3), (SIDE, SIDE), (28, 28)):
            raise InputError(
                f"{rows.source} should hold 'images' of {SIDE} × {SIDE} × 3 and their 'labels'. Save both."
            )
        if pixels.ndim == 3:
            margin = (SIDE - pixels.shape[1]) // 2
            pixels = np.pad(pixels, ((0, 0), (margin, margin), (margin, margin)))[..., None].repeat(3, axis=3)
        classes = classes or rows.classes or tuple(sorted(set(rows.labels), key=lambda name: (len(name), name)))
        labels = match(rows.labels, classes)[0]
        if labels.min() < 0:
            raise InputError(f"{rows.source} has rows with no label, or one that the training file lacks. Remove them.")
        self.digests[f"{dataset}_{part}"] = digest(pixels, labels)[:16]
        return Images(TITLES[dataset], pixels, labels, classes)

    def _rows(self, dataset: str, part: str) -> Dataset:
        if self._download:
            named = dataset_named(dataset)
            assert named is not None
            try:
                return dataset_rows(named[0], part, self._folder)
            except InputError as error:
                raise InputError(f"{error} The small size also reads array files from --data DIR.") from None
        path = self._file(dataset, part)
        if path is None:
            raise InputError(
                f"{self._folder} has no {dataset}_{part}.npz. Put one there with 'images' and 'labels', "
                "or leave --data out to download it."
            )
        rows = read_data(path, ColumnRoles(), prefer_images=True)
        if not isinstance(rows, Dataset):
            raise InputError(f"{path} has no 'images'. Save them beside their 'labels'.")
        return rows

    def _file(self, dataset: str, part: str) -> Path | None:
        assert self._folder is not None
        places = (folder / f"{dataset}_{part}.npz" for folder in (self._folder, self._folder / "images"))
        return next((path for path in places if path.is_file()), None)
