"""A table's rows with each column in the role and of the type that a schema gives it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.checking import SUM_TOLERANCE
from alice_viz.data.columns import column_key, find_column, require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import loosely
from alice_viz.data.schema import (
    CATEGORY,
    EMBEDDING,
    ID,
    IGNORED,
    IMAGE,
    LABEL,
    LOGARITHM,
    NUMBER,
    OUTPUT_ROLES,
    PREDICTION,
    PROBABILITY,
    TOP_PROBABILITY,
    VECTOR,
    Column,
    Schema,
)
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import column_amounts, unit_in
from alice_viz.io.column_types import altered_cells, read_column, read_numbers, stays_text, unit_of
from alice_viz.io.guessing import guess_schema
from alice_viz.io.images import listed_images
from alice_viz.io.output_columns import USUAL_PREDICTIONS, prefixed_columns
from alice_viz.io.roles import USUAL_IDS, USUAL_TARGETS, ColumnRoles
from alice_viz.io.table import Table
from alice_viz.text import listed

JOINED_EMBEDDING = "embedding"
"""The layer that `--embedding` makes of columns of single numbers."""


def table_rows(
    table: Table, roles: ColumnRoles, source: str, *, training: bool, labels: np.ndarray | None = None
) -> Dataset:
    """``labels`` are those that came apart from the table. Images are still their paths or bytes."""
    added = {name: [value] * len(table.lines) for name, value in roles.partition if name not in table.columns}
    table = replace(table, columns=table.columns | added, notes=list(table.notes))
    spellings = _spellings(table, roles.schema) if roles.schema else {}
    table = _renamed(table, {given: name for name, given in spellings.items()})
    if roles.schema is None:
        schema = guess_schema(table, roles, training=training, labels=labels)
    else:
        schema = _applied(roles.schema, table, roles)
    id_column = schema.name_of(ID)
    needed = {*schema.inputs, *(column.name for column in schema.having(EMBEDDING))}
    own = [column for column in schema.columns if column.role not in OUTPUT_ROLES]
    own = [column for column in own if column.role != LABEL or roles.keep_all]
    own = [_as_in_other_shards(table, column, roles.texts) for column in own]
    columns = {column.name: _values(table, column, column.name in needed) for column in own}
    hidden = [column.name for column in own if _is_hidden(column, columns[column.name], needed, roles)]
    cells = {
        name: written
        for name, values in columns.items()
        if (name not in hidden or name == id_column) and (written := altered_cells(table, name, values)) is not None
    }
    typed_columns = {name: column for name in columns if isinstance(column := table.columns[name], pd.Series)}
    return Dataset(
        source=source,
        positions=np.arange(len(table.lines)),
        labels=_labels(table, schema, roles) if labels is None else labels,
        ids=None if id_column is None or roles.keep_all else _ids(table, id_column),
        columns=columns,
        inputs=schema.inputs,
        schema=schema,
        cells=cells,
        texts=tuple(name for name, written in cells.items() if stays_text(table, name, columns[name], written)),
        original=typed_columns if roles.own_model else {},
        headers=table.headers,
        spellings=spellings,
        hidden=tuple(hidden),
        embeddings=_embeddings(table, schema, columns),
        notes=tuple(table.notes),
        **_outputs(table, schema, roles),
    )


def with_images(rows: Dataset, folder: Path, roles: ColumnRoles) -> Dataset:
    """The rows whose image can be read, if a column holds their input as images."""
    names = [column.name for column in rows.schema.columns if column.type == IMAGE] if rows.schema else []
    # A log's images are only shown, so it loses no row to files that are not there.
    wanted = [name for name in names if (name in rows.hidden if rows.is_log else name in rows.inputs)]
    if not wanted:
        return rows
    name = wanted[0]
    images, readable, notes = listed_images(list(rows.columns[name]), folder, roles.image_ranges)
    if rows.is_log:
        return (
            replace(rows, images=images) if len(readable) == len(rows) else replace(rows, notes=(*rows.notes, *notes))
        )
    kept = rows.take(readable)
    ids = kept.columns[name] if kept.ids is None and name not in rows.hidden else kept.ids
    return replace(kept, images=images, ids=ids, inputs=(), notes=(*rows.notes, *notes))


def _spellings(table: Table, schema: Schema) -> dict[str, str]:
    """The schema's names that this table spells in another way."""
    spelt = {column_key(name): name for name in table.columns}
    new = table.columns.keys() - schema.types.keys()
    by_class = {loosely(of): name for name, of in prefixed_columns(new).items()}
    found = {
        column.name: spelt.get(column_key(column.name))
        or (column.role == PROBABILITY and column.of and by_class.get(loosely(column.of)))
        for column in schema.columns
    }
    return {name: given for name, given in found.items() if given and given != name}


