"""The Threshold page's controls: what is to be promised, and on which rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.competence.settings import CUSTOM, DEFAULT_CONFIDENCE
from alice_viz.data.groups import PREDICTED
from alice_viz.data.split import Split
from alice_viz.evaluation.promise import Promise, checked_promise
from alice_viz.io.costs import with_costs_read
from alice_viz.io.readers import file_endings
from alice_viz.pipeline.batches import reference_key
from alice_viz.pipeline.timeline import shown_names
from alice_viz.store.batches import CERTIFYING, load_batch, saved_batches
from alice_viz.store.record import Record
from alice_viz.tables.groups import own_groupings
from alice_viz.text import markdown
from alice_viz.ui import uploads, url
from alice_viz.ui.context import Context
from alice_viz.ui.controls import use_costs
from alice_viz.ui.hosting import HOSTING

ALL_INPUTS, VALIDATION, AS_SAVED = "No: one for all", "The validation rows", "The rows of the saved point"
NO_CLASS = "(none)"
USUAL_RISK, USUAL_MISSED = 0.02, 0.1
MOST_VALUES = 50


def promise_controls(context: Context) -> Promise:
    """The saved promise is where they start."""
    record, point = context.record, context.record.notes.operating_point
    saved = point.promise if point else Promise(USUAL_RISK, DEFAULT_CONFIDENCE)
    only_missed = saved.risk is None and url.get("risk") is None
    risk = _percent_input(
        "Most errors among trusted inputs (%)", "risk", saved.risk or USUAL_RISK, 0.01, 99.0, 230, blank=only_missed
    )
    confidence = _percent_input("Confidence (%)", "confidence", saved.confidence, 50.0, 99.99, 140)
    columns = context.per_run(lambda: _columns_of_groups(record.validation), "columns of groups")
    by = st.selectbox(
        "A threshold for each",
        format_func=lambda name: own_groupings(record.test)[1] if name == PREDICTED else name,
        width=170,
        help="Each group gets its own ε, and all hold together. A group that cannot be certified is not trusted.",
        **url.choice("each", list(dict.fromkeys([saved.by or ALL_INPUTS, ALL_INPUTS, PREDICTED, *columns]))),
    )
    missed = {} if record.scale else _missed_controls(record, saved)
    grouped = None if by == ALL_INPUTS else by
    return checked_promise(
        record.classes, risk or (None if missed and not grouped else USUAL_RISK), confidence, grouped, missed
    )


def _missed_controls(record: Record, saved: Promise) -> dict[str, float | None]:
    with st.popover("Classes that matter", key="missed_popover"):
        named = url.get_all("missed") or [name for name, _ in saved.max_missed]
        chosen = st.multiselect(
            "Limit the misses of",
            record.classes,
            help="A miss is a row of the class that is trusted and wrong.",
            **url.bound(
                "missed",
                [name for name in named if name in record.classes],
                lambda: url.put(missed=url.get_all("missed") or NO_CLASS),
            ),
        )
        return {
            name: _percent_input(
                f"Most of {markdown(name)} that is missed (%)",
                f"missed_{record.classes.index(name)}",
                dict(saved.max_missed).get(name, USUAL_MISSED),
                0.01,
                99.0,
                260,
            )
            for name in chosen
        }


def rows_control(context: Context) -> tuple[tuple[str, ...], Callable[[], Split | None]]:
    """A key of the rows that certify, and how to get them. None stands for the validation rows."""
    record, entries = context.record, saved_batches(context.record).entries
    choices: dict[str, tuple[tuple[str, ...], Callable[[], Split | None]]] = {}
    if key := reference_key(record):
        choices[AS_SAVED] = (key,), partial(load_batch, record, key, CERTIFYING)
    choices[VALIDATION] = (), lambda: None
    for name, entry in zip(shown_names(entries), entries, strict=True):
        if entry.labelled:
            choices[name] = (entry.key, entry.labels), partial(load_batch, record, entry.key)
    if len(choices) == 1:
        return choices[VALIDATION]
    about = "A batch from the Monitor page, once it has labels. Nothing is fitted again."
    return choices[st.selectbox("Certify on", width=200, help=about, **url.choice("on", list(choices)))]


def costs_control(context: Context) -> None:
    def take(upload: UploadedFile, path: Path) -> None:
        use_costs(context.record, with_costs_read(path, context.record.classes))
        url.put(error=CUSTOM, delta=None)

    if not HOSTING.read_only:
        with st.popover("Cost matrix", key="matrix_popover"):
            label = (
                "A table with a row for each true class and a column for each predicted one. An input fails where "
                "its cost reaches δ."
            )
            uploads.taken_once(label, "costs", take, type=file_endings(tables_only=True))


def _percent_input(
    label: str, name: str, usual: float, low: float, high: float, width: int, *, blank: bool = False
) -> float | None:
    value = next((number for number in url.get_numbers(name) if low <= number <= high), round(100 * usual, 8))
    given = st.number_input(
        label,
        min(low, value),
        max(high, value),
        None if blank else "min",
        step=1.0,
        format="%g",
        width=width,
        **url.bound(name, None if blank else value),
    )
    return None if given is None else round(given / 100, 10)


def _columns_of_groups(split: Split) -> list[str]:
    return [
        name
        for name, values in split.meta.items()
        if values.ndim == 1 and 1 < len(np.unique(values[:5000])) <= MOST_VALUES
    ]
