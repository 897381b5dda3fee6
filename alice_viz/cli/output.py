"""What the commands write to standard output and standard error."""

import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


def print_error(message: object) -> None:
    """The exit code must survive a standard error that is closed or full."""
    with suppress(OSError):
        print(f"error: {message}", file=sys.stderr or io.StringIO())


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def in_columns(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
