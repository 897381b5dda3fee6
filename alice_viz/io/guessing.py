"""A table's schema, from the user's options and else from the columns' names and values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from alice_viz.data.columns import column_key, find_column, name_words, require_column
from alice_viz.data.labels import is_missing_label, loosely
from alice_viz.data.schema import (
    CATEGORY,
    EMBEDDING,
    GROUP,
    ID,
    IGNORED,
    IMAGE,
    INPUT,
    LABEL,
    NUMBER,
    OUTPUT_ROLES,
    TIME,
    TIME_TYPES,
    VECTOR,
    Column,
    Schema,
)
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import amount_column
from alice_viz.io.column_types import UnevenLists, read_column, unit_of
from alice_viz.io.output_columns import (
    USUAL_PREDICTIONS,
    are_rivals,
    looks_like_output,
    output_columns,
    prefixed_columns,
)
from alice_viz.io.recognition import tally
from alice_viz.io.roles import USUAL_IDS, USUAL_TARGETS, ColumnRoles
from alice_viz.io.table import Table
from alice_viz.io.unsupported import refuse_joined_targets, refuse_lists
from alice_viz.io.value_columns import cells_of, is_regressors_log, likely_true_values, prediction_names, value_columns
from alice_viz.text import listed

_TIME_WORDS = frozenset(
    {"date", "year", "month", "week", "day", "quarter", "time", "timestamp", "datetime", "ts", "at"}
)
_SPANS = frozenset({"last", "prev", "previous", "prior", "past", "per", "this", "same", "next", "lag"})
_LEAST_TIMESTAMP = 19_000_000
"""Dates as numbers, such as 20260131 or seconds since 1970, are larger."""
_BOOKKEEPING_WORDS = frozenset(
    {
        *("id", "ids", "uuid", "guid", "index", "idx", "row", "hash", "commit", "path", "file", "filename", "url"),
        *("version", "checkpoint", "experiment", "run", "batch", "fold", "split", "seed", "epoch", "step"),
        *("latency", "elapsed", "ms", "tokens", "retries", "host", "hostname", "annotator"),
    }
)
_TRAINED_ON_OUTPUTS = (
    "These columns look like a model's outputs, and a new model is trained on them: {}. Its figures will not be that "
    "model's. To judge that model, leave --model out. To train without them, name them with --ignore."
)


def guess_schema(table: Table, roles: ColumnRoles, *, training: bool, labels: np.ndarray | None = None) -> Schema:
    """Only a ``training`` table must have the columns that the user has named. ``labels`` came apart from it."""
    names = list(table.columns)

    def named(given: Iterable[str | None], option: str) -> list[str]:
        found = (require_column(names, n, f"for {option}") if training else find_column(names, [n]) for n in given if n)
        return [name for name in found if name]

    types = {name: kind for given, kind in roles.types.items() for name in named([given], "--types")}
    for name, given in types.items() if training else ():
        if given != (kind := read_column(table, name, given)[0]) and not {given, kind} <= set(TIME_TYPES):
            raise InputError(
                f"Column {name!r} cannot be read as {given}, as --types asks. Correct it, or give another."
            )
    chosen, ignored = named(roles.inputs, "--input"), named(roles.ignored, "--ignore")
    stated = (
        dict.fromkeys(ignored, IGNORED)
        | dict.fromkeys(chosen, INPUT)
        | dict.fromkeys(named([roles.group], "--group"), GROUP)
        | dict.fromkeys(named([roles.time], "--time"), TIME)
        | dict.fromkeys(named(roles.embedding, "--embedding"), EMBEDDING)
        | dict.fromkeys(named([roles.id], "--id"), ID)
    )
    outputs_named = [find_column(names, [n]) for n in (roles.prediction, roles.top_probability, *roles.probabilities)]
    if roles.target:
        refuse_joined_targets(table, roles.target)
        target = next(iter(named([roles.target], "--target")), None)
    elif labels is None:
        # A column that the model is known to read is not guessed to be the label.
        others = [name for name in names if name not in (*outputs_named, *ignored) and (training or name not in chosen)]
        target = _usual_target(table, others, roles, training)
    else:
        target = None
    if target and target in outputs_named:
        raise InputError(f"Column {target!r} is the label, and so cannot be the model's output too. Name another.")
    if training and chosen == [target]:
        raise InputError(f"Column {target!r} is the label, and so cannot be the --input. Name other columns.")
    chosen = [name for name in chosen if name != target]
    if target:
        refuse_lists(table, target)

    free, noted = [name for name in names if name != target and name not in stated], training and not chosen
    is_open = roles.task is None and roles.own_outputs
    has_amounts = roles.task == REGRESSION or (is_open and is_regressors_log(table, roles, free, target, labels))
    if has_amounts:
        outputs = _values(table, roles, free, target, noted)
    else:
        outputs = _outputs(table, roles, free, table.text(target) if target else labels, noted)
    found = {column.name: column for column in outputs}
    is_log = any(column.role in OUTPUT_ROLES for column in found.values())
    id_column = None if roles.id else _usual_id(table, [*free, *stated], free)
    columns = []
    for name in names:
        if name == target and has_amounts:
            columns.append(amount_column(table, name, LABEL, guessed=not roles.target))
        elif name == target:
            columns.append(Column(name, LABEL, CATEGORY, guessed=not roles.target))
        elif name in found and found[name].role in OUTPUT_ROLES:
            columns.append(found[name])
        else:
            role = ID if name == id_column else IGNORED if name in found else stated.get(name)
            column = _other(
                table,
                name,
                role,
                types.get(name),
                is_log=is_log and not (has_amounts and _is_amount_over_time(table, name)),
                is_text=name in roles.texts,
                by_default=IGNORED if chosen else INPUT,
            )
            columns.append(replace(column, guessed=name not in stated or name == id_column))
    if roles.inputs and not chosen and roles.own_model:
        table.notes.append(f"It has none of the columns {listed(roles.inputs)}, so its own are read in their place.")
    inputs = chosen or [column.name for column in columns if column.role == INPUT]
    set_aside = {*found, *stated, target, find_column(names, USUAL_IDS) if id_column else None}
    offered = chosen or [name for name in names if name not in set_aside]
    return Schema(tuple(columns), tuple(inputs), tuple(offered), table.has_header)


def likely_target(table: Table) -> str | None:
    """Where no name is usual: the column that a log's output is like, or the last with few values."""
    outputs = prefixed_columns(table.columns)
    if not outputs and (amounts := likely_true_values(table)):
        return amounts
    values = {
        name: {loosely(cell) for cell in set(table.text(name)[:2000]) if not is_missing_label(cell)}
        for name in table.columns
        if name not in outputs
    }
    decision = find_column(values, USUAL_PREDICTIONS)
    classes = set(map(loosely, outputs.values())) or values.get(decision or "", set())
    others = [name for name in values if column_key(name) not in USUAL_PREDICTIONS]
    few = [name for name in others if 2 <= len(values[name]) <= max(2, min(100, len(table.lines) / 5))]
    if outputs or decision:
        return next((name for name in few[::-1] if 2 * len(values[name] & classes) > len(classes)), None)
    ends = [name for name in (*others[-1:], *others[:1]) if name in few]
    ends.sort(key=lambda name: not any(re.search(r"[^\W\d]", value) for value in values[name]))
    return next(iter([*ends, *few[::-1]]), None)


