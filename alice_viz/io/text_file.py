"""Tables as text, plain or gzipped: CSV and its relatives, and JSON."""

import gzip
import math
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.io.delimited import read_lines
from alice_viz.io.header import table_of_lines
from alice_viz.io.images import IMAGE_ENDINGS
from alice_viz.io.json_lines import json_table
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.table import Table
from alice_viz.io.text_size import REMEDY, check_text_size

ENCODINGS = ["utf_32", "utf_16", "utf_8", "utf_16_le", "utf_16_be", "cp1252"]
"""In order of preference. The first two need their mark."""
_PADDING = "\x1a\0"


def read_text_table(file: Signature, wanted: Wanted) -> Table:
    if file.ending in IMAGE_ENDINGS:
        raise InputError("This is a single image. Give the folder that holds it.")
    notes: list[str] = []
    named_as_json = bool({".json", ".jsonl", ".ndjson"} & {file.ending, *file.path.suffixes[-2:-1]})
    text = decode(_content(file.path, zipped=file.start.startswith(b"\x1f\x8b"), named_as_json=named_as_json), notes)
    if named_as_json or text.lstrip().startswith("{"):
        return json_table(text, notes)
    lines, delimiter = read_lines(text)
    return table_of_lines(lines, wanted, None, notes, delimiter)


def decode(content: bytes, notes: list[str]) -> str:
    """The first of the ENCODINGS that fits. charset-normalizer's own ranking is for prose, and misreads some tables."""
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    fitting = [name for reading in readings for name in reading.could_be_from_charset if _is_text(str(reading), name)]
    encoding = min(fitting, key=ENCODINGS.index, default="cp1252")
    if encoding == "cp1252":
        notes.append("It is not UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.")
    text = content.decode(encoding, errors="replace").lstrip("\ufeff").rstrip(_PADDING)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"Line {line:,} holds a zero byte, so it is no table, or it is damaged. "
            "Give CSV, TSV, Excel (.xlsx), Parquet or JSON Lines."
        )
    return text


def _is_text(text: str, encoding: str) -> bool:
    """Nearly any bytes are valid UTF-16, so without a mark it must have lines."""
    return "\0" not in text.rstrip(_PADDING) and ("\n" in text or "\r" in text or not encoding.startswith("utf_16_"))


def _content(path: Path, *, zipped: bool, named_as_json: bool) -> bytes:
    limits.bytes_at_most(size := path.stat().st_size, limits.TEXT_BYTES, REMEDY, "It holds {}")
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            if zipped or size > limits.ROWS:
                check_text_size(file, named_as_json=named_as_json, stated=_stated_size(path) if zipped else size)
                file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("It is damaged or cut short. Compress it again, or give it unpacked.") from None


def _stated_size(path: Path) -> int:
    """A gzipped file ends with its unpacked size, less any multiple of 4 GB."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        return int.from_bytes(file.read(), "little")
