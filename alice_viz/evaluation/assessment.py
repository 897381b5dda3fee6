"""Some rows under some settings: their scores, their decisions, and what really happened."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from alice_viz.arrays import CHUNK_CELLS, rowwise
from alice_viz.competence.errors import error_table, true_errors
from alice_viz.competence.factors import Factors, competence
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.risk import Outcomes
from alice_viz.lazy import lazy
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
        if chosen.all() if chosen.dtype == bool else np.array_equal(chosen, np.arange(len(self))):
            return self
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        part = Assessment(take(self.split, chosen), self.factors.take(chosen), self.settings, self.rows[chosen])
        vars(part).update({name: vars(self)[name][chosen] for name in ("scores", "errors") if name in vars(self)})
        return part

    def at(self, **changes: float) -> "Assessment":
        """The same rows at another ``delta`` or ``epsilon``, sharing what does not depend on it."""
        other = replace(self, settings=replace(self.settings, **changes))  # type: ignore[arg-type]
        same = [
            "errors",
            "labelled",
            *["table"] * self._is_whole,
            *["scores"] * (other.settings.delta == self.settings.delta),
        ]
        vars(other).update({name: getattr(self, name) for name in same})
        return other

    @lazy
    def table(self) -> np.ndarray:
        """n × K: the error if each class were the true one. `table_of` gives it a block at a time."""
        return error_table(self.settings.error, self.split.probabilities, self.split.predictions, self.settings.k)

    def table_of(self, rows: slice) -> np.ndarray:
        if self._is_whole:
            return self.table[rows]
        return error_table(
            self.settings.error, self.split.probabilities[rows], self.split.predictions[rows], self.settings.k
        )

    @property
    def _is_whole(self) -> bool:
        """Whether the table is small enough to keep. A user's function is always called on all rows at once."""
        return self.split.probabilities.size <= CHUNK_CELLS or callable(self.settings.error)

    def by_blocks(self, work: Callable[[slice, np.ndarray], np.ndarray]) -> np.ndarray:
        """``work(rows, their table)`` for all rows."""
        if self._is_whole:
            return work(slice(None), self.table)
        return rowwise(lambda rows: work(rows, self.table_of(rows)), *self.split.probabilities.shape)

    @lazy
    def within(self) -> np.ndarray:
        """n × K: the paper's indicator."""
        return self.by_blocks(lambda rows, table: table < self.settings.delta)

    @lazy
    def scores(self) -> np.ndarray:
        return self.by_blocks(lambda rows, table: competence(self.factors.take(rows), table < self.settings.delta))

    @lazy
    def trusted(self) -> np.ndarray:
        return self.scores > self.settings.epsilon

    @lazy
    def errors(self) -> np.ndarray:
        """NaN where a row has no label."""
        labels = self.split.labels
        return self.by_blocks(lambda rows, table: true_errors(self.settings.error, table, labels[rows]))

    @lazy
    def labelled(self) -> np.ndarray:
        return self.split.labels != UNLABELLED

    @lazy
    def competent(self) -> np.ndarray:
        return self.errors < self.settings.delta

    @lazy
    def failed(self) -> np.ndarray:
        """A row without a label is neither competent nor failed."""
        return self.labelled & ~self.competent

    @lazy
    def outcomes(self) -> Outcomes:
        rows = slice(None) if self.labelled.all() else self.labelled
        return Outcomes(self.scores[rows], self.competent[rows])

    @property
    def coverage(self) -> Estimate:
        """The share of rows that are trusted."""
        return share(self.trusted)

    @property
    def risk(self) -> Estimate:
        """The share of the trusted, labelled rows on which the model fails."""
        reason = "no labelled row is trusted" if self.labelled.any() else "the rows have no labels"
        return share(self.failed[self.trusted & self.labelled], reason)
