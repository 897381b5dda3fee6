"""The five measures of a score, each with its interval, sample size and chance level."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import brier, ece
from alice_viz.evaluation.estimate import Estimate, Z
from alice_viz.evaluation.ranking import (
    DeltaSweep,
    augrc,
    auroc,
    auroc_difference,
    delta_grid,
    mean_average_precision,
)
from alice_viz.tables.estimators import RunRows, ScoresAt, all_baselines, estimator_title, is_probability

METRICS = {
    "map": (
        "mAP",
        "Mean average precision over 100 values of δ, with competent as the positive class. Higher is better.",
    ),
    "auroc": ("AUROC", "The chance that a competent input outscores a failed one. Higher is better."),
    "augrc": (
        "AUGRC",
        "The share of all inputs that are trusted and wrong, averaged over thresholds. Lower is better.",
    ),
    "ece": ("ECE", "The mean gap between the score and the competent share, in ten bins. Lower is better."),
    "brier": ("Brier score", "The mean squared gap between the score and what happened. Lower is better."),
}
_FEWEST_OF_EACH = 10
_AT_ONE_DELTA = {"auroc": auroc, "augrc": augrc, "ece": ece, "brier": brier}


def metrics_of(split: Split) -> dict[str, tuple[str, str]]:
    """Each one's title and explanation."""
    words = "Mean average precision in finding the competent inputs, over δ at each percentile of the errors."
    return METRICS | {"map": ("mAP", f"{words} Higher is better.")} if split.scale else METRICS


def as_row(estimate: Estimate, chance: float = math.nan, **keys: Any) -> dict[str, Any]:
    """One line of a table of estimates."""
    return keys | asdict(estimate) | {"chance": chance}


def deltas_of(run_rows: RunRows) -> np.ndarray:
    """mAP's values of δ, which come from the validation errors.

    A regression's are their percentiles. With a long tail, evenly spaced ones would nearly all pass every row.
    """
    errors = run_rows.record.on_validation(run_rows.assessment.settings).errors
    if run_rows.record.scale and (finite := errors[np.isfinite(errors)]).any():
        return np.unique(np.percentile(finite, range(1, 100), method="higher"))
    return delta_grid(errors)


def sweeps(run_rows: RunRows, names: tuple[str, ...] | None = None) -> dict[str, DeltaSweep]:
    """AP against δ for each estimator. It does not depend on the δ and ε in use."""
    deltas, estimators = deltas_of(run_rows), run_rows.estimators()
    chosen = {name: scores for name, scores in estimators.items() if names is None or name in names}
    return {name: mean_average_precision(scores, run_rows.assessment.errors, deltas) for name, scores in chosen.items()}


def measure(metric: str, scores_at: ScoresAt, assessment: Assessment, deltas: np.ndarray) -> tuple[Estimate, float]:
    """One metric on labelled rows, and what a score that knows nothing would get."""
    if metric == "map":
        sweep = mean_average_precision(scores_at, assessment.errors, deltas)
        return sweep.mean, sweep.chance
    failed = float(assessment.failed.mean()) if len(assessment) else math.nan
    chance = {"auroc": 0.5, "augrc": failed / 2, "ece": math.nan, "brier": failed * (1 - failed)}[metric]
    return _AT_ONE_DELTA[metric](scores_at(assessment.settings.delta), assessment.competent), chance


def estimator_metrics(run_rows: RunRows, swept: Mapping[str, DeltaSweep] | None = None) -> pd.DataFrame:
    """A row for each estimator and metric. The rows must be labelled."""
    swept, rows = swept or sweeps(run_rows), []
    for name, scores_at in run_rows.estimators().items():
        rows.append(as_row(swept[name].mean, swept[name].chance, estimator=name, metric="map"))
        for metric in _AT_ONE_DELTA:
            if metric in ("ece", "brier") and not is_probability(name):
                found = Estimate.undefined(len(run_rows.assessment), "this score is no probability"), math.nan
            else:
                found = measure(metric, scores_at, run_rows.assessment, np.empty(0))
            rows.append(as_row(*found, estimator=name, metric=metric))
    return pd.DataFrame(rows)


def sweep_table(swept: Mapping[str, DeltaSweep]) -> pd.DataFrame:
    """A row for each estimator and δ."""
    parts = [
        pd.DataFrame({"estimator": name, "delta": sweep.deltas, "ap": sweep.precisions, "chance": sweep.chances})
        for name, sweep in swept.items()
    ]
    return pd.concat(parts, ignore_index=True)


def comparison(run_rows: RunRows, table: pd.DataFrame) -> str:
    """The method in use against the best baseline, in a sentence. A gap within the noise is a tie."""
    assessment, found = run_rows.assessment, table[table["metric"] == "auroc"].set_index("estimator")
    ours = found.loc[f"alice-{assessment.settings.method}"]
    if ours["reason"]:
        return f"The scores cannot be compared at this δ: {ours['reason']}."
    if (fewest := int(min(assessment.failed.sum(), assessment.competent.sum()))) < _FEWEST_OF_EACH:
        return (
            f"The scores cannot be told apart at this δ: that takes {_FEWEST_OF_EACH} competent and "
            f"{_FEWEST_OF_EACH} failed rows, and one kind has {fewest}."
        )
    baselines = [name for name in found.index if name in all_baselines()]
    best = found.loc[baselines, "value"].idxmax()
    gap, error = auroc_difference(
        assessment.scores, run_rows.estimators()[best](assessment.settings.delta), assessment.competent
    )
    outcome = "ties with" if abs(gap) <= Z * error else "beats" if gap > 0 else "loses to"
    return (
        f"ALICE {outcome} the best baseline, {estimator_title(best)}: "
        f"an AUROC of {ours['value']:.3f} against {found.loc[best, 'value']:.3f}."
    )
