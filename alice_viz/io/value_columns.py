"""Which column of a regressor's log is its prediction."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from alice_viz.data.columns import find_column, require_column
from alice_viz.data.schema import IGNORED, NUMBER, PREDICTION, Column
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import amount_column, read_amounts
from alice_viz.io.output_columns import USUAL_PREDICTIONS, class_probabilities, probability_names
from alice_viz.io.recognition import is_regression
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.table import Table
from alice_viz.text import listed

_OF_A_REGRESSOR = ("yhat", ".pred", "predicted_value")
_AFTER_THE_LABEL = ("predicted_{}", "pred_{}", "{}_pred", "{}_predicted", "{}_prediction")


def prediction_names(names: Sequence[str], target: str | None) -> list[str]:
    """The columns that are called as a prediction is, such as y_pred, or predicted_price beside the label price."""
    usual = [*USUAL_PREDICTIONS, *_OF_A_REGRESSOR, *(form.format(target) for form in _AFTER_THE_LABEL if target)]
    called = list(dict.fromkeys(found for name in usual if (found := find_column(names, [name]))))
    # Beside any of those, a forecast is more likely an input.
    return called or list(filter(None, [find_column(names, ["forecast"])]))


def is_regressors_log(
    table: Table, roles: ColumnRoles, free: Sequence[str], target: str | None, labels: np.ndarray | None
) -> bool:
    """Whether it can be nothing else. ``labels`` came apart from the table."""
    if roles.probabilities or roles.top_probability or roles.has_threshold or probability_names(free):
        return False
    names = [find_column(table.columns, [roles.prediction])] if roles.prediction else prediction_names(free, target)
    if not names or names[0] is None:
        return False
    return is_regression(cells_of(table, names[0]), cells_of(table, target) if target else labels)


def value_columns(table: Table, roles: ColumnRoles, free: Sequence[str], target: str | None) -> list[Column]:
    """The prediction, if there is one, and the columns that say it again."""
    if not roles.prediction and (chances := class_probabilities(table, free)):
        raise InputError(
            f"It holds a classifier's output ({listed(chances, 4)}), and the task is regression. "
            "Name a regressor's column with --prediction, or leave --task out."
        )
    names = prediction_names(free, target)
    chosen = require_column(table.columns, roles.prediction, "for --prediction") if roles.prediction else None
    if chosen is None and (rivals := [name for name in names[1:] if _differ(table, names[0], name)]):
        raise InputError(
            f"Both {names[0]!r} and {rivals[0]!r} could be the model's prediction, and they differ. "
            "Name one with --prediction."
        )
    if (chosen := chosen or next(iter(names), None)) is None:
        return []
    others = [Column(name, IGNORED, NUMBER) for name in names if name != chosen]
    return [amount_column(table, chosen, PREDICTION, guessed=not roles.prediction), *others]


def likely_true_values(table: Table) -> str | None:
    """In a regressor's log, the column whose numbers lie nearest the predictions."""
    head = table.head(2000)
    numbers = {}
    for name in head.columns:
        with suppress(InputError):
            numbers[name] = read_amounts(head, name)[0]
    distances = {
        target: pd.Series(np.abs(values - numbers[names[0]])).mean()
        for target, values in numbers.items()
        if (names := prediction_names(list(numbers), target)) and target not in names
        if is_regression(numbers[names[0]], values)
    }
    return min((name for name in distances if distances[name] > 0), key=distances.__getitem__, default=None)


def cells_of(table: Table, name: str) -> np.ndarray:
    """A column's numbers where its source had types, and else its text."""
    column = table.columns[name]
    if isinstance(column, pd.Series) and column.dtype.kind in "iuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return table.text(name)


def _differ(table: Table, first: str, second: str) -> bool:
    head = table.head(2000)
    return bool((head.text(first) != head.text(second)).any())
