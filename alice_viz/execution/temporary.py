"""Temporary folders that last no longer than their owner, or than this process."""

import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock

from alice_viz.exceptions import InputError

_PREFIX, _FILES, _LOCK = "alice-viz-", "uploads", "in-use.lock"
_MAKING = threading.Lock()


class TemporaryFolder:
    """It goes with `remove`, with the last reference to it, or when Python ends."""

    def __init__(self) -> None:
        try:
            (process_folder() / _FILES).mkdir(parents=True, exist_ok=True)  # the system may clear out idle folders
            self.path = Path(tempfile.mkdtemp(dir=process_folder() / _FILES))
        except OSError as error:
            raise InputError(
                f"No temporary folder can be made ({error.strerror}). Make room, or set TMPDIR to another folder."
            ) from None
        self._finalizer = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def remove(self) -> None:
        self._finalizer()


def process_folder() -> Path:
    """Holds all of this process's temporary folders."""
    with _MAKING:
        return _claimed()[0]


@cache
def _claimed() -> tuple[Path, BaseFileLock]:
    """The system frees the lock however the process ends, and so the next one knows which folders to clear away."""
    remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    lock = FileLock(folder / _LOCK, thread_local=False)
    lock.acquire()

    def remove() -> None:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(lock, remove)
    return folder, lock


def remove_abandoned() -> None:
    """Remove the folders of processes that were killed."""
    for files in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_FILES}"):
        with suppress(OSError):  # it is in use, or another user's
            if files.with_name(_LOCK).exists():
                with FileLock(files.with_name(_LOCK), timeout=0):
                    pass
                shutil.rmtree(files.parent)
