"""Made-up models whose true risk is known, for the benchmark of promises and for its small version in the tests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from alice_viz import Run, Split, analyze
from alice_viz.api.run import run_record
from alice_viz.evaluation.calibration import brier, ece
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.promise import checked_promise
from alice_viz.evaluation.ranking import augrc, auroc, average_precision
from alice_viz.pipeline.certificate import certify_run

RISK, CONFIDENCE = 0.05, 0.9
SITES = np.array(["north", "south", "west"])


@dataclass(frozen=True)
class Scenario:
    """A two-class model that fails with the ``chance`` of its stated doubt, its answer and the input's site.

    The validation rows are ``units`` cases, each seen ``repeats`` times: as copies, or as a group that fails together.
    """

    chance: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    units: int = 1200
    repeats: int = 1
    grouped: bool = False
    layers: bool = False
    promise: dict[str, Any] = field(default_factory=lambda: {"risk": RISK})

    def draw(self, rng: np.random.Generator, n_units: int, repeats: int = 1) -> tuple[Split, np.ndarray]:
        """The rows, and each one's chance of failure."""
        odds, answers, sites = (
            rng.normal(-2.8, 1.2, n_units),
            rng.integers(2, size=n_units),
            rng.integers(3, size=n_units),
        )
        luck, features = rng.random(n_units), rng.normal(size=(n_units, 2))
        unit = np.repeat(np.arange(n_units), repeats)
        odds, answers, sites, features = odds[unit], answers[unit], sites[unit], features[unit]
        if self.grouped:
            odds, features = odds + rng.normal(0, 0.3, len(unit)), features + rng.normal(0, 0.3, features.shape)
        doubt = expit(odds) / 2
        chance = self.chance(doubt, answers, sites)
        split = Split.from_arrays(
            probabilities=np.where(answers, 1 - doubt, doubt),
            labels=answers ^ (luck[unit] < chance),
            classes=["no", "yes"],
            layers={"hidden": np.column_stack([features, odds * (2 * answers - 1)])} if self.layers else None,
            meta={"site": SITES[sites], "case": unit},
        )
        return split, chance

    @cached_property
    def population(self) -> tuple[Split, np.ndarray]:
        """The rows that stand for the truth. A missed share needs more: 5,000 put it off by a twentieth."""
        return self.draw(np.random.default_rng(2021), 200_000 if "max_missed" in self.promise else 5000)

    def analysed(self, seed: int) -> Run:
        rng = np.random.default_rng([1, seed])
        validation, test = self.draw(rng, self.units, self.repeats)[0], self.draw(rng, 30)[0]
        return analyze(
            validation=validation, test=test, group="case" if self.grouped else None, progress=False, cache=False
        )

    def outcome(self, run: Run, rows: Split | None = None) -> tuple[bool, bool, float]:
        """Whether the run, or new ``rows``, certify; whether the promise is then false; and the true coverage."""
        record = run_record(run)
        promise = checked_promise(record.classes, confidence=CONFIDENCE, **{"risk": None} | self.promise)
        if (point := certify_run(record, record.settings(), promise, rows).point) is None:
            return False, False, 0.0
        split, chance = self.population
        trusted = record.on(split, point.settings).trusted
        groups = {None: np.zeros(len(split)), "site": split.meta["site"], "predicted": split.predictions}[promise.by]
        parts = [trusted & (groups == group) for group in np.unique(groups)] if promise.risk else []
        broken = any(chance[part].mean() > RISK for part in parts if part.any())
        for name, most in promise.max_missed:
            said = split.predictions == split.classes.index(name)
            broken |= chance[trusted & ~said].sum() > most * np.where(said, 1 - chance, chance).sum()
        return True, bool(broken), float(trusted.mean())


def _overconfident(doubt: np.ndarray, answers: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return 2 * doubt


def _flat(rate: float) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    return lambda doubt, answers, sites: np.full(len(doubt), rate)


SCENARIOS = {
    "independent rows": Scenario(_overconfident),
    "independent rows, with a layer": Scenario(_overconfident, 2400, layers=True),
    "5.05% fail at every score": Scenario(_flat(0.0505)),
    "a band of good scores fails": Scenario(
        lambda doubt, *_: 0.01 + 0.45 * (np.abs(doubt - 0.035) < 0.005) + 0.3 * (doubt > 0.15)
    ),
    "one answer fails more than it says": Scenario(
        lambda doubt, answers, _: doubt * np.where(answers, 2, 0.4) + 0.09 * answers
    ),
    "600 groups of 4": Scenario(_overconfident, 600, 4, grouped=True),
    "20 groups of 120, 8% fail": Scenario(_flat(0.08), 20, 120, grouped=True),
    "600 inputs, 4 copies each": Scenario(_overconfident, 600, 4),
    "20 inputs, 120 copies each, 8% fail": Scenario(_flat(0.08), 20, 120),
    "20 inputs, with a layer": Scenario(_flat(0.08), 20, 120, layers=True),
    "by site": Scenario(
        lambda doubt, _, sites: np.minimum(doubt * (1.5 + sites / 2), 1), 2400, promise={"risk": RISK, "by": "site"}
    ),
    "by predicted class": Scenario(
        lambda doubt, answers, _: doubt * (1.5 + answers / 2), 2000, promise={"risk": RISK, "by": "predicted"}
    ),
    "at most 3% of a class missed": Scenario(_overconfident, promise={"max_missed": {"yes": 0.03}}),
    "that and the risk together": Scenario(_overconfident, promise={"risk": RISK, "max_missed": {"yes": 0.03}}),
}

MEASURES: dict[str, Callable[[np.ndarray, np.ndarray], Estimate]] = {
    "share": lambda scores, competent: share(competent),
    "mAP": average_precision,
    "AUROC": auroc,
    "AUGRC": augrc,
    "ECE": ece,
    "Brier": brier,
}
SCORES: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "calibrated": (1.8, lambda chance: 1 - chance),
    "nearly perfect": (4.0, lambda chance: 1 - chance),
    "overconfident": (1.8, lambda chance: 1 - chance**2),
    "underconfident": (1.0, lambda chance: 1 - np.sqrt(chance)),
}
"""How widely the rows' log odds of failure spread, and the score that a chance of failure gets."""


def interval_coverage(kind: str, n_rows: int, failures: int, trials: int) -> dict[str, float]:
    """How often each measure's interval holds its true value, where so many failures are expected."""
    (spread, score), rng = SCORES[kind], np.random.default_rng([n_rows, failures])
    normal = rng.normal(size=2_000_000)
    centre = brentq(lambda centre: expit(centre + spread * normal[:200_000]).mean() - failures / n_rows, -40, 10)

    def drawn(normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(centre + spread * normal)
        return score(chance), rng.random(len(normal)) > chance

    population = drawn(normal)
    truth = {name: measure(*population).value for name, measure in MEASURES.items()}
    samples = [drawn(rng.normal(size=n_rows)) for _ in range(trials)]
    found = {
        name: [estimate for sample in samples if not (estimate := measure(*sample)).reason]
        for name, measure in MEASURES.items()
    }
    return {name: float(np.mean([e.low <= truth[name] <= e.high for e in found[name]])) for name in MEASURES}
