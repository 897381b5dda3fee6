"""The tasks: the label is a class, or a number."""

from typing import Any

from alice_viz.exceptions import InputError

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")


def checked_task(task: Any) -> str | None:
    """None leaves it to the model."""
    if task is not None and task not in TASKS:
        raise InputError(
            f"The task is {task!r}. Choose {CLASSIFICATION} or {REGRESSION}: several outputs, multi-label "
            "classification and detection are not supported."
        )
    return None if task is None else str(task)
