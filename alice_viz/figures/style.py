"""Colours and frames that all figures share.

A figure is Plotly's plain dictionary of ``data`` and ``layout``. Building one takes microseconds, where
Plotly's validating classes take tens of milliseconds; the tests run every figure through those classes.
Backgrounds are clear and text has no colour of its own, so a figure follows the theme that it is shown in.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.text import chart_text

Figure = dict[str, Any]

BLUE, ORANGE, GREY, SAND = "#2f7ed8", "#e2622b", "#8b93a1", "#d9c48f"
GRID = "rgba(139,147,161,0.22)"
COMPETENCE_SCALE = ((0.0, "#c2410c"), (0.3, "#ee8a3c"), (0.6, SAND), (0.85, "#74b3d8"), (1.0, "#2563c9"))
"""From orange to blue, which all common kinds of colour blindness keep apart, with no white or black in it."""
OUTCOME_COLOURS = {"competent": BLUE, "failed": ORANGE, "no label": GREY}
_ESTIMATOR_COLOURS = {
    "alice-calibrated": BLUE,
    "alice-paper": "#14a596",
    "no-familiarity": "#b79ce8",
    "no-indicator": "#9467d6",
    "no-probe": "#d488c0",
    "no-second-opinion": "#8fbdf0",
    "softmax": "#e69f00",
    "temperature": "#d9c06a",
    "energy": "#b0803f",
    "trust-score": "#d1615d",
    "mahalanobis": "#6f7c91",
    "neighbours": "#a3adbd",
    "margin": "#c98a1b",
    "p-norm": "#a6b72e",
    "normalised-mahalanobis": "#55627a",
    "conformal": "#e69f00",
    "error-trees": "#d1615d",
    "neighbour-errors": "#b0803f",
}
CATEGORY_COLOURS = (
    *("#2f7ed8", "#e69f00", "#14a596", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#9467d6", "#a6b72e", "#9c6b4a", "#8b93a1", "#f2a08c", "#3d8f4e"),
)
REGION_COLOURS = (
    *("#d55e00", "#2f7ed8", "#14a596", "#c2409a", "#d99a00", "#7d55d0", "#5c9e2d"),
    *("#9c6b4a", "#e0405a", "#2bb0e0", "#8a8f1c", "#e58ab8", "#4a5fa8", "#2f7a5a"),
)
"""Each region also has its number beside it, so that colour never has to tell two apart by itself."""


def estimator_colour(name: str) -> str:
    return _ESTIMATOR_COLOURS.get(name, CATEGORY_COLOURS[-1])


def scale_colours(
    positions: Sequence[float] | np.ndarray, scale: Sequence[tuple[float, str]] = COMPETENCE_SCALE
) -> list[str]:
    """A scale's colour at positions from 0 to 1."""
    stops = [position for position, _ in scale]
    channels = np.array([list(bytes.fromhex(colour[1:])) for _, colour in scale]).T
    mixed = np.column_stack([np.interp(positions, stops, channel) for channel in channels]).round().astype(np.uint8)
    return [f"#{bytes(colour).hex()}" for colour in mixed]


