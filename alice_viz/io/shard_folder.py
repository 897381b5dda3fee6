"""What a folder of shards holds: its files in order, and what they say together about the columns."""

import zipfile
import zlib
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import on_cluster, require_in_sight
from alice_viz.execution.memory import telling_of_memory
from alice_viz.io.cells import as_cell, has_codes, typed
from alice_viz.io.images import IMAGE_ENDINGS
from alice_viz.io.parquet_size import check_parquet_size
from alice_viz.text import natural_order

ENDINGS = (".parquet", ".pq", ".npz")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_VALUES_READ = 5000
_ARRAYS_OF_ROWS = ("probabilities", "logits", "predictions", "images")


@dataclass(frozen=True)
class Shard:
    """``partition`` has the columns that its folders' names give, as in ``year=2024/part-0.parquet``.

    ``kinds`` has the types in a Parquet footer: "i" for integers, "f" for floats, or "U" for any other.
    ``file`` is the ``path`` as a worker finds it, and ``rows`` is None where the file does not tell.
    """

    path: Path
    file: Path
    rows: int | None = None
    partition: tuple[tuple[str, str], ...] = ()
    kinds: dict[str, str] | None = None


def shard_paths(folder: Path) -> list[Path]:
    """Nothing for a file or a folder of images. Names that start with a dot or an underscore are a writer's own."""
    found = []
    for path in folder.rglob("*") if folder.is_dir() else ():
        if path.suffix.lower() in IMAGE_ENDINGS:
            return []
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in ENDINGS and not hidden and path.is_file():
            found.append(path)
    return sorted(found, key=lambda path: natural_order(path.as_posix()))


def shard_files(folder: Path) -> list[Shard]:
    """Those of `shard_paths` that have rows. With a cluster, only its workers open them."""
    found = shard_paths(folder)
    if len(set(map(_is_arrays, found))) > 1:
        raise InputError(f"{folder} holds both Parquet and array files. Keep only one kind of shard in it.")
    files = [folder.resolve() / path.relative_to(folder) for path in found]
    shards = [
        Shard(path, file, rows, _partition(path.relative_to(folder)), kinds)
        for path, file, (rows, kinds) in zip(
            found, files, on_cluster(_outline, None, files) if files else (), strict=True
        )
        if rows != 0  # Spark and Dask write a file for a partition without rows
    ]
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
    undecided, texts = {name for name, kind in declared_kinds(shards).items() if kind == "U"}, set[str]()
    asked = ((shard, undecided - texts) for shard in takewhile(lambda _: undecided - texts, shards))
    for found in on_cluster(_texts_in, None, asked):
        texts |= found
    return tuple(sorted(texts))


def _texts_in(_: None, asked: tuple[Shard, set[str]]) -> set[str]:
    shard, undecided = asked
    require_in_sight(shard.file)
    cells = {name: [value] for name, value in shard.partition if name in undecided}
    if own := undecided.intersection(shard.kinds or ()):
        cells |= _distinct_cells(shard.file, own)
    return {name for name, values in cells.items() if _is_text(values)}


def _outline(_: None, file: Path) -> tuple[int | None, dict[str, str] | None]:
    """The number of its rows, and its columns' kinds."""
    require_in_sight(file)
    return (_array_rows(file), None) if _is_arrays(file) else _footer(file)


def _footer(path: Path) -> tuple[int | None, dict[str, str] | None]:
    from pyarrow import ArrowException, parquet, types

    try:
        with parquet.ParquetFile(path) as file, telling_of_memory():
            check_parquet_size(path, file.metadata)
            fields = [field for field in file.schema_arrow if not types.is_null(field.type)]
            return file.metadata.num_rows, {
                field.name: "i" if types.is_integer(field.type) else "f" if types.is_floating(field.type) else "U"
                for field in fields
            }
    except InputError as error:  # before any shard is unpacked
        raise InputError(f"{path}: {error}") from None
    except (ArrowException, OSError):
        return None, None  # the reader says what is wrong with it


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


def _array_rows(path: Path) -> int | None:
    """By an array's header."""
    npy = np.lib.format
    try:
        with zipfile.ZipFile(path) as archive:
            names = (
                name for name in archive.namelist() if name.removesuffix(".npy").strip().lower() in _ARRAYS_OF_ROWS
            )
            with archive.open(next(names)) as stream:
                old = npy.read_magic(stream) == (1, 0)
                return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)[0][0]
    except (
        OSError,
        StopIteration,
        IndexError,
        ValueError,
        EOFError,
        RuntimeError,
        SyntaxError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        return None  # the reader says what is wrong with it
