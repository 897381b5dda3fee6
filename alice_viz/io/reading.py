"""The one entrance for users' data, whatever its form."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from alice_viz.data.checking import as_array
from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import on_cluster, require_in_sight
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.workers import CLUSTER
from alice_viz.io.frames import frame_rows, is_table, labels_apart
from alice_viz.io.images import array_images
from alice_viz.io.named_datasets import dataset_named, dataset_rows
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import read_file
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.shard_folder import Shard, shard_files, shard_paths, text_columns
from alice_viz.io.shard_images import left_in_shard
from alice_viz.io.shards import joined
from alice_viz.io.table import Table
from alice_viz.io.table_rows import table_rows, with_images

Item = TypeVar("Item")
T = TypeVar("T")

logger = logging.getLogger(__name__)


def read_data(
    source: Any,
    roles: ColumnRoles,
    *,
    training: bool = False,
    prefer_images: bool = False,
    native: bool = False,
    name: str = "the data",
    part: str = "test",
) -> Dataset | Split:
    """Rows for a model to read, or the Split that already holds its outputs.

    ``source`` is a Split, a path, a dataset's name, or data in memory, which may be a pair (inputs, labels) and is
    called ``name`` in messages. With ``native``, data in memory is for the caller's own model, and is left as it is.
    With ``training``, a table must have the columns that the user has named. ``part`` is that of a named dataset.
    """
    if isinstance(source, Split):
        return source
    if is_path(source) and (shards := shard_files(Path(source))):
        parts = each_shard(_whole, ShardReader(roles, training, prefer_images), shards, repeat(None))
        return with_listed_images(joined(parts, os.fspath(source)), roles)
    if is_path(source) and not Path(source).exists() and (dataset := dataset_named(os.fspath(source))):
        return _named(os.fspath(source), lambda: dataset_rows(dataset[0], dataset[1] or part))
    if not is_path(source):
        return _named(name, lambda: _from_memory(*inputs_and_labels(source), roles, name, training, native))

    def read() -> Dataset | Split:
        rows = _from_file(os.fspath(source), roles, training, prefer_images)
        return rows if isinstance(rows, Split) else with_images(rows, Path(source).parent, roles)

    return _named(os.fspath(source), read)


def is_sharded(source: Any) -> bool:
    return is_path(source) and bool(shard_paths(Path(source)))


def with_listed_images(rows: Dataset | Split, roles: ColumnRoles) -> Dataset | Split:
    """A folder's shards, joined, with the images that a column of theirs holds or names."""
    if isinstance(rows, Split):
        return rows
    pictured = _named(rows.source, lambda: with_images(replace(rows, notes=()), Path(rows.source), roles))
    return replace(pictured, notes=(*rows.notes, *pictured.notes))


def roles_like(rows: Dataset | Split, roles: ColumnRoles) -> ColumnRoles:
    """How to read another file as these rows were read."""
    roles = replace(roles, task=roles.task or shown_task(rows))
    if isinstance(rows, Split):
        return roles
    return replace(roles, schema=rows.schema, image_ranges=rows.images.ranges if rows.images else roles.image_ranges)


def shown_task(rows: Dataset | Split) -> str | None:
    """Regression, where the rows hold a regressor's output."""
    if isinstance(rows, Split):
        return REGRESSION if rows.scale else None
    return REGRESSION if rows.predictions is not None and rows.predictions.dtype.kind == "f" else None


def _named(name: str, read: Callable[[], Any]) -> Any:
    """Read, with the source's name before an error and before each note, which is logged."""
    try:
        with telling_of_memory():
            rows = read()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if isinstance(rows, Split):
        return rows
    notes = tuple(f"{name}: {note}" for note in rows.notes)
    for note in notes:
        logger.warning("%s", note)
    return replace(rows, notes=notes)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def inputs_and_labels(source: Any) -> tuple[Any, Any]:
    return source if isinstance(source, tuple) and len(source) == 2 else (source, None)


def _from_file(name: str, roles: ColumnRoles, training: bool, prefer_images: bool) -> Dataset | Split:
    path = Path(name)
    if not path.exists():
        raise InputError(
            "There is no such file. Give a table, an array file, a folder or zip of images, or a dataset's name."
        )
    wanted = Wanted(roles.expected, prefer_images, roles.no_header, roles.schema, roles.image_ranges, roles.task)
    content = read_file(path, wanted)
    if isinstance(content, Table):
        return table_rows(content, roles, str(path), training=training)
    return content


def _from_memory(inputs: Any, labels: Any, roles: ColumnRoles, name: str, training: bool, native: bool) -> Dataset:
    if isinstance(inputs, Split) or is_path(inputs):
        raise InputError("A Split or a file carries its own labels. Leave the separate labels out.")
    if not native and isinstance(inputs, np.ndarray) and inputs.ndim > 2:
        images = array_images(inputs)
        return Dataset(name, images.positions, labels_apart(labels, len(inputs), roles.task), images=images)
    if not native and (is_table(inputs) or isinstance(inputs, np.ndarray | list) or hasattr(inputs, "toarray")):
        return frame_rows(inputs, labels, roles, name, training=training)
    return Dataset(name, np.arange(0), None if labels is None else as_array("labels", labels), native=inputs)


@dataclass(frozen=True)
class ShardReader:
    """The arguments of `read_data`. With ``quiet``, the shards' notes are dropped, as they will be read again."""

    roles: ColumnRoles
    training: bool
    prefer_images: bool
    quiet: bool = False
    leaves_images: bool = False

    def read(self, shard: Shard) -> Dataset | Split:
        require_in_sight(shard.file)

        def read() -> Dataset | Split:
            roles = replace(self.roles, partition=shard.partition)
            rows = replace(
                _from_file(str(shard.file), roles, self.training, self.prefer_images), source=str(shard.path)
            )
            if isinstance(rows, Split):
                return rows
            images = left_in_shard(rows.images, shard.file) if rows.images and self.leaves_images else rows.images
            return replace(rows, images=images, notes=() if self.quiet else rows.notes)

        return _named(str(shard.path), read)


def each_shard(
    work: Callable[[Dataset | Split, Item], T], reader: ShardReader, shards: list[Shard], items: Iterable[Item]
) -> Iterator[T]:
    """``work(rows, item)`` for each shard and its item, wherever that is read. The first shard settles the schema."""
    roles = replace(reader.roles, texts=text_columns(shards))
    reader, pairs = replace(reader, roles=roles, leaves_images=bool(CLUSTER.get())), zip(shards, items, strict=False)
    [(first, roles)] = on_cluster(_read_shard, (reader, work), [next(pairs)])
    yield first
    for result, _ in on_cluster(_read_shard, (replace(reader, roles=roles), work), pairs):
        yield result


def _read_shard(
    shared: tuple[ShardReader, Callable[[Dataset | Split, Any], Any]], pair: tuple[Shard, Any]
) -> tuple[Any, ColumnRoles]:
    (reader, work), (shard, item) = shared, pair
    rows = reader.read(shard)
    return work(rows, item), reader.roles if reader.roles.schema else roles_like(rows, reader.roles)


def _whole(rows: Dataset | Split, _: None) -> Dataset | Split:
    return rows