def _renamed(table: Table, names: dict[str, str]) -> Table:
    if not names:
        return table
    headers = {name: name for name in names} | table.headers
    groups: dict[str, dict[str, Any]] = {"columns": table.columns, "headers": headers, "faults": table.faults}
    renamed: dict[str, Any] = {
        field: {names.get(name, name): value for name, value in group.items()} for field, group in groups.items()
    }
    return replace(table, **renamed, understood={})


def _applied(schema: Schema, table: Table, roles: ColumnRoles) -> Schema:
    """An earlier table's schema, for the columns of this one. A column that it does not know is passed through."""
    if schema.inputs and roles.own_model and not table.columns.keys() & schema.inputs:
        named = replace(roles, schema=None, target=schema.name_of(LABEL), inputs=schema.inputs, types={})
        return guess_schema(table, named, training=False)
    for column in schema.having(EMBEDDING):
        require_column(table.columns, column.name, "for its layer")
    known = {column.name: column for column in schema.columns if column.name in table.columns}
    _require_outputs(schema, {column.role for column in known.values()}, table)
    new = [name for name in table.columns if name not in known]
    if schema.name_of(ID) is None and (usual := find_column(new, USUAL_IDS)):
        known[usual] = Column(usual, ID, CATEGORY)
    present = {column.role for column in known.values()}
    for role, names in ((PREDICTION, USUAL_PREDICTIONS if PROBABILITY in present else ()), (LABEL, USUAL_TARGETS)):
        if role not in present and (unread := find_column(new, names)):
            own = f"have it in {schema.name_of(role)!r}" if schema.name_of(role) else "have none"
            table.notes.append(f"Column {unread!r} is not read as the {role}: the run's own rows {own}.")
    for column in known.values():
        if column.name in schema.inputs and column.type == NUMBER:
            _require_unit(table, column)
    # The parts of an embedding keep their order, and the other columns get this table's.
    layers = schema.having(EMBEDDING)
    others = [known.get(name) or Column(name, IGNORED, "") for name in table.columns]
    inputs, offered = (tuple(name for name in names if name in known) for names in (schema.inputs, schema.offered))
    return Schema((*(c for c in others if c.role != EMBEDDING), *layers), inputs, offered, table.has_header)


def _require_unit(table: Table, column: Column) -> None:
    unit = unit_of(table, column.name)
    if unit and column.of and unit != column.of:
        raise InputError(f"Column {column.name!r} is in {unit}, and the run's own rows are in {column.of}. Convert it.")
    if unit and not column.of:
        table.notes.append(f"Column {column.name!r} is in {unit}. Make sure that the run's own rows were too.")


def _require_outputs(schema: Schema, found: set[str], table: Table) -> None:
    """Class probabilities give the decisions too."""
    lacking = [
        column.name
        for column in schema.having(*OUTPUT_ROLES)
        if column.role not in found and not (column.role == PREDICTION and schema.having(PROBABILITY))
    ]
    if lacking:
        raise InputError(
            f"It lacks the model's output, which the run's own rows had in {listed(lacking)}. "
            f"Give it under the same names. Its columns are: {listed(table.columns, 30)}."
        )


def _as_in_other_shards(table: Table, column: Column, texts: Collection[str]) -> Column:
    """A column that the schema does not know is text if it is in other shards, though it be empty in this one."""
    is_text = not column.type and column.name in texts and read_numbers(table, column.name) is not None
    return replace(column, type=CATEGORY) if is_text else column


def _values(table: Table, column: Column, needed: bool) -> np.ndarray:
    """A column that is only passed through keeps whatever type it has in this table."""
    is_shown_only = not needed and column.role in (IGNORED, LABEL, ID) and column.type != CATEGORY
    try:
        return read_column(table, column.name, None if is_shown_only or column.role == LABEL else column.type)[1]
    except InputError:
        if needed:
            raise
    if column.name in table.faults:
        table.notes.append(table.faults[column.name])
    return table.text(column.name)


def _is_hidden(column: Column, values: np.ndarray, needed: set[str], roles: ColumnRoles) -> bool:
    """The ids stand for a column that is called id or was named so, and vectors and pictures fit no cell."""
    if (
        column.role == EMBEDDING
        or values.ndim > 1
        or (column.type == IMAGE and any(isinstance(value, bytes) for value in values))
    ):
        return True
    is_only_id = column.role == ID and (not column.guessed or column_key(column.name) in USUAL_IDS)
    kept = column.name in needed or find_column([column.name], [roles.group, roles.time])
    return is_only_id and not kept and not roles.keep_all


