"""A table's schema on the Load page: the guess, the controls that change it, and the reading that results."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from alice_viz.data.columns import column_key
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.schema import (
    CATEGORY,
    CHOSEN_TYPES,
    EMBEDDING,
    ID,
    LABEL,
    OUTPUT_ROLES,
    PREDICTION,
    PROBABILITY,
    TOP_PROBABILITY,
    Schema,
)
from alice_viz.data.split import Split, is_right, residuals
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.guessing import guess_schema, likely_target
from alice_viz.io.recognition import Tally, tally
from alice_viz.io.roles import USUAL_TARGETS, ColumnRoles
from alice_viz.io.table import Table
from alice_viz.io.table_rows import table_rows
from alice_viz.io.value_columns import cells_of
from alice_viz.tables.schema import schema_table
from alice_viz.text import counted, markdown, percent
from alice_viz.ui.load.remedies import CONTROLS, TASK_KEY, control

_PREVIEW_ROWS = 6
_ROLES = {
    "target": LABEL,
    "id": ID,
    "prediction": PREDICTION,
    "top_probability": TOP_PROBABILITY,
    "probabilities": PROBABILITY,
    "embedding": EMBEDDING,
}


def show_rows(table: Table) -> None:
    head = table.head(_PREVIEW_ROWS)
    shown = {name: [cell[:200] for cell in head.written(name)] for name in list(head.columns)[:100]}
    st.dataframe(pd.DataFrame(shown), hide_index=True)


@st.cache_resource(max_entries=8, ttl=1800, show_spinner=False)
def guessed(_table: Table, version: str, own_outputs: bool) -> Schema | None:
    """What `analyze` would make of the table, with a likely label. None where it would ask. ``version`` keys it."""
    roles = ColumnRoles(own_outputs=own_outputs, needs_label=False)
    try:
        schema = guess_schema(replace(_table, notes=[]), roles, training=True)
        if schema.name_of(LABEL) is None and (target := likely_target(_table)):
            return guess_schema(replace(_table, notes=[]), replace(roles, target=target), training=True)
    except InputError:
        return None
    return schema


@st.cache_resource(max_entries=8, ttl=1800, show_spinner=False)
def label_numbers(_table: Table, version: str, target: str | None) -> Tally | None:
    return None if target is None else tally(cells_of(_table, target))


def column_controls(
    table: Table,
    guess: Schema | None,
    *,
    outputs: bool,
    more: bool = True,
    choose_task: Callable[[str | None], str | None] | None = None,
) -> dict[str, Any]:
    """The keywords of `analyze` for the label, and for whatever the user has changed of the guess.

    ``choose_task`` gets the label's column, and may draw a control under it.
    """
    names, chosen = list(table.columns), dict[str, list[str]]()
    usual = {key: [column.name for column in guess.having(role)] if guess else [] for key, role in _ROLES.items()}
    if guess is None and len(labels := [name for name in names if column_key(name) in USUAL_TARGETS]) == 1:
        usual["target"] = labels

    def one(key: str, placeholder: str = "None") -> None:
        index = names.index(usual[key][0]) if usual[key] else None
        label = control(key.replace("_", "-"))
        picked = st.selectbox(
            label,
            [*names, None],
            index=index,
            placeholder=placeholder,
            format_func=lambda name: "(none)" if name is None else name,
        )
        chosen[key] = [] if picked is None else [picked]

    def several(key: str) -> None:
        chosen[key] = st.multiselect(CONTROLS[key], names, usual.get(key), placeholder="None")

    with st.container(horizontal=True):
        one("target", "Choose the label's column")
        one("id")
        several("ignore")
    task = choose_task(next(iter(chosen["target"]), None)) if choose_task else None
    st.session_state[TASK_KEY] = task
    is_log = guess is None or any(usual[key] for key in ("prediction", "probabilities"))
    if outputs:
        with (
            st.container() if is_log else st.expander("Does it hold a model's outputs?"),
            st.container(horizontal=True),
        ):
            one("prediction")
            if task != REGRESSION:
                several("probabilities")
                one("top_probability")
    types: dict[str, str] = {}
    if more:
        with st.expander("Inputs, embeddings and types"):
            with st.container(horizontal=True):
                several("input")
                several("embedding")
            types = _types(names, guess)

    keywords: dict[str, Any] = {"task": task} if task else {}
    taken = {name for picked in chosen.values() for name in picked}
    for key, picked in chosen.items():
        if picked != usual.get(key, []) or key == "target":
            keywords[key] = (
                picked if key in ("probabilities", "embedding", "ignore", "input") else next(iter(picked), None)
            )
    # A column that has lost its role would be guessed into it again.
    cleared = [name for key in chosen for name in usual.get(key, ()) if name not in taken and not chosen[key]]
    return keywords | {"ignore": [*chosen["ignore"], *cleared], "types": types}


def _types(names: list[str], guess: Schema | None) -> dict[str, str]:
    known = guess.types if guess else {}
    changed = st.multiselect(CONTROLS["types"], names, placeholder="Choose the columns whose type is wrong")
    with st.container(horizontal=True):
        return {
            name: st.selectbox(
                markdown(name), CHOSEN_TYPES, CHOSEN_TYPES.index(known[name]) if known.get(name) in CHOSEN_TYPES else 0
            )
            for name in changed
        }


@st.cache_resource(max_entries=2, ttl=1800, show_spinner=False)
def read_rows(
    _table: Table, version: str, source: str, keywords: dict[str, Any], own_outputs: bool, own_model: bool
) -> Dataset:
    """The table as `analyze` will read it."""
    roles = ColumnRoles(
        target=keywords.get("target"),
        id=keywords.get("id"),
        inputs=tuple(keywords.get("input", ())),
        ignored=tuple(keywords.get("ignore", ())),
        prediction=keywords.get("prediction"),
        probabilities=tuple(keywords.get("probabilities", ())),
        top_probability=keywords.get("top_probability"),
        embedding=tuple(keywords.get("embedding", ())),
        types=keywords.get("types", {}),
        own_outputs=own_outputs,
        own_model=own_model,
        needs_label=False,
        task=keywords.get("task"),
    )
    return table_rows(_table, roles, source, training=True)


def reading(rows: Dataset, outputs: Split | None) -> str:
    """Such as "1,000 rows of a model's outputs; label `y_true`; 81% right", for Markdown."""
    parts = [counted(len(rows), "row") + (" of a model's outputs" if rows.is_log else "")]
    parts.append(f"label *{markdown(rows.target)}*" if rows.target else "no label")
    if outputs is not None and (labelled := outputs.labels != UNLABELLED).any():
        if outputs.scale:
            parts.append(
                f"mean absolute error {markdown(outputs.scale.words(abs(residuals(outputs)[labelled]).mean()))}"
            )
        else:
            parts.append(f"{markdown(percent(is_right(outputs)[labelled].mean()))} right")
    elif not rows.is_log:
        parts.append(counted(len(rows.inputs), "input column"))
    return f"**{'; '.join(parts)}.**"


def show_schema(schema: Schema) -> None:
    table = schema_table(schema)
    with st.expander("Each column's role and type", expanded=len(table) <= 12):
        st.table(table.map(markdown).set_index("column"), border="horizontal")
        if schema.having(*OUTPUT_ROLES) and CATEGORY in map(schema.types.get, schema.inputs):
            st.caption("A category stays an input only if it goes with the outputs or the labels.")
