"""The array file: one .npz for each split (docs/formats.md). Nothing in it is unpickled."""

import io
import logging
import math
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.data.checking import checked_layer, one_for_each_row
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, match, name_of, names_of
from alice_viz.data.split import Split
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution import scratch
from alice_viz.execution.blocks import chunks
from alice_viz.io.amounts import as_amounts, in_unit
from alice_viz.io.images import array_images
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.recognition import is_regression
from alice_viz.io.unsupported import is_one_hot, refuse_several_labels
from alice_viz.text import listed

_PLAIN_KEYS = ("probabilities", "logits", "predictions", "labels", "labelled", "classes", "ids", "images")
_GROUPS = {"layer": "layers", "opinion": "opinions", "meta": "meta"}
_SMALLER = "Use fewer rows, or leave 'images' out."
_LONGEST_HEADER = 2**14
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    NotImplementedError,
    RuntimeError,
    SyntaxError,
)

logger = logging.getLogger(__name__)


def is_array_file(file: Signature) -> bool:
    if file.path.is_dir():
        return False
    if file.members is None:
        return file.ending in (".npz", ".npy")
    return file.ending == ".npz" or (bool(file.members) and all(name.endswith(".npy") for name in file.members))


def read_arrays(file: Signature, wanted: Wanted) -> Dataset | Split:
    """The Split that the file holds, or its images for a model to read."""
    path = file.path
    arrays = _arguments(path)
    has_scores = "probabilities" in arrays or "logits" in arrays
    if "images" not in arrays or (has_scores and not wanted.images):
        return _split(arrays, path, wanted.task)
    if "predictions" in arrays and not wanted.images and _holds_amounts(arrays, wanted.task):
        return _split(arrays, path, REGRESSION)
    images = array_images(arrays["images"])

    def column(key: str, values: np.ndarray) -> np.ndarray:
        return one_for_each_row(key, values, len(images.positions), "'images'")

    classes = class_names(arrays["classes"], arrays["classes"].size) if "classes" in arrays else None
    labels = None
    if "labels" in arrays:
        given = column("labels", arrays["labels"])
        labels = (match(given, classes)[1] if classes else names_of(given)).astype(object)
        if "labelled" in arrays:
            labels[~column("labelled", arrays["labelled"]).astype(bool)] = ""
    meta = {name: column(f"meta_{name}", values) for name, values in arrays["meta"].items()}
    ids = column("ids", arrays["ids"]) if "ids" in arrays else None
    opinions = {
        name: checked_layer(name, v, len(images.positions), "opinion") for name, v in arrays["opinions"].items()
    }
    return Dataset(str(path), images.positions, labels, ids, meta, images=images, classes=classes, opinions=opinions)


def _split(arguments: dict[str, Any], path: Path, task: str | None) -> Split:
    scores = [key for key in ("probabilities", "logits") if key in arguments]
    if scores and task == REGRESSION:
        raise InputError(
            f"It holds a classifier's {scores[0]!r}, and the task is regression. "
            "Save a regressor's output under the key 'predictions' alone."
        )
    if scores:
        if "labels" in arguments and arguments["labels"].ndim == 2 and not is_one_hot(arguments["labels"]):
            refuse_several_labels(arguments["labels"])
        return replace(Split.from_arrays(**arguments), source=str(path))
    if not _holds_amounts(arguments, task):
        remedy = "" if task else " If 'predictions' are a regressor's amounts, give --task regression."
        raise InputError(f"The model's output is missing. Save it under the key 'probabilities' or 'logits'.{remedy}")
    unit = ""
    if "labels" in arguments and arguments["labels"].dtype.kind in "US":
        arguments["labels"], unit = as_amounts(arguments["labels"])
    return replace(in_unit(Split.from_arrays(**arguments, task=REGRESSION), unit), source=str(path))


def _holds_amounts(arguments: dict[str, Any], task: str | None) -> bool:
    if task or "classes" in arguments:
        return task == REGRESSION
    return is_regression(np.atleast_1d(arguments["predictions"]), np.atleast_1d(arguments.get("labels", "")))


@dataclass(frozen=True)
class _Header:
    """What a member says of its array, whose values begin at ``start``."""

    key: str
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype
    start: int


