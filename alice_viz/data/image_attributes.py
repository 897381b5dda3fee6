"""What can be measured of an image without a model. It is measured on the thumbnail, so every run can have it."""

import numpy as np

from alice_viz.execution.blocks import rowwise

ATTRIBUTES = ("brightness", "contrast", "sharpness", "noise", "colour")
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def image_attributes(images: np.ndarray) -> dict[str, np.ndarray]:
    """Five columns for n × h × w [× channels] bytes. docs/method.md defines them."""
    measured = rowwise(lambda rows: _measured(images[rows]), len(images), int(np.prod(images.shape[1:])))
    return dict(zip(ATTRIBUTES, measured.astype(np.float64).round(3).T, strict=True))


def _measured(images: np.ndarray) -> np.ndarray:
    if not len(images):
        return np.zeros((0, len(ATTRIBUTES)))
    pixels = images.astype(np.float32) / 255
    grey = pixels if pixels.ndim == 3 else pixels[..., :3] @ _LUMA
    contrast = grey.std(axis=(1, 2))
    sharpness = noise = colour = np.zeros(len(grey))
    if min(grey.shape[1:]) >= 3:
        steps = sum(np.square(np.diff(grey, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2))
        sharpness = np.sqrt(steps / 2) / np.maximum(contrast, 1e-3)
        # Immerkær's (1996) filter has a norm of 6, and the median keeps edges from counting as noise.
        filtered = np.diff(np.diff(grey, 2, axis=1), 2, axis=2)
        noise = np.median(np.abs(filtered), axis=(1, 2)) / (6 * 0.6745)
    if pixels.ndim == 4:
        colour = np.ptp(pixels[..., :3], axis=3).mean(axis=(1, 2))
    return np.column_stack([grey.mean(axis=(1, 2)), contrast, sharpness, noise, colour])
