"""What a few thresholds would do to a thousand inputs."""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.split import residuals
from alice_viz.evaluation.assessment import Assessment

_ROUND = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)
_LOOSER, _STRICTER, _LEAST_STEP = 2, 3, 20


@dataclass(frozen=True)
class TradeOff:
    """Whole numbers that add up to 1,000. ``risk`` is the failing share of the trusted, where any is trusted.

    ``mean_error`` is a regression's mean absolute error among those of them that have a label.
    """

    threshold: str
    handled: int
    failures: int
    reviewed: int
    risk: float | None
    in_use: bool = False
    mean_error: float | None = None

    def cost(self, error: float, review: float) -> float:
        return error * self.failures + review * self.reviewed


def trade_offs(rows: Assessment) -> list[TradeOff]:
    """From no threshold to the strictest, with the one in use among them. Each differs clearly from the last."""
    settings = rows.settings
    now = _line(rows, rows.trusted, "By group" if settings.groups else shown_epsilon(settings.epsilon), in_use=True)
    others = [_line(rows, rows.scores > epsilon, shown_epsilon(epsilon)) for epsilon in _ROUND]
    looser = _apart(now, [line for line in others[::-1] if _LEAST_STEP <= line.reviewed < now.reviewed])
    stricter = _apart(now, [line for line in others if now.reviewed < line.reviewed < 1000])
    every = [_line(rows, np.ones(len(rows), dtype=bool), "None")] if not rows.trusted.all() else []
    return [*every, *looser[:_LOOSER][::-1], now, *stricter[:_STRICTER]]


def _apart(start: TradeOff, lines: list[TradeOff]) -> list[TradeOff]:
    kept = [start]
    for line in lines:
        if abs(line.reviewed - kept[-1].reviewed) >= _LEAST_STEP:
            kept.append(line)
    return kept[1:]


def _line(rows: Assessment, trusted: np.ndarray, threshold: str, *, in_use: bool = False) -> TradeOff:
    """Without labels among the trusted, they fail as their scores expect."""
    judged = rows.failed[trusted & rows.labelled]
    risk = float(judged.mean() if len(judged) else 1 - rows.scores[trusted].mean()) if trusted.any() else None
    used = round(1000 * float(trusted.mean()))
    failures = round(used * (risk or 0))
    mean_error = None
    if rows.split.scale and len(judged):
        mean_error = float(np.abs(residuals(rows.split)[trusted & rows.labelled]).mean())
    return TradeOff(threshold, used - failures, failures, 1000 - used, risk, in_use, mean_error)
