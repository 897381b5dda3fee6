"""Small 8-bit pictures of the inputs."""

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
    return np.stack([np.asarray(Image.fromarray(image).resize(size)) for image in images])


def channels_last(images: np.ndarray) -> np.ndarray:
    """n × H × W for grey images, and n × H × W × C for others."""
    if images.ndim == 4 and images.shape[3] not in (1, 3, 4) and images.shape[1] in (1, 3, 4):
        images = np.moveaxis(images, 1, 3)
    return images[..., 0] if images.ndim == 4 and images.shape[3] == 1 else images


def as_bytes(images: np.ndarray) -> np.ndarray:
    parts = list(chunks(len(images), images[0].size))

    def finite(rows: slice) -> np.ndarray:
        return np.nan_to_num(images[rows].astype(np.float32), posinf=0, neginf=0)

    low = np.min([finite(rows).min(axis=(0, 1, 2)) for rows in parts], axis=0)
    high = np.max([finite(rows).max(axis=(0, 1, 2)) for rows in parts], axis=0)
    if low.min() >= 0 and high.max() <= 1:
        low, high = 0.0, 1.0
    elif low.min() >= 0 and 64 < high.max() <= 255:
        low, high = 0.0, 255.0
    scale = 255 / np.maximum(high - low, 1e-12)
    return assembled((np.rint((finite(rows) - low) * scale).astype(np.uint8) for rows in parts), len(images))
