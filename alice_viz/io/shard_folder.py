"""What a folder of shards holds: its files in order, and what they say together about the columns."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell, has_codes, typed
from alice_viz.io.images import IMAGE_ENDINGS
from alice_viz.text import natural_order

ENDINGS = (".parquet", ".pq", ".npz")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_VALUES_READ = 5000
_LARGEST_EMPTY_BYTES = 2**20


@dataclass(frozen=True)
class Shard:
    """``partition`` has the columns that its folders' names give, as in ``year=2024/part-0.parquet``.

    ``kinds`` has the types in a Parquet footer: "i" for integers, "f" for floats, or "U" for any other.
    """

    path: Path
    partition: tuple[tuple[str, str], ...] = ()
    kinds: dict[str, str] | None = None


def shard_files(folder: Path) -> list[Shard]:
    """Nothing for a file or a folder of images. Names that start with a dot or an underscore are a writer's own."""
    found = []
    for path in folder.rglob("*") if folder.is_dir() else ():
        if path.suffix.lower() in IMAGE_ENDINGS:
            return []
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in ENDINGS and not hidden and path.is_file():
            found.append(path)
    if len(set(map(_is_arrays, found))) > 1:
        raise InputError(f"{folder} holds both Parquet and array files. Keep only one kind of shard in it.")
    shards = []
    for path in sorted(found, key=lambda path: natural_order(path.as_posix())):
        empty, kinds = (_has_no_arrays(path), None) if _is_arrays(path) else _footer(path)
        if not empty:  # Spark and Dask write a file for a partition without rows
            shards.append(Shard(path, _partition(path.relative_to(folder)), kinds))
    if found and not shards:
        raise InputError(f"{folder} holds only shards without rows. Give at least one row.")
    return shards


def declared_kinds(shards: list[Shard]) -> dict[str, str]:
    """Each column's widest type over all Parquet shards."""
    widest: dict[str, str] = {}
    for shard in shards:
        if shard.kinds is not None:
            added = [(name, "i" if value.isdecimal() else "U") for name, value in shard.partition if value]
            for name, kind in (*added, *shard.kinds.items()):
                widest[name] = max(kind, widest.get(name, kind), key="ifU".index)
    return widest


def text_columns(shards: list[Shard]) -> tuple[str, ...]:
    """The columns that read as text in some shard, and so must in those that have only digits or gaps in them."""
    undecided, texts = {name for name, kind in declared_kinds(shards).items() if kind == "U"}, []
    for shard in shards:
        cells = {name: [value] for name, value in shard.partition if name in undecided}
        if own := undecided.intersection(shard.kinds or ()):
            cells |= _distinct_cells(shard.path, own)
        texts += [name for name, values in cells.items() if _is_text(values)]
        undecided -= set(texts)
    return tuple(texts)


def _footer(path: Path) -> tuple[bool, dict[str, str] | None]:
    """Whether the file has no rows, and its columns' kinds."""
    from pyarrow import ArrowException, parquet, types

    try:
        with parquet.ParquetFile(path) as file:
            fields = [field for field in file.schema_arrow if not types.is_null(field.type)]
            return not file.metadata.num_rows, {
                field.name: "i" if types.is_integer(field.type) else "f" if types.is_floating(field.type) else "U"
                for field in fields
            }
    except (ArrowException, OSError):
        return False, None  # the reader says what is wrong with it


def _distinct_cells(path: Path, names: set[str]) -> dict[str, list[str]]:
    from pyarrow import ArrowException, parquet

    cells = {}
    with parquet.ParquetFile(path) as file:
        for name in names:
            try:
                cells[name] = [
                    as_cell(value).strip() for value in file.read([name])[0].unique()[:_VALUES_READ].to_pylist()
                ]
            except (ArrowException, OSError):  # lists, or a damaged file, of which the reader will tell
                cells[name] = ["text"]
    return cells


def _is_text(cells: list[str]) -> bool:
    try:
        return has_codes(cells) or typed("", cells, range(len(cells)), ".").dtype == object
    except InputError:
        return False  # the reader names the line


def _partition(relative: Path) -> tuple[tuple[str, str], ...]:
    pairs = (part.partition("=") for part in relative.parts[:-1] if "=" in part)
    return tuple((unquote(name), "" if value == _NO_VALUE else unquote(value)) for name, _, value in pairs)


def _is_arrays(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def _has_no_arrays(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_EMPTY_BYTES:
                return False
        with np.load(path, allow_pickle=False) as arrays:
            return any(arrays[key].shape[:1] == (0,) for key in ("probabilities", "logits", "images") if key in arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return False  # the reader says what is wrong with it
