"""One input's factors and its scores through the layers."""

from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.layers import ALL_LAYERS
from alice_viz.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    axis,
    category_axis,
    estimator_colour,
    figure,
    numbers,
    rule,
    translucent,
)
from alice_viz.tables.estimators import estimator_title
from alice_viz.tables.likely_values import INTERVAL, LikelyValues, value_words
from alice_viz.text import chart_text

_BARS = 20
_PREDICTION, _LABEL = "#9467bd", "#14a596"


def terms_figure(table: pd.DataFrame) -> Figure:
    """The probe's probability of each class. The bars within tolerance are the ones that the score adds up."""
    data = [
        {"type": "bar", "orientation": "h", "name": name, "y": list(part.index), "x": numbers(part["probe"])}
        | {"marker": {"color": colour, "pattern": {"shape": "" if within else "/"}}, "width": 0.7}
        | {"hovertemplate": "%{x:.3f}<extra></extra>"}
        for within, name, colour in ((True, "Within tolerance", BLUE), (False, "Outside", ORANGE))
        if len(part := table[table["within"] == within])
    ]
    marker = {
        "symbol": "line-ns-open",
        "size": 14,
        "line": {"width": 2.5},
        "color": estimator_colour("softmax"),
    }
    data.append(
        {
            "type": "scatter",
            "mode": "markers",
            "name": "The model",
            "y": list(table.index),
            "x": numbers(table["model"]),
        }
        | {"marker": marker, "hovertemplate": "the model gives %{x:.3f}<extra></extra>"}
    )
    axes = {
        "xaxis": axis("The probe's probability", range=[-0.02, 1.02]),
        "yaxis": category_axis(list(table["class"]), downwards=True),
    }
    return figure(data, 250, barmode="overlay", **axes)


def values_figure(likely: LikelyValues) -> Figure:
    """Where the label may lie. The bars within tolerance are the ones that the score adds up."""
    table, scale = likely.terms, likely.scale
    places, width = _bar_places(likely)
    data: list[dict[str, Any]] = []
    for within, name, colour in ((True, "Within tolerance", BLUE), (False, "Outside", ORANGE)):
        x, counts = np.unique(places[table["within"] == within], return_counts=True)
        if len(x):
            data.append(
                {"type": "bar", "name": name, "x": x.tolist(), "y": numbers(counts / len(table)), "width": 0.94 * width}
                | {"marker": {"color": colour, "pattern": {"shape": "" if within else "/"}}}
                | {"customdata": [chart_text(value_words(scale, value)) for value in x]}
                | {"hovertemplate": "%{y:.0%} near %{customdata}<extra></extra>"}
            )
    below = -0.1 * np.unique(places, return_counts=True)[1].max() / len(table)
    marks = [
        (INTERVAL, likely.interval or (), {"symbol": "line-ns-open", "size": 8, "color": GREY}),
        ("Prediction", [likely.prediction], {"symbol": "triangle-up", "size": 12, "color": _PREDICTION}),
        ("Label", [] if likely.label is None else [likely.label], {"symbol": "diamond", "size": 10, "color": _LABEL}),
    ]
    data += [
        {"type": "scatter", "mode": "lines+markers" if len(ends) > 1 else "markers", "name": name, "marker": marker}
        | {"x": list(ends), "y": [below] * len(ends), "line": {"color": GREY, "width": 2}, "cliponaxis": False}
        | {"customdata": [chart_text(value_words(scale, end)) for end in ends], "hovertemplate": "%{customdata}"}
        for name, ends, marker in marks
        if ends
    ]
    shown = np.r_[places - width / 2, places + width / 2, [end for _, ends, _ in marks for end in ends]]
    reach = 0.06 * np.ptp(shown)
    first, last = float(shown.min() - reach), float(shown.max() + reach)
    shapes = []
    if likely.tolerated:
        shapes.append(
            {
                "type": "rect",
                "x0": max(likely.tolerated[0], first),
                "x1": min(likely.tolerated[1], last),
                "y0": 0,
                "y1": 1,
            }
            | {"yref": "y domain", "fillcolor": translucent(BLUE, 0.12), "line": {"width": 0}, "layer": "below"}
            | {"label": {"text": "within δ", "textposition": "top center", "font": {"size": 11, "color": GREY}}}
        )
    axes = {
        "xaxis": axis(chart_text(f"The label ({scale.unit})" if scale.unit else "The label"), range=[first, last]),
        "yaxis": axis("Probability", tickformat=".0%", range=[2 * below, -12 * below]),
    }
    return figure(data, 250, barmode="stack", shapes=shapes, **axes)


def _bar_places(likely: LikelyValues) -> tuple[np.ndarray, float]:
    """The middle of each value's bar, and the bars' width. Where it can, the tolerance ends between two bars."""
    values, step = likely.terms["value"].to_numpy(), likely.scale.step
    width, start = float(np.ptp(values)) / _BARS or likely.scale.spread / _BARS, float(values.min())
    if step >= width:
        return values, step
    if step:
        width, start = step * round(width / step), start - step / 2
    elif likely.tolerated and (span := likely.tolerated[1] - likely.tolerated[0]) >= width:
        width, start = span / round(span / width), likely.tolerated[0]
    return start + width * (np.floor((values - start) / width) + 0.5), width


def path_figure(table: pd.DataFrame, epsilon: float) -> Figure:
    """The score at each layer, for each method."""
    layers, data = list(dict.fromkeys(table["layer"])), []
    for method, own in table.groupby("method", sort=False):
        name = f"alice-{method}"
        for together, part in own.groupby(own["layer"] == ALL_LAYERS):
            data.append(
                {"type": "scatter", "mode": "lines+markers", "name": estimator_title(name), "showlegend": not together}
                | {"x": [layers.index(layer) for layer in part["layer"]], "y": numbers(part["score"])}
                | {"line": {"color": estimator_colour(name)}, "customdata": numbers(part["familiarity"])}
                | {"marker": {"size": 10 if together else 7, "symbol": "diamond" if together else "circle"}}
                | {"hovertemplate": "score %{y:.3f}, familiarity %{customdata:.3f}"}
            )
    axes = {"xaxis": category_axis(layers), "yaxis": axis("Score", range=[-0.04, 1.04])}
    return figure(data, 250, shapes=[rule(epsilon, "y", "x", label=" ε")], **axes)
