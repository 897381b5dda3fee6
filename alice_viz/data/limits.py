"""The stated limits on input (docs/formats.md). Input past one is refused before it is read."""

import zipfile

from alice_viz.exceptions import InputError

ROWS = 5_000_000
COLUMNS = 5_000
TEXT_CELLS = 50_000_000
"""In a CSV, Excel or JSON file, whose cells are all held as text while it is read."""
TEXT_BYTES = 2**30
UNPACKED_BYTES = 16 * 2**30
IMAGES = 500_000
PIXELS = 80_000_000
IMAGE_BYTES = 512 * 2**20
MAGNITUDE = 1e100
"""Of a regression's label or prediction. Squares of such numbers are still finite."""
FEATURES = 8_192
"""In one layer. Its covariance has this many squared."""


def at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"It has {count:,} {what}, over the limit of {limit:,}. {remedy}")


def bytes_at_most(size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise InputError(
            f"It holds {size / 2**30:,.1f} GB when unpacked, over the limit of {limit / 2**30:g} GB. {remedy}"
        )


def unpacked_at_most(archive: zipfile.ZipFile, limit: int, remedy: str) -> None:
    """Goes by the sizes that the archive declares. Python reads no member past its declared size."""
    bytes_at_most(sum(member.file_size for member in archive.infolist()), limit, remedy)
