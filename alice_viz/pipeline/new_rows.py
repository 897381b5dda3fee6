"""Raw rows through a model, and new rows for a stored run."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.base import Model, ModelOptions
from alice_viz.models.loading import load_model
from alice_viz.models.trained import OWN_OUTPUTS, OwnOutputs, restore
from alice_viz.pipeline.passes import model_arrays
from alice_viz.store.record import Record

logger = logging.getLogger(__name__)


def to_split(rows: Dataset, arrays: dict[str, Any], classes: tuple[str, ...]) -> Split:
    """``arrays`` are from `Model.run`, where integer predictions are column numbers."""
    predictions = arrays.get("predictions")
    if predictions is not None and predictions.dtype.kind == "i":
        predictions = np.array(classes)[predictions]
    arrays = arrays | {"predictions": predictions, "classes": classes}
    try:
        return rows.split(**arrays)
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None


def model_of(record: Record, spec: str | None = None, options: ModelOptions | None = None) -> Model | None:
    """The model that is named again, which must be the run's own, or else the one that the run has stored."""
    about, options = record.provenance.model, options or ModelOptions()
    if spec is None or (record.files and spec == about["name"]):
        return restore(about["name"], record.classes, record.files) if record.files else None
    model = None if spec.startswith("fit:") else load_model(spec, replace(options, **about.get("options", {})))
    if model is not None and "digest" not in about:
        logger.warning("The run was made from arrays, so it cannot be checked that %s is the same model.", spec)
    elif model is None or model.digest() != about["digest"]:
        raise InputError(
            f"{spec} is not the model that the run was made with ({about.get('name', 'unknown')}): "
            "what they have learnt differs. Give that model and its weights, or analyse again."
        )
    return model


def text_inputs(record: Record) -> tuple[str, ...]:
    """The model's columns that are text, and so stay text in new rows that have only digits or gaps in them."""
    return tuple(column for column in record.test.inputs if record.test.meta[column].dtype.kind == "U")


def read_new_rows(
    record: Record,
    name: str | Path,
    model: Model | None = None,
    *,
    prefer_model: bool = False,
    root: Path | None = None,
    texts: tuple[str, ...] = (),
    partition: tuple[tuple[str, str], ...] = (),
) -> Split:
    """An array file as it is, or raw input through the model. The last three arguments are as in `ColumnRoles`."""
    columns = record.provenance.model.get("columns", {})
    named: dict[str, Any] = {key: tuple(columns.get(key, ())) for key in ("inputs", "ignored")}
    own_outputs = record.provenance.model.get("name") == OWN_OUTPUTS or not (model or record.files)
    roles = ColumnRoles(columns.get("target"), columns.get("id"), **named, root=root, own_outputs=own_outputs)
    roles = replace(roles, texts=(*text_inputs(record), *texts), partition=partition)
    data = read_data(name, roles, with_model=prefer_model)
    if isinstance(data, Split):
        if prefer_model:
            logger.warning("--model has no effect: %s already holds the model's outputs.", name)
        return record.aligned(data)
    model = model or model_of(record)
    if model is None and data.outputs and not record.test.layers:
        model = OwnOutputs(OWN_OUTPUTS, [], record.classes, classes=record.classes)
    if model is None:
        made_with = record.provenance.model.get("name")
        raise InputError(
            f"{name} is raw input, and the run does not hold its model{f' ({made_with})' if made_with else ''}. "
            "Name it again with --model, or give an array file."
        )
    return through(record, model, data)


def through(record: Record, model: Model, rows: Dataset) -> Split:
    """Raw rows as the run's model sees them."""
    return record.aligned(to_split(rows, model_arrays(model, rows, list(record.test.layers)), record.classes))
