"""The positions of the two sliders, and the headline figures at every pair of them.

The browser looks these up while a slider moves. Their size does not grow with the rows.
"""

from typing import Any

import numpy as np

from alice_viz.competence.errors import default_delta
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import share_bounds
from alice_viz.runs.record import Record

DELTA_STOPS = 40
_EPSILONS = np.r_[np.arange(100) / 100, 0.992, 0.994, 0.996, 0.998, 0.999, 0.9999, 1]


def delta_stops(record: Record, settings: Settings) -> list[float]:
    """Round values across the validation errors: on a log scale where those span orders of magnitude."""
    if settings.binary:
        return [settings.delta]
    errors = record.on_validation(settings).errors
    errors = errors[np.isfinite(errors)]
    usual = default_delta(settings.error, len(record.classes))
    high = 1.05 * max(float(errors.max(initial=0)), usual)
    low = float(np.clip(np.quantile(errors, 0.05) if len(errors) else 0, high * 1e-5, usual))
    spaced = np.geomspace(low, high, DELTA_STOPS) if high > 30 * low else np.linspace(low, high, DELTA_STOPS)
    point = record.notes.operating_point
    saved = [point.settings.delta] if point and point.settings.error == settings.error_name else []
    return sorted({*(float(f"{delta:.2g}") for delta in spaced), usual, settings.delta, *saved})


def delta_hint(settings: Settings, deltas: list[float]) -> str:
    """The words under δ's slider."""
    if settings.binary:
        return "No effect: this error is only 0 or 1."
    scale = "log" if deltas[len(deltas) // 2] < deltas[-1] / 4 else "linear"
    return f"{deltas[0]:g} to {deltas[-1]:g}, {scale} scale"


def epsilon_stops(record: Record, settings: Settings) -> list[float]:
    """Hundredths, finer near 1, with the value in use and the certified one among them."""
    point = record.notes.operating_point
    return sorted({*_EPSILONS.tolist(), settings.epsilon, *([point.settings.epsilon] if point else [])})


def buckets(view: Assessment, epsilons: list[float]) -> np.ndarray:
    """How many stops lie strictly below each score. A row is trusted at stop i exactly when this exceeds i."""
    return np.searchsorted(epsilons, view.scores, side="left").astype(np.uint8)


def headline_grid(view: Assessment, deltas: list[float], epsilons: list[float]) -> dict[str, Any]:
    """Counts and intervals as δ × ε lists."""
    layers = []
    for delta in deltas:
        at = view.at(delta=delta)
        placed, doubt = buckets(at, epsilons), (1 - at.scores) * ~at.labelled
        sums = [np.bincount(placed, weights, len(epsilons) + 1) for weights in (None, at.labelled, at.failed, doubt)]
        layers.append(np.cumsum(np.array(sums)[:, ::-1], axis=1)[:, ::-1])
    trusted, labelled, failed, expected = np.array(layers).transpose(1, 0, 2)
    coverage = share_bounds(trusted[:, 1:], np.full_like(trusted[:, 1:], len(view)))
    risk = share_bounds(failed[:, 1:], labelled[:, 1:])
    return {
        "deltas": deltas,
        "epsilons": epsilons,
        "rows": len(view),
        "labelledRows": int(view.labelled.sum()),
        "failedRows": failed[:, 0].astype(int).tolist(),
        "trusted": trusted[:, 1:].astype(int).tolist(),
        "trustedLabelled": labelled[:, 1:].astype(int).tolist(),
        "trustedFailed": failed[:, 1:].astype(int).tolist(),
        "expectedUnlabelled": expected[:, 1:].round(3).tolist(),
        "coverageBounds": np.round(coverage, 5).tolist(),
        "riskBounds": np.round(risk, 5).tolist(),
    }
