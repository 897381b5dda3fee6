"""How a run with many classes keeps its n × K arrays small. Each is unpacked when it is first read.

The probe's probabilities are rounded. The model's own are not: they are only left out where its logits give them back.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.factors import Factors
from alice_viz.data.checking import softmax_of
from alice_viz.data.split import Split
from alice_viz.execution.blocks import rowwise
from alice_viz.lazy import lazy

FEWEST_CLASSES, FEWEST_CELLS = 50, 2**16
_WHOLE = 2.0**15
"""What a row's shares add up to. It is near the top of float16's range, so that small ones keep their digits."""


@dataclass(frozen=True)
class Rounded:
    """Class probabilities: that of one column in each row exactly, and the others as float16 shares of the rest.

    No sum over a row's classes moves by more than 0.0003 of the rest, so a score near 1 keeps its rank.
    """

    columns: np.ndarray
    exact: np.ndarray
    shares: np.ndarray

    @staticmethod
    def of(classes: np.ndarray, columns: np.ndarray) -> "Rounded":
        def shares(rows: slice) -> np.ndarray:
            others = np.array(classes[rows])
            others[np.arange(len(others)), columns[rows]] = 0
            return (others / (others.sum(axis=1, keepdims=True) + 1e-300) * _WHOLE).astype(np.float16)

        exact = rowwise(lambda rows: classes[rows][np.arange(rows.stop - rows.start), columns[rows]], *classes.shape)
        return Rounded(columns, exact, rowwise(shares, *classes.shape))

    def unpacked(self) -> np.ndarray:
        def of_block(rows: slice) -> np.ndarray:
            classes = self.shares[rows].astype(np.float64)
            classes *= ((1 - self.exact[rows]) / np.maximum(classes.sum(axis=1), 1))[:, None]
            classes[np.arange(len(classes)), self.columns[rows]] = self.exact[rows]
            return classes

        return _read_only(rowwise(of_block, *self.shares.shape))

    def arrays(self) -> Arrays:
        return {"columns": self.columns, "exact": self.exact, "shares": self.shares}


class _RoundedFactors(Factors):
    """`dataclasses.replace` gives one that holds its own arrays, and has nothing ``rounded``."""

    rounded: dict[str, Rounded] | None = None

    @staticmethod
    def of(rounded: dict[str, Rounded], **others: Any) -> Factors:
        factors = object.__new__(_RoundedFactors)
        factors.__dict__.update(others, rounded=rounded)
        return factors

    def _unpacked(self, name: str) -> Any:
        return self.rounded[name].unpacked() if self.rounded and name in self.rounded else None

    classes = lazy(lambda self: self._unpacked("classes"))
    opinion = lazy(lambda self: self._unpacked("opinion"))


def rounded_factors(factors: Factors, predictions: np.ndarray) -> Factors:
    """As a run keeps them. Under 0-1 error only the predicted class counts, so those scores do not move at all."""
    if factors.values or not _is_worth_packing(factors.classes):
        return factors
    tables = {"classes": factors.classes, "opinion": factors.opinion}
    return _RoundedFactors.of(
        {name: Rounded.of(table, predictions) for name, table in tables.items() if table is not None},
        familiarity=factors.familiarity,
        novelty=factors.novelty,
        without_opinion=factors.without_opinion and rounded_factors(factors.without_opinion, predictions),
    )


def factor_arrays(factors: Factors) -> Arrays:
    if not isinstance(factors, _RoundedFactors) or not factors.rounded:
        return factors.arrays()
    return {
        "familiarity": factors.familiarity,
        "novelty": factors.novelty,
        "rounded": {name: table.arrays() for name, table in factors.rounded.items()},
        "without_opinion": factors.without_opinion and factor_arrays(factors.without_opinion),
    }


def factors_of(stored: Arrays) -> Factors:
    if "rounded" not in stored:
        return Factors.from_arrays(stored)
    return _RoundedFactors.of(
        {name: Rounded(**table) for name, table in stored["rounded"].items()},
        familiarity=stored["familiarity"],
        novelty=stored.get("novelty"),
        without_opinion=factors_of(stored["without_opinion"]) if "without_opinion" in stored else None,
    )


class _SplitOfLogits(Split):
    """Its outputs come from the logits as they were stored."""

    stored_logits: np.ndarray

    def _logits(self, rows: slice) -> np.ndarray:
        return self.stored_logits[rows].astype(np.float64)

    logits = lazy(lambda self: _read_only(rowwise(self._logits, *self.stored_logits.shape)))
    probabilities = lazy(
        lambda self: _read_only(rowwise(lambda rows: softmax_of(self._logits(rows)), *self.stored_logits.shape))
    )


def packed_outputs(split: Split) -> Arrays:
    """What replaces a split's ``logits`` and ``probabilities`` among its stored arrays, if anything does."""
    logits = split.logits
    if logits is None or not _is_worth_packing(logits):
        return {}

    def losses(rows: slice) -> np.ndarray:
        with np.errstate(over="ignore"):
            as_float32 = (logits[rows].astype(np.float32) != logits[rows]).any(axis=1)
        return np.column_stack([(softmax_of(logits[rows]) != split.probabilities[rows]).any(axis=1), as_float32])

    by_softmax, by_float32 = map(np.any, rowwise(losses, *logits.shape).T)
    if by_softmax:
        return {}
    kept = logits if by_float32 else rowwise(lambda rows: logits[rows].astype(np.float32), *logits.shape)
    return {"logits": kept, "probabilities": None}


def with_unpacked_outputs(split: Split) -> Split:
    """For a split that was stored with its logits alone."""
    unpacked = object.__new__(_SplitOfLogits)
    others = (field.name for field in fields(Split) if field.name not in ("logits", "probabilities"))
    unpacked.__dict__.update({name: getattr(split, name) for name in others}, stored_logits=split.logits)
    return unpacked


def _is_worth_packing(table: np.ndarray) -> bool:
    return table.shape[1] >= FEWEST_CLASSES and table.size >= FEWEST_CELLS


def _read_only(values: np.ndarray) -> np.ndarray:
    """As every array of a stored run is."""
    values.flags.writeable = False
    return values
