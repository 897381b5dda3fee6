"""Images in folders, zips and arrays. A zip is read in place and never unpacked, so it can write nothing."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from alice_viz.data import limits
from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.thumbnails import LONGEST_SIDE, as_bytes, channels_last, thumbnails
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import tracked
from alice_viz.io.image_files import Ranges, decode_image, read_image, usual_range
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
_MOST_LISTED = 50
_ROOT: ContextVar[Path | None] = ContextVar("image root", default=None)


def array_images(images: np.ndarray) -> Images:
    """Images from n × H × W [× C] numbers."""
    small, images = thumbnails(images), channels_last(images)
    pixels = images if images.dtype == np.uint8 else as_bytes(images)
    return Images(lambda row: Image.fromarray(pixels[row]), small, np.arange(len(images)), images)


def is_image_folder(file: Signature) -> bool:
    return file.path.is_dir() or file.members is not None or file.ending == ".zip"


def read_image_folder(source: Signature, wanted: Wanted) -> Dataset:
    """A folder or zip with a folder for each class, or with loose, unlabelled images."""
    path = source.path
    if path.is_dir():
        names = sorted(file.relative_to(path).as_posix() for file in _files_under(path))
        return _rows(str(path), names, lambda name: _read(path / name), wanted.image_ranges)
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()) if path.stat().st_size < 2**26 else path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise InputError("It is a damaged zip file. Make it again, or give the folder itself.") from None
    limits.unpacked_at_most(archive, limits.UNPACKED_BYTES, "Give a sample of the images.")
    members = {_member_name(member): member for member in archive.infolist() if not member.is_dir()}
    if any(member.flag_bits & 1 for member in members.values()):
        raise InputError("It is protected by a password. Make a zip without one.")

    def read(name: str) -> bytes:
        if members[name].file_size > limits.IMAGE_BYTES:
            raise InputError(f"over the limit of {limits.IMAGE_BYTES // 2**20} MB")
        return archive.read(members[name])

    return _rows(str(path), sorted(name for name in members if not name.endswith("/")), read, wanted.image_ranges)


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

    def read(row: int) -> bytes:
        name = sources[row]
        if isinstance(name, bytes):
            return name
        file = folder / name if (folder / name).exists() else folder / name.replace("\\", "/")
        if root is not None and not file.resolve().is_relative_to(root.resolve()):
            raise InputError("outside the folder that may be read")
        return _read(file)

    return _decoded(
        [name if isinstance(name, str) and name else f"row {row}" for row, name in enumerate(sources)], read, ranges
    )


def _files_under(folder: Path, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """Linked folders are followed, as datasets are often put together from links, but never in a circle."""
    seen, files = seen | {folder.resolve()}, []
    for entry in folder.iterdir():
        if not entry.is_dir():
            files.append(entry)
        elif entry.resolve() not in seen:
            files += _files_under(entry, seen)
        limits.at_most(len(files), limits.IMAGES, "files", "Give a sample of the images.")
    return files


def _read(file: Path) -> bytes:
    if not file.is_file():
        raise InputError("not found")
    if file.stat().st_size > limits.IMAGE_BYTES:
        raise InputError(f"over the limit of {limits.IMAGE_BYTES // 2**20} MB")
    return file.read_bytes()


def _member_name(member: zipfile.ZipInfo) -> str:
    """Windows writes backslashes, and macOS writes UTF-8 without saying so."""
    name = member.filename.replace("\\", "/")
    try:
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _rows(source: str, names: list[str], read: Callable[[str], bytes], ranges: Ranges) -> Dataset:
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
    decoded, readable, notes = _decoded(images, lambda row: read(images[row]), ranges)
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


def _decoded(names: Sequence[str], read: Callable[[int], bytes], known: Ranges) -> tuple[Images, np.ndarray, list[str]]:
    """Decode every image once, so that an unreadable one is found before the model runs.

    All deep images of a kind share one range, or a dark one would look as bright as the rest.
    """
    side = LONGEST_SIDE if len(names) <= 30_000 else LONGEST_SIDE // 2
    small: dict[int, Image.Image | None] = {}
    failures, extremes = [], defaultdict[str, list[float]](list)
    for row, name in enumerate(tracked(names, "Reading images", "image")):
        try:
            image, kind = read_image(read(row))
        except Exception as error:  # Pillow and zipfile raise many kinds
            failures.append(f"{name} ({error if isinstance(error, InputError) else 'damaged, or no image'})")
            continue
        if isinstance(image, np.ndarray):
            extremes[str(kind)] += [image.min(), image.max()]
        small[row] = None if isinstance(image, np.ndarray) else _shrunk(image, side)
    if not small:
        raise InputError(f"None of its images can be read: {listed(failures, 3)}. Check the files and their paths.")
    ranges = {
        kind: known.get(kind) or usual_range(kind, float(min(ends)), float(max(ends)))
        for kind, ends in extremes.items()
    }

    def load(row: int) -> Image.Image:
        return decode_image(read(row), ranges)

    shown = [image or _shrunk(load(row), side) for row, image in small.items()]
    size = max(image.width for image in shown), max(image.height for image in shown)
    mode = "L" if all(image.mode == "L" for image in shown) else "RGB"
    stacked = np.stack([np.asarray(ImageOps.pad(image.convert(mode), size, color="grey")) for image in shown])
    notes = [f"{counted(len(failures), 'unreadable image')} left out: {listed(failures, _MOST_LISTED)}."] * bool(
        failures
    )
    for kind, (low, high) in ranges.items():
        if kind in known and max(extremes[kind]) > 2 * high - low:
            notes.append(f"Its images of {kind} reach {max(extremes[kind]):g}, and are cut at the run's own {high:g}.")
        elif kind not in known and (low, high) not in ((0, 1), (0, 65535)):
            notes.append(f"In its images of {kind}, {low:g} is taken for black and {high:g} for white.")
    readable = np.array(list(small))
    return Images(load, stacked, readable, ranges=ranges), readable, notes


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    image.thumbnail((side, side))
    return image
