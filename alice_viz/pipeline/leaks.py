"""Columns that give a regression's label or its error away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alice_viz.data.association import gives_away, is_measurement
from alice_viz.data.columns import name_words
from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split, numbers
from alice_viz.text import listed

_FEWEST_ROWS, _MOST_ROWS, _MOST_TERMS = 15, 20_000, 200
_IS_THE_LABEL, _IS_THE_ERROR, _IS_NAMED_ERROR = 0.999, 0.99, 0.8
"""Rank correlations from which a column is taken for these."""
_ERROR_WORDS = frozenset({"error", "err", "residual", "residuals", "resid", "loss", "diff", "ae", "ape", "mae", "mape"})
_REMEDY = (
    "so every figure will look too good. Unless that is known before the model answers, leave {} out with --ignore."
)


def label_leak(rows: Dataset, true: np.ndarray) -> str | None:
    """For a model that is about to be trained on these rows. ``true`` is NaN where one has no label."""
    labelled = np.flatnonzero(~np.isnan(true))
    sample = labelled[:: -(-len(labelled) // _MOST_ROWS)]
    columns, true = _measurements({name: rows.columns[name][sample] for name in rows.inputs}), true[sample]
    if copies := [repr(name) for name, values in columns.items() if _agreement(values, true) > _IS_THE_LABEL]:
        return f"{rows.source}: The label is given away by {listed(copies)}, {_REMEDY.format('it')}"
    if terms := summands(columns, true):
        return f"{rows.source}: The label is {_as_sum(terms)}, {_REMEDY.format('them')}"
    return None


def outcome_leaks(known: Split) -> list[str]:
    """The inputs among a log's labelled rows that were computed from the label, such as its residual."""
    sample = slice(None, None, -(-len(known) // _MOST_ROWS) or 1)
    predicted, true = (values[sample] for values in numbers(known))
    if len(true) < _FEWEST_ROWS:
        return []
    columns, residuals = {name: known.meta[name][sample] for name in known.inputs}, predicted - true
    with np.errstate(divide="ignore", invalid="ignore"):
        signed = [
            residuals,
            *(residuals / np.abs(size) for size in (true, predicted, np.abs(true) + np.abs(predicted))),
        ]
    errors = [*signed, *map(np.abs, signed)]
    # Beside a model that is nearly exact, its own inputs may well follow the label as closely.
    is_the_label = max(_IS_THE_LABEL, 1 - (1 - _agreement(predicted, true)) / 10)

    def leaks(name: str, values: np.ndarray) -> bool:
        if is_measurement(values):
            least = _IS_NAMED_ERROR if _ERROR_WORDS.intersection(name_words(name)) else _IS_THE_ERROR
            return _agreement(values, true) > is_the_label or any(_agreement(values, e) > least for e in errors)
        groups = pd.factorize(values, use_na_sentinel=False)[0]
        if 5 * groups.max() > len(groups) or gives_away(predicted, groups):
            return False
        return any(gives_away(outcome, groups) for outcome in (true, *errors))

    found = [name for name, values in columns.items() if leaks(name, values)]
    rest = _measurements({name: values for name, values in columns.items() if name not in found})
    return [*found, *summands(rest, true)]


def summands(columns: Mapping[str, np.ndarray], true: np.ndarray) -> dict[str, int]:
    """The columns whose sum or difference is the label, with their signs."""
    names = [name for name, values in columns.items() if np.isfinite(values).mean() > 0.9][:_MOST_TERMS]
    if not names:
        return {}
    table = np.column_stack([columns[name] for name in names])
    whole = np.isfinite(table).all(axis=1)
    if whole.sum() < len(names) + _FEWEST_ROWS:
        return {}
    table, true = table[whole], true[whole]
    signs = np.rint(np.linalg.lstsq(table - table.mean(axis=0), true - true.mean())[0]).clip(-1, 1)
    if not np.quantile(np.abs(table @ signs - true), 0.95) < 1e-3 * true.std():
        return {}
    return {name: int(sign) for name, sign in zip(names, signs, strict=True) if sign}


def _as_sum(terms: Mapping[str, int]) -> str:
    ordered = sorted(terms, key=lambda name: -terms[name])
    return " ".join(f"{'+' if terms[name] > 0 else '−'} {name!r}" for name in ordered).removeprefix("+ ")


def _measurements(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: v.astype(np.float64) for name, v in columns.items() if v.ndim == 1 and v.dtype.kind in "iuf"}


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The size of the rank correlation, over the rows that have both."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < _FEWEST_ROWS or not (np.ptp(first[both]) and np.ptp(second[both])):
        return 0.0
    return float(abs(np.corrcoef([pd.Series(values[both]).rank() for values in (first, second)])[0, 1]))
