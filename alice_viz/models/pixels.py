"""Images at one size, for the models that are trained here."""

import numpy as np
from PIL import Image

from alice_viz.data.dataset import Images
from alice_viz.data.image_sources import ImageSource
from alice_viz.execution.blocks import assembled
from alice_viz.execution.cluster import on_cluster

_IMAGES_AT_ONCE = 256


def pixels(source: Images, shape: tuple[int, int, str]) -> np.ndarray:
    """n × height × width [× 3] bytes. With a cluster, its workers read the images."""
    rows = np.arange(len(source.positions))
    parts = np.split(rows, range(_IMAGES_AT_ONCE, len(rows), _IMAGES_AT_ONCE))
    return assembled(on_cluster(_resized, shape, ((source.source_of(part), len(part)) for part in parts)), len(rows))


def _resized(shape: tuple[int, int, str], some: tuple[ImageSource, int]) -> np.ndarray:
    source, count = some
    images = (source.image(row).convert(shape[2]) for row in range(count))
    return np.stack([np.asarray(image.resize(shape[:2], Image.Resampling.BILINEAR)) for image in images])


def image_shape(source: Images, longest: int) -> tuple[int, int, str]:
    height, width = source.thumbnails.shape[1:3]
    return min(width, longest), min(height, longest), "L" if source.thumbnails.ndim == 3 else "RGB"
