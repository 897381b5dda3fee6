"""The hidden names under which files and runs are written. Each has a lock beside it while its writer lives."""

import atexit
import errno
import glob
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from alice_viz.execution.signals import before_ending, uninterrupted

_LONGEST_NAME = 48
"""In characters. With what is added, that fits in a file name's 255 bytes."""
_ATTEMPTS, _PAUSE_SECONDS = 10, 0.05

_writers: dict[Path, int] = {}


@contextmanager
def partial_name(folder: Path, name: str) -> Iterator[Path]:
    """A free name in the folder. Whatever is left under it is removed, however the block or the process ends.

    Only a kill leaves it, and then the next attempt at this name clears it away.
    """
    if not folder.is_dir():  # the lock would make it
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    remove_abandoned(folder, name)
    partial = folder / f".{name[:_LONGEST_NAME]}.data-{uuid.uuid4().hex[:12]}.partial"
    with before_ending(_tidy_all):
        try:
            _writers[partial] = os.getpid()
            with _locked(_lock_of(partial)):
                yield partial
        finally:
            with uninterrupted():
                _tidy(partial)


def _tidy(partial: Path) -> None:
    remove(partial)
    remove(_lock_of(partial))
    _writers.pop(partial, None)


@atexit.register
def _tidy_all() -> None:
    """Also those of threads that are about to be cut off, but not those of the process that this was forked from."""
    for partial, writer in _writers.copy().items():
        if writer == os.getpid():
            _tidy(partial)


def is_partial(path: Path) -> bool:
    """Whether it has such a name, or is the lock of one."""
    return bool(re.fullmatch(r"\..*\.data-[0-9a-f]{12}\.(partial|lock)", path.name))


def remove_abandoned(folder: Path, name: str | None = None) -> None:
    """What killed writers of this name, or of any, have left. Work that is under way holds its lock."""
    start = "*" if name is None else glob.escape(name[:_LONGEST_NAME])
    for partial in list(folder.glob(f".{start}.data-*.partial")):
        with suppress(OSError, NotImplementedError):
            with FileLock(_lock_of(partial), blocking=False):
                remove(partial)
            remove(_lock_of(partial))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Some network file systems have no locks, and must still be written to."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(path))
        yield


def move(source: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either open, which soon passes."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(_PAUSE_SECONDS)
    source.replace(target)


def remove(path: Path) -> None:
    """A file or a folder, as far as it can be."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _lock_of(partial: Path) -> Path:
    return partial.with_suffix(".lock")
