"""The pictures of a comparison between models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.comparison.measures import measures_in
from alice_viz.figures.style import (
    BLUE,
    CATEGORY_COLOURS,
    GREY,
    Figure,
    Panels,
    axis,
    band,
    category_axis,
    error_bars,
    figure,
    note,
    numbers,
    rule,
    translucent,
)
from alice_viz.text import chart_text, exact_percent

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x")


def _look(position: int, **more: Any) -> dict[str, Any]:
    """A colour and a symbol, so that neither has to tell the series apart alone."""
    return {"color": CATEGORY_COLOURS[position % len(CATEGORY_COLOURS)], "symbol": _SYMBOLS[position % 6], **more}


def pair_figure(table: pd.DataFrame, labels: Sequence[int], classes: Sequence[str]) -> Figure:
    """Each feature against each other one, with its own histogram on the diagonal."""
    names, codes = list(table.columns), np.asarray(labels)
    panels, data = Panels([""] * len(names) ** 2, len(names), gaps=(0.015, 0.025), narrowest=0), []
    for index in range(len(names) ** 2):
        line, column = divmod(index, len(names))
        bottom, x, y = line == len(names) - 1, table[names[column]], table[names[line]]
        on = panels.axes(
            index,
            axis(chart_text(names[column][:28]) if bottom else "", showticklabels=bottom),
            axis("" if column else chart_text(names[line][:20]), showticklabels=not column and line != column),
        )
        for code in np.unique(codes)[: len(CATEGORY_COLOURS)]:
            own = {"name": chart_text(classes[code]), "legendgroup": str(code), "showlegend": not index, **on}
            own["x"] = numbers(x[codes == code])
            if line == column:
                look = {"color": _look(code)["color"]}
                data.append(own | {"type": "histogram", "marker": look, "opacity": 0.65, "nbinsx": 20})
            else:
                look = _look(code, size=5, opacity=0.75)
                data.append(
                    own | {"type": "scatter", "mode": "markers", "y": numbers(y[codes == code]), "marker": look}
                )
    return figure(data, 120 + 135 * max(len(names), 2), barmode="overlay", **panels.layout)


def playground_figure(plain: np.ndarray, tempered: np.ndarray) -> Figure:
    data = [
        {"type": "bar", "name": name, "x": [0, 1, 2], "y": numbers(values), "marker": {"color": colour}}
        | {"texttemplate": "%{y:.2f}", "textposition": "outside", "hoverinfo": "skip"}
        for name, values, colour in (("Every β at 1", plain, GREY), ("These temperatures", tempered, BLUE))
    ]
    return figure(data, 260, xaxis=category_axis(["p₁", "p₂", "p₃"]), yaxis=axis("Probability", range=[0, 1.1]))


def distribution_figure(splits: pd.DataFrame) -> Figure:
    """Each measure over the splits: a dot for each split on its density, and a line at the mean."""
    measures = measures_in(splits)
    shown = [name for name in measures if splits[name].notna().any()]
    models = dict(list(splits.groupby("model", sort=False)))
    lines = -(-len(shown) // 2)
    titles = [
        f"{measures[n].title}</b>, {'higher' if measures[n].higher_is_better else 'lower'} is better<b>" for n in shown
    ]
    panels = Panels(titles, 2, gaps=(0.04, 0.44 / lines))
    data: list[dict[str, Any]] = []
    for index, name in enumerate(shown):
        on = panels.axes(
            index,
            axis(**({"tickformat": ".1~%"} if name == "coverage" else {})),
            category_axis(list(models), downwards=True, showticklabels=not index % 2),
        )
        for place, part in enumerate(models.values()):
            values, colour = part[name].dropna(), _look(place)["color"]
            if values.empty:
                words = note("not defined: no posterior draws", 0.5, place, f"{on['xaxis']} domain", on["yaxis"])
                panels.layout["annotations"].append(words)
                continue
            dots = {"points": "all", "pointpos": 0, "jitter": 0.5, "marker": {"size": 4, "color": colour}}
            shape = {"width": 0.85, "spanmode": "hard", "line": {"width": 0}, "fillcolor": translucent(colour, 0.22)}
            own = {"x": numbers(values), "y0": place, "orientation": "h", "hoveron": "points", "hoverinfo": "x"}
            mean = {
                "x": [float(values.mean())] * 2,
                "y": [place - 0.44, place + 0.44],
                "line": {"color": colour, "width": 3},
            }
            hover = {"hovertemplate": "mean %{x:.4g}<extra></extra>"}
            data += [
                {"type": "violin", **dots, **shape, **own, **on},
                {"type": "scatter", "mode": "lines", **mean, **hover, **on},
            ]
    return figure(data, lines * (84 + 42 * len(models)), showlegend=False, **panels.layout)


def posterior_figure(parameters: Sequence[dict[str, Any]]) -> Figure:
    """A panel for each parameter, with a curve for each class."""
    names, classes = (list(dict.fromkeys(entry[key] for entry in parameters)) for key in ("name", "class"))
    lines = -(-len(names) // 3)
    panels, data = Panels([chart_text(name[:36]) for name in names], 3, gaps=(0.03, 0.4 / lines)), []
    for entry in parameters:
        index, column = names.index(entry["name"]), classes.index(entry["class"])
        on = panels.axes(index, axis(), axis(showticklabels=False, showgrid=False, rangemode="tozero"))
        first, low, median, high, last = entry["quantiles"]
        counts, colour = np.array(entry["counts"], dtype=float), _look(column)["color"]
        width = max(last - first, 1e-9) / len(counts)
        density = np.convolve(np.pad(counts, 1), [0.25, 0.5, 0.25], "same") / counts.sum() / width
        data.append(
            {"type": "scatter", "mode": "lines", "fill": "tozeroy", "fillcolor": translucent(colour, 0.18), **on}
            | {"x": numbers(first + width * (np.arange(len(density)) - 0.5)), "y": numbers(density)}
            | {"name": chart_text(entry["class"]), "legendgroup": str(column), "showlegend": not index}
            | {"line": {"color": colour, "shape": "spline"}}
            | {"hovertemplate": f"median {median:.2f}; 90% within {low:.2f} to {high:.2f}"}
        )
    return figure(data, 60 + 165 * lines, **panels.layout)


def calibration_figure(table: pd.DataFrame) -> Figure:
    diagonal = {"name": "Perfect calibration", "x": [0, 1], "y": [0, 1], "line": {"color": GREY, "dash": "dot"}}
    data = [{"type": "scatter", "mode": "lines", "hoverinfo": "skip", **diagonal}]
    for place, (name, part) in enumerate(table.groupby("model", sort=False)):
        look = _look(place, size=8)
        bars = error_bars(part["frequency"], part["low"], part["high"]) | {"color": translucent(look["color"], 0.45)}
        data.append(
            {"type": "scatter", "mode": "lines+markers", "name": chart_text(name), "marker": look, "error_y": bars}
            | {
                "x": numbers(part["probability"]),
                "y": numbers(part["frequency"]),
                "customdata": numbers(part["predictions"]),
            }
            | {"hovertemplate": "%{customdata:,} probabilities near %{x:.2f}: %{y:.1%} came true"}
        )
    ends = {"range": [-0.02, 1.02]}
    return figure(
        data, 400, xaxis=axis("Probability given to a class", **ends), yaxis=axis("How often it was true", **ends)
    )


def curves_figure(curves: pd.DataFrame, summary: pd.DataFrame, risk: float) -> Figure:
    """Stored runs' risk against coverage, with a mark at each one's certified threshold."""
    data = []
    for place, row in enumerate(summary.itertuples()):
        part, look = curves[curves["run"] == row.run], _look(place, size=13)
        steady = part[part["trusted"] >= min(100, part["trusted"].max() / 4)]
        named = {"type": "scatter", "name": chart_text(row.run), "legendgroup": str(place)}
        named["hovertemplate"] = "%{x:.1%} trusted, %{y:.2%} of them fail"
        line = {"color": look["color"], "width": 2.5, "dash": ("solid", "dash", "dot")[place % 3]}
        data += [
            band(steady["coverage"], steady["low"], steady["high"], look["color"]),
            named | {"mode": "lines", "x": numbers(part["coverage"]), "y": numbers(part["risk"]), "line": line},
            named
            | {"mode": "markers", "marker": look, "showlegend": False}
            | {"x": numbers([row.coverage]), "y": numbers([row.observed_risk])},
        ]
    highest = max([risk, *curves.loc[curves["coverage"] > 0.1, "risk"]])
    return figure(
        data,
        400,
        xaxis=axis("Coverage: the share of inputs that are trusted", range=[0, 1.01], tickformat=".0%"),
        yaxis=axis("Risk: errors among them", range=[0, 1.15 * highest + 0.005], tickformat=".1~%"),
        shapes=[rule(risk, "y", "x", label=f" at most {exact_percent(risk)}")],
    )