def _ids(table: Table, name: str) -> np.ndarray:
    """As they were written, unless all are padded, as after a comma and a space."""
    bare, column = table.text(name), table.columns[name]
    if isinstance(column, pd.Series) and column.dtype.kind in "biuf":
        return bare
    written = np.array(table.written(name), dtype=object)
    return written if (written == bare).any() else bare


def _embeddings(table: Table, schema: Schema, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = [column.name for column in schema.having(EMBEDDING)]
    layers = {name: columns[name] for name in names if columns[name].ndim > 1}
    if singles := [
        _complete(table, name, "a number for each part of the embedding") for name in names if name not in layers
    ]:
        layers[JOINED_EMBEDDING] = np.column_stack(singles)
    return layers


def _labels(table: Table, schema: Schema, roles: ColumnRoles) -> np.ndarray | None:
    return next((_classes_or_amounts(table, column, roles.schema or schema) for column in schema.having(LABEL)), None)


def _classes_or_amounts(table: Table, column: Column, first: Schema) -> np.ndarray:
    """A label or a prediction: text, or for a regression floats in the unit of the ``first`` table."""
    if column.type == NUMBER:
        return column_amounts(table, column, unit_in(first.columns))
    return read_column(table, column.name, CATEGORY)[1]


def _outputs(table: Table, schema: Schema, roles: ColumnRoles) -> dict[str, Any]:
    """A Dataset's fields for a log. The classes come in the order in which the user has named their columns."""
    places = {column_key(name): place for place, name in enumerate(roles.probabilities)}
    found: dict[str, Any] = {"outputs": {}}
    for column in sorted(schema.having(PROBABILITY), key=lambda column: places.get(column_key(column.name), 0)):
        if column.type == VECTOR:
            kind, vectors = read_column(table, column.name)
            if kind != VECTOR:
                raise InputError(f"Column {column.name!r} holds no lists. Give every row a probability for each class.")
            found["outputs"] = {str(number): values for number, values in enumerate(vectors.T)}
        else:
            found["outputs"][column.of or ""] = _complete(table, column.name, "its probabilities")
    if found["outputs"]:
        _check_probabilities(table, [column.name for column in schema.having(PROBABILITY)], found["outputs"].values())
    for column in schema.having(PREDICTION):
        found["predictions"] = _classes_or_amounts(table, column, roles.schema or schema)
    for column in schema.having(TOP_PROBABILITY):
        # A refusal may have no probability, so only the model can tell whether a gap matters.
        values = _numbers(table, column.name, "a probability")
        if column.type == LOGARITHM and (positive := values > SUM_TOLERANCE).any():
            raise InputError(
                f"Column {column.name!r} is above 0 on line {table.lines[int(positive.argmax())]:,}, which the "
                "logarithm of a probability never is. If it is a loss, change its sign."
            )
        chances = np.exp(values) if column.type == LOGARITHM else values
        _check_probabilities(table, [column.name], [chances])
        found["top_probability"] = np.clip(chances, 0, 1)
    return found


def _numbers(table: Table, name: str, what: str) -> np.ndarray:
    kind, values = read_column(table, name, NUMBER)
    if kind != NUMBER:
        raise InputError(f"Column {name!r} lacks a number. Give every row {what}, or leave it out with --ignore.")
    return values.astype(float)


def _complete(table: Table, name: str, what: str) -> np.ndarray:
    values = _numbers(table, name, what)
    if (gaps := np.isnan(values)).any():
        raise InputError(
            f"Column {name!r} lacks a number on line {table.lines[int(gaps.argmax())]:,}. Give every row {what}."
        )
    return values


def _check_probabilities(table: Table, names: Sequence[str], columns: Collection[np.ndarray]) -> None:
    outside = np.any([(values < -SUM_TOLERANCE) | (values > 1 + SUM_TOLERANCE) for values in columns], axis=0)
    if outside.any():
        raise InputError(
            f"Line {table.lines[int(outside.argmax())]:,} has a probability outside 0 to 1 in {listed(names, 4)}. "
            "Divide percentages by 100, and put logits through a softmax. "
            "If this is no output of the model, leave it out with --ignore."
        )
    sums = np.sum(list(columns), axis=0)
    if len(columns) > 1 and (off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise InputError(
            f"The probabilities in {listed(names, 4)} sum to {sums[off][0]:.3g} on line "
            f"{table.lines[int(off.argmax())]:,}, and not to 1. Give one column for each class. "
            "Models with several labels to a row are not supported."
        )
