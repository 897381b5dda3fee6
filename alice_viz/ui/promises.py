"""The Threshold page's controls: what is to be promised, and on which rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.competence.settings import CUSTOM, DEFAULT_CONFIDENCE, Settings
from alice_viz.data.groups import PREDICTED
from alice_viz.data.split import Split
from alice_viz.evaluation.promise import Promise, checked_promise
from alice_viz.exceptions import InputError
from alice_viz.io.costs import with_costs_read
from alice_viz.io.readers import file_endings
from alice_viz.pipeline.batches import reference_key
from alice_viz.pipeline.caveats import worded
from alice_viz.pipeline.certificate import Certification, certify_run, save_certification
from alice_viz.pipeline.timeline import shown_names
from alice_viz.store.batches import CERTIFYING, load_batch, saved_batches
from alice_viz.store.record import Record
from alice_viz.tables.groups import own_groupings
from alice_viz.text import markdown
from alice_viz.ui import uploads, url
from alice_viz.ui.context import Context
from alice_viz.ui.controls import put_settings, settings_from_url, use_costs
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.memory import shared_result

ALL_INPUTS, VALIDATION, AS_SAVED = "No: one for all", "The validation rows", "The rows of the saved point"
NO_CLASS = "(none)"
USUAL_RISK, USUAL_MISSED = 0.02, 0.1
MOST_VALUES = 50
_RISKS, _CONFIDENCES = (0.01, 99.0), (50.0, 99.99)

Rows = tuple[tuple[str, ...], Callable[[], Split | None]]
"""A key of the rows that certify, and how to get them. None stands for the validation rows."""


@dataclass(frozen=True)
class PromiseForm:
    """What the controls offered on one version of a run. Their values are read from the URL when they are needed.

    ``saved`` is the promise that they start from, and the first of ``groupings`` and of ``rows`` is the default.
    """

    record: Record
    token: str
    saved: Promise
    groupings: list[str]
    rows: dict[str, Rows]

    @property
    def risk(self) -> float | None:
        if self.saved.risk is None and url.get("risk") is None:
            return None
        return _share("risk", self.saved.risk or USUAL_RISK, _RISKS)

    @property
    def confidence(self) -> float:
        return _share("confidence", self.saved.confidence, _CONFIDENCES)

    @property
    def missed(self) -> dict[str, float]:
        classes, saved = () if self.record.scale else self.record.classes, dict(self.saved.max_missed)
        return {
            name: _share(f"missed_{classes.index(name)}", saved.get(name, USUAL_MISSED), _RISKS)
            for name in url.get_all("missed") or saved
            if name in classes
        }

    def promise(self, settings: Settings) -> Promise:
        by, missed = url.chosen("each", self.groupings), self.missed
        grouped = None if by == ALL_INPUTS else by
        risk = self.risk or (None if missed and not grouped else USUAL_RISK)
        return worded(
            self.record, settings, checked_promise(self.record.classes, risk, self.confidence, grouped, missed)
        )

    def certification(self, settings: Settings) -> Certification:
        promise, (key, rows) = self.promise(settings), self.rows[url.chosen("on", list(self.rows))]
        return shared_result(
            repr((self.token, "promise", replace(settings, epsilon=0), promise, key)),
            lambda: certify_run(self.record, settings, promise, rows()),
        )

    def use(self, *, save: bool = False) -> None:
        """Take the threshold for what is asked by now, which may have been typed since the page was drawn."""
        self.record.notes.check()
        made = self.certification(settings_from_url(self.record))
        if made.point is None:
            raise InputError(f"Nothing was {'saved' if save else 'changed'}, as no threshold is certified.")
        if save:
            save_certification(self.record, made)
        put_settings(made.point.settings)


def promise_form(context: Context) -> PromiseForm:
    """Draw the controls."""
    record, point = context.record, context.record.notes.operating_point
    saved = point.promise if point else Promise(USUAL_RISK, DEFAULT_CONFIDENCE)
    columns = context.per_run(lambda: _columns_of_groups(record.validation), "columns of groups")
    groupings = list(dict.fromkeys([saved.by or ALL_INPUTS, ALL_INPUTS, PREDICTED, *columns]))
    form = PromiseForm(record, context.token, saved, groupings, _certifying_rows(record))
    _percent_input("Most errors among trusted inputs (%)", "risk", form.risk, _RISKS, 230)
    _percent_input("Confidence (%)", "confidence", form.confidence, _CONFIDENCES, 140)
    st.selectbox(
        "A threshold for each",
        format_func=lambda name: own_groupings(record.test)[1] if name == PREDICTED else name,
        width=170,
        help="Each group gets its own ε, and all hold together. A group that cannot be certified is not trusted.",
        **url.choice("each", groupings),
    )
    if not record.scale:
        _missed_controls(record, form.missed)
        _costs_control(record)
    if len(form.rows) > 1:
        about = "A batch from the Monitor page, once it has labels. Nothing is fitted again."
        st.selectbox("Certify on", width=200, help=about, **url.choice("on", list(form.rows)))
    return form


def return_to(record: Record, settings: Settings) -> None:
    """To the saved operating point's settings, with its own cost matrix."""
    use_costs(record, None)
    put_settings(settings)


def _missed_controls(record: Record, missed: dict[str, float]) -> None:
    with st.popover("Classes that matter", key="missed_popover"):
        st.multiselect(
            "Limit the misses of",
            record.classes,
            help="A miss is a row of the class that is trusted and wrong.",
            **url.bound("missed", list(missed), lambda: url.put(missed=url.get_all("missed") or NO_CLASS)),
        )
        for name, share in missed.items():
            label = f"Most of {markdown(name)} that is missed (%)"
            _percent_input(label, f"missed_{record.classes.index(name)}", share, _RISKS, 260)


def _certifying_rows(record: Record) -> dict[str, Rows]:
    entries = saved_batches(record).entries
    choices: dict[str, Rows] = {}
    if key := reference_key(record):
        choices[AS_SAVED] = (key,), partial(load_batch, record, key, CERTIFYING)
    choices[VALIDATION] = (), lambda: None
    for name, entry in zip(shown_names(entries), entries, strict=True):
        if entry.labelled:
            choices[name] = (entry.key, entry.labels), partial(load_batch, record, entry.key)
    return choices


def _costs_control(record: Record) -> None:
    def take(upload: UploadedFile, path: Path) -> None:
        use_costs(record, with_costs_read(path, record.classes))
        url.put(error=CUSTOM, delta=None)

    if not HOSTING.read_only:
        with st.popover("Cost matrix", key="matrix_popover"):
            label = (
                "A table with a row for each true class and a column for each predicted one. An input fails where "
                "its cost reaches δ."
            )
            uploads.taken_once(label, "costs", take, type=file_endings(tables_only=True))


def _share(name: str, usual: float, limits: tuple[float, float]) -> float:
    """The URL holds it in per cent."""
    given = [number / 100 for number in url.get_numbers(name) if limits[0] <= number <= limits[1]]
    return round([*given, usual][0], 10)


def _percent_input(label: str, name: str, share: float | None, limits: tuple[float, float], width: int) -> None:
    (low, high), value = limits, share and round(100 * share, 8)
    tied = url.typed(name, value) if value else {"value": None, **url.bound(name, None)}
    st.number_input(label, min(low, value or low), max(high, value or high), step=1.0, format="%g", width=width, **tied)


def _columns_of_groups(split: Split) -> list[str]:
    return [
        name
        for name, values in split.meta.items()
        if values.ndim == 1 and 1 < len(np.unique(values[:5000])) <= MOST_VALUES
    ]
