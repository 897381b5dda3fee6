"""Images in folders, zips and arrays."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from alice_viz.data import limits
from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.image_sources import InArray
from alice_viz.data.thumbnails import LONGEST_SIDE, black_and_white, channels_last, thumbnails
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import assembled, blocks
from alice_viz.execution.cluster import on_cluster, unseen_by_a_worker
from alice_viz.execution.memory import lack_of_memory
from alice_viz.execution.progress import tracked
from alice_viz.execution.scratch import GrowingArray
from alice_viz.execution.workers import CLUSTER
from alice_viz.io.image_files import Ranges, in_eight_bits, read_image, usual_range
from alice_viz.io.image_readers import Archive, Folder, ImageFiles
from alice_viz.io.reader import Signature, Wanted
from alice_viz.text import counted, listed

IMAGE_ENDINGS = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".avif",
)

_PARTS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
_MOST_LISTED, _FILES_AT_ONCE = 50, 128
_ROOT: ContextVar[Path | None] = ContextVar("image root", default=None)


def array_images(images: np.ndarray) -> Images:
    """Images from n × H × W [× C] numbers."""
    small, images = thumbnails(images), channels_last(images)
    levels = None if images.dtype == np.uint8 else black_and_white(images)
    return Images(InArray(images, levels), small, np.arange(len(images)))


def is_image_folder(file: Signature) -> bool:
    return file.path.is_dir() or file.members is not None or file.ending == ".zip"


def read_image_folder(source: Signature, wanted: Wanted) -> Dataset:
    """A folder or zip with a folder for each class, or with loose, unlabelled images."""
    path = source.path
    if path.is_dir():
        names = sorted(file.relative_to(path).as_posix() for file in _files_under(path))
        return _rows(str(path), names, Folder(path.absolute()), wanted.image_ranges)
    place = Archive(path)
    archive, members = place.opened
    limits.unpacked_at_most(archive, limits.UNPACKED_BYTES, "Give a sample of the images.")
    if any(member.flag_bits & 1 for member in members.values()):
        raise InputError("It is protected by a password. Make a zip without one.")
    return _rows(str(path), sorted(name for name in members if not name.endswith("/")), place, wanted.image_ranges)


@contextmanager
def confined_to(root: Path | None) -> Iterator[None]:
    """The image paths in a table must stay inside this folder, as the table has come from a browser."""
    token = _ROOT.set(root)
    try:
        yield
    finally:
        _ROOT.reset(token)


def listed_images(sources: Sequence[str | bytes], folder: Path, ranges: Ranges) -> tuple[Images, np.ndarray, list[str]]:
    """The images that a table holds or has the paths of, which of its rows could be read, and notes."""
    root = _ROOT.get()
    names = [name if isinstance(name, str) and name else f"row {row}" for row, name in enumerate(sources)]
    return _decoded(names, ImageFiles(Folder(folder.absolute(), root and root.resolve()), sources), ranges)


def _files_under(folder: Path, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """Linked folders are followed, as datasets are often put together from links, but never in a circle."""
    seen, files = seen | {folder.resolve()}, []
    for entry in folder.iterdir():
        if not entry.is_dir():
            files.append(entry)
        elif entry.resolve() not in seen:
            files += _files_under(entry, seen)
        limits.at_most(len(files), limits.IMAGES, "files", "Give a sample of the images.", "It has at least")
    return files


def _rows(source: str, names: list[str], place: Folder | Archive, ranges: Ranges) -> Dataset:
    limits.at_most(len(names), limits.IMAGES, "files", "Give a sample of the images.")

    def is_named_as_image(name: str) -> bool:
        hidden = any(part.startswith((".", "__MACOSX")) and part != "." for part in name.split("/"))
        return name.lower().endswith(IMAGE_ENDINGS) and not hidden and not name.startswith("/")

    images, stray = (
        [name for name in names if is_named_as_image(name)],
        [name for name in names if not is_named_as_image(name)],
    )
    if not images:
        raise InputError(
            f"It holds no images ({listed(stray) or 'it is empty'}). Give {listed(IMAGE_ENDINGS[:7])} files, "
            "or a folder of Parquet or array shards."
        )
    decoded, readable, notes = _decoded(images, ImageFiles(place, images), ranges)
    if stray:
        notes.append(f"{counted(len(stray), 'stray file')} left out: {listed(stray, _MOST_LISTED)}.")
    paths = [PurePosixPath(images[row]).parts for row in readable]
    # A zip usually wraps everything in one folder.
    wrappers = []
    while all(len(parts) > 1 for parts in paths) and len({parts[0] for parts in paths}) == 1:
        wrappers.append(paths[0][0])
        paths = [parts[1:] for parts in paths]
    ids = np.array(["/".join(parts) for parts in paths], dtype=object)
    roles = [_PARTS.get(parts[0].lower()) if len(parts) > 1 else None for parts in paths]
    # "train" may also be a class, beside "bus" and "car". Then it holds images and no folders.
    divided = "train" in roles and (
        all(roles) or all(len(parts) > 2 for parts, role in zip(paths, roles, strict=True) if role == "train")
    )
    depth = 1 if divided else 0
    labels = np.array([parts[depth] if len(parts) > depth + 1 else "" for parts in paths], dtype=object)
    if not (labels != "").any() and len(wrappers) > (0 if Path(source).is_dir() else 1):
        notes.append(f"All its images are in one folder, {wrappers[-1]!r}, which is not taken for their label.")
    outside = np.array([divided and role is None for role in roles])
    if outside.any():
        notes.append(f"Left out, being in no train, validation or test folder: {listed(ids[outside], _MOST_LISTED)}.")
    rows = Dataset(
        source=source,
        positions=np.arange(len(paths)),
        labels=labels if (labels != "").any() else None,
        ids=ids,
        images=decoded,
        parts=np.array(roles) if divided else None,
    )
    return replace(rows.take(~outside) if outside.any() else rows, notes=tuple(notes))


@dataclass(frozen=True)
class _Look:
    """An image's thumbnail, or the kind and the extremes of a deep one whose range is open, or why there is neither."""

    thumbnail: np.ndarray | None = None
    deep: tuple[str, float, float] | None = None
    failure: str | None = None
    is_missing: bool = False


