"""Files that are replaced whole or not at all."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from alice_viz.exceptions import InputError
from alice_viz.execution.memory import process_limit
from alice_viz.execution.partial import move, partial_name
from alice_viz.text import in_bytes, listed

_LEAST_BYTES = 4096
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None)
"""NumPy reports a write that was cut short without a number."""


def first_bytes(path: Path) -> bytes:
    """The start of a JSON file without its spaces, to tell its kind by. Nothing, if it cannot be read."""
    try:
        with path.open("rb") as file:
            return b"".join(file.read(300).split())
    except OSError:
        return b""


def check_output(path: Path, endings: tuple[str, ...], *, overwrite: bool) -> None:
    """Refuse an output file before any work is done."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} has an ending that cannot be written. Use one of: {listed(endings)}.")
    try:
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise InputError(f"{path} is a folder, or does not lie in one. Give a file in an existing folder.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another file, or replace it with --overwrite.")
        try_writing(path)
    except OSError as error:
        raise unwritable(path, error, _LEAST_BYTES, "at least") from None


def try_writing(path: Path, size: int = _LEAST_BYTES) -> None:
    """Raises the OSError that replacing this file would. Permissions alone miss quotas, locks and read-only disks."""
    with partial_name(path.parent, path.name) as partial:
        partial.write_bytes(bytes(_LEAST_BYTES))
    if shutil.disk_usage(path.parent).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, f"{path.name} is a folder")
    if path.is_file():
        try:
            os.close(os.open(path, os.O_WRONLY))
        except PermissionError as error:
            # POSIX lets anyone who may write to a folder replace its files, unless it is sticky or they are immutable.
            if sys.platform == "win32" or error.errno == errno.EPERM or _is_kept_by_sticky_bit(path):
                raise


def _is_kept_by_sticky_bit(path: Path) -> bool:
    folder = path.parent.stat()
    return bool(folder.st_mode & stat.S_ISVTX) and os.geteuid() not in (folder.st_uid, path.lstat().st_uid)


def unwritable(path: Path, error: OSError, size: int, exactly: str = "about") -> InputError:
    """Why a file or run of this size could not be written."""
    if error.errno in _NO_ROOM:
        advice = f"It needs {exactly} {in_bytes(size)}, and {room_in(path)}. Make room or choose another folder"
    elif error.errno == errno.ENAMETOOLONG:
        advice = "Choose a shorter name"
    else:
        advice = "Close any program that has it open, or choose a folder that you may write to"
    cause = error.strerror or "the write was cut short"
    return InputError(f"{path} cannot be written ({cause}). {advice}; nothing that was there has changed.")


def room_in(path: Path) -> str:
    """What its disk has free, and the largest file that is allowed, in words."""
    folder = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    largest = process_limit("RLIMIT_FSIZE")
    limit = "" if largest is None else f", with a limit of {in_bytes(largest)} on each file"
    return f"the disk has {in_bytes(shutil.disk_usage(folder).free)} free{limit}"


def write_file(path: Path, content: bytes) -> None:
    with replacing(path, len(content)) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, size: int = 0) -> Iterator[BinaryIO]:
    """Write under another name and rename, so that a failure leaves an earlier file whole."""
    written = 0
    try:
        with partial_name(path.parent, path.name) as partial:
            file = partial.open("wb")
            try:
                with file:
                    yield file
            finally:
                written = partial.stat().st_size
            move(partial, path)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise
        raise unwritable(path, error, size or written, "about" if size else "more than") from None
