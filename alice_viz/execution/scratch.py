"""Large arrays as mapped temporary files, so that memory holds only the part that is in use.

The files have no name, so the system removes them however the process ends.
"""

import errno
import mmap
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from weakref import WeakSet, finalize

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution.files import room_in
from alice_viz.resources import cache_folder
from alice_viz.text import in_bytes

IN_MEMORY_BYTES, _SPARING_BYTES = 2**27, 2**21
_RELEASE_EVERY_SECONDS = 0.3

_maps: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()
_released = 0.0
_sparers = 0


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """As `numpy.empty`, on disk past `in_memory_bytes`."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= in_memory_bytes() or np.dtype(dtype).hasobject:
        return np.empty(shape, dtype)
    with _room(size), _new_file() as file:
        # A full disk must show now. Under a mapping it would kill the process later.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.truncate(size)
        return _mapped(file, shape, dtype)


class GrowingArray:
    """An array that grows by batches of rows, for when their number is not known beforehand."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._written: list[tuple[tuple[int, ...], np.dtype, int]] = []
        self._parts: list[np.ndarray] = []
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._written or self._parts)

    def add(self, part: np.ndarray) -> None:
        self._parts.append(part)
        self._bytes += part.nbytes
        if self._bytes > in_memory_bytes() and not part.dtype.hasobject:
            self._write()

    def _write(self) -> None:
        with _room(self._bytes):
            if self._file is None:
                self._file = _new_file()
                finalize(self, self._file.close)
            while self._parts and not self._parts[0].dtype.hasobject:
                part = np.ascontiguousarray(self._parts.pop(0))
                self._written.append((part.shape, part.dtype, self._file.tell()))
                self._file.write(part.reshape(-1).view(np.uint8).data)
            self._file.flush()

    def array(self) -> np.ndarray:
        """All rows, in a type that holds every batch's values."""
        if self._file is None or not self._file.tell():
            return _joined(self._parts)
        content = _mapped(self._file, (self._file.tell(),), np.uint8)
        parts = [np.ndarray(shape, dtype, content, start) for shape, dtype, start in self._written] + self._parts
        if self._parts or len({(part.shape[1:], part.dtype) for part in parts}) > 1:
            return _joined(parts)
        return np.ndarray((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype, content)


@contextmanager
def sparing() -> Iterator[None]:
    """Meanwhile, in all threads, only small arrays stay in memory, and the pages of the others go back at once."""
    global _sparers
    with _lock:
        _sparers += 1
    try:
        yield
    finally:
        with _lock:
            _sparers -= 1


def is_sparing() -> bool:
    return _sparers > 0


def in_memory_bytes() -> int:
    """The size past which an array lies on disk."""
    return min(IN_MEMORY_BYTES, _SPARING_BYTES) if _sparers else IN_MEMORY_BYTES


def is_on_disk(values: np.ndarray) -> bool:
    return isinstance(values.base, mmap.mmap) or (isinstance(values.base, np.ndarray) and is_on_disk(values.base))


def release_pages() -> None:
    """Now and then, hand the mapped pages back to the system. Their content stays, and comes back when it is read."""
    global _released
    if _maps and hasattr(mmap, "MADV_DONTNEED") and (_sparers or time.monotonic() > _released + _RELEASE_EVERY_SECONDS):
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
def _room(size: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError(f"Unable to allocate {size} bytes") from None
        raise InputError(
            f"A working file of {in_bytes(size)} does not fit in {cache_folder()} ({error.strerror}): "
            f"{room_in(cache_folder())}. "
            "Make room, or set ALICE_VIZ_CACHE to a folder on a larger disk."
        ) from None
