"""What the commands write to standard output and standard error."""

import codecs
import io
import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


def write_any_text(*streams: object) -> None:
    """Files and pipes get UTF-8, where Windows would give them a code page. A terminal escapes what it cannot show."""
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            is_utf8 = codecs.lookup(stream.encoding).name == "utf-8"
            if not is_utf8 or stream.errors == "strict":
                stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def quoted(word: object) -> str:
    """As it would be typed in this system's shell."""
    return subprocess.list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))


def print_error(message: object) -> None:
    """The exit code must survive a standard error that is closed or full."""
    with suppress(OSError):
        print(f"error: {message}", file=sys.stderr or io.StringIO())


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def in_columns(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
