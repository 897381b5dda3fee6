"""New rows for a stored run, read as its own rows were."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from alice_viz.competence.known_values import new_cells
from alice_viz.data.columns import find_column
from alice_viz.data.labels import class_names
from alice_viz.data.opinions import MIRROR
from alice_viz.data.schema import CATEGORY, NUMBER
from alice_viz.data.split import Split, scale_of
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import require_unit
from alice_viz.io.frames import is_frame, is_table
from alice_viz.io.reading import inputs_and_labels, is_path, read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model, model_text
from alice_viz.models.base import RECIPE, Model, ModelOptions
from alice_viz.models.own_outputs import OWN_OUTPUTS, OwnOutputs, OwnValues
from alice_viz.models.trained import restore
from alice_viz.pipeline.doubts import stray_answers
from alice_viz.pipeline.extraction import regression_split, to_split
from alice_viz.pipeline.opinions import Pass, with_runs_opinions
from alice_viz.pipeline.passes import run_model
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
    recipe = about.get("recipe", 1 if "digest" in about else RECIPE)
    model = load_model(
        given,
        replace(options, **about.get("options", {}), recipe=recipe, task=record.test.task),
    )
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
    roles = replace(roles, texts=texts, partition=partition, keep_all=not is_path(source))
    inputs, labels = inputs_and_labels(source)
    if model is None and not record.files and not (isinstance(inputs, Split) or is_path(inputs) or is_table(inputs)):
        raise _no_model(record, f"A {type(inputs).__name__}")
    native = model is not None and model.native and not _has_the_inputs(record, inputs)
    if not native and (is_table(inputs) or isinstance(inputs, list)):
        source = (_as_columns(record, inputs), labels)
    runs_again = MIRROR in record.test.opinions and bool(model or record.files)
    data = read_data(source, roles, prefer_images=prefer_images or runs_again, native=native)
    if isinstance(data, Split):
        if prefer_images:
            logger.warning("--model has no effect: %s already holds the model's outputs.", data.source)
        return record.aligned(with_runs_opinions(record, Pass(data)))
    model = model or stored_model(record)
    if model is None and data.is_log and set(record.test.layers) <= set(data.embeddings):
        model = OwnValues.of([]) if record.scale else OwnOutputs.of([], record.classes, record.classes, record.classes)
    if model is None:
        raise _no_model(record, data.source)
    outputs = run_model(model, data, list(record.test.layers))
    if record.scale:
        split = regression_split(data, outputs)
        require_unit(f"{split.source}: The label", scale_of(split).unit, record.scale.unit)
    else:
        split = to_split(data, outputs, class_names(record.classes, outputs.n_classes))
    split = record.aligned(with_runs_opinions(record, Pass(split, data, model, outputs.images)))
    for doubt in (
        stray_answers(split),
        (new := new_cells(record.results.scorer.known, split)) and f"{split.source}: {new}",
    ):
        if doubt:
            logger.warning("%s", doubt)
    return _as_spelt(split, data.spellings)


def _as_spelt(split: Split, spellings: Mapping[str, str]) -> Split:
    """With the file's own names for its columns."""
    meta, cells = ({spellings.get(name, name): v for name, v in group.items()} for group in (split.meta, split.cells))
    inputs, texts = (tuple(spellings.get(name, name) for name in names) for names in (split.inputs, split.texts))
    return replace(split, meta=meta, cells=cells, inputs=inputs, texts=texts)


def _roles(record: Record, model: Model | None) -> ColumnRoles:
    """By the run's schema. Formats 1 and 2 have none, but they name the model's columns and hold their values."""
    about, test = record.provenance.model, record.test
    columns = about.get("columns", {})
    return ColumnRoles(
        target=columns.get("target"),
        id=columns.get("id"),
        inputs=tuple(columns.get("inputs", ())),
        ignored=tuple(columns.get("ignored", ())),
        types={name: CATEGORY if test.meta[name].dtype.kind == "U" else NUMBER for name in test.inputs if columns},
        schema=record.provenance.schema,
        own_outputs=is_log(record) or not (model or record.files),
        own_model=model is not None and not model.files,
        image_ranges=about.get("image_ranges", {"16 bits": (0, 65535), "32 bits": (0, 65535)} if columns else {}),
        task=test.task,
    )


def _inputs(record: Record) -> tuple[str, ...]:
    return record.provenance.schema.inputs if record.provenance.schema else record.test.inputs


def is_log(record: Record) -> bool:
    return record.provenance.model.get("name") == OWN_OUTPUTS


def _has_the_inputs(record: Record, data: Any) -> bool:
    """Whether the run was made from a table, and this is a frame or a row with the columns that its model read."""
    if not _inputs(record) or not (is_frame(data) or isinstance(data, Mapping)):
        return False
    names = [str(name) for name in (data.columns if is_frame(data) else data)]
    return all(find_column(names, [name]) for name in _inputs(record))


def _as_columns(record: Record, data: Any) -> Any:
    """A Series is one row of a frame, unless the model reads a single column, which a list of values may be too."""
    inputs = _inputs(record)
    is_flat = getattr(data, "ndim", 2) == 1 or (isinstance(data, list) and all(map(np.isscalar, data)))
    if not is_flat:
        return data
    if len(inputs) == 1 and not (isinstance(data, pd.Series) and inputs[0] in data.index) and not is_log(record):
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