def _arrays(path: Path) -> dict[str, np.ndarray]:
    """All headers come first, so that nothing is unpacked from a file that is past a limit."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.unpacked_at_most(archive, limits.UNPACKED_BYTES, _SMALLER)
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            headers = {member: _header(archive, member) for member in members}
            _check_sizes(headers.values())
            return {header.key: _array(archive, member, header) for member, header in headers.items()}
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            "It is not an .npz array file, or it is damaged or cut short. Write it again with numpy.savez."
        ) from None


def _header(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> _Header:
    npy, key = np.lib.format, member.filename.removesuffix(".npy")
    with archive.open(member) as stream:
        start = io.BytesIO(stream.read(_LONGEST_HEADER))
    old = npy.read_magic(start) == (1, 0)
    shape, by_columns, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(start)
    if dtype.hasobject:
        raise InputError(
            f"'{key}' holds Python objects, which are never unpickled. "
            "Save it as numbers or text, for example with numpy.asarray(values, dtype=str)."
        )
    if min(shape, default=0) < 0:
        raise ValueError("a negative shape")
    return _Header(key, shape, by_columns, dtype, start.tell())


def _check_sizes(headers: Collection[_Header]) -> None:
    limits.bytes_at_most(sum(map(_checked_size, headers)), limits.UNPACKED_BYTES, _SMALLER)
    some_are_left_out = any(_role(header.key) == ("layers", "") for header in headers)
    for header in headers:
        kind, name = _role(header.key)
        if name and len(header.shape) == 2 and (kind == "opinion" or (kind == "layer" and not some_are_left_out)):
            limits.check_features(header.key, header.shape[1], kind)


def _checked_size(header: _Header) -> int:
    """In the type that it will be held in: outputs as float64, layers as float32 or wider, and text as Unicode."""
    kind, name = _role(header.key)
    n_rows, *rest = header.shape or (1,)
    has, width, itemsize = f"'{header.key}' has", math.prod(rest), max(1, header.dtype.itemsize)
    limits.at_most(n_rows, limits.ARRAY_ROWS, "rows", "Give a sample of them.", has)
    if header.dtype.kind in "SU":
        itemsize *= 4 if header.dtype.kind == "S" else 1
        holds = f"{has} {{}} of text, as each cell gets the room of the longest"
        limits.bytes_at_most(n_rows * width * itemsize, limits.TEXT_COLUMN_BYTES, "Shorten its longest cells.", holds)
    elif not name and kind in ("probabilities", "logits") and len(rest) == 1:
        limits.check_outputs(n_rows, width)
        itemsize = 8
    elif not name and kind == "classes":
        limits.at_most(n_rows * width, limits.CLASSES, "classes", "Merge some of them.")
    elif not name and kind == "images":
        limits.at_most(math.prod(sorted(rest)[-2:]), limits.PIXELS, "pixels in an image", "Shrink them.", has)
    elif name and kind in ("layer", "opinion"):
        itemsize = max(4, itemsize)
    return n_rows * width * itemsize


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, header: _Header) -> np.ndarray:
    size = math.prod(header.shape) * header.dtype.itemsize
    if size > member.file_size:
        raise EOFError
    with archive.open(member) as stream:
        if size <= scratch.IN_MEMORY_BYTES:
            return np.lib.format.read_array(stream, allow_pickle=False)
        stream.read(header.start)
        values = scratch.empty(header.shape[::-1] if header.by_columns else header.shape, header.dtype)
        flat = values.reshape(-1).view(np.uint8)
        for part in chunks(len(flat), 1):
            flat[part] = np.frombuffer(stream.read(part.stop - part.start), np.uint8)
        return values.T if header.by_columns else values


def _role(key: str) -> tuple[str, str]:
    """Its kind, and the name that follows."""
    kind, _, name = key.strip().partition("_")
    return kind.lower(), name


def _arguments(path: Path) -> dict[str, Any]:
    """The file's arrays under the names that `Split.from_arrays` takes."""
    arrays = _arrays(path)
    arguments: dict[str, Any] = {"layers": {}, "opinions": {}, "meta": {}}
    order, unused = None, []
    for key, values in arrays.items():
        kind, name = _role(key)
        if name and kind in _GROUPS:
            arguments[_GROUPS[kind]][name] = values
        elif not name and kind in _PLAIN_KEYS:
            arguments[kind] = values
        elif not name and kind == "layers":
            order = [name_of(layer) for layer in values.ravel()]
        else:
            unused.append(key)
    if not {"probabilities", "logits", "predictions", "images"} & arguments.keys():
        raise InputError(
            f"The model's output is missing (the file has: {listed(arrays) or 'no arrays'}). "
            "Save it under the key 'probabilities' or 'logits', or a regressor's under 'predictions'."
        )
    if order is not None:
        layers = arguments["layers"]
        order = [name if name in layers else name.removeprefix("layer_") for name in order]
        if missing := [name for name in order if name not in layers]:
            raise InputError(
                f"'layers' lists {listed(missing)}, but the file's layers are: {listed(layers) or 'none'}. "
                "List names that have a layer_<name> key."
            )
        unused += [f"layer_{name}" for name in layers if name not in order]
        arguments["layers"] = {name: layers[name] for name in order}
    if unused:
        logger.warning(
            "%s: not used: %s. Layers are called layer_<name>, opinions opinion_<name> and other columns meta_<name>.",
            path,
            listed(unused),
        )
    return arguments