def _usual_target(table: Table, names: Sequence[str], roles: ColumnRoles, training: bool) -> str | None:
    usual = [found for name in USUAL_TARGETS if (found := find_column(names, [name]))]
    if training and not table.has_header and roles.needs_label:
        usual = list(names[-1:])
    if not usual:
        if training and roles.needs_label:
            raise InputError(
                f"It is not clear which column holds the label. Name one with --target: {listed(names, 30)}."
            )
        return None
    # Many tools call a model's answer its "label".
    rivals = [name for name in usual[1:] if are_rivals(table.text(usual[0]), table.text(name))]
    if rivals and training and roles.own_outputs:
        raise InputError(
            f"Both {usual[0]!r} and {rivals[0]!r} could hold the label, and they differ. Name it with --target, "
            "and the other with --prediction if that is the model's decision."
        )
    if training:
        table.notes.append(f"Column {usual[0]!r} is taken for the label; --target names another.")
    return usual[0]


def _outputs(table: Table, roles: ColumnRoles, free: list[str], labels: np.ndarray | None, noted: bool) -> list[Column]:
    if roles.own_outputs:
        return output_columns(table, roles, free, labels)
    prefixed = list(prefixed_columns(free))
    if prefixed and noted:
        table.notes.append(
            f"Taken for another model's output, and no input unless --input says so: {listed(prefixed)}."
        )
    decision = find_column(free, USUAL_PREDICTIONS) if prefixed else None
    left_out = [*prefixed, *filter(None, [decision])]
    rest = [name for name in free if name not in left_out]
    if noted and not roles.own_model and (suspects := looks_like_output(table, rest, labels)):
        table.notes.append(_TRAINED_ON_OUTPUTS.format(listed(suspects)))
    return [Column(name, IGNORED, NUMBER) for name in left_out]


