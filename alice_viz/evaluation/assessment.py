"""Some rows under some settings: their scores, their decisions, and what really happened."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from alice_viz.competence.errors import error_table, is_named, true_errors
from alice_viz.competence.factors import Factors, competence
from alice_viz.competence.label_values import LEVELS
from alice_viz.competence.regression.errors import observed_errors, value_table
from alice_viz.competence.settings import Settings
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import Split, numbers, scale_of, take
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.risk import Outcomes
from alice_viz.execution.blocks import CHUNK_CELLS, rowwise
from alice_viz.lazy import lazy


@dataclass(frozen=True, eq=False)
class Assessment:
    """Recombines stored arrays, and fits nothing. ``rows`` are the rows' positions before any filter."""

    split: Split
    factors: Factors
    settings: Settings
    rows: np.ndarray
    _computed: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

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
        for name in ("scores", "errors"):
            if name in self._computed:
                part._computed[name] = self._computed[name][chosen]
        return part

    def at(self, **changes: Any) -> "Assessment":
        """The same rows at another ``delta``, ``epsilon`` or ``groups``, sharing what does not depend on it."""
        other = replace(self, settings=replace(self.settings, **changes))
        other._computed.update(errors=self.errors, labelled=self.labelled)
        if self._is_whole:
            other._computed["table"] = self.table
        if other.settings.delta == self.settings.delta:
            other._computed["scores"] = self.scores
        return other

    def _once(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that `take` and `at` can hand on."""
        if name not in self._computed:
            self._computed[name] = compute()
        return self._computed[name]

    @property
    def table(self) -> np.ndarray:
        """n × K: the error if each class or label value were the true one. `table_of` gives it a block at a time."""
        return self._once("table", lambda: self._error_table(slice(None)))

    def table_of(self, rows: slice) -> np.ndarray:
        return self.table[rows] if self._is_whole else self._error_table(rows)

    def _error_table(self, rows: slice) -> np.ndarray:
        split, settings = self.split, self.settings
        if split.scale:
            return value_table(settings.error, self.label_values(rows), numbers(split)[0][rows])
        table = error_table(settings.error, split.probabilities[rows], split.predictions[rows], settings.k)
        if split.answers is not None:  # an answer that is no class is within no tolerance
            table[split.answers[rows] != ""] = np.inf
        return table

    def label_values(self, rows: slice = slice(None), levels: np.ndarray = LEVELS) -> np.ndarray:
        """A regression's equally likely values of the label, or its quantiles at other levels, for some rows."""
        values = self.factors.take(rows).values
        assert values is not None
        return values.quantiles(numbers(self.split)[0][rows], scale_of(self.split), levels)

    @property
    def _is_whole(self) -> bool:
        """Whether the table is small enough to keep. A user's function of classes is called on all rows at once."""
        return self.factors.classes.size <= CHUNK_CELLS or (callable(self.settings.error) and not self.split.scale)

    def by_blocks(self, work: Callable[[slice, np.ndarray], np.ndarray]) -> np.ndarray:
        """``work(rows, their table)`` for all rows."""
        if self._is_whole:
            return work(slice(None), self.table)
        return rowwise(lambda rows: work(rows, self.table_of(rows)), *self.factors.classes.shape)

    @lazy
    def within(self) -> np.ndarray:
        """n × K: the paper's indicator."""
        return self.by_blocks(lambda rows, table: table < self.settings.delta)

    @property
    def scores(self) -> np.ndarray:
        def of_block(rows: slice, table: np.ndarray) -> np.ndarray:
            return competence(self.factors.take(rows), table < self.settings.delta)

        return self._once("scores", lambda: self.by_blocks(of_block))

    @property
    def asks_for_the_decision(self) -> bool:
        """Whether the greatest probability is the model's answer to this error. It is its only sign of a new class."""
        return is_named(self.settings.error, "zero-one", "distributional")

    def within_tolerance(self, probabilities: Callable[[slice], np.ndarray], delta: float) -> np.ndarray:
        """Other class probabilities than the probe's, given a block of rows at a time, put through the indicator."""
        return self.by_blocks(
            lambda rows, table: np.minimum(
                np.einsum("ij,ij->i", probabilities(rows), table < delta, dtype=np.float64), 1
            )
        )

    def softmax_scores(self, delta: float | None = None) -> np.ndarray:
        """What the model's own probabilities say of the same question. A regressor has none."""
        assert self.split.scale is None
        if self.asks_for_the_decision:
            return self.split.confidence
        return self.within_tolerance(
            lambda rows: self.split.probabilities[rows], self.settings.delta if delta is None else delta
        )

    @lazy
    def trusted(self) -> np.ndarray:
        return self.scores > self.thresholds

    @lazy
    def thresholds(self) -> np.ndarray | float:
        """ε, or where groups have their own, each row's."""
        return self.settings.groups.of_rows(self.split) if self.settings.groups else self.settings.epsilon

    @property
    def errors(self) -> np.ndarray:
        """NaN where a row has no label."""
        if self.split.scale:
            return self._once("errors", lambda: observed_errors(self.settings.error, self.split))

        def of_block(rows: slice, table: np.ndarray) -> np.ndarray:
            return true_errors(self.settings.error, table, self.split.labels[rows])

        return self._once("errors", lambda: self.by_blocks(of_block))

    @property
    def labelled(self) -> np.ndarray:
        return self._once("labelled", lambda: self.split.labels != UNLABELLED)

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