def _decoded(names: Sequence[str], files: ImageFiles, known: Ranges) -> tuple[Images, np.ndarray, list[str]]:
    """Decode every image once, so that an unreadable one is found before the model runs.

    All deep images of a kind share one range, or a dark one would look as bright as the rest.
    """
    side = LONGEST_SIDE if len(names) <= 30_000 else LONGEST_SIDE // 2
    failures, extremes, small = [], defaultdict[str, list[float]](list), _Thumbnails()
    deep: list[int] = []
    for row, look in enumerate(_looks(files, np.arange(len(names)), side)):
        if look.thumbnail is not None:
            small.add(row, look.thumbnail)
        elif look.deep:
            extremes[look.deep[0]] += look.deep[1:]
            deep.append(row)
        else:
            if look.is_missing and CLUSTER.get() and _can_be_read(file := files.place.file(str(files.files[row]))):
                raise unseen_by_a_worker(file)
            failures.append(f"{names[row]} ({look.failure})")
    if len(failures) == len(names):
        raise InputError(f"None of its images can be read: {listed(failures, 3)}. Check the files and their paths.")
    ranges = {kind: known.get(kind) or usual_range(kind, min(ends), max(ends)) for kind, ends in extremes.items()}
    files = replace(files, ranges=ranges)
    for row, look in zip(deep, _looks(files, np.array(deep, dtype=int), side), strict=True):
        if look.thumbnail is None:
            raise InputError(f"{names[row]} can no longer be read. Leave it as it is until the work is done.")
        small.add(row, look.thumbnail)
    notes = [f"{counted(len(failures), 'unreadable image')} left out: {listed(failures, _MOST_LISTED)}."] * bool(
        failures
    )
    for kind, (low, high) in ranges.items():
        if kind in known and max(extremes[kind]) > 2 * high - low:
            notes.append(f"Its images of {kind} reach {max(extremes[kind]):g}, and are cut at the run's own {high:g}.")
        elif kind not in known and (low, high) not in ((0, 1), (0, 65535)):
            notes.append(f"In its images of {kind}, {low:g} is taken for black and {high:g} for white.")
    readable, stacked = small.stacked()
    return Images(files, stacked, readable, ranges), readable, notes


def _looks(files: ImageFiles, rows: np.ndarray, side: int) -> Iterator[_Look]:
    starts = tracked(range(0, len(rows), _FILES_AT_ONCE), "Reading images", "batch")
    return chain.from_iterable(
        on_cluster(_read_images, side, (files.part(rows[s : s + _FILES_AT_ONCE]) for s in starts))
    )


def _read_images(side: int, files: ImageFiles) -> list[_Look]:
    return [_look(files, position, side) for position in range(len(files.files))]


def _look(files: ImageFiles, position: int, side: int) -> _Look:
    try:
        image, kind = read_image(files.content(position))
    except FileNotFoundError:
        return _Look(failure="not found", is_missing=True)
    except PermissionError:
        return _Look(failure="no permission to read it", is_missing=True)
    except Exception as error:  # Pillow and zipfile raise many kinds
        if lack_of_memory(error):
            raise
        return _Look(failure=str(error) if isinstance(error, InputError) else "damaged, or no image")
    if isinstance(image, np.ndarray) and kind not in files.ranges:
        return _Look(deep=(str(kind), float(image.min()), float(image.max())))
    image = in_eight_bits(image, kind, files.ranges)
    image.thumbnail((side, side))
    return _Look(np.asarray(image))


def _can_be_read(file: Path) -> bool:
    return os.access(file, os.R_OK) and file.is_file()


class _Thumbnails:
    """Pictures of several sizes, which wait on disk if they are many, until the largest is known."""

    def __init__(self) -> None:
        self._pixels, self._size = GrowingArray(), 0
        self._places: dict[int, tuple[int, tuple[int, ...]]] = {}

    def add(self, row: int, pixels: np.ndarray) -> None:
        self._places[row] = self._size, pixels.shape
        self._pixels.add(pixels.ravel())
        self._size += pixels.size

    def stacked(self) -> tuple[np.ndarray, np.ndarray]:
        """Their rows in order, and their pictures at one size."""
        rows, pixels = np.array(sorted(self._places)), self._pixels.array()
        shapes = {shape for _, shape in self._places.values()}
        size = max(shape[1] for shape in shapes), max(shape[0] for shape in shapes)
        mode = "L" if all(len(shape) == 2 for shape in shapes) else "RGB"

        def padded(row: int) -> np.ndarray:
            start, shape = self._places[row]
            image = Image.fromarray(np.ndarray(shape, np.uint8, pixels, start))
            return np.asarray(ImageOps.pad(image.convert(mode), size, color="grey"))

        parts = (np.stack([padded(row) for row in rows[part]]) for part in blocks(len(rows), size[0] * size[1]))
        return rows, assembled(parts, len(rows))
