"""What the commands write to files and to standard output."""

import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alice_viz.exceptions import InputError
from alice_viz.text import listed


def check_output(path: Path, endings: tuple[str, ...], *, overwrite: bool) -> None:
    """Refuse an output file before any work is done."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} has an ending that cannot be written. Use one of: {listed(endings)}.")
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} is a folder, or lies in one that does not exist. Give a file in an existing folder.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another file, or replace it with --overwrite.")


def print_error(message: object) -> None:
    """The exit code must survive a standard error that is closed or full."""
    with suppress(OSError):
        print(f"error: {message}", file=sys.stderr or io.StringIO())


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def in_columns(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
