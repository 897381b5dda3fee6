"""Axes in the label's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.figures.style import axis, texts
from alice_viz.text import amount, chart_text

_SKEWED = 5.5
"""The middle 98% over the middle half. It is 3.4 for a normal distribution, and 4.2 for an exponential one."""
_MOST_TICKS = 7


def amount_axis(title: str, unit: str, size: float, *, signed: bool = False, **options: Any) -> dict[str, Any]:
    """A linear axis of values up to about ``size``. Where some are negative, a currency goes into the title."""
    before, _, after = amount(1, unit).partition("1")
    if signed and before:  # Plotly would write $−50k
        title, before = title and f"{title} ({chart_text(before)})", ""
    look = {"tickprefix": chart_text(before), "ticksuffix": chart_text(after)}
    return axis(title, exponentformat="e" if 0 < size < 1e-2 or size >= 1e12 else "B", **look, **options)


@dataclass(frozen=True)
class Ruler:
    """Where values lie on an axis from ``low`` to ``high``.

    With a ``knee`` it is even up to that size and logarithmic beyond, which unlike a log scale takes 0 and less.
    """

    low: float
    high: float
    knee: float | None = None

    @staticmethod
    def fitted(*columns: np.ndarray) -> "Ruler":
        """For skewed values it has a knee, and it ends before those that lie far from all others."""
        values = np.concatenate(columns)
        least, lower, upper, most = np.quantile(values, [0.01, 0.25, 0.75, 0.99])
        is_skewed = most - least > _SKEWED * (upper - lower) > 0 and min(abs(lower), abs(upper)) < 3 * (upper - lower)
        knee = float(np.quantile(np.abs(values[values != 0]), 0.15)) if is_skewed else None
        places = Ruler(0, 0, knee).places(values)
        least, most = np.quantile(places, [0.01, 0.99])
        near = places[np.abs(places - (least + most) / 2) <= most - least] if most > least else places
        spare = 0.03 * (np.ptp(near) or abs(near[0]) or 1)
        return Ruler(float(near.min() - spare), float(near.max() + spare), knee)

    def places(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.knee) if self.knee else values

    def values(self, places: np.ndarray) -> np.ndarray:
        return self.knee * np.sinh(places) if self.knee else places

    def axis(self, title: str, unit: str) -> dict[str, Any]:
        ends = [self.low, self.high]
        if self.knee is None:
            return amount_axis(title, unit, max(map(abs, ends)), signed=-self.low > 0.1 * self.high, range=ends)
        first = int(np.floor(np.log10(self.knee)))
        sizes = np.array([float(f"{digit}e{power}") for power in range(first, first + 20) for digit in (1, 3)])
        sizes = sizes[sizes >= 0.7 * self.knee]
        for kept in (sizes, *(sizes[np.log10(sizes) % 1 < 0.1][::step] for step in (1, 2, 3, 5))):
            ticks = np.r_[-kept[::-1], 0, kept]
            ticks = ticks[(self.places(ticks) >= self.low) & (self.places(ticks) <= self.high)]
            if len(ticks) <= _MOST_TICKS:
                break
        names = texts(amount(tick, unit) for tick in ticks)
        return axis(f"{title}, on a log-like scale", range=ends, tickvals=self.places(ticks).tolist(), ticktext=names)
