"""Eighteen kinds of corruption at three strengths, for n × 32 × 32 × 3 bytes.

Each family (noise, blur, compression, lighting, geometry, occlusion) has two kinds for developing the
calibrated method and one that is set aside for the final figures.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

Generator = np.random.Generator


def _each(images: np.ndarray, change: Callable[[Image.Image], Image.Image]) -> np.ndarray:
    return np.stack([np.asarray(change(Image.fromarray(image))) for image in images])


def noise(images: np.ndarray, deviation: float, rng: Generator) -> np.ndarray:
    return images + rng.normal(0, deviation, images.shape)


def impulse(images: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    return np.where(rng.random(images.shape) < share, 255 * rng.integers(0, 2, images.shape), images)


def blur(images: np.ndarray, side: float, rng: Generator) -> np.ndarray:
    box, smooth = Image.Resampling.BOX, Image.Resampling.BILINEAR
    return _each(images, lambda image: image.resize((int(side),) * 2, box).resize((32, 32), smooth))


def motion(images: np.ndarray, length: float, rng: Generator) -> np.ndarray:
    return ndimage.uniform_filter1d(images.astype(float), int(length), axis=2)


def jpeg(images: np.ndarray, quality: float, rng: Generator) -> np.ndarray:
    def compress(image: Image.Image) -> Image.Image:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=int(quality))
        return Image.open(file)

    return _each(images, compress)


def pixelate(images: np.ndarray, side: float, rng: Generator) -> np.ndarray:
    box = Image.Resampling.BOX
    return _each(images, lambda image: image.resize((int(side),) * 2, box).resize((32, 32), box))


def contrast(images: np.ndarray, factor: float, rng: Generator) -> np.ndarray:
    mean = images.mean(axis=(1, 2), keepdims=True)
    return mean + factor * (images - mean)


def glare(images: np.ndarray, added: float, rng: Generator) -> np.ndarray:
    return images + float(added)


def rotate(images: np.ndarray, degrees: float, rng: Generator) -> np.ndarray:
    return ndimage.rotate(images.astype(float), degrees, axes=(1, 2), reshape=False, order=1, mode="reflect")


def shear(images: np.ndarray, slope: float, rng: Generator) -> np.ndarray:
    rows = [np.roll(images[:, row], round(slope * (row - 16)), axis=1) for row in range(32)]
    return np.stack(rows, axis=1)


def cutout(images: np.ndarray, side: float, rng: Generator) -> np.ndarray:
    covered = images.copy()
    for image, (top, left) in zip(covered, rng.integers(0, 33 - int(side), (len(images), 2)), strict=True):
        image[top : top + int(side), left : left + int(side)] = 128
    return covered


def bars(images: np.ndarray, count: float, rng: Generator) -> np.ndarray:
    covered = images.copy()
    for image in covered:
        for left in 2 * rng.choice(16, int(count), replace=False):
            image[:, left : left + 2] = 0
    return covered


def tint(images: np.ndarray, amount: float, rng: Generator) -> np.ndarray:
    return images * np.array([1 + amount, 1, 1 - amount])


def sharpen(images: np.ndarray, amount: float, rng: Generator) -> np.ndarray:
    return images + amount * (images - ndimage.gaussian_filter(images.astype(float), (0, 1, 1, 0)))


def posterize(images: np.ndarray, step: float, rng: Generator) -> np.ndarray:
    return (images // int(step) + 0.5) * step


def frame(images: np.ndarray, width: float, rng: Generator) -> np.ndarray:
    edge = int(width)
    return np.pad(images[:, edge:-edge, edge:-edge], ((0, 0), (edge, edge), (edge, edge), (0, 0)), constant_values=255)


def zoom(images: np.ndarray, margin: float, rng: Generator) -> np.ndarray:
    box = (margin, margin, 32 - margin, 32 - margin)
    return _each(images, lambda image: image.resize((32, 32), Image.Resampling.BILINEAR, box))


def ripple(images: np.ndarray, amplitude: float, rng: Generator) -> np.ndarray:
    phases = np.add.outer(np.arange(32), np.arange(32)) * 1.3 + rng.uniform(0, 2 * np.pi, (len(images), 1, 1))
    return images + amplitude * np.sin(phases)[..., None]


Corruption = tuple[Callable[[np.ndarray, float, Generator], np.ndarray], tuple[float, float, float]]

DEVELOPMENT: dict[str, Corruption] = {
    "noise": (noise, (8, 16, 24)),
    "blur": (blur, (24, 16, 12)),
    "jpeg": (jpeg, (60, 25, 10)),
    "contrast": (contrast, (0.4, 0.25, 0.15)),
    "rotate": (rotate, (15, 30, 45)),
    "cutout": (cutout, (10, 16, 20)),
    "tint": (tint, (0.15, 0.4, 0.7)),
    "sharpen": (sharpen, (1, 2.5, 5)),
    "posterize": (posterize, (32, 64, 128)),
    "frame": (frame, (1, 3, 5)),
    "zoom": (zoom, (3, 5, 8)),
    "ripple": (ripple, (4, 8, 16)),
}
SET_ASIDE: dict[str, Corruption] = {
    "impulse": (impulse, (0.01, 0.03, 0.07)),
    "motion": (motion, (3, 5, 7)),
    "pixelate": (pixelate, (26, 20, 14)),
    "glare": (glare, (60, 100, 140)),
    "shear": (shear, (0.3, 0.6, 0.9)),
    "bars": (bars, (1, 2, 4)),
}


def corrupt(images: np.ndarray, kind: str, strength: int) -> np.ndarray:
    """The images under one kind of corruption, at strength 1, 2 or 3."""
    change, amounts = (DEVELOPMENT | SET_ASIDE)[kind]
    changed = change(images, amounts[strength - 1], np.random.default_rng(strength))
    return np.clip(np.rint(changed), 0, 255).astype(np.uint8)
