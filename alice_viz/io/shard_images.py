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
from alice_viz.data.image_sources import ImageSource
from alice_viz.data.thumbnails import channels_last
from alice_viz.execution.cluster import out_of_sight


@dataclass(frozen=True)
class InShards(ImageSource):
    """Each image's place among the ``paths``, and its row there. A worker reads a shard once for each ``token``."""

    paths: Sequence[Path]
    shards: np.ndarray
    rows: np.ndarray
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @staticmethod
    def joined(parts: Sequence["InShards"]) -> "InShards":
        """Of parts that have one shard each."""
        shards = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        return InShards([part.paths[0] for part in parts], shards, np.concatenate([part.rows for part in parts]))

    def image(self, position: int) -> Image.Image:
        return Image.fromarray(_images_of(self.paths[self.shards[position]], self.token)[self.rows[position]])

    def part(self, positions: np.ndarray) -> "InShards":
        used, shards = np.unique(self.shards[positions], return_inverse=True)
        return replace(self, paths=[self.paths[shard] for shard in used], shards=shards, rows=self.rows[positions])


def left_in_shard(images: Images, path: Path) -> Images:
    """Only bytes can be left, as other values are stretched by those of all shards together."""
    if images.array is None or images.array.dtype != np.uint8:
        return images
    rows = np.arange(len(images.array))
    return replace(images, source=InShards([path], np.zeros_like(rows), rows))


@lru_cache(maxsize=1)
def _images_of(path: Path, token: str) -> np.ndarray:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return channels_last(arrays[{key.strip().lower(): key for key in arrays}["images"]])
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile):
        raise out_of_sight(path) from None
