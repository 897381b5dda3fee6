"""A text file held against the limits block by block, so that one past them is never in memory."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from io import BufferedIOBase

import numpy as np

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.io.delimited import check_delimited, checked_width, delimiter_of
from alice_viz.io.json_lines import check_json

REMEDY = "Save it as Parquet, or give a sample of its rows."
_AT_LEAST = "It holds at least {} when unpacked"
_START_BYTES, _BLOCK_BYTES = 2**22, 2**19
_COUNTED_BYTES = 2**27
"""A larger file is refused as soon as it passes a limit, without the full count."""
_FIRST_KEY = re.compile(rb'\s*\[\s*\{(\s*"[^"]*"|\})')


def check_text_size(file: BufferedIOBase, *, named_as_json: bool, stated: int) -> None:
    """``stated`` is its size, if it is whole. Text in UTF-16 has its lines counted once it is decoded."""
    block = file.read(_START_BYTES)
    marks, check = _counting(block.removeprefix(b"\xef\xbb\xbf"), named_as_json)
    counts, size = Counter[bytes](), 0
    try:
        while block:
            limits.bytes_at_most(size := size + len(block), limits.TEXT_BYTES, REMEDY, _AT_LEAST)
            counts.update({mark: occurrences(mark, block) for mark in marks})
            if (block := file.read(_BLOCK_BYTES)) and size > _COUNTED_BYTES:
                check(counts, "It has at least")
        check(counts, "It has")
    except InputError:
        limits.bytes_at_most(stated if block else 0, limits.TEXT_BYTES, REMEDY, _AT_LEAST)
        raise


def _counting(start: bytes, named_as_json: bool) -> tuple[Collection[bytes], Callable[[Counter[bytes], str], None]]:
    """What to count in a file that starts so, and the check of those counts."""
    if b"\0" in start:
        return (), lambda counts, has: None
    if named_as_json or start.lstrip().startswith(b"{"):
        row = b"{" + found[1] if (found := _FIRST_KEY.match(start)) else b"\n"
        return (row, b'":'), lambda counts, has: check_json(counts[row], counts[b'":'], has)
    delimiter = delimiter_of(text := start.decode("latin-1"))
    width, mark = checked_width(text, delimiter), delimiter.encode("latin-1")
    return {b"\n", b"\r", mark}, lambda counts, has: check_delimited(
        max(counts[b"\n"], counts[b"\r"]), counts[mark], width, has
    )


def occurrences(mark: bytes, block: bytes) -> int:
    """Several times as quick as `bytes.count`, where the mark is short and common."""
    if mark[:1] not in block:
        return 0
    if len(mark) > 4:
        return block.count(mark)
    codes, places = np.frombuffer(block, np.uint8), max(0, len(block) - len(mark) + 1)
    found = codes[:places] == mark[0]
    for offset in range(1, len(mark)):
        found &= codes[offset : offset + places] == mark[offset]
    return int(np.count_nonzero(found))
