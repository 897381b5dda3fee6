"""Made-up regressors whose true risk is known, for the benchmark of regression and its small version in the tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri
from scipy.stats import poisson

from alice_viz import Split
from alice_viz.competence.regression.errors import errors_of
from alice_viz.competence.training import DensityOptions
from alice_viz.data.arrangement import arrange
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import numbers
from alice_viz.evaluation.promise import Promise
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import no_memo
from alice_viz.pipeline.analysis import Origin, analyze_arranged
from alice_viz.pipeline.certificate import certify_run
from alice_viz.pipeline.intervals import intervals
from alice_viz.store.record import Record
from benchmarks.simulated import CONFIDENCE, RISK, SITES

LEVELS = (0.5, 0.9)
_LUCK = (np.arange(2000) + 0.5) / 2000

Label = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Of the prediction, the site's number, and a uniform draw."""


@dataclass(frozen=True)
class Scenario:
    """The validation rows are ``units`` cases, each seen ``repeats`` times: as copies, or as a group of equal luck."""

    label: Label
    delta: float
    error: str = "absolute"
    units: int = 2000
    repeats: int = 1
    grouped: bool = False
    layers: bool = False
    by: str | None = None

    def draw(self, rng: np.random.Generator, n_units: int, repeats: int = 1) -> Split:
        unit = np.repeat(np.arange(n_units), repeats)
        size, luck, sites = (
            rng.normal(size=n_units)[unit],
            rng.random(n_units)[unit],
            rng.integers(3, size=n_units)[unit],
        )
        size = (size + 0.3 * rng.normal(size=len(unit))) / np.hypot(1, 0.3) if self.grouped else size
        return self._rows(size, sites, luck, unit)

    def _rows(self, size: np.ndarray, sites: np.ndarray, luck: np.ndarray, unit: np.ndarray) -> Split:
        predicted = np.exp(0.6 * size)
        return Split.from_arrays(
            predictions=predicted,
            labels=self.label(predicted, sites, luck),
            layers={"hidden": np.column_stack([size, sites])} if self.layers else None,
            meta={"site": SITES[sites], "case": unit},
            task="regression",
        )

    @cached_property
    def population(self) -> tuple[Split, np.ndarray, np.ndarray]:
        """The rows that stand for the truth, each one's equally likely labels, and its chance of failure."""
        rows = np.arange(3000)  # an even grid, as a random draw would put the true risk off by a fiftieth
        sites = rows % len(SITES)
        split = self._rows(ndtri((rows + 0.5) / len(rows)), sites, np.full(len(rows), 0.5), rows)
        predicted = numbers(split)[0]
        labels = self.label(predicted[:, None], sites[:, None], _LUCK)
        return split, labels, (errors_of(self.error, labels, predicted) >= self.delta).mean(axis=1)

    def analysed(self, seed: int) -> Record:
        rng, rules = np.random.default_rng([4, seed]), HoldoutRules(group="case" if self.grouped else None)
        given = {"validation": self.draw(rng, self.units, self.repeats), "test": self.draw(rng, 30)}
        return analyze_arranged(arrange(given, rules, unseen=False), rules, DensityOptions(), Origin(), no_memo)

    def outcome(self, record: Record) -> list[float]:
        """Whether it certifies, whether the promise is then false, the true coverage, and what each interval covers."""
        (split, labels, chance), settings = self.population, record.settings(error=self.error, delta=self.delta)
        point = certify_run(record, settings, Promise(RISK, CONFIDENCE, self.by)).point
        rows = record.on(split, point.settings if point else settings)
        trusted = rows.trusted & bool(point)
        groups = {None: np.zeros(len(split)), "site": split.meta["site"], "predicted": rows.split.predictions}[self.by]
        parts = [trusted & (groups == group) for group in np.unique(groups)]
        found = [bool(point), any(chance[part].mean() > RISK for part in parts if part.any()), trusted.mean()]
        for level in LEVELS:
            try:
                low, high = intervals(record, rows, level).T[..., None]
                found.append(((low <= labels) & (labels <= high)).mean())
            except InputError:  # too few independent rows for this level
                found.append(np.nan)
        return found


def _widening(predicted: np.ndarray, sites: np.ndarray, luck: np.ndarray) -> np.ndarray:
    return predicted * (1 + 0.15 * (1 + sites / 2) * ndtri(luck))


def _counts(predicted: np.ndarray, sites: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Poisson's quantiles, far quicker than SciPy finds them."""
    return sum((luck > poisson.cdf(count, predicted) for count in range(40)), np.zeros(1))


def _flat(rate: float) -> Label:
    """Off by 0.5 or more with this chance, whatever the input."""
    return lambda predicted, sites, luck: predicted + 0.5 * ndtri(luck) / ndtri(1 - rate / 2)


SCENARIOS = {
    "independent rows": Scenario(_widening, 0.5),
    "independent rows, with a layer": Scenario(_widening, 0.5, units=3000, layers=True),
    "5.1% fail at every score": Scenario(_flat(0.051), 0.5),
    "skewed labels, relative error": Scenario(
        lambda predicted, sites, luck: predicted * np.exp(0.2 / np.sqrt(predicted) * ndtri(luck)), 0.4, "relative"
    ),
    "capped labels": Scenario(lambda *given: np.minimum(_widening(*given), 2), 0.5),
    "counts": Scenario(_counts, 2),
    "1,000 groups of 3": Scenario(_widening, 0.5, units=1000, repeats=3, grouped=True),
    "20 groups of 120, 8% fail": Scenario(_flat(0.08), 0.5, units=20, repeats=120, grouped=True),
    "20 inputs, 120 copies each, 8% fail": Scenario(_flat(0.08), 0.5, units=20, repeats=120),
    "by site": Scenario(_widening, 0.5, units=4000, by="site"),
    "by predicted range": Scenario(_widening, 0.5, units=4000, by="predicted"),
}
