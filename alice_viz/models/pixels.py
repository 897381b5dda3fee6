"""Images at one size, for the models that are trained here."""

import numpy as np
from PIL import Image

from alice_viz.data.dataset import Images


def pixels(source: Images, shape: tuple[int, int, str]) -> np.ndarray:
    """n × height × width [× 3] bytes."""
    images = (source.image(row).convert(shape[2]) for row in range(len(source.positions)))
    return np.stack([np.asarray(image.resize(shape[:2], Image.Resampling.BILINEAR)) for image in images])


def image_shape(source: Images, longest: int) -> tuple[int, int, str]:
    height, width = source.thumbnails.shape[1:3]
    return min(width, longest), min(height, longest), "L" if source.thumbnails.ndim == 3 else "RGB"
