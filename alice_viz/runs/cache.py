"""Fits and projections, kept on disk under a digest of everything that went into them.

The cache only saves time: a damaged entry is a miss, and a folder that cannot be written is no error.
"""

import contextlib
import sys
import typing
import uuid
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from alice_viz.arrays import digest, pack, unpack
from alice_viz.resources import cache_folder

T = TypeVar("T")

LARGEST_BYTES = 2 * 2**30


@cache
def code_digest() -> str:
    """A digest of the package's source, so that no entry outlives the code that made it."""
    package = Path(str(sys.modules["alice_viz"].__file__)).parent
    fronts = ("ui", "cli", "figures", "_pages")
    files = sorted(path for path in package.rglob("*.py") if path.parent.name not in fronts)
    return digest([path.read_bytes() for path in files])


def entry_path(fit: Callable[..., Any], *arguments: Any) -> Path:
    """Where the result of ``fit(*arguments)`` is kept."""
    return cache_folder() / "fits" / f"{digest(code_digest(), fit.__qualname__, arguments)}.npz"


def read_entry(path: Path, kind: Any) -> Any:
    """The entry as a value of type ``kind``, or None."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            value = unpack(kind, dict(stored))
    except (OSError, ValueError, KeyError, EOFError, TypeError, NotImplementedError, zipfile.BadZipFile):
        return None
    with contextlib.suppress(OSError):
        path.touch()  # eviction goes by last use
    return value


def write_entry(path: Path, value: Any) -> None:
    """Write, then rename, so that a reader never sees half an entry."""
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **pack(value))
        partial.replace(path)
        _evict(path.parent)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()


def remembered(fit: Callable[..., T], *arguments: Any) -> T:
    """``fit(*arguments)``, from the cache where it is there. This is the on-disk `Memo`."""
    path = entry_path(fit, *arguments)
    value = read_entry(path, typing.get_type_hints(fit)["return"])
    if value is None:
        value = fit(*arguments)
        write_entry(path, value)
    return value


def _evict(folder: Path) -> None:
    entries = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda pair: -pair[0].st_mtime)
    kept = 0
    for position, (status, path) in enumerate(entries):
        kept += status.st_size
        if position and kept > LARGEST_BYTES:
            path.unlink(missing_ok=True)
