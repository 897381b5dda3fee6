"""What a reader of files is. `readers.py` lists them."""

import zipfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from alice_viz.data import limits
from alice_viz.data.dataset import Dataset
from alice_viz.data.schema import Schema
from alice_viz.data.split import Split
from alice_viz.io.table import Table

_ZIP_END_BYTES = 98


@dataclass(frozen=True)
class Signature:
    """What a file's format is told by: its first bytes and, for a whole zip, the names of its members."""

    path: Path
    start: bytes = b""
    members: list[str] | None = None

    @property
    def ending(self) -> str:
        return self.path.suffix.lower()

    @staticmethod
    def of(path: Path) -> "Signature":
        if path.is_dir():
            return Signature(path)
        with path.open("rb") as file:
            start = file.read(8)
            if start.startswith(b"PK"):
                file.seek(max(0, path.stat().st_size - _ZIP_END_BYTES))
                limits.at_most(_members_stated(file.read()), limits.IMAGES, "files", "Give a sample of the images.")
        try:
            with zipfile.ZipFile(path) as archive:
                return Signature(path, start, archive.namelist())
        except (zipfile.BadZipFile, OSError, NotImplementedError, UnicodeDecodeError):
            return Signature(path, start)


def _members_stated(end: bytes) -> int:
    """Only a zip of very many ends with this record, and zipfile would take long to list them."""
    return int.from_bytes(end[32:40], "little") if end.startswith(b"PK\x06\x06") else 0


@dataclass(frozen=True)
class Wanted:
    """What is known before a file is read.

    Attributes
    ----------
    columns : names that help to find a table's header.
    images : asks for a file's images where it has outputs too.
    no_header : the user says that a table has none.
    schema : an earlier table's, by which one without a header is read.
    image_ranges : as in `Images`, from the training rows.
    task : None leaves it to an array file's keys.
    """

    columns: Collection[str] = ()
    images: bool = False
    no_header: bool = False
    schema: Schema | None = None
    image_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    task: str | None = None


@dataclass(frozen=True)
class Reader:
    """``read`` raises InputError for a damaged file. ``endings`` are what the Load page offers."""

    name: str
    endings: tuple[str, ...]
    accepts: Callable[[Signature], bool]
    read: Callable[[Signature, Wanted], Table | Dataset | Split]
    reads_tables: bool = True
