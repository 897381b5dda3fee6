"""Large arrays as mapped temporary files, so that memory holds only the part that is in use.

The files have no name, so the system removes them however the process ends.
"""

import mmap
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from weakref import WeakSet

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.resources import cache_folder

IN_MEMORY_BYTES = 2**27
_RELEASE_EVERY_SECONDS = 0.3

_maps: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()
_released = 0.0


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """As `numpy.empty`, on disk past IN_MEMORY_BYTES."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= IN_MEMORY_BYTES or np.dtype(dtype).hasobject:
        return np.empty(shape, dtype)
    with _room(), _new_file() as file:
        # A full disk must show now. Under a mapping it would kill the process later.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.truncate(size)
        return _mapped(file, shape, dtype)


class GrowingArray:
    """An array that grows by batches of rows, for when their number is not known beforehand."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, part: np.ndarray) -> None:
        self._parts.append(part)
        self._bytes += part.nbytes
        if self._bytes > IN_MEMORY_BYTES:
            waiting = len(self._parts) - next(
                (back for back, kept in enumerate(reversed(self._parts)) if is_on_disk(kept)), len(self._parts)
            )
            self._parts[waiting:], self._bytes = [_joined(self._parts[waiting:])], 0

    def array(self) -> np.ndarray:
        """All rows, in a type that holds every batch's values."""
        return _joined(self._parts)


def is_on_disk(values: np.ndarray) -> bool:
    return isinstance(values.base, mmap.mmap) or (isinstance(values.base, np.ndarray) and is_on_disk(values.base))


def release_pages() -> None:
    """Now and then, hand the mapped pages back to the system. Their content stays, and comes back when it is read."""
    global _released
    if _maps and hasattr(mmap, "MADV_DONTNEED") and time.monotonic() > _released + _RELEASE_EVERY_SECONDS:
        with _lock:
            _released = time.monotonic()
            for mapping in _maps:
                mapping.madvise(mmap.MADV_DONTNEED)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    if len({part.shape[1:] for part in parts}) > 1:
        raise ValueError("the parts differ in shape")
    kind = np.result_type(*{part.dtype for part in parts})
    whole, start = empty((sum(map(len, parts)), *parts[0].shape[1:]), kind), 0
    for part in parts:
        whole[start : start + len(part)] = part
        start += len(part)
        release_pages()
    return whole


def _mapped(file: IO[bytes], shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    mapping = mmap.mmap(file.fileno(), 0)
    with _lock:
        _maps.add(mapping)
    return np.ndarray(shape, dtype, buffer=mapping)


def _new_file() -> IO[bytes]:
    """In the cache folder where that can be written, as the system's temporary folder often lies in memory."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_folder())
    except OSError:
        return tempfile.TemporaryFile()


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The working files do not fit in {cache_folder()} ({error.strerror}). "
            "Make room, or set ALICE_VIZ_CACHE to a folder on a larger disk."
        ) from None
