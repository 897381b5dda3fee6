"""The Load page's choice of task, which appears where the label is a number."""

import streamlit as st

from alice_viz.data.tasks import CLASSIFICATION, REGRESSION, TASKS
from alice_viz.io.recognition import Tally
from alice_viz.ui.load.remedies import CONTROLS

_HELP = "In a regression the label is an amount, and a prediction is right when it lies within a tolerance of it."


class TaskIsOpen(Exception):
    """The page can go no further until the user has chosen."""


def task_choice(labels: Tally | None, key: str, *, recognised: bool = False) -> str | None:
    """The keyword for `analyze`, or None where it needs none. ``recognised`` marks a regressor's log."""
    if labels is None or len(labels.values) <= 2:
        return REGRESSION if recognised else None
    if recognised or labels.is_continuous:
        return asked_task(f"The label has {labels.words}.", key, REGRESSION if recognised else None)
    return REGRESSION if _control(key, CLASSIFICATION) == REGRESSION else None


def asked_task(reason: str, key: str, default: str | None = None) -> str:
    task = _control(key, default)
    if task is None:
        question = "Choose Regression if they are amounts, or Classification if they only name groups."
        st.info(f"{reason} {question}", icon=":material/help:")
        raise TaskIsOpen
    return task


def _control(key: str, default: str | None) -> str | None:
    return st.segmented_control(
        CONTROLS["task"],
        TASKS,
        default=default,
        required=True,
        format_func=str.capitalize,
        help=_HELP,
        key=f"task_{key}_{default}",
    )
