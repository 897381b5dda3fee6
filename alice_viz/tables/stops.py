"""The positions of the two sliders, and the headline figures at every pair of them.

The browser looks these up while a slider moves. Their size does not grow with the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.competence.factors import rounded_up
from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import share_bounds
from alice_viz.execution.blocks import blocks
from alice_viz.execution.workers import in_threads
from alice_viz.store.record import Record
from alice_viz.tables.tolerance import Stop, at_stop

EPSILONS = [*(hundredths / 100 for hundredths in range(100)), 0.992, 0.994, 0.996, 0.998, 0.999, 0.9999, 1.0]


def epsilon_stops(record: Record, settings: Settings) -> list[float]:
    """Hundredths, finer near 1, with the value in use and the certified one among them."""
    point = record.notes.operating_point
    own = {settings.epsilon, *([point.settings.epsilon] if point and not point.settings.groups else [])}
    shown = set(map(shown_epsilon, own))
    return sorted({*own, *(epsilon for epsilon in EPSILONS if shown_epsilon(epsilon) not in shown)})


def buckets(assessment: Assessment, epsilons: list[float]) -> np.ndarray:
    """How many stops lie strictly below each score. A row is trusted at stop i exactly when this exceeds i."""
    scores = assessment.scores * assessment.trusted if assessment.settings.groups else assessment.scores
    return np.searchsorted(epsilons, scores, side="left").astype(np.uint8)


@dataclass(frozen=True)
class StopCounts:
    """All rows summed up at each stop of δ, by `buckets`' number: ``counts`` is δ × bucket × outcome.

    ``expected_failures`` is δ × bucket, and has the failures that the scores expect among the rows without a label.
    """

    deltas: list[Stop]
    epsilons: list[float]
    counts: np.ndarray
    expected_failures: np.ndarray


def stop_counts(
    assessment: Assessment, deltas: Sequence[Stop], epsilons: list[float] = EPSILONS, *, by_group: bool = False
) -> StopCounts:
    """With ``by_group``, a row under its group's own threshold is trusted at no stop."""
    graded = [delta for delta in deltas if delta is not None]
    parts = [_counted(at_stop(assessment, graded[0]), graded, epsilons, by_group)] if graded else []
    if None in deltas:
        plain = at_stop(assessment, None)
        parts.append(_counted(plain, [plain.settings.delta], epsilons, by_group))
    order = [[*graded, None].index(delta) for delta in deltas]
    counts, expected_failures = (np.concatenate(tables)[order] for tables in zip(*parts, strict=True))
    return StopCounts(list(deltas), epsilons, counts, expected_failures)


def _counted(
    assessment: Assessment, deltas: list[float], epsilons: list[float], by_group: bool
) -> tuple[np.ndarray, np.ndarray]:
    """One pass over the rows, a block at a time, so that nothing of the size rows × δ is ever in memory."""
    shape, is_current = (len(deltas), len(epsilons) + 1, 3), deltas == [assessment.settings.delta]
    errors, labelled, starts = assessment.errors, assessment.labelled, shape[1] * np.arange(len(deltas))
    current = assessment.scores[:, None] if is_current else None
    own = np.asarray(assessment.thresholds) if by_group and assessment.settings.groups else None

    def block(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        scores = _scores_at(assessment, rows, deltas) if current is None else current[rows]
        cells, unknown = np.searchsorted(epsilons, scores), ~labelled[rows]
        if own is not None:
            cells[scores <= own[rows, None]] = 0
        cells += starts
        expected_failures = np.bincount(cells[unknown].ravel(), 1 - scores[unknown].ravel(), shape[0] * shape[1])
        cells *= 3
        cells += errors[rows, None] >= deltas
        cells[unknown] += 2
        return np.bincount(cells.ravel(), minlength=3 * len(expected_failures)), expected_failures

    counts, expected_failures = np.zeros(shape, dtype=int), np.zeros(shape[:2])
    for more, more_failures in in_threads(
        block, blocks(len(assessment), len(deltas) + assessment.factors.classes.shape[1])
    ):
        counts += more.reshape(shape)
        expected_failures += more_failures.reshape(shape[:2])
    return counts, expected_failures


def _scores_at(assessment: Assessment, rows: slice, deltas: list[float]) -> np.ndarray:
    """rows × δ. Each class adds its probability from the first δ at which it is within tolerance."""
    factors, width = assessment.factors.take(rows), len(deltas) + 1
    firsts = np.searchsorted(deltas, assessment.table_of(rows), side="right")
    firsts += width * np.arange(len(firsts))[:, None]
    added = np.bincount(firsts.ravel(), factors.classes.ravel(), width * len(firsts)).reshape(-1, width)
    return factors.familiarity[:, None] * rounded_up(np.cumsum(added[:, :-1], axis=1), firsts.shape[1])


def headline_grid(summed: StopCounts) -> dict[str, Any]:
    """Counts and intervals as δ × ε lists."""
    deltas, epsilons, counts = summed.deltas, summed.epsilons, summed.counts
    sums = np.array([counts.sum(axis=2), counts[..., :2].sum(axis=2), counts[..., 1], summed.expected_failures])
    trusted, labelled, failed, expected = np.cumsum(sums[..., ::-1], axis=2)[..., ::-1]
    coverage = share_bounds(trusted[:, 1:], np.full_like(trusted[:, 1:], trusted[0, 0]))
    risk = share_bounds(failed[:, 1:], labelled[:, 1:])
    return {
        "deltas": deltas,
        "epsilons": epsilons,
        "rows": int(trusted[0, 0]),
        "labelledRows": int(labelled[0, 0]),
        "failedRows": failed[:, 0].astype(int).tolist(),
        "trusted": trusted[:, 1:].astype(int).tolist(),
        "trustedLabelled": labelled[:, 1:].astype(int).tolist(),
        "trustedFailed": failed[:, 1:].astype(int).tolist(),
        "expectedUnlabelled": expected[:, 1:].round(3).tolist(),
        "coverageBounds": np.round(coverage, 5).tolist(),
        "riskBounds": np.round(risk, 5).tolist(),
    }


def grid_table(grid: dict[str, Any], words: list[str]) -> pd.DataFrame:
    """A `headline_grid` with a row for each pair. ``words`` name the stops of δ."""
    trusted, labelled, failed = (np.ravel(grid[name]) for name in ("trusted", "trustedLabelled", "trustedFailed"))
    each = len(grid["epsilons"])
    return pd.DataFrame(
        {
            "tolerance": np.repeat(words, each),
            "delta": np.repeat(np.array(grid["deltas"], dtype=float), each),
            "epsilon": np.tile(grid["epsilons"], len(words)),
            "coverage": trusted / grid["rows"],
            "risk": np.where(labelled > 0, failed / np.maximum(labelled, 1), np.nan),
            "trusted_labelled": labelled,
        }
    )
