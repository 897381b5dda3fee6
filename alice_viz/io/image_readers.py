"""Images that are read from their files when they are asked for, here or on a cluster's worker."""

import io
import uuid
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from alice_viz.data.image_sources import ImageSource
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import out_of_sight
from alice_viz.io.image_files import Ranges, check_image_bytes, decode_image


@dataclass(frozen=True)
class Folder:
    """No file outside ``root`` is read."""

    path: Path
    root: Path | None = None

    def file(self, name: str) -> Path:
        return self.path / name if (self.path / name).exists() else self.path / name.replace("\\", "/")

    def read(self, name: str) -> bytes:
        file = self.file(name)
        if self.root is not None and not file.resolve().is_relative_to(self.root):
            raise InputError("outside the folder that may be read")
        if not file.is_file():
            raise FileNotFoundError
        check_image_bytes(file.stat().st_size)
        return file.read_bytes()


class Archive:
    """A zip. It is read in place and never unpacked, so it can write nothing."""

    def __init__(self, path: Path) -> None:
        self.path, self._token = path.absolute(), uuid.uuid4().hex
        self._opened: tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]] | None = _opened(self.path)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    @property
    def opened(self) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
        """With its files by name."""
        return self._opened or _opened_on_a_worker(self.path, self._token)

    def file(self, name: str) -> Path:
        return self.path

    def read(self, name: str) -> bytes:
        archive, members = self.opened
        check_image_bytes(members[name].file_size)
        return archive.read(members[name])


@dataclass(frozen=True)
class ImageFiles(ImageSource):
    """Each of the ``files`` is a name in the ``place``, or else its content."""

    place: Folder | Archive
    files: Sequence[str | bytes]
    ranges: Ranges = field(default_factory=dict)

    def content(self, position: int) -> bytes:
        file = self.files[position]
        return file if isinstance(file, bytes) else self.place.read(file)

    def image(self, position: int) -> Image.Image:
        try:
            return decode_image(self.content(position), self.ranges)
        except OSError:
            raise out_of_sight(self.place.file(str(self.files[position]))) from None

    def part(self, positions: np.ndarray) -> "ImageFiles":
        return replace(self, files=[self.files[position] for position in positions])


def _opened(path: Path) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()) if path.stat().st_size < 2**26 else path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise InputError("It is a damaged zip file. Make it again, or give the folder itself.") from None
    return archive, {_member_name(member): member for member in archive.infolist() if not member.is_dir()}


@lru_cache(maxsize=1)
def _opened_on_a_worker(path: Path, token: str) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    return _opened(path)


def _member_name(member: zipfile.ZipInfo) -> str:
    """Windows writes backslashes, and macOS writes UTF-8 without saying so."""
    name = member.filename.replace("\\", "/")
    try:
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name
