"""Error functions, as a table of what the error would be if each class were the true one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.exceptions import InputError
from alice_viz.text import listed

ERRORS = ("zero-one", "cross-entropy", "mse", "top-k", "distributional")
BINARY_ERRORS = ("zero-one", "top-k", "distributional")
"""The errors that are only 0 or 1, for which every δ in (0, 1] means the same."""

Error = str | np.ndarray | Callable[[np.ndarray, np.ndarray], np.ndarray]
"""A name from ERRORS, a cost matrix [true, predicted], or f(true columns, probabilities) -> errors.

In a regression, a name from REGRESSION_ERRORS or f(true values, predicted values) -> errors.
"""


def is_named(error: Error, *names: str) -> bool:
    """Whether the error is one of these built-in ones, and not a user's function or matrix."""
    return isinstance(error, str) and error in names


def default_delta(error: Error, n_classes: int) -> float:
    """The tolerance that is used when none is given."""
    if is_named(error, "cross-entropy"):
        return 0.2
    return 0.1 / n_classes if is_named(error, "mse") else 0.5


def default_k(n_classes: int) -> int:
    """The k of top-k error when none is given."""
    return min(5, n_classes - 1)


def checked_error(error: Any, n_classes: int) -> Error:
    """The error as a known name, a function, or a K × K array."""
    if isinstance(error, str):
        if error in ("absolute", "relative"):
            raise InputError(
                f"{error} error is for a regression, and this model has classes. Choose one of: {listed(ERRORS)}."
            )
        if error not in ERRORS:
            raise InputError(
                f"There is no error function called {error!r}. Choose one of: {listed(ERRORS)}, or give a table of "
                f"costs."
            )
        return error
    if callable(error):
        return error
    try:
        costs = np.array(error, dtype=np.float64)
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (n_classes, n_classes) or np.isnan(costs).any():
        raise InputError(
            f"A cost matrix needs {n_classes} × {n_classes} numbers and no NaN: "
            "a row for each true class and a column for each predicted one."
        )
    return costs


def error_table(error: Error, probabilities: np.ndarray, predictions: np.ndarray, k: int) -> np.ndarray:
    """n × K: E(class j, output(x)) for every row and class."""
    n_rows, n_classes = probabilities.shape
    if isinstance(error, np.ndarray):
        return error.T[predictions]
    if callable(error):
        return np.column_stack([_called(error, column, probabilities) for column in range(n_classes)])
    if error == "cross-entropy":
        with np.errstate(divide="ignore"):
            return np.abs(np.log(probabilities))
    if error == "mse":
        squares = np.einsum("ij,ij->i", probabilities, probabilities)[:, None]
        return np.maximum(squares - 2 * probabilities + 1, 0) / n_classes
    if error == "distributional":
        return np.zeros((n_rows, n_classes))
    table = np.ones((n_rows, n_classes))
    if error == "top-k":
        table[_in_top(probabilities, predictions, k)] = 0
    table[np.arange(n_rows), predictions] = 0
    return table


def true_errors(error: Error, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's error under its label: NaN without one, and infinite for a class unknown to the model."""
    errors = table[np.arange(len(labels)), np.maximum(labels, 0)]
    errors[labels == UNKNOWN] = 1 if is_named(error, "distributional") else np.inf
    errors[labels == UNLABELLED] = np.nan
    return errors


def _in_top(probabilities: np.ndarray, predictions: np.ndarray, k: int) -> np.ndarray:
    """The decision ranks first. Classes that tie across the k-th place are all out, whatever their order."""
    if k >= probabilities.shape[1]:
        return np.ones(probabilities.shape, dtype=bool)
    ranked = probabilities.copy()
    ranked[np.arange(len(ranked)), predictions] = 2
    return ranked > np.partition(ranked, -k - 1, axis=1)[:, -k - 1, None]


def _called(error: Callable[..., Any], column: int, probabilities: np.ndarray) -> np.ndarray:
    errors = np.asarray(error(np.full(len(probabilities), column), probabilities.copy()), dtype=np.float64)
    if errors.shape != (len(probabilities),) or np.isnan(errors).any():
        raise InputError(
            f"The error function returned shape {errors.shape} or NaN. It is called with n true column "
            "numbers and n × K probabilities, and should return n numbers."
        )
    return errors
