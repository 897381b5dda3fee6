"""The groups that each get a threshold of their own: the predicted classes, or a column's values."""

from dataclasses import dataclass

import numpy as np

from alice_viz.data.columns import find_column
from alice_viz.data.labels import names_of
from alice_viz.data.spelling import as_known
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.text import listed

PREDICTED, MISSING = "predicted", "(missing)"
TRUE_CLASS, PREDICTED_CLASS = "True class", "Predicted class"
TRUE_RANGE, PREDICTED_RANGE = "True range", "Predicted range"
"""As the pages offer them, for a classification and for a regression."""


@dataclass(frozen=True)
class GroupThresholds:
    """Each group's ε. One that has None, or is not listed, is not trusted."""

    by: str
    epsilons: tuple[tuple[str, float | None], ...]

    def members(self, split: Split) -> tuple[list[str], np.ndarray]:
        """As `groups_of`, with "Gold" in the listed group "gold"."""
        names, codes = groups_of(split, self.by)
        merged, positions = np.unique(as_known(names, [name for name, _ in self.epsilons]), return_inverse=True)
        return merged.tolist(), positions[codes]

    def of_rows(self, split: Split) -> np.ndarray:
        names, codes = self.members(split)
        known = {name: epsilon for name, epsilon in self.epsilons if epsilon is not None}
        return np.array([known.get(name, np.inf) for name in names])[codes]


def groups_of(split: Split, by: str) -> tuple[list[str], np.ndarray]:
    """The groups' names, and each row's position among them."""
    if by == PREDICTED:
        return list(split.classes), split.predictions
    if (column := find_column(split.meta, [by])) is None:
        raise InputError(
            f"{split.source} has no column called {by!r} to give each group its threshold, and labels, ids and outputs "
            f"cannot. Add it, or certify by one of: {listed([PREDICTED, *split.meta], 20)}."
        )
    distinct, codes = np.unique(split.meta[column], return_inverse=True)
    return [name or MISSING for name in names_of(distinct).tolist()], codes
