"""Small 8-bit pictures of the inputs."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import assembled, chunks

LONGEST_SIDE = 96


def thumbnails(images: np.ndarray) -> np.ndarray:
    """n × H × W [× C] of any numeric type, as n × h × w [× 3 or 4] bytes.

    Channels may come first. Values that fit neither 0 to 1 nor 0 to 255 are stretched to fill the
    range, channel by channel, which undoes the usual normalisation.
    """
    images = channels_last(images)
    shaped = images.ndim == 3 or (images.ndim == 4 and images.shape[3] in (3, 4))
    if not shaped or images.size == 0 or images.dtype.kind not in "biuf":
        raise InputError(
            f"'images' holds {images.dtype} values of shape {images.shape}. Give numbers of shape "
            "rows × height × width, with 1, 3 or 4 channels last, or leave it out."
        )
    if images.dtype != np.uint8:
        images = as_bytes(images)
    shrink = LONGEST_SIDE / max(images.shape[1:3])
    if shrink >= 1:
        return images
    size = (max(1, round(images.shape[2] * shrink)), max(1, round(images.shape[1] * shrink)))

    def shrunk(rows: slice) -> np.ndarray:
        return np.stack([np.asarray(Image.fromarray(image).resize(size)) for image in images[rows]])

    return assembled(map(shrunk, chunks(len(images), images[0].size)), len(images))


def channels_last(images: np.ndarray) -> np.ndarray:
    """n × H × W for grey images, and n × H × W × C for others."""
    if images.ndim == 4 and images.shape[3] not in (1, 3, 4) and images.shape[1] in (1, 3, 4):
        images = np.moveaxis(images, 1, 3)
    return images[..., 0] if images.ndim == 4 and images.shape[3] == 1 else images


def black_and_white(images: np.ndarray) -> np.ndarray:
    """Those two values, in a row each, for every channel or for all."""
    extremes = np.array([(part.min(axis=(0, 1, 2)), part.max(axis=(0, 1, 2))) for part in _finite(images)])
    low, high = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
    if low.min() >= 0 and (high.max() <= 1 or 64 < high.max() <= 255):
        low, high = 0, 1 if high.max() <= 1 else 255
    return np.array([low, high], dtype=np.float32).reshape(2, -1)


def as_bytes(images: np.ndarray, levels: np.ndarray | None = None) -> np.ndarray:
    """``levels`` are from `black_and_white`, by default of these images."""
    low, high = black_and_white(images) if levels is None else levels
    scale = 255 / np.maximum(high - low, 1e-12)
    parts = (np.rint((part - low) * scale).clip(0, 255).astype(np.uint8) for part in _finite(images))
    return assembled(parts, len(images))


def _finite(images: np.ndarray) -> Iterator[np.ndarray]:
    for rows in chunks(len(images), images[0].size):
        yield np.nan_to_num(images[rows].astype(np.float32), posinf=0, neginf=0)