def translucent(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


def numbers(values: Any) -> list[float | None]:
    """A list for JSON, with a gap where a number is not defined."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, dtype=float).tolist()]


def texts(values: Iterable[object]) -> list[str]:
    return [chart_text(value) for value in values]


def error_bars(values: Any, low: Any, high: Any) -> dict[str, Any]:
    values, low, high = np.asarray(values), np.asarray(low), np.asarray(high)
    bars = {"array": numbers(high - values), "arrayminus": numbers(values - low)}
    return {"type": "data", **bars, "thickness": 1.2, "width": 2.5}


def described(table: pd.DataFrame, words: Callable[[float], str] = "{:.3f}".format) -> list[str]:
    """Hover text for a table of estimates: the value with its interval and rows, or why there is none."""
    return [
        f"not defined: {row.reason}"
        if row.reason
        else chart_text(f"{words(row.value)} ({words(row.low)} to {words(row.high)}), {row.rows:,} rows")
        for row in table.itertuples()
    ]


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    usual = {"gridcolor": GRID, "linecolor": GRID, "zeroline": False, "automargin": True}
    return {"title": {"text": title, "standoff": 8, "font": {"size": 13}}, **usual, **options}


def category_axis(names: Sequence[object], *, downwards: bool = False, **options: Any) -> dict[str, Any]:
    """Names at positions 0, 1, …, so that equal, numeric or long names are all safe."""
    short = [name if len(name) <= 36 else f"{name[:35]}…" for name in map(str, names)]
    ends = [len(names) - 0.5, -0.5] if downwards else [-0.5, len(names) - 0.5]
    return axis(tickvals=list(range(len(names))), ticktext=texts(short), range=ends, showgrid=False, **options)


def figure(data: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """A figure in the house style, with its legend above it unless ``showlegend`` is false."""
    legend = layout.get("showlegend", True)
    titled = any(note.get("name") == "title" for note in layout.get("annotations", ()))
    above = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
    base = {
        "height": height,
        "margin": {"l": 8, "r": 12, "b": 8, "t": 12 + (28 if legend else 0) + (22 if titled else 0)},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": legend,
        "legend": above | {"traceorder": "normal"},
        "hoverlabel": {"namelength": -1},
    }
    return {"data": data, "layout": base | layout}


class Panels:
    """A grid of subplots, numbered from 0 in reading order.

    Where a panel would be under ``narrowest`` pixels wide, assets/chart.js restacks them in fewer columns. The
    left column then has the first one's vertical labels, and the lowest row the last one's horizontal title.
    """

    def __init__(
        self, titles: Sequence[str], columns: int, *, gaps: tuple[float, float] = (0.05, 0.16), narrowest: int = 200
    ) -> None:
        self._suffixes = [[str(index + 1) if index else ""] for index in range(len(titles))]
        meta = {"columns": columns, "narrowest": narrowest, "panels": self._suffixes}
        self.layout: dict[str, Any] = {"annotations": [], "shapes": [], "meta": meta}
        rows = -(-len(titles) // columns)
        width, height = (1 - gaps[0] * (columns - 1)) / columns, (1 - gaps[1] * (rows - 1)) / rows
        self._domains = []
        for index, (title, (suffix,)) in enumerate(zip(titles, self._suffixes, strict=True)):
            left, top = index % columns * (width + gaps[0]), 1 - index // columns * (height + gaps[1])
            self._domains.append(([left, min(1, left + width)], [max(0, top - height), top]))
            place = {
                "x": 0,
                "y": 1,
                "xref": f"x{suffix} domain",
                "yref": f"y{suffix} domain",
                "xanchor": "left",
                "yanchor": "bottom",
            }
            self.layout["annotations"].append({"name": "title", "text": f"<b>{title}</b>", "showarrow": False, **place})

    def axes(self, index: int, x: dict[str, Any], y: dict[str, Any]) -> dict[str, str]:
        """Give a panel its axes, and return the keys that put a trace on them."""
        return self._place(self._suffixes[index][0], x, y, *self._domains[index])

    def strip(self, index: int, x: dict[str, Any], y: dict[str, Any]) -> dict[str, str]:
        """`axes` for a low plot that takes the foot of a panel, and moves with it. The panel has its axes already."""
        across, (foot, head) = self._domains[index]
        self.layout[f"yaxis{self._suffixes[index][0]}"]["domain"] = [foot + 0.27 * (head - foot), head]
        suffix = str(len(self._suffixes) + index + 1)
        self._suffixes[index].append(suffix)
        return self._place(suffix, x, y, across, [foot, foot + 0.21 * (head - foot)])

    def _place(
        self, suffix: str, x: dict[str, Any], y: dict[str, Any], across: list[float], up: list[float]
    ) -> dict[str, str]:
        self.layout[f"xaxis{suffix}"] = x | {"domain": across, "anchor": f"y{suffix}"}
        self.layout[f"yaxis{suffix}"] = y | {"domain": up, "anchor": f"x{suffix}"}
        return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}


def rule(position: float, on: str, across: str, *, name: str = "", label: str = "") -> dict[str, Any]:
    """A dashed line at a position on one axis. The browser moves one named "epsilon" with its slider."""
    ends = {f"{on[0]}0": position, f"{on[0]}1": position, f"{across[0]}0": 0, f"{across[0]}1": 1}
    refs = {f"{on[0]}ref": on, f"{across[0]}ref": f"{across} domain"}
    place = {"xanchor": "right", "yanchor": "top"} if on[0] == "x" else {"xanchor": "left", "yanchor": "bottom"}
    words = {"text": label, "textposition": "end" if on[0] == "x" else "start", "textangle": 0, **place}
    return {
        "type": "line",
        "name": name,
        "line": {"color": GREY, "width": 1.5, "dash": "dash"},
        "label": words,
        **ends,
        **refs,
    }


def band(x: Any, low: Any, high: Any, colour: str, **on: Any) -> dict[str, Any]:
    """An interval as a tinted area."""
    outline = {"x": numbers(np.r_[x, np.asarray(x)[::-1]]), "y": numbers(np.r_[low, np.asarray(high)[::-1]])}
    look = {"fill": "toself", "fillcolor": translucent(colour, 0.16), "line": {"width": 0}}
    return {
        "type": "scatter",
        "mode": "lines",
        "hoverinfo": "skip",
        "showlegend": False,
        **outline,
        **look,
        **on,
    }


def note(text: str, x: float, y: float, xref: str, yref: str, **options: Any) -> dict[str, Any]:
    """Small grey words inside a chart, such as why a bar is missing."""
    font = {"size": 11, "color": GREY}
    return {
        "text": text,
        "x": x,
        "y": y,
        "xref": xref,
        "yref": yref,
        "showarrow": False,
        "font": font,
        **options,
    }
