"""Files that are replaced whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from alice_viz.exceptions import InputError
from alice_viz.text import listed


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
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} is a folder, or lies in one that does not exist. Give a file in an existing folder.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another file, or replace it with --overwrite.")


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write under another name and rename, so that a failure leaves an earlier file whole."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Choose a folder with room that you may write to."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
