"""The stated limits on input (docs/formats.md). Input past one is refused before memory is set aside for it."""

import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.text import in_bytes

ROWS = 5_000_000
COLUMNS = 5_000
ARRAY_ROWS = 50_000_000
TEXT_CELLS = 50_000_000
"""In a CSV, Excel or JSON file, whose cells are all held as text while it is read."""
TEXT_BYTES = 2**30
TEXT_COLUMN_BYTES = 4 * 2**30
"""Of one column. NumPy gives every cell four bytes for each character of the longest."""
UNPACKED_BYTES = 16 * 2**30
IMAGES = 500_000
PIXELS = 80_000_000
IMAGE_BYTES = 512 * 2**20
MAGNITUDE = 1e100
"""Of a regression's label or prediction. Squares of such numbers are still finite."""
FEATURES = 8_192
"""In one layer. Its covariance has this many squared."""
CLASSES = 25_000
"""A table of errors has this many squared."""


def at_most(count: int, limit: int, what: str, remedy: str, has: str = "It has") -> None:
    if count > limit:
        raise InputError(f"{has} {count:,} {what}, over the limit of {limit:,}. {remedy}")


def bytes_at_most(size: int, limit: int, remedy: str, holds: str = "It holds {} when unpacked") -> None:
    """The size takes the place of the last ``{}`` in ``holds``."""
    if size > limit:
        before, _, after = holds.rpartition("{}")
        raise InputError(f"{before}{size_beside(size, limit)}{after}, over the limit of {in_bytes(limit)}. {remedy}")


def size_beside(size: int, limit: int) -> str:
    """A size in words that are not rounded into the limit's."""
    apart = (in_bytes(size, digits) for digits in (3, 4, 5) if in_bytes(size, digits) != in_bytes(limit, digits))
    return next(apart, f"{size:,} bytes")


def unpacked_at_most(archive: zipfile.ZipFile, limit: int, remedy: str) -> None:
    """Goes by the sizes that the archive declares. Python reads no member past its declared size."""
    bytes_at_most(sum(member.file_size for member in archive.infolist()), limit, remedy)


def check_model_file(path: Path) -> None:
    """Checkpoints and skops files are zips. One that cannot be read is left to its loader."""
    with suppress(OSError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        bytes_at_most(path.stat().st_size, UNPACKED_BYTES, "Give a smaller model.", "It holds {}")
        with zipfile.ZipFile(path) as archive:
            unpacked_at_most(archive, UNPACKED_BYTES, "Give a smaller model.")


def check_features(key: str, n_features: int, kind: str) -> None:
    at_most(n_features, FEATURES, "features", f"Pool it, or choose another {kind}.", f"'{key}' has")


def check_outputs(n_rows: int, n_classes: int) -> None:
    """Each row gets a probability for each class, however few the file gives."""
    at_most(n_classes, CLASSES, "classes", "Merge some of them.")
    holds = f"The probabilities of {n_rows:,} rows and {n_classes:,} classes take {{}}"
    bytes_at_most(8 * n_rows * n_classes, UNPACKED_BYTES, "Give a sample of the rows.", holds)


def check_texts(texts: Collection[str], n_rows: int, what: str = "A column") -> None:
    """Before ``n_rows`` cells with these values become an array."""
    longest = max(texts, key=len, default="")
    bytes_at_most(
        4 * n_rows * len(longest),
        TEXT_COLUMN_BYTES,
        "Shorten its longest cells, or give fewer rows.",
        f"{what} takes {{}}, as each of its {n_rows:,} cells gets the room of one with {len(longest):,} characters "
        f"({longest[:20].replace('{}', '{ }')!r}…)",
    )


def text_array(texts: list[str], what: str = "A column") -> np.ndarray:
    check_texts(texts, len(texts), what)
    return np.array(texts, dtype=str)
