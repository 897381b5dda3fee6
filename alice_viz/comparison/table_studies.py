"""The study that suits a table and its models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from alice_viz.comparison.candidates import Candidate
from alice_viz.comparison.regression_study import RegressionStudy
from alice_viz.comparison.study import TEST_SHARE, Study
from alice_viz.data.columns import find_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles

JUDGING = ("error", "delta", "risk", "confidence")
"""What decides a regression's certified coverage."""


def study_of(
    rows: Dataset,
    models: Sequence[Candidate],
    test_share: float,
    task: str | None,
    judging: Mapping[str, Any],
    *,
    group: str | None = None,
    given: tuple[Any, Any] | None = None,
) -> Study:
    """In ``judging``, None stands for a default."""
    if task != REGRESSION:
        return Study(rows, models, test_share, group, given, task)
    chosen = {name: value for name, value in judging.items() if value is not None}
    return RegressionStudy(rows, models, test_share, group, given, task, **chosen)


def study_of_file(
    path: Path,
    roles: ColumnRoles,
    models: Sequence[Candidate],
    test_share: float = TEST_SHARE,
    group: str | None = None,
    judging: Mapping[str, Any] | None = None,
) -> Study:
    rows = read_data(path, replace(roles, group=group, own_outputs=False), training=True)
    if not isinstance(rows, Dataset):
        raise InputError(f"{path} holds a model's outputs, and no columns to learn from. Analyse it, and compare runs.")
    group = group and (find_column(rows.columns, [group]) or group)
    return study_of(rows, models, test_share, roles.task, judging or {}, group=group)
