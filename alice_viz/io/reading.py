"""The one entrance for users' data, whatever its form."""

import logging
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from alice_viz.data.checking import one_for_each_row
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, match, names_of
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.array_file import array_arguments, split_of
from alice_viz.io.images import IMAGE_ENDINGS, array_images, folder_rows
from alice_viz.io.named_datasets import dataset_named, dataset_rows
from alice_viz.io.roles import ColumnRoles, table_rows
from alice_viz.io.shard_folder import Shard, shard_files, text_columns
from alice_viz.io.shards import joined

logger = logging.getLogger(__name__)


def kind_of(path: Path) -> str:
    """ "arrays", "images" or "table". Zips are told apart by what they hold."""
    if path.is_dir():
        return "images"
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError, NotImplementedError, UnicodeDecodeError):
        return {".npz": "arrays", ".npy": "arrays", ".zip": "images"}.get(path.suffix.lower(), "table")
    if "[Content_Types].xml" in names or "mimetype" in names:
        return "table"
    return "arrays" if path.suffix.lower() == ".npz" or (names and all(n.endswith(".npy") for n in names)) else "images"


def read_data(
    name: str | Path, roles: ColumnRoles, *, training: bool = False, with_model: bool = False
) -> Dataset | Split:
    """Rows for a model to read, or the Split that an array file holds. ``with_model`` prefers its images."""
    path = Path(name)
    if shards := shard_files(path):
        return joined(_shards(shards, roles, training, with_model), str(name))
    try:
        if not path.exists() and (dataset := dataset_named(str(name))):
            return dataset_rows(dataset[0], dataset[1] or ("train" if training else "test"))
        if not path.exists():
            raise InputError(
                "There is no such file. Give a table, an array file, a folder or zip of images, or a dataset's name."
            )
        kind = kind_of(path)
        if kind == "arrays":
            return _arrays(path, with_model=with_model)
        if path.is_file() and path.suffix.lower() in IMAGE_ENDINGS:
            raise InputError("This is a single image. Give the folder that holds it.")
        rows = folder_rows(path) if kind == "images" else table_rows(path, roles, training=training)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{name}: It cannot be read ({error.strerror or error}). Check the file and its permissions."
        ) from None
    notes = tuple(f"{name}: {note}" for note in rows.notes)
    for note in notes:
        logger.warning("%s", note)
    return replace(rows, notes=notes)


def _shards(shards: list[Shard], roles: ColumnRoles, training: bool, with_model: bool) -> Iterator[Dataset | Split]:
    texts = (*roles.texts, *text_columns(shards))
    for shard in shards:
        own = replace(roles, texts=texts, partition=shard.partition)
        yield (rows := read_data(shard.path, own, training=training, with_model=with_model))
        roles = roles_like(rows, roles) if isinstance(rows, Dataset) else roles


def roles_like(rows: Dataset, roles: ColumnRoles) -> ColumnRoles:
    """A model that does not name its columns must get another table's in these rows' order and types."""
    texts = tuple(name for name in rows.inputs if rows.columns[name].dtype == object)
    return replace(roles, target=rows.target, inputs=rows.inputs or roles.inputs, texts=texts)


def _arrays(path: Path, *, with_model: bool) -> Dataset | Split:
    arrays = array_arguments(path)
    has_outputs = "probabilities" in arrays or "logits" in arrays
    if "images" not in arrays or (has_outputs and not with_model):
        return split_of(arrays, path)
    pictures = array_images(arrays["images"])

    def column(key: str, values: np.ndarray) -> np.ndarray:
        return one_for_each_row(key, values, len(pictures.positions), "'images'")

    classes = class_names(arrays["classes"], arrays["classes"].size) if "classes" in arrays else None
    labels = None
    if "labels" in arrays:
        given = column("labels", arrays["labels"])
        labels = (match(given, classes)[1] if classes else names_of(given)).astype(object)
        if "labelled" in arrays:
            labels[~column("labelled", arrays["labelled"]).astype(bool)] = ""
    meta = {name: column(f"meta_{name}", values) for name, values in arrays["meta"].items()}
    ids = column("ids", arrays["ids"]) if "ids" in arrays else None
    return Dataset(str(path), pictures.positions, labels, ids, meta, pictures=pictures, classes=classes)
