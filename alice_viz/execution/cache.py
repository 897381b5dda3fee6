"""Fits and projections, kept on disk under a digest of everything that went into them.

The cache only saves time: a damaged entry is a miss, and a folder that cannot be written is no error.
"""

import contextlib
import dataclasses
import os
import types
import typing
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.execution.files import replacing
from alice_viz.execution.partial import remove, remove_abandoned
from alice_viz.resources import cache_folder

T = TypeVar("T")

LARGEST_BYTES = 2 * 2**30

_writing = True


class Memo(Protocol):
    """Calls ``fit(*arguments)``, or returns what an earlier call with equal arguments gave."""

    def __call__(self, fit: Callable[..., T], *arguments: Any) -> T: ...


def no_memo(fit: Callable[..., T], *arguments: Any) -> T:
    """The Memo that remembers nothing."""
    return fit(*arguments)


@cache
def code_digest() -> str:
    """A digest of the package's source, so that no entry outlives the code that made it."""
    package = Path(__file__).parents[1]
    fronts = {"ui", "cli", "figures", "report", "_pages"}
    files = sorted(path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in fronts)
    return digest([path.read_bytes() for path in files])


def stop_writing() -> None:
    """From now on this process only reads the cache."""
    global _writing
    _writing = False


def entry_path(fit: Callable[..., Any], *arguments: Any) -> Path:
    """Where the result of ``fit(*arguments)`` is kept."""
    return cache_folder() / "fits" / f"{digest(code_digest(), fit.__qualname__, arguments)}.npz"


def read_entry(path: Path, kind: Any) -> Any:
    """The entry as a value of type ``kind``, or None."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            value = _unpack(kind, dict(stored))
    except (OSError, ValueError, KeyError, EOFError, TypeError, NotImplementedError, zipfile.BadZipFile):
        return None
    if _writing:
        with contextlib.suppress(OSError):
            os.utime(path)  # eviction goes by last use
    return value


def write_entry(path: Path, value: Any) -> None:
    """Write, then rename, so that a reader never sees half an entry."""
    if not _writing:
        return
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **_pack(value))
        _evict(path.parent)


def cached(fit: Callable[..., T], *arguments: Any) -> T:
    """``fit(*arguments)``, from the cache where it is there. This is the on-disk `Memo`."""
    path = entry_path(fit, *arguments)
    value = read_entry(path, typing.get_type_hints(fit)["return"])
    if value is None:
        value = fit(*arguments)
        write_entry(path, value)
    return value


def _evict(folder: Path) -> None:
    remove_abandoned(folder)
    entries = sorted(((path.stat(), path) for path in folder.glob("[!.]*")), key=lambda pair: -pair[0].st_mtime)
    kept = 0
    for position, (status, path) in enumerate(entries):
        kept += status.st_size
        if position and kept > LARGEST_BYTES:
            remove(path)


def _pack(value: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Flatten nested dataclasses, tuples and dictionaries into arrays with dotted names.

    The names follow the classes, which suits only entries that end with the code that made them.
    """
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        parts = (_pack(item, f"{prefix}{key}.") for key, item in value.items())
        return {name: array for part in parts for name, array in part.items()}
    return {} if value is None else {prefix.removesuffix(".") or "value": np.asarray(value)}


def _unpack(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """Undo `_pack`, guided by the type ``kind``. Raises KeyError when an array is missing."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        present = any(f"{name}.".startswith(prefix) for name in arrays)
        return _unpack(inner[0], arrays, prefix) if present else None
    if origin in (tuple, dict):
        keys = dict.fromkeys(name[len(prefix) :].split(".")[0] for name in arrays if name.startswith(prefix))
        if origin is dict:
            return {key: _unpack(inner[1], arrays, f"{prefix}{key}.") for key in keys}
        kinds = inner[:1] * len(keys) if inner[-1] is Ellipsis else inner
        return tuple(_unpack(own, arrays, f"{prefix}{index}.") for index, own in enumerate(kinds))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        names = [field.name for field in dataclasses.fields(kind)]
        return kind(**{name: _unpack(hints[name], arrays, f"{prefix}{name}.") for name in names})
    array = arrays[prefix.removesuffix(".") or "value"]
    return array if kind is np.ndarray else kind(array.item())
