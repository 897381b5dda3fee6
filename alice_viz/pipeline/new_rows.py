"""New rows for a stored run, read as its own rows were."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from alice_viz.data.columns import find_column
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.frames import is_frame, is_table
from alice_viz.io.reading import inputs_and_labels, is_path, read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model, model_text
from alice_viz.models.base import Model, ModelOptions
from alice_viz.models.own_outputs import OWN_OUTPUTS, OwnOutputs
from alice_viz.models.trained import restore
from alice_viz.pipeline.extraction import extract_split
from alice_viz.store.record import Record

_RESTORED: WeakKeyDictionary[Record, Model] = WeakKeyDictionary()

logger = logging.getLogger(__name__)


def stored_model(record: Record) -> Model | None:
    """The model that the run holds, if any. It is loaded once."""
    if record.files and record not in _RESTORED:
        _RESTORED[record] = restore(record.provenance.model["name"], record.classes, record.files)
    return _RESTORED.get(record)


def named_model(record: Record, given: Any, options: ModelOptions) -> Model | None:
    """The model that is given again, as an object or a text, which must be the run's own."""
    about, given = record.provenance.model, model_text(given)
    if given is None:
        options.warn_of_idle()
        return None
    if record.files and isinstance(given, str) and given == about["name"]:
        return stored_model(record)
    if isinstance(given, str) and given.startswith("fit:"):
        raise _another_model(record, given)
    model = load_model(given, replace(options, **about.get("options", {})))
    if "digest" in about and model.digest() != about["digest"]:
        raise _another_model(record, model.name)
    if "digest" not in about and not model.native:
        logger.warning("The run was made from arrays, so it cannot be checked that %s is the same model.", given)
    return model


def read_new_rows(
    record: Record,
    source: Any,
    model: Model | None = None,
    *,
    prefer_images: bool = False,
    texts: tuple[str, ...] = (),
    partition: tuple[tuple[str, str], ...] = (),
) -> Split:
    """A model's outputs as they are, or raw input through ``model`` or else the run's own.

    The last two arguments are as in `ColumnRoles`.
    """
    roles = _roles(record, model)
    roles = replace(roles, texts=(*roles.texts, *texts), partition=partition, keep_all=not is_path(source))
    inputs, labels = inputs_and_labels(source)
    if model is None and not record.files and not (isinstance(inputs, Split) or is_path(inputs) or is_table(inputs)):
        raise _no_model(record, f"A {type(inputs).__name__}")
    native = model is not None and model.native and not _has_the_inputs(record, inputs)
    if not native and (is_table(inputs) or isinstance(inputs, list)):
        source = (_as_columns(record, inputs), labels)
    data = read_data(source, roles, prefer_images=prefer_images, native=native)
    if isinstance(data, Split):
        if prefer_images:
            logger.warning("--model has no effect: %s already holds the model's outputs.", data.source)
        return record.aligned(data)
    model = model or stored_model(record)
    if model is None and data.outputs and not record.test.layers:
        model = OwnOutputs(OWN_OUTPUTS, [], record.classes, classes=record.classes)
    if model is None:
        raise _no_model(record, data.source)
    return record.aligned(extract_split(model, data, list(record.test.layers), record.classes))


def _roles(record: Record, model: Model | None) -> ColumnRoles:
    """The model's columns of text stay text in new rows that have only digits or gaps in them."""
    about, test = record.provenance.model, record.test
    columns = about.get("columns", {})
    return ColumnRoles(
        target=columns.get("target"),
        id=columns.get("id"),
        inputs=tuple(columns.get("inputs", ())),
        ignored=tuple(columns.get("ignored", ())),
        own_outputs=about.get("name") == OWN_OUTPUTS or not (model or record.files),
        texts=tuple(name for name in test.inputs if test.meta[name].dtype.kind == "U"),
    )


def _has_the_inputs(record: Record, data: Any) -> bool:
    """Whether the run was made from a table, and this is a frame or a row with the columns that its model read."""
    if not record.test.inputs or not (is_frame(data) or isinstance(data, Mapping)):
        return False
    names = [str(name) for name in (data.columns if is_frame(data) else data)]
    return all(find_column(names, [name]) for name in record.test.inputs)


def _as_columns(record: Record, data: Any) -> Any:
    """A Series is one row of a frame, unless the model reads a single column, which a list of values may be too."""
    inputs = record.test.inputs
    is_flat = getattr(data, "ndim", 2) == 1 or (isinstance(data, list) and all(map(np.isscalar, data)))
    if not is_flat:
        return data
    if len(inputs) == 1:
        return {inputs[0]: data}
    return data if isinstance(data, list) else dict(data)


def _another_model(record: Record, name: str) -> InputError:
    return InputError(
        f"{name} is not the model that the run was made with ({record.provenance.model.get('name', 'unknown')}): "
        "what they have learnt differs. Give that model and its weights, or analyse again."
    )


def _no_model(record: Record, what: str) -> InputError:
    made_with = record.provenance.model.get("name")
    return InputError(
        f"{what} is raw input, and there is no model to run on it: the run does not hold {made_with or 'one'}. "
        "Name it again with --model, or give an array file."
    )
