"""Arrays as users give them, checked and converted for a Split. Every source of data ends here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from alice_viz.data import limits
from alice_viz.data.labels import UNLABELLED, is_missing_label, match, name_of, names_of
from alice_viz.data.layers import ALL_LAYERS
from alice_viz.data.thumbnails import thumbnails
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import rowwise
from alice_viz.text import counted, listed

SUM_TOLERANCE = 0.02
"""How far a row of probabilities may be from summing to 1: float16 and rounding stay well inside."""


def as_array(name: str, values: Any) -> np.ndarray:
    """A NumPy array from an array, a list, a tensor, a sparse matrix or a pandas object."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        values = tensor.float() if "bfloat16" in str(tensor.dtype) else tensor
        return np.asarray(values.numpy())
    try:
        return np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError:
        raise InputError(f"'{name}' has rows of different lengths. Give every row the same length.") from None


def _rows(name: str, values: np.ndarray, n_rows: int, counted_in: str = "the model's output") -> np.ndarray:
    if values.ndim == 0 or len(values) != n_rows:
        raise InputError(
            f"'{name}' has {counted(len(np.atleast_1d(values)), 'row')} but {counted_in} has {n_rows:,}. "
            "Give one row for each input, in the same order."
        )
    return values


def one_for_each_row(name: str, values: Any, n_rows: int, counted_in: str = "the model's output") -> np.ndarray:
    """A column of n values, or an error on its shape."""
    array = _rows(name, as_array(name, values), n_rows, counted_in)
    if array.size != n_rows:
        raise InputError(f"'{name}' has shape {array.shape}. Give one value for each row.")
    return array.reshape(n_rows)


def _numbers(name: str, values: Any) -> np.ndarray:
    array = as_array(name, values)
    if array.dtype == object:
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError):
            array = array.astype(str)
    if array.dtype.kind not in "biuf":
        raise InputError(f"'{name}' holds {array.dtype} values, not real numbers. Save it as a float array.")
    return array


def _refuse_rows(name: str, bad: np.ndarray, what: str, remedy: str) -> None:
    if bad.any():
        raise InputError(
            f"'{name}' has {what} in {counted(int(bad.sum()), 'row')}, first in row {int(bad.argmax())} "
            f"(counting from 0). {remedy}"
        )


def _output(name: str, values: Any) -> np.ndarray:
    array = _numbers(name, values)
    if array.ndim not in (1, 2):
        raise InputError(f"'{name}' has shape {array.shape}. Give one row an input and one column a class.")
    if array.size == 0:
        raise InputError(f"'{name}' is empty. Give at least one row, with one column a class.")
    table = array.reshape(len(array), -1)
    limits.check_outputs(*table.shape)
    return rowwise(lambda rows: table[rows].astype(np.float64), *table.shape)


def softmax_of(logits: Any) -> np.ndarray:
    return rowwise(lambda rows: softmax(logits[rows], axis=1), *logits.shape)


def checked_logits(values: Any) -> np.ndarray:
    logits = _output("logits", values)
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    # Minus infinity is the logit of an impossible class, and so is allowed beside a finite one.
    bad = ~np.isfinite(logits.max(axis=1))
    _refuse_rows("logits", bad, "NaN or infinity", "Remove those rows or compute them again.")
    return logits


def checked_probabilities(values: Any) -> np.ndarray:
    output = _output("probabilities", values)
    bad = ~np.isfinite(output.sum(axis=1))
    _refuse_rows("probabilities", bad, "NaN or infinity", "Remove those rows or compute them again.")
    if output.shape[1] == 1:
        output = np.hstack([1 - output, output])
    remedy = "If these are scores from before the softmax, give them as 'logits'."
    outside = (output.min(axis=1) < -SUM_TOLERANCE) | (output.max(axis=1) > 1 + SUM_TOLERANCE)
    _refuse_rows("probabilities", outside, "values outside 0 to 1", remedy)
    off = np.abs(output.sum(axis=1) - 1) > SUM_TOLERANCE
    _refuse_rows("probabilities", off, "a sum that is not 1", remedy)
    np.maximum(output, 0, out=output)
    output /= output.sum(axis=1, keepdims=True)
    return output


