"""What a run keeps of the check of its labels, and which of those rows are listed."""

from dataclasses import dataclass, replace

import numpy as np

from alice_viz.data.split import Split, take
from alice_viz.label_noise.noise_model import Posterior

WRONG_LABEL, NO_CLASS = "wrong label", "no class"
LIKELY, POSSIBLE = 0.5, 0.1
KEPT_ANYWAY = 500
"""A split keeps at least this many of its likeliest wrong labels, and twice its list, for whoever wants more."""


@dataclass(frozen=True, eq=False)
class Suspects:
    """Some rows of one split, without their layers.

    Attributes
    ----------
    role : "train", "validation" or "test".
    counts : for each class, how many of the split's labels were checked.
    expected : the sum of all their probabilities of being wrong.
    numbers : each row's position in its split.
    """

    role: str
    counts: np.ndarray
    expected: float
    rows: Split
    numbers: np.ndarray
    posterior: Posterior

    @property
    def checked(self) -> int:
        return int(self.counts.sum())

    @property
    def likely(self) -> int:
        """How many labels are more likely wrong than not."""
        return int((self.posterior.wrong > LIKELY).sum())

    def probabilities(self, kind: str) -> np.ndarray:
        return self.posterior.wrong if kind == WRONG_LABEL else self.posterior.no_class

    def listed(self, kind: str, *, any_chance: bool = False) -> np.ndarray:
        """Positions among ``rows``. A row of no class is never among the wrong labels."""
        apart = self.posterior.no_class > LIKELY
        if kind == NO_CLASS or any_chance:
            return np.flatnonzero(apart == (kind == NO_CLASS))
        return np.flatnonzero(_is_listed(self.posterior.wrong, self.expected) & ~apart)


def suspects_among(role: str, split: Split, numbers: np.ndarray, posterior: Posterior) -> Suspects:
    checked = ~np.isnan(posterior.wrong)
    wrong, no_class = np.nan_to_num(posterior.wrong), np.nan_to_num(posterior.no_class)
    kept = _is_listed(wrong, wrong.sum()) | (no_class > LIKELY)
    kept[np.argsort(-wrong, kind="stable")[: max(KEPT_ANYWAY, int(2 * wrong.sum()))]] = True
    rows = np.flatnonzero(kept & checked)
    bare = replace(take(split, rows), layers={}, opinions={}, logits=None)
    found = Posterior(wrong[rows], no_class[rows], posterior.suggested[rows], posterior.credible)
    counts = np.bincount(split.labels[checked], minlength=len(split.classes))
    return Suspects(role, counts, float(wrong.sum()), bare, numbers[rows], found)


def _is_listed(wrong: np.ndarray, expected: float) -> np.ndarray:
    """All that are likely, and then the next, until there are as many as are expected to be wrong."""
    ranks = np.argsort(-wrong, kind="stable").argsort()
    return (wrong > LIKELY) | ((wrong > POSSIBLE) & (ranks < np.ceil(expected)))
