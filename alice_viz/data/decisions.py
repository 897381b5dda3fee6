"""A two-class model that says the second class from some probability on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alice_viz.data.split import Split, answered
from alice_viz.exceptions import InputError

_MOST_EXCEPTIONS = 0.002
"""Probabilities in a log are rounded, so a few rows lie on the wrong side."""


def decided_at(split: Split, threshold: float) -> Split:
    """The split with its decisions made at a threshold."""
    if len(split.classes) != 2:
        raise InputError(
            f"--decision-threshold is for two classes, and the model has {len(split.classes)}. "
            "Leave it out, and give the decisions with --prediction."
        )
    second = split.probabilities[:, 1] >= threshold - 1e-12  # dividing by their sum has rounded them
    return replace(split, predictions=second.astype(np.int32), answers=None, top_probability=None, decided=True)


def follows_likeliest(split: Split) -> bool:
    """Whether every decision is a class that no other is likelier than."""
    chosen = split.probabilities[np.arange(len(split)), split.predictions]
    return bool((chosen >= split.probabilities.max(axis=1) - 1e-6)[answered(split)].all())


def shown_threshold(splits: Sequence[Split]) -> float | None:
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
