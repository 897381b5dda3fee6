"""A two-class model that says the second class from some probability on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.data.split import Split, answered, take
from alice_viz.exceptions import InputError
from alice_viz.lazy import lazy

_MOST_CELLS = 10**6
_MOST_EXCEPTIONS = 0.002
"""Probabilities in a log are rounded, so a few rows lie on the wrong side."""


logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """How the model decided on some ``examples``, for rows that come without its decisions."""

    examples: Sequence[Split]

    def applied(self, split: Split) -> Split:
        if split.decided or self._is_likeliest:
            return split
        if self._threshold is not None:
            return decided_at(split, self._threshold)
        logger.warning(
            "%s has no decisions, so the likeliest class stands in, which the model does not always choose. Add them.",
            split.source,
        )
        return replace(split, decided=True)

    @lazy
    def _is_likeliest(self) -> bool:
        return self.examples[0].threshold is None and all(map(_follows_likeliest, self.examples))

    @lazy
    def _threshold(self) -> float | None:
        own = self.examples[0].threshold
        return _shown_threshold(self.examples) if own is None else own


def decided_at(split: Split, threshold: float) -> Split:
    """The split with its decisions made at a threshold."""
    if len(split.classes) != 2:
        raise InputError(
            f"--decision-threshold is for two classes, and the model has {len(split.classes)}. "
            "Leave it out, and give the decisions with --prediction."
        )
    second = split.probabilities[:, 1] >= threshold - 1e-12  # dividing by their sum has rounded them
    return replace(split, predictions=second.astype(np.int32), answers=None, top_probability=None, decided=True)


def _follows_likeliest(split: Split) -> bool:
    """Whether every decision is a class that no other is likelier than. Of a large split, a sample is read."""
    rows = np.flatnonzero(answered(split))[:: 1 + len(split) * len(split.classes) // _MOST_CELLS]
    sample = take(split, rows)
    chosen = sample.probabilities[np.arange(len(rows)), sample.predictions]
    return bool((chosen >= sample.probabilities.max(axis=1) - 1e-6).all())


def _shown_threshold(splits: Sequence[Split]) -> float | None:
    """The roundest threshold that gives these decisions, if one does."""
    if len(splits[0].classes) != 2:
        return None
    chances = np.concatenate([split.probabilities[answered(split), 1] for split in splits])
    second = np.concatenate([split.predictions[answered(split)] for split in splits])[
        np.argsort(chances, kind="stable")
    ]
    ordered = np.r_[0, np.sort(chances), 1]
    exceptions = np.r_[0, np.cumsum(second)] + np.r_[np.cumsum(1 - second[::-1])[::-1], 0]
    cut = int(np.where(np.diff(ordered) > 0, exceptions, len(ordered)).argmin())
    if exceptions[cut] > _MOST_EXCEPTIONS * len(chances):
        return None
    low, high = ordered[cut : cut + 2]
    rounded = (round(float(low + high) / 2, digits) for digits in range(1, 12))
    return next((value for value in rounded if low + 1e-12 < value <= high + 1e-12), float(high))
