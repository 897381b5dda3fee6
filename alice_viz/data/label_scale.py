"""What a regression's labels are like: their size, their ranges, and the values that they can take."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from alice_viz.data.labels import UNLABELLED
from alice_viz.lazy import lazy
from alice_viz.text import amount

RANGES = 5
_LEEWAY = 0.02
"""An edge may pass this share of the rows to reach a round number."""
_PILE_SHARE, _PILE_ROWS = 0.01, 10
_FINEST_STEP = 0.01


@dataclass(frozen=True)
class LabelScale:
    """Wherever rows are grouped by class, a regression's are grouped by these ranges.

    Attributes
    ----------
    edges : round numbers that cut the labels into ranges of about equally many. Each belongs to the range above it.
    centre, spread : the median, and the mean distance from it. All fits work in these units.
    floor, cap : the least and the greatest label, where many rows pile up there.
    step : the distance between the values that labels take, such as 1 for whole numbers, or 0.
    unit : such as "$" or "kg", if the column tells.
    """

    edges: tuple[float, ...]
    centre: float
    spread: float
    floor: float | None = None
    cap: float | None = None
    step: float = 0.0
    never_negative: bool = False
    unit: str = ""

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Rounded, so that labels in other units give the very same numbers."""
        return np.clip((values - self.centre) / self.spread, -1e9, 1e9).round(8)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Each value's range, or UNLABELLED for NaN."""
        found = np.searchsorted(self.standardised(np.array(self.edges)), self.standardised(values), side="right")
        return np.where(np.isnan(values), UNLABELLED, found).astype(np.int32)

    def possible(self, values: np.ndarray) -> np.ndarray:
        """The nearest values that a label can take."""
        if self.step:
            values = self.centre + self.step * np.round((values - self.centre) / self.step)
        return self.bounded(values)

    def bounded(self, values: np.ndarray) -> np.ndarray:
        least = 0.0 if self.floor is None and self.never_negative else self.floor
        return values if least is None and self.cap is None else np.clip(values, least, self.cap)

    def words(self, value: float, digits: int = 4) -> str:
        return amount(value, self.unit, digits)

    @lazy
    def names(self) -> tuple[str, ...]:
        """Of the ranges, from the lowest on."""
        edges = [self.words(edge, 12) for edge in self.edges]
        to = "to under" if self.step else "to"  # labels then lie on the edges
        return (f"under {edges[0]}", *(f"{low} {to} {high}" for low, high in pairwise(edges)), f"{edges[-1]} and over")


def fit_label_scale(labels: np.ndarray, unit: str = "") -> LabelScale:
    """``labels`` are NaN where a row has none. At least one must be a number."""
    ordered = np.sort(labels[~np.isnan(labels)])
    centre = float(ordered[len(ordered) // 2])
    spread = float(np.abs(ordered - centre).mean()) or abs(centre) or 1.0
    counts = np.diff(np.flatnonzero(np.r_[True, np.diff(ordered) > 0, True]))
    is_pile = counts[[0, -1]] >= max(_PILE_ROWS, _PILE_SHARE * len(ordered))
    return LabelScale(
        edges=_edges(ordered) or (centre,),
        centre=centre,
        spread=spread,
        floor=float(ordered[0]) if is_pile[0] else None,
        cap=float(ordered[-1]) if is_pile[1] else None,
        step=_step(ordered, spread),
        never_negative=bool(0 <= ordered[0] <= 2 * spread),
        unit=unit,
    )


def roundest(low: float, high: float) -> float:
    """The number above ``low`` and up to ``high`` with the fewest digits, and of several the nearest the middle."""
    first = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(first, first - 17, -1):
        for size in (10, 5):
            ends = [round(end / (size * 10.0 ** (power - 1)), 6) for end in (low, high)]
            least, most = math.floor(ends[0]) + 1, math.floor(ends[1])
            if least <= most:
                return float(f"{size * min(max(round(sum(ends) / 2), least), most)}e{power - 1}")
    return high


def _edges(ordered: np.ndarray) -> tuple[float, ...]:
    """Each range takes an equal share of the rows that are left, and all rows of one value."""
    edges, leeway, start = [], int(_LEEWAY * len(ordered)), 0
    for left in range(RANGES, 1, -1):
        last = start + max((len(ordered) - start) // left - 1, 0)
        above = int(np.searchsorted(ordered, ordered[last], side="right"))
        above = above if above < len(ordered) else int(np.searchsorted(ordered, ordered[last]))
        if above <= start:
            break
        low, high = ordered[max(above - 1 - leeway, start)], ordered[min(above + leeway, len(ordered) - 1)]
        edges.append(roundest(float(low), float(high)))
        start = int(np.searchsorted(ordered, edges[-1] - 1e-12 * abs(edges[-1])))
    return tuple(sorted(set(edges)))


def _step(ordered: np.ndarray, spread: float) -> float:
    """Only one that a few digits give exactly. An interval would end just short of labels that come in thirds."""
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 1e-9 * spread]
    if not 0 < len(gaps) < len(ordered) / 2 or gaps.min() < _FINEST_STEP * spread:
        return 0.0
    step = float(f"{gaps.min():.6g}")
    return step if np.abs(gaps / step - np.round(gaps / step)).max() < 1e-8 else 0.0
