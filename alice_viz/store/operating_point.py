"""A certified threshold, and its entry in a run's notes (docs/formats.md)."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import msgspec
import numpy as np

from alice_viz.competence.settings import Settings
from alice_viz.data.groups import GroupThresholds
from alice_viz.evaluation.promise import Promise
from alice_viz.exceptions import InputError

VERSION = 2
ROW, INPUT, GROUP = "row", "input", "group"
"""What counted once in the test: each row, each distinct input, or each group of `--group`."""


@dataclass(frozen=True)
class OperatingPoint:
    """``analysis`` is the fingerprint of the analysis that certified it.

    Attributes
    ----------
    rows, unit : how many were tested, and of what. Version 1 recorded neither, and took all rows for independent.
    batch : the key of the newly labelled rows that certified it, in place of the validation rows.
    """

    settings: Settings
    promise: Promise
    analysis: str
    rows: int | None = None
    unit: str = ROW
    batch: str | None = None


class _StoredSettings(TypedDict):
    method: str
    layer: str
    error: str | list[list[float]]
    delta: float
    k: int
    epsilon: float


class _StoredPoint(TypedDict):
    version: NotRequired[int]
    settings: _StoredSettings
    risk: float | None
    confidence: float
    analysis: str
    by: NotRequired[str | None]
    groups: NotRequired[dict[str, float | None]]
    max_missed: NotRequired[dict[str, float]]
    rows: NotRequired[int | None]
    unit: NotRequired[str]
    batch: NotRequired[str | None]


def point_entry(point: OperatingPoint) -> _StoredPoint:
    settings, promise = point.settings, point.promise
    if callable(settings.error):
        raise InputError("An operating point cannot hold a function. Use a named error function or a cost matrix.")
    # JSON has no infinity.
    error = settings.error if isinstance(settings.error, str) else np.nan_to_num(settings.error).tolist()
    entry = {
        "version": VERSION,
        "settings": settings.keywords() | {"error": error},
        "risk": promise.risk,
        "confidence": promise.confidence,
        "analysis": point.analysis,
        "by": promise.by,
        "groups": dict(settings.groups.epsilons if settings.groups else ()),
        "max_missed": dict(promise.max_missed),
        "rows": point.rows,
        "unit": point.unit,
        "batch": point.batch,
    }
    return msgspec.convert(entry, _StoredPoint)


def point_of(entry: Any) -> OperatingPoint | None:
    """Raises a ValueError where the entry is damaged."""
    if isinstance(entry, dict) and entry.get("version", 1) > VERSION:
        raise InputError("The run's operating point was saved by a newer alice-viz. Upgrade alice-viz.")
    if (stored := msgspec.convert(entry, _StoredPoint | None)) is None:
        return None
    settings: dict[str, Any] = dict(stored["settings"])
    by = stored.get("by")
    if not isinstance(settings["error"], str):
        costs = np.array(settings["error"], dtype=np.float64)
        settings["error"] = np.where(costs == np.finfo(np.float64).max, np.inf, costs)
    groups = None if by is None else GroupThresholds(by, tuple(stored.get("groups", {}).items()))
    return OperatingPoint(
        Settings(**settings, groups=groups),
        Promise(stored["risk"], stored["confidence"], by, tuple(sorted(stored.get("max_missed", {}).items()))),
        stored["analysis"],
        stored.get("rows"),
        stored.get("unit", ROW),
        stored.get("batch"),
    )