def checked_layer(name: str, values: Any, n_rows: int, kind: str = "layer") -> np.ndarray:
    """``kind`` is "layer" or "opinion"."""
    key = f"{kind}_{name}"
    if kind == "layer" and name in ("", ALL_LAYERS):
        raise InputError(f"A layer cannot be called {name!r}. Give it another name.")
    layer = _rows(key, _numbers(key, values), n_rows)
    if layer.ndim > 2 or layer.size == 0:
        raise InputError(f"'{key}' has shape {layer.shape}. Give rows × features: average over the positions first.")
    limits.check_features(key, layer.size // n_rows, kind)
    dtype = np.float64 if layer.dtype.itemsize > 4 else np.float32
    given = layer.reshape(n_rows, -1)
    layer = given if given.dtype == dtype else rowwise(lambda rows: given[rows].astype(dtype), *given.shape)
    bad = rowwise(lambda rows: ~np.isfinite(layer[rows]).all(axis=1), *layer.shape)
    _refuse_rows(key, bad, "NaN or infinity", "Remove those rows or fill the values in.")
    return layer


def _labelled_rows(labelled: Any, n_rows: int) -> np.ndarray:
    if labelled is None:
        return np.ones(n_rows, dtype=bool)
    mask = one_for_each_row("labelled", labelled, n_rows)
    if not np.isin(mask, (0, 1)).all():
        raise InputError("'labelled' has values other than true and false. Save it as a boolean array.")
    return mask.astype(bool)


def checked_labels(labels: Any, labelled: Any, classes: tuple[str, ...], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    if labels is None:
        return np.full(n_rows, UNLABELLED, dtype=np.int32), np.full(n_rows, "")
    values = as_array("labels", labels)
    if values.shape == (n_rows, len(classes)) and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
        values = np.array(classes)[values.argmax(axis=1)]  # one-hot rows
    values = one_for_each_row("labels", values, n_rows)
    known = _labelled_rows(labelled, n_rows)
    codes = np.full(n_rows, UNLABELLED, dtype=np.int32)
    codes[known], matched = match(values[known], classes)
    names = np.full(n_rows, "", dtype=matched.dtype)
    names[known] = matched
    return codes, names


def checked_predictions(predictions: Any, probabilities: np.ndarray, classes: tuple[str, ...]) -> np.ndarray:
    if predictions is None:
        return probabilities.argmax(axis=1).astype(np.int32)
    codes, _ = match(one_for_each_row("predictions", predictions, len(probabilities)), classes)
    remedy = f"Use the model's classes ({listed(classes)}), or name them in 'classes'."
    _refuse_rows("predictions", codes < 0, "a value that is no class of the model", remedy)
    return codes


def has_fractions(values: Any) -> bool:
    """Whether these are numbers that no class would be called."""
    array = as_array("predictions", values)
    return array.dtype.kind == "f" and bool((np.modf(array[np.isfinite(array)])[0] != 0).any())


def _one_output(name: str, array: np.ndarray) -> np.ndarray:
    if array.ndim > 1 and array.size > len(array):
        raise InputError(
            f"'{name}' has shape {array.shape}, and regression with several outputs is not supported. "
            "Analyse one output at a time."
        )
    return array.ravel()


def _as_written(values: np.ndarray) -> np.ndarray:
    """In float64, with a float32's 0.1 as 0.1, or no error would equal a round δ."""
    if values.dtype != np.float32:
        return values.astype(np.float64)
    distinct, positions = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[positions]


def checked_predicted_values(predictions: Any) -> np.ndarray:
    """A regressor's output, as n numbers."""
    if predictions is None or as_array("predictions", predictions).size == 0:
        raise InputError("The model's output is missing. Give 'predictions', one number an input.")
    values = _one_output("predictions", _numbers("predictions", predictions)).astype(np.float64)
    unusable = ~(np.abs(values) < limits.MAGNITUDE)
    _refuse_rows("predictions", unusable, "NaN or infinity", "Remove those rows or compute them again.")
    return values


def checked_true_values(labels: Any, labelled: Any, n_rows: int) -> np.ndarray:
    """A regression's labels as n numbers, with NaN where a row has none."""
    if labels is None:
        return np.full(n_rows, np.nan)
    given = one_for_each_row("labels", _one_output("labels", as_array("labels", labels)), n_rows)
    known = _labelled_rows(labelled, n_rows)
    if given.dtype.kind in "biuf":
        values = _as_written(given)
    else:
        values = np.array(pd.to_numeric(given.astype(object), errors="coerce"), dtype=np.float64)
        rows = np.flatnonzero(np.isnan(values) & known)
        names = names_of(given[rows].astype(object)).tolist()
        words = [row for row, name in zip(rows, names, strict=True) if not is_missing_label(name) and name != "-"]
        if words or given.dtype.kind in "mM":
            first = name_of(given[words[0] if words else 0])[:40]
            raise InputError(
                f"A regression's labels are numbers, and {counted(len(words) or n_rows, 'label')} such as {first!r} "
                "cannot be read as one. Correct or empty those cells."
            )
    values[~known] = np.nan
    _refuse_rows("labels", np.abs(values) >= limits.MAGNITUDE, "infinity", "Remove those rows, or empty their labels.")
    return values


def checked_ids(ids: Any, n_rows: int) -> np.ndarray | None:
    return None if ids is None else names_of(one_for_each_row("ids", ids, n_rows))


def checked_columns(meta: Mapping[str, Any] | None, n_rows: int) -> dict[str, np.ndarray]:
    return {} if meta is None else {str(name): _checked_column(name, values, n_rows) for name, values in meta.items()}


def _checked_column(name: str, values: Any, n_rows: int) -> np.ndarray:
    column = one_for_each_row(f"meta_{name}", values, n_rows)
    if column.dtype.kind == "f":
        return column.astype(np.promote_types(column.dtype, np.float32))
    return column if column.dtype.kind in "biuM" else names_of(column)


def checked_images(images: Any, n_rows: int) -> np.ndarray:
    return thumbnails(_rows("images", as_array("images", images), n_rows))
