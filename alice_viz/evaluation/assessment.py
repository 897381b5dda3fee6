"""Some rows under some settings: their scores, their decisions, and what really happened."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from alice_viz.competence.errors import error_table, true_errors
from alice_viz.competence.factors import Factors, competence
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.risk import Outcomes
from alice_viz.split import UNLABELLED, Split, take


@dataclass(frozen=True, eq=False)
class Assessment:
    """Recombines stored arrays, and fits nothing. ``rows`` are the rows' positions before any filter."""

    split: Split
    factors: Factors
    settings: Settings
    rows: np.ndarray

    @staticmethod
    def of(split: Split, factors: Factors, settings: Settings) -> "Assessment":
        return Assessment(split, factors, settings, np.arange(len(split)))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray) -> "Assessment":
        """The rows picked by a mask or by positions."""
        if chosen.dtype == bool and chosen.all():
            return self
        return Assessment(take(self.split, chosen), self.factors.take(chosen), self.settings, self.rows[chosen])

    def at(self, **changes: float) -> "Assessment":
        """The same rows at another ``delta`` or ``epsilon``, sharing the table of errors."""
        other = replace(self, settings=replace(self.settings, **changes))  # type: ignore[arg-type]
        vars(other).update(table=self.table, errors=self.errors)
        return other

    @cached_property
    def table(self) -> np.ndarray:
        """n × K: the error if each class were the true one."""
        return error_table(self.settings.error, self.split, self.settings.k)

    @cached_property
    def within(self) -> np.ndarray:
        """n × K: the paper's indicator."""
        return self.table < self.settings.delta

    @cached_property
    def scores(self) -> np.ndarray:
        return competence(self.factors, self.within)

    @cached_property
    def trusted(self) -> np.ndarray:
        return self.scores > self.settings.epsilon

    @cached_property
    def errors(self) -> np.ndarray:
        """NaN where a row has no label."""
        return true_errors(self.settings.error, self.table, self.split.labels)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.split.labels != UNLABELLED

    @cached_property
    def competent(self) -> np.ndarray:
        return self.errors < self.settings.delta

    @cached_property
    def failed(self) -> np.ndarray:
        """A row without a label is neither competent nor failed."""
        return self.labelled & ~self.competent

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.scores[self.labelled], self.competent[self.labelled])

    @property
    def coverage(self) -> Estimate:
        """The share of rows that are trusted."""
        return share(self.trusted)

    @property
    def risk(self) -> Estimate:
        """The share of the trusted, labelled rows on which the model fails."""
        reason = "no labelled row is trusted" if self.labelled.any() else "the rows have no labels"
        return share(self.failed[self.trusted & self.labelled], reason)