def _values(table: Table, roles: ColumnRoles, free: list[str], target: str | None, noted: bool) -> list[Column]:
    """`_outputs` for a regression."""
    if roles.own_outputs:
        return value_columns(table, roles, free, target)
    if noted and not roles.own_model and (suspects := prediction_names(free, target)):
        table.notes.append(_TRAINED_ON_OUTPUTS.format(listed(suspects)))
    return []


def _usual_id(table: Table, names: Sequence[str], free: Sequence[str]) -> str | None:
    return find_column(names, USUAL_IDS) or next((name for name in free if _is_id(table, name)), None)


def _is_id(table: Table, name: str) -> bool:
    if name_words(name)[-1:] not in (["id"], ["uuid"], ["guid"]):
        return False
    cells = table.text(name)
    cells = cells[cells != ""]
    return len(set(cells)) == len(cells) > 1


def _other(
    table: Table, name: str, role: str | None, given: str | None, *, is_log: bool, is_text: bool, by_default: str
) -> Column:
    """A column that is neither the label nor an output."""
    try:
        kind = read_column(table, name, given)[0]
        if is_text and not given and kind == NUMBER:
            kind = CATEGORY
    except InputError as error:
        if role in (INPUT, EMBEDDING) or given:
            raise
        if role is None and by_default == INPUT:
            if not (is_log or isinstance(error, UnevenLists)):
                raise
            table.notes.append(f"{error} It is left out of the score.")
        return Column(name, role or IGNORED, CATEGORY)
    if role == EMBEDDING and kind not in (NUMBER, VECTOR):
        raise InputError(f"Column {name!r} holds no numbers. Give --embedding columns of numbers, or of lists of them.")
    if role is None and kind in TIME_TYPES:
        role = TIME
    elif role is None and _is_id(table, name):
        role = IGNORED
    elif role is None and is_log:
        role = _beside_outputs(table, name, kind)
    return Column(name, role or by_default, kind, unit_of(table, name) if kind == NUMBER else None)


def _is_amount_over_time(table: Table, name: str) -> bool:
    """Such as sales_last_week or prep_time, which forecasts go by, and which are only named like a time."""
    words = name_words(name)
    if len(words) < 2 or words[-1] not in _TIME_WORDS or not (words[-1] == "time" or _SPANS.intersection(words)):
        return False
    found = tally(cells_of(table.head(2000), name))
    return found is not None and np.abs(found.values).max() < _LEAST_TIMESTAMP


def _beside_outputs(table: Table, name: str, kind: str) -> str | None:
    """Dates, counters and versions differ in every later log, and say nothing of the input."""
    words, values = name_words(name), read_column(table, name, kind)[1]
    if kind == VECTOR:
        return EMBEDDING
    if words and (words[-1] in _TIME_WORDS or words[0] in ("date", "year", "month", "week", "timestamp")):
        return TIME
    counts_up = values.dtype.kind in "iu" and len(values) > 10 and bool((values[1:] > values[:-1]).all())
    is_named_so = bool(_BOOKKEEPING_WORDS.intersection(words[-1:])) or words[:1] in (["model"], ["latency"], ["batch"])
    return IGNORED if kind == IMAGE or counts_up or is_named_so else None
