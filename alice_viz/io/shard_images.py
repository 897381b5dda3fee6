"""Images that stay in their array shards until a worker asks for them."""

import uuid
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from alice_viz.data.dataset import Images
from alice_viz.data.image_sources import ImageSource, InArray
from alice_viz.data.thumbnails import channels_last
from alice_viz.execution.cluster import out_of_sight


@dataclass(frozen=True)
class InShards(ImageSource):
    """Each image's place among the ``paths``, its row there, and the ``shape`` of all.

    A worker keeps the shard that it has last read under the ``token``.
    """

    paths: Sequence[Path]
    shards: np.ndarray
    rows: np.ndarray
    shape: tuple[int, ...]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @staticmethod
    def joined(parts: Sequence["InShards"]) -> "InShards":
        """Of parts that have one shard each."""
        shards = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        rows = np.concatenate([part.rows for part in parts])
        return InShards([part.paths[0] for part in parts], shards, rows, parts[0].shape)

    def image(self, position: int) -> Image.Image:
        return Image.fromarray(self._pixels(position))

    def at_hand(self) -> InArray:
        return InArray(np.stack([self._pixels(position) for position in range(len(self.rows))]))

    def _pixels(self, position: int) -> np.ndarray:
        """A copy, as a view would keep its whole shard in memory."""
        return _images_of(self.paths[self.shards[position]], self.token)[self.rows[position]].copy()

    def part(self, positions: np.ndarray) -> "InShards":
        used, shards = np.unique(self.shards[positions], return_inverse=True)
        return replace(self, paths=[self.paths[shard] for shard in used], shards=shards, rows=self.rows[positions])


def left_in_shard(images: Images, path: Path) -> Images:
    """Only bytes can be left, as other values are stretched by those of all shards together."""
    if images.array is None or images.array.dtype != np.uint8:
        return images
    rows = np.arange(len(images.array))
    return replace(images, source=InShards([path], np.zeros_like(rows), rows, images.array.shape[1:]))


@lru_cache(maxsize=1)
def _images_of(path: Path, token: str) -> np.ndarray:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return channels_last(arrays[{key.strip().lower(): key for key in arrays}["images"]])
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile):
        raise out_of_sight(path) from None
