"""Small files that are past a limit or too large for the memory: how soon each is refused, and in what words.

Each command runs in a process of its own, under a cap of 2 GB on its address space or its data. It needs Linux.
"""

import argparse
import gzip
import io
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from pyarrow import parquet

from alice_viz.text import in_bytes
from benchmarks.harness import print_table

CAP_BYTES = 2 * 2**30
CAPPED = """
import resource, sys
resource.setrlimit(getattr(resource, sys.argv[1]), (int(sys.argv[2]),) * 2)
from alice_viz.cli.main import main
sys.exit(main(sys.argv[3:]))
"""


def repeated(value: Any, n_rows: int, kind: Any = None) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), pa.array([value], kind))


def write_parquet(path: Path, column: pa.Array, **options: Any) -> None:
    """Without Arrow's own schema, nothing tells a reader to keep the dictionary."""
    settings = {"store_schema": False, "write_statistics": False, "dictionary_pagesize_limit": 2**30} | options
    parquet.write_table(pa.table({"note": column}), path, compression="zstd", **settings)


def in_groups(path: Path, column: pa.Array, n_groups: int, **options: Any) -> None:
    table = pa.table({"note": column})
    with parquet.ParquetWriter(path, table.schema, compression="zstd", **options) as writer:
        for _ in range(n_groups):
            writer.write_table(table)


def lists(values: pa.Array, length: int) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length, dtype=np.int32), values)


def write_gzip(path: Path, start: bytes, part: bytes, times: int) -> None:
    path.write_bytes(gzip.compress(start) + gzip.compress(part) * times)


def write_headers(path: Path, **arrays: tuple[tuple[int, ...], str]) -> None:
    """An array file of shapes and types, without the values."""
    with zipfile.ZipFile(path, "w") as archive:
        for key, (shape, kind) in arrays.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.lib.format.write_array_header_1_0(member, {"shape": shape, "descr": kind, "fortran_order": False})


def write_zeros(path: Path, shape: tuple[int, int]) -> None:
    np.savez_compressed(path, logits=np.broadcast_to(np.int8(0), shape))


