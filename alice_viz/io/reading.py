"""The one entrance for users' data, whatever its form."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.checking import as_array
from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.frames import frame_rows, is_table, label_texts
from alice_viz.io.images import array_images
from alice_viz.io.named_datasets import dataset_named, dataset_rows
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import read_file
from alice_viz.io.roles import ColumnRoles, roles_like, table_rows
from alice_viz.io.shard_folder import Shard, shard_files, text_columns
from alice_viz.io.shards import joined
from alice_viz.io.table import Table

logger = logging.getLogger(__name__)


def read_data(
    source: Any,
    roles: ColumnRoles,
    *,
    training: bool = False,
    prefer_images: bool = False,
    native: bool = False,
    name: str = "the data",
) -> Dataset | Split:
    """Rows for a model to read, or the Split that already holds its outputs.

    ``source`` is a Split, a path, a dataset's name, or data in memory, which may be a pair (inputs, labels) and is
    called ``name`` in messages. With ``native``, data in memory is for the caller's own model, and is left as it is.
    """
    if isinstance(source, Split):
        return source
    if is_path(source) and (shards := shard_files(Path(source))):
        return joined(_shards(shards, roles, training, prefer_images), os.fspath(source))
    name = os.fspath(source) if is_path(source) else name
    try:
        if is_path(source):
            rows = _from_file(name, roles, training, prefer_images)
        else:
            rows = _from_memory(*inputs_and_labels(source), roles, name, training, native)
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
        if dataset := dataset_named(name):
            return dataset_rows(dataset[0], dataset[1] or ("train" if training else "test"))
        raise InputError(
            "There is no such file. Give a table, an array file, a folder or zip of images, or a dataset's name."
        )
    content = read_file(path, Wanted(roles.expected, prefer_images))
    if isinstance(content, Table):
        return table_rows(content, roles, str(path), path.parent, training=training)
    return content


def _from_memory(inputs: Any, labels: Any, roles: ColumnRoles, name: str, training: bool, native: bool) -> Dataset:
    if isinstance(inputs, Split) or is_path(inputs):
        raise InputError("A Split or a file carries its own labels. Leave the separate labels out.")
    if not native and isinstance(inputs, np.ndarray) and inputs.ndim > 2:
        images = array_images(inputs)
        return Dataset(name, images.positions, label_texts(labels, len(inputs)), images=images)
    if not native and (is_table(inputs) or isinstance(inputs, np.ndarray | list) or hasattr(inputs, "toarray")):
        return frame_rows(inputs, labels, roles, name, training=training)
    return Dataset(name, np.arange(0), None if labels is None else as_array("labels", labels), native=inputs)


def _shards(shards: list[Shard], roles: ColumnRoles, training: bool, prefer_images: bool) -> Iterator[Dataset | Split]:
    texts = (*roles.texts, *text_columns(shards))
    for shard in shards:
        own = replace(roles, texts=texts, partition=shard.partition)
        yield (rows := read_data(shard.path, own, training=training, prefer_images=prefer_images))
        roles = roles_like(rows, roles) if isinstance(rows, Dataset) else roles
