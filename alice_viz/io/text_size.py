"""A text file held against the limits block by block, so that one past them is never in memory."""

import re
from collections import Counter
from collections.abc import Collection
from io import BufferedIOBase

import numpy as np

from alice_viz.data import limits
from alice_viz.io.delimited import check_delimited, delimiter_of
from alice_viz.io.json_lines import check_json

REMEDY = "Save it as Parquet, or give a sample of its rows."
_BLOCK_BYTES = 2**22
_FIRST_KEY = re.compile(rb'\s*\[\s*\{(\s*"[^"]*"|\})')


def check_text_size(file: BufferedIOBase, *, named_as_json: bool, declared: int) -> None:
    """``declared`` is the size that it has at least. Text in UTF-16 has its lines counted once it is decoded."""
    start = file.read(_BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
    if b"\0" in start:
        _counts(file, start, (), declared)
    elif named_as_json or start.lstrip().startswith(b"{"):
        record = [b"{" + found[1]] if (found := _FIRST_KEY.match(start)) else []
        counts = _counts(file, start, [b"\n", b'":', *record], declared)
        check_json(counts[record[0] if record else b"\n"], counts[b'":'])
    else:
        head = start.decode("latin-1")
        delimiter = delimiter_of(head)
        counts = _counts(file, start, {b"\n", b"\r", delimiter.encode()}, declared)
        check_delimited(head, delimiter, max(counts[b"\n"], counts[b"\r"]), counts[delimiter.encode()])


def _counts(file: BufferedIOBase, block: bytes, marks: Collection[bytes], declared: int) -> Counter[bytes]:
    counts, size = Counter[bytes](), 0
    while block:
        if (size := size + len(block)) > limits.TEXT_BYTES:
            limits.bytes_at_most(max(size, declared), limits.TEXT_BYTES, REMEDY, "It holds at least {} when unpacked")
        counts.update({mark: occurrences(mark, block) for mark in marks})
        block = file.read(_BLOCK_BYTES)
    return counts


def occurrences(mark: bytes, block: bytes) -> int:
    """Several times as quick as `bytes.count`, where the mark is short and common."""
    if len(mark) > 4:
        return block.count(mark)
    codes, places = np.frombuffer(block, np.uint8), max(0, len(block) - len(mark) + 1)
    found = codes[:places] == mark[0]
    for offset in range(1, len(mark)):
        found &= codes[offset : offset + places] == mark[offset]
    return int(np.count_nonzero(found))
