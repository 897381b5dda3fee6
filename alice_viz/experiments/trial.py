"""What an experiment is made of: a plan, and trials that each measure some runs."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import Split
from alice_viz.evaluation.ranking import delta_grid
from alice_viz.pipeline.analysis import Origin, analyze_splits
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows, is_probability
from alice_viz.tables.metrics import measure

logger = logging.getLogger(__name__)


@dataclass
class Trial:
    """One repetition. ``folder`` outlasts an interruption, and ``runs`` is where its runs are kept, if anywhere."""

    number: int
    seed: int
    folder: Path
    runs: Path | None
    name: str
    values: list[dict[str, Any]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def analyze_case(self, case: str, model: str, train: Split, validation: Split, test: Split) -> Record:
        """The same analysis as a user's model gets, so that a kept run shows the trial's own figures."""
        logger.info("Trial %d: analysing %s", self.number + 1, case or model)
        about = f"Made by `alice-viz reproduce {self.name}`, trial {self.number + 1}: {model}."
        record = analyze_splits(train, validation, test, rules=HoldoutRules(self.seed), origin=Origin(messages=[about]))
        if self.runs:
            storage.save(record, self.runs / "-".join(filter(None, (self.name, case))), overwrite=True)
        return record

    def add(self, case: str, error: str, estimator: str, metric: str, value: float, rows: int) -> None:
        keys = {"case": case, "error": error, "estimator": estimator, "metric": metric}
        self.values.append(keys | {"value": float(value), "rows": rows})

    def measure(
        self, case: str, record: Record, error: str, ablation: str, rows: np.ndarray | None = None, **more: float
    ) -> None:
        """Every metric of the five estimators on the test rows, or on those in ``rows``.

        The accuracy, the chance level and ``more`` belong to the model, and are repeated for each estimator.
        """
        run_rows = on_test(record, error)
        run_rows = run_rows if rows is None else run_rows.take(rows)
        assessment, estimators = run_rows.assessment, run_rows.estimators()
        deltas = delta_grid(record.on_validation(assessment.settings).errors)
        accuracy = (
            float(np.mean(assessment.split.predictions == assessment.split.labels)) if len(assessment) else math.nan
        )
        for name in compared(ablation):
            precision, chance = measure("map", estimators[name], assessment, deltas)
            found = {"accuracy": accuracy, **more, "map": precision.value, "chance": chance}
            for metric in ("auroc", "augrc", "ece") if is_probability(name) else ("auroc", "augrc"):
                found[metric] = measure(metric, estimators[name], assessment, deltas)[0].value
            for metric, value in found.items():
                self.add(case, error, name, metric, value, len(assessment))


@dataclass(frozen=True)
class Plan:
    """An experiment at one size. ``deciding`` is whatever else its results depend on, such as the data's digest.

    ``data`` and ``setting`` say in words what made the results, and ``notes`` how they depart from the paper.
    """

    run: Callable[[Trial], None]
    trials: int
    data: str
    setting: str
    notes: Sequence[str] = ()
    deciding: Any = None
    device: str = "cpu"
    gather: Callable[[list[dict[str, Any]]], dict[str, Any]] = lambda details: details[0]


def compared(ablation: str) -> tuple[str, ...]:
    return ("softmax", "trust-score", ablation, "alice-paper", "alice-calibrated")


def on_test(record: Record, error: str, delta: float | None = None) -> RunRows:
    """The paper's method and ablations at the penultimate layer, beside the calibrated method on all layers."""
    return RunRows(
        record, record.on_test(record.settings(method="paper", error=error, delta=delta)), "test", as_published=True
    )
