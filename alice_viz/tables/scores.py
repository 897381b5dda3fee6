"""The score's distribution, its reliability, and what each threshold would cost."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from alice_viz.competence.regression.baselines import CONFORMAL
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import ece, reliability
from alice_viz.evaluation.risk import Outcomes, risk_curve
from alice_viz.tables.rows import OUTCOMES
from alice_viz.tables.stops import StopCounts
from alice_viz.text import percent

HISTOGRAM_BINS = 25


def verdict(assessment: Assessment) -> str:
    """The answer in a sentence. assets/verdict.js says the same while a slider moves."""
    coverage, risk = assessment.coverage, assessment.risk
    if not assessment.trusted.any():
        return "No input is trusted at this threshold."
    if risk.reason:
        expected = 1 - assessment.scores[assessment.trusted].mean()
        return (
            f"{percent(coverage.value)} of inputs are trusted; "
            f"their scores expect {percent(expected)} of those to fail."
        )
    return f"{percent(coverage.value)} of inputs are trusted, and the model fails on {percent(risk.value)} of those."


def distribution(summed: StopCounts, stop: int = 0) -> pd.DataFrame:
    """How many competent, failed and unlabelled rows have a score in each bin, at a stop of δ."""
    bins = np.minimum((np.r_[0, summed.epsilons] * HISTOGRAM_BINS + 1e-9).astype(int), HISTOGRAM_BINS - 1)
    edges, found = np.linspace(0, 1, HISTOGRAM_BINS + 1), summed.counts[stop]
    shown = [0, 1] if found[:, :2].any() else []
    if found[:, 2].any():
        shown.append(2)
    counts = {OUTCOMES[code]: np.bincount(bins, found[:, code], HISTOGRAM_BINS).astype(int) for code in shown}
    return pd.DataFrame({"score_from": edges[:-1], "score_to": edges[1:], **counts})


def _side_by_side(assessment: Assessment, own_scores: np.ndarray | None) -> dict[str, np.ndarray]:
    """ALICE, and what the model's output says by itself: `RunRows.own_scores`, which a regression must give."""
    own = assessment.softmax_scores() if own_scores is None else own_scores
    rival = CONFORMAL if assessment.split.scale else "softmax"
    return {f"alice-{assessment.settings.method}": assessment.scores, rival: own}


def reliability_table(assessment: Assessment, own_scores: np.ndarray | None = None) -> pd.DataFrame:
    """The bins of ALICE's and of its own baseline's reliability diagram, on labelled rows."""
    parts = []
    for name, scores in _side_by_side(assessment, own_scores).items():
        bins, error = reliability(scores, assessment.competent), ece(scores, assessment.competent)
        summary = {
            "residual": bins.observed - bins.score,
            "ece": error.value,
            "ece_low": error.low,
            "ece_high": error.high,
        }
        parts.append({"estimator": np.full(len(bins.rows), name), **asdict(bins), **summary})
    columns = {
        key: np.concatenate([np.broadcast_to(part[key], len(part["rows"])) for part in parts]) for key in parts[0]
    }
    return pd.DataFrame(columns)


def risk_table(assessment: Assessment, own_scores: np.ndarray | None = None) -> pd.DataFrame:
    """ALICE's and its own baseline's risk-coverage curves, on labelled rows."""
    scores = _side_by_side(assessment, own_scores)
    curves = {name: risk_curve(Outcomes(values, assessment.competent)) for name, values in scores.items()}
    return pd.concat(
        [pd.DataFrame({"estimator": name, **asdict(curve)}) for name, curve in curves.items()],
        ignore_index=True,
    )
