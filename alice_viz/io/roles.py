"""What each column of a table is: the label, the id, the model's output, or its input."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from alice_viz.data.columns import column_key, find_column, require_column
from alice_viz.data.dataset import Dataset
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_text
from alice_viz.io.images import IMAGE_ENDINGS, listed_images
from alice_viz.io.table import Table
from alice_viz.text import listed

USUAL_TARGETS = ("label", "labels", "target", "class", "true_label", "y_true", "y")
USUAL_IDS = ("id", "ids", "row_id", "unnamed:_0")
_USUAL_PREDICTIONS = ("prediction", "predictions", "predicted", "y_pred")
_OUTPUT = re.compile(r"prob[_ ](.+)", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that the user has named. ``kept`` are shown and exported but are no input, and need not exist.

    With ``own_outputs`` off a model will be run, so ``prob_<class>`` columns are not its output.
    ``texts`` were text in the training rows, and stay so where these rows have only digits or gaps in them.
    ``partition`` has the columns that a shard's path adds, with their values.
    With ``keep_all``, the label and the id stay among the user's own columns, just as they are.
    """

    target: str | None = None
    id: str | None = None
    inputs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    own_outputs: bool = True
    texts: tuple[str, ...] = ()
    partition: tuple[tuple[str, str], ...] = ()
    keep_all: bool = False

    @property
    def expected(self) -> Sequence[str]:
        """Names to find a table's header by."""
        return [name for name in (self.target, *self.inputs) if name] or USUAL_TARGETS


def output_columns(names: Iterable[str]) -> dict[str, str]:
    """Each ``prob_<class>`` column's class."""
    return {name: found[1].strip() for name in names if (found := _OUTPUT.fullmatch(name))}


def likely_target(table: Table) -> str | None:
    """A guess to offer: a usual name, a column that holds the output's classes, or the last with few values."""
    if usual := find_column(table.columns, USUAL_TARGETS):
        return usual
    outputs = output_columns(table.columns)
    others = [name for name in table.columns if name not in outputs and column_key(name) not in _USUAL_PREDICTIONS]
    values = {name: {column_key(cell) for cell in as_text(list(table.text(name)[:2000]))} - {""} for name in others}
    few = [name for name in others if 2 <= len(values[name]) <= max(2, min(100, len(table.lines) / 5))]
    matching = (
        [name for name in few if values[name] >= {column_key(label) for label in outputs.values()}] if outputs else []
    )
    ends = [name for name in (*others[-1:], *others[:1]) if name in few]
    ends.sort(key=lambda name: not any(re.search(r"[^\W\d]", value) for value in values[name]))
    return next(iter([*matching[::-1], *ends, *few[::-1]]), None)


def table_rows(
    table: Table, roles: ColumnRoles, source: str, folder: Path, *, training: bool, labels: np.ndarray | None = None
) -> Dataset:
    """Only a training table must have the columns that the user has named.

    Image paths are relative to ``folder``. ``labels`` are those that came apart from the table.
    """
    added = {name: [value] * len(table.lines) for name, value in roles.partition if name not in table.columns}
    table = replace(table, columns=table.columns | added)
    names, notes = list(table.columns), table.notes

    def column(given: str | None, usual: Sequence[str], purpose: str) -> str | None:
        return (
            require_column(names, given, purpose)
            if given and training
            else find_column(names, [given] if given else usual)
        )

    # A column that the model is known to read is not guessed to be the label.
    usual_targets = [name for name in USUAL_TARGETS if training or not find_column(roles.inputs, [name])]
    target = column(roles.target, usual_targets if labels is None else (), "for --target")
    id_column = column(roles.id, USUAL_IDS, "for --id")
    if training and labels is None and target is None:
        raise InputError(f"It is not clear which column holds the label. Name one with --target: {listed(names, 30)}.")
    if training and target and not roles.target:
        notes.append(f"Column {target!r} is taken for the label; --target names another.")
    ignored = {column(name, (), "for --ignore") for name in roles.ignored}
    kept = {find_column(names, [name]) for name in roles.kept}
    chosen = [found for name in roles.inputs if (found := column(name, (), "for --input")) not in (None, target)]
    if roles.inputs and not chosen:
        if training:
            raise InputError(f"Column {target!r} is the label, and so cannot be the --input. Name other columns.")
        notes.append(f"It has none of the columns {listed(roles.inputs)}, so its own are read in their place.")
    free = [name for name in names if name not in (target, *ignored, *chosen)]
    outputs = output_columns(free)
    predicted = find_column(free, _USUAL_PREDICTIONS) if outputs else None
    not_input = {*ignored, *kept, id_column, predicted, *outputs}
    if outputs and not roles.own_outputs:
        if training and not chosen:
            notes.append(f"Taken for another model's output, and no input unless --input says so: {listed(outputs)}.")
        outputs, predicted = {}, None
    only_id = None if id_column in (*kept, *chosen) else id_column
    own = [name for name in names if name not in (target, only_id, predicted, *outputs)]
    inputs = [name for name in chosen if name] or [name for name in own if name not in not_input]
    if roles.keep_all:
        own, id_column = [name for name in names if name not in (predicted, *outputs)], None
    texts = {find_column(own, [name]) for name in roles.texts}

    def values(name: str) -> np.ndarray:
        if name in texts:
            return as_text(list(table.text(name)))
        return table.values(name) if name in inputs else _leniently(table, name)

    columns = {name: values(name) for name in own}
    rows = Dataset(
        source=source,
        positions=np.arange(len(table.lines)),
        labels=table.text(target) if labels is None and target else labels,
        ids=None if id_column is None else table.text(id_column),
        columns=columns,
        inputs=tuple(inputs),
        outputs={label: _probabilities(table, name) for name, label in outputs.items()},
        predictions=None if predicted is None else table.text(predicted),
        target=target,
        notes=tuple(notes),
    )
    paths = next((name for name in rows.inputs if _holds_image_paths(columns[name])), None)
    return rows if paths is None or outputs else _with_images(rows, paths, folder)


def _leniently(table: Table, name: str) -> np.ndarray:
    try:
        return table.values(name)
    except InputError:
        return table.text(name)


def _probabilities(table: Table, name: str) -> np.ndarray:
    values = table.values(name)
    bad = np.ones(len(values), dtype=bool) if values.dtype == object else np.isnan(values)
    if bad.any():
        where = "" if values.dtype == object else f" on line {table.lines[int(bad.argmax())]:,}"
        raise InputError(f"Column {name!r} lacks a number{where}. Give every row a probability for each class.")
    return values


def _holds_image_paths(values: np.ndarray) -> bool:
    first = [text for text in values[:200] if text] if values.dtype == object else []
    return bool(first) and np.mean([text.lower().endswith(IMAGE_ENDINGS) for text in first]) > 0.8


def _with_images(rows: Dataset, column: str, folder: Path) -> Dataset:
    images, readable, notes = listed_images(list(rows.columns[column]), folder)
    kept = rows.take(readable)
    ids = kept.columns[column] if kept.ids is None else kept.ids
    return replace(kept, images=images, ids=ids, inputs=(), notes=(*rows.notes, *notes))


def roles_like(rows: Dataset, roles: ColumnRoles) -> ColumnRoles:
    """A model that does not name its columns must get another table's in these rows' order and types."""
    texts = tuple(name for name in rows.inputs if rows.columns[name].dtype == object)
    return replace(roles, target=rows.target, inputs=rows.inputs or roles.inputs, texts=texts)