def write_declaring(path: Path, name: str, size: int) -> None:
    """A zip that says how large its one member is."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, b"")
        archive.getinfo(name).file_size = size


def write_sheet(path: Path, rows: Iterable[str], text: str = "label") -> None:
    """A workbook with these rows of XML, and one shared string."""
    book, plain = openpyxl.Workbook(), io.BytesIO()
    book.save(plain)
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    strings = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with zipfile.ZipFile(plain) as given, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        parts = {name: given.read(name).decode() for name in given.namelist()}
        override = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{strings}"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", override)
        parts["xl/sharedStrings.xml"] = f"<sst {space}><si><t>{text}</t></si></sst>"
        data = f'<dimension ref="A1"/><sheetData>{"".join(rows)}</sheetData>'
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet {space}>{data}</worksheet>"
        for name, content in parts.items():
            archive.writestr(name, content)


def row(number: int, column: str = "A") -> str:
    return f'<row r="{number}"><c r="{column}{number}" t="s"><v>0</v></c></row>'


def write_log(path: Path, n_rows: int, **last: str) -> None:
    """A log of two classes, whose last row has these cells."""
    lines = [{"id": str(n), "label": "ab"[n % 2], "prediction": "ab"[n % 3 % 2], "note": "c"} for n in range(n_rows)]
    lines[-1] |= last
    path.write_text("\n".join([",".join(lines[0]), *(",".join(line.values()) for line in lines)]), encoding="utf-8")


def write_huge_image(path: Path, side: int) -> None:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/1.png", b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT") + chunk(b"IEND"))


def write_shards(path: Path) -> None:
    path.mkdir()
    FILES["dictionary.parquet"](path / "part-0.parquet")


FILES: dict[str, Callable[[Path], None]] = {
    "dictionary.parquet": lambda path: write_parquet(path, repeated("x" * 2**20, 19_500)),
    "many-rows-dictionary.parquet": lambda path: write_parquet(path, repeated("x" * 4096, 5_000_000)),
    "bytes-dictionary.parquet": lambda path: write_parquet(path, repeated(b"x" * 2**20, 19_500)),
    "lists-of-texts.parquet": lambda path: write_parquet(path, lists(repeated("x" * 2**20, 19_500), 100)),
    "long-lists.parquet": lambda path: in_groups(path, lists(pa.nulls(2**23, pa.int8()), 2**13), 300),
    "prefixes.parquet": lambda path: in_groups(
        path, pa.array(["x" * 2**18] * 1000), 20, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    ),
    "json.parquet": lambda path: in_groups(
        path, pa.ExtensionArray.from_storage(pa.json_(), pa.array(["1" * 2**18] * 1000)), 20
    ),
    "rows.parquet": lambda path: write_parquet(path, pa.nulls(6_000_000, pa.int8())),
    "within-the-limits.parquet": lambda path: write_parquet(path, repeated("x" * 2**20, 3000)),
    "shards": write_shards,
    "bytes.csv.gz": lambda path: write_gzip(path, b"label,prediction\n", b"a,b\n" * 2**22, 1200),
    "one-line.csv.gz": lambda path: write_gzip(path, b"label,prediction\n", b"a" * 2**24, 1200),
    "rows.csv.gz": lambda path: write_gzip(path, b"label,prediction\n", b"a,b\n" * 2**22, 60),
    "cells.csv.gz": lambda path: write_gzip(path, b"", (b"1," * 999 + b"1\n") * 1000, 400),
    "rows.jsonl.gz": lambda path: write_gzip(path, b"", b'{"label": 1}\n' * 10**6, 60),
    "rows.json.gz": lambda path: write_gzip(path, b"[", b'{"label": 1},' * 10**6, 60),
    "long-label.csv": lambda path: write_log(path, 30_000, label="x" * 200_000),
    "long-id.csv": lambda path: write_log(path, 30_000, id="x" * 200_000),
    "shared-string.xlsx": lambda path: write_sheet(path, map(row, range(1, 20_000)), "x" * 2**20),
    "far-column.xlsx": lambda path: write_sheet(path, (row(number, "XFD") for number in range(1, 10_000))),
    "wide-header.xlsx": lambda path: write_sheet(path, [row(1, "FAA"), *map(row, range(2, 100_000))]),
    "far-row.xlsx": lambda path: write_sheet(path, [row(1), row(2_000_000_000)]),
    "unpacked.npz": lambda path: write_declaring(path, "logits.npy", 19 * 2**30),
    "outputs.npz": lambda path: write_headers(path, logits=((3_000_000, 1000), "|i1")),
    "classes.npz": lambda path: write_zeros(path, (50, 100_000)),
    "rows.npz": lambda path: write_headers(path, logits=((4, 2), "<f4"), ids=((10**12,), "<U0")),
    "features.npz": lambda path: write_headers(path, logits=((9, 2), "<f4"), layer_a=((9, 10**8), "<f4")),
    "text.npz": lambda path: write_headers(path, logits=((10**4, 2), "<f4"), labels=((10**4,), "|S200000")),
    "long-class.npz": lambda path: np.savez_compressed(path, logits=np.zeros((30_000, 2)), classes=["a", "b" * 10**6]),
    "within-the-limits.npz": lambda path: write_zeros(path, (300_000, 1000)),
    "pixels.zip": lambda path: write_huge_image(path, 100_000),
    "unpacked.zip": lambda path: write_declaring(path, "a/1.png", 19 * 2**30),
}


def capped(words: Iterable[object], cap: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", CAPPED, cap, str(CAP_BYTES), *map(str, words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="some of the files' names (default: all)")
    parser.add_argument("--cap", nargs="+", default=["RLIMIT_AS", "RLIMIT_DATA"])
    parser.add_argument("--command", choices=["analyze", "score", "monitor"], default="analyze")
    parser.add_argument("--data", help="not used")
    arguments, lines = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), Path(name) / "run"
        start: list[object] = ["analyze", "--out", run, "--overwrite", "--validation"]
        if arguments.command != "analyze":
            write_log(folder / "log.csv", 300)
            capped([*start, folder / "log.csv"], "RLIMIT_DATA").check_returncode()
            start = [arguments.command, run]
        for file in arguments.files or FILES:
            FILES[file](path := folder / file)
            size = sum(part.stat().st_size for part in (path, *path.glob("*")) if part.is_file())
            for cap in arguments.cap:
                began = time.perf_counter()
                ended = capped([*start, path], cap)
                words = ended.stderr.strip().rpartition("\n")[2].replace(f"{path}: ", "")[:240]
                lines.append(
                    [file, in_bytes(size, 2), cap, f"{time.perf_counter() - began:.1f}", ended.returncode, words]
                )
    print_table(["file", "size", "cap", "seconds", "exit code", "message"], lines)


if __name__ == "__main__":
    main()
