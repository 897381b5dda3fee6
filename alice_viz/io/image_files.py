"""One image file's bytes, as the 8-bit picture that a viewer would show."""

import io
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.text import in_bytes

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
"""Pillow hands some other formats, such as EPS, to outside programs."""
_SAMPLE_FORMAT, _UNSIGNED = 339, 1

Ranges = Mapping[str, tuple[float, float]]
"""The values that become black and white, for each kind of image of more than 8 bits."""


def is_image(source: bytes | str) -> bool:
    """Whether these bytes start an image's file."""
    try:
        return isinstance(source, bytes) and _opened(source) is not None
    except InputError:  # too large, which is said when it is read
        return True
    except (OSError, ValueError):
        return False


def decode_image(content: bytes, ranges: Ranges) -> Image.Image:
    """The image upright, 8 bits deep, and over white where it is transparent."""
    return in_eight_bits(*read_image(content), ranges)


def read_image(content: bytes) -> tuple[Image.Image | np.ndarray, str | None]:
    """An upright 8-bit image, or the values of a deeper one and its kind."""
    opened = _opened(content)
    is_deep_colour = opened.mode == "RGB" and any(";16" in str(tile.args) for tile in opened.tile)
    is_unsigned = opened.format == "TIFF" and getattr(opened, "tag_v2", {}).get(_SAMPLE_FORMAT, (1,))[0] == _UNSIGNED
    with warnings.catch_warnings(action="ignore"):
        image = ImageOps.exif_transpose(opened)
    if is_deep_colour:  # Pillow keeps the upper 8 bits
        return np.asarray(image) * 257.0, "16 bits"
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        values = values.view(np.uint32) if image.mode == "I" and is_unsigned else values
        kind = {"I": "32 bits", "F": "floats"}.get(image.mode, "16 bits")
        return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0), kind
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L" if image.mode in ("1", "L") else "RGB"), None


def in_eight_bits(image: Image.Image | np.ndarray, kind: str | None, ranges: Ranges) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    assert kind is not None
    low, high = ranges[kind]
    return Image.fromarray(np.rint((image.clip(low, high) - low) * (255 / (high - low))).astype(np.uint8))


def usual_range(kind: str, low: float, high: float) -> tuple[float, float]:
    """The least of the usual ranges that holds these values. A 16-bit file often holds 12 bits."""
    if kind == "floats" and (low < 0 or high < 0.1 or 1.1 < high < 64):
        return min(low, 0), high if high > min(low, 0) else low + 1
    if kind == "floats" and high <= 1.1:
        return 0, 1
    if low < 0:
        return low, max(high, low + 1)
    bits = max(8, int(high).bit_length())
    return 0, 2.0 ** (bits + bits % 2) - 1


def _opened(content: bytes) -> Any:
    Image.init()
    with warnings.catch_warnings(action="ignore"):
        try:
            opened = Image.open(io.BytesIO(content), formats=[name for name in _FORMATS if name in Image.OPEN])
        except Image.DecompressionBombError as error:
            raise _too_large(int(re.findall(r"\d+", str(error))[0])) from None
    if opened.width * opened.height > limits.PIXELS:
        raise _too_large(opened.width * opened.height)
    return opened


def _too_large(pixels: int) -> InputError:
    return InputError(f"{pixels:,} pixels, over the limit of {limits.PIXELS:,}")


def check_image_bytes(size: int) -> None:
    """Of its file."""
    if size > (limit := limits.IMAGE_BYTES):
        raise InputError(f"{limits.size_beside(size, limit)}, over the limit of {in_bytes(limit)}")
