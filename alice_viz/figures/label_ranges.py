"""A regression's errors and scores over ranges of the label."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from alice_viz.data.label_scale import LabelScale
from alice_viz.figures.amounts import amount_axis
from alice_viz.figures.batches import OBSERVED
from alice_viz.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    Panels,
    axis,
    category_axis,
    error_bars,
    figure,
    note,
    numbers,
    rule,
    texts,
)
from alice_viz.text import percent

_TITLES = ("Training rows", "Bias</b>: prediction − label<b>", "MAE", "Competent, and the score")


def ranges_figure(table: pd.DataFrame, scale: LabelScale) -> Figure:
    """``table`` is a `by_range`. The ranges run down all four panels."""
    panels = Panels(_TITLES, len(_TITLES), gaps=(0.04, 0), narrowest=130)
    size = float(table["mae"].fillna(0).max())
    across = (
        axis(rangemode="tozero"),
        amount_axis("", scale.unit, size, signed=True),
        amount_axis("", scale.unit, size, rangemode="tozero"),
        axis(range=[-0.03, 1.03], tickformat=".0%"),
    )
    counts, bias, mae, shares = (
        panels.axes(index, x, category_axis(list(table["range"]), downwards=True, showticklabels=not index))
        for index, x in enumerate(across)
    )
    data = [
        {"type": "bar", "orientation": "h", "name": name, "y": part.index.tolist(), **counts}
        | {"x": part["training_rows"].tolist()}
        | {"marker": {"color": colour, "pattern": {"shape": pattern}, "line": {"color": colour, "width": 1}}}
        | {"hovertext": texts(part["range"]), "hovertemplate": "%{hovertext}: %{x:,} training rows<extra></extra>"}
        for name, part, colour, pattern in (
            ("Well-filled", table[~table["sparse"]], GREY, ""),
            ("Sparse", table[table["sparse"]], ORANGE, "/"),
        )
    ]

    def amount(value: float) -> str:
        return scale.words(value, 3)

    data += [
        _points(table, "bias", "Bias", GREY, amount) | {"showlegend": False, **bias},
        _points(table, "mae", "MAE", GREY, amount) | {"showlegend": False, **mae},
        _points(table, "competent", "Competent share", OBSERVED, percent, -0.14, "diamond") | shares,
        _points(table, "score", "Mean score", BLUE, percent, 0.14) | shares,
    ]
    panels.layout["annotations"] += [
        note("only one row" if rows else "no rows", 0.5, place, f"{mae['xaxis']} domain", mae["yaxis"])
        for place, rows in enumerate(table["rows"])
        if rows < 2
    ]
    panels.layout["shapes"].append(rule(0, bias["xaxis"], bias["yaxis"]))
    return figure(data, 120 + 28 * len(table), barmode="overlay", bargap=0.3, **panels.layout)


def _points(
    table: pd.DataFrame,
    key: str,
    name: str,
    colour: str,
    words: Callable[[float], str],
    shift: float = 0,
    symbol: str = "circle",
) -> dict[str, Any]:
    part = table.dropna(subset=key)
    value, low, high = (part[key + end] for end in ("", "_low", "_high"))
    hover = (
        f"{within}: {words(middle)} ({words(least)} to {words(most)}), {rows:,} rows"
        for within, middle, least, most, rows in zip(part["range"], value, low, high, part["rows"], strict=True)
    )
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": numbers(value),
        "y": numbers(part.index + shift),
        "marker": {"color": colour, "size": 8, "symbol": symbol},
        "error_x": error_bars(value, low, high) | {"color": colour},
        "hovertext": texts(hover),
        "hoverinfo": "text+name",
    }
