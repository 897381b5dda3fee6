"""Estimators side by side: overall, against δ, and on high-count and low-count classes."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.competence.regression.baselines import CONFORMAL
from alice_viz.competence.regression.errors import ABSOLUTE, RELATIVE, error_words
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.figures.amounts import amount_axis
from alice_viz.figures.style import (
    BLUE,
    GREY,
    Figure,
    Panels,
    axis,
    category_axis,
    described,
    error_bars,
    estimator_colour,
    figure,
    note,
    numbers,
    rule,
    texts,
)
from alice_viz.tables.estimators import all_baselines, estimator_title
from alice_viz.tables.metrics import METRICS

_DASHES = ("solid", "solid", "dot", "dashdot", "longdash")


def metrics_figure(table: pd.DataFrame, metrics: tuple[str, ...], scale: LabelScale | None = None) -> Figure:
    """A panel of bars for each metric, with intervals and a dashed line at the chance level."""
    directions = ["higher" if metric in ("map", "auroc") else "lower" for metric in metrics]
    titles = [f"{METRICS[metric][0]}</b>, {way} is better<b>" for metric, way in zip(metrics, directions, strict=True)]
    panels, data = Panels(titles, len(metrics), gaps=(0.04, 0), narrowest=160), []
    for index, metric in enumerate(metrics):
        part = table[table["metric"] == metric]
        names = category_axis(
            [estimator_title(name, scale) for name in part["estimator"]], downwards=True, showticklabels=not index
        )
        chance = part["chance"].max()
        end = 1.0 if directions[index] == "higher" else float(np.nanmax([*part["high"], chance, 0.01]))
        on = panels.axes(index, axis(range=[0, 1.3 * end], nticks=6), names)
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "y": list(range(len(part))),
                "x": numbers(part["value"]),
                **on,
            }
            | {"marker": {"color": [estimator_colour(name) for name in part["estimator"]]}}
            | {
                "error_x": error_bars(part["value"], part["low"], part["high"]),
                "hovertext": described(part),
                "hoverinfo": "text",
            }
            | {"showlegend": False}
        )
        for place, row in enumerate(part.itertuples()):
            words, x, side = (row.reason, 0, "left") if row.reason else (f"{row.value:.3f}", 1, "right")
            written = note(words, x, place, f"{on['xaxis']} domain", on["yaxis"], xanchor=side)
            panels.layout["annotations"].append(written if row.reason else written | {"font": {"size": 12}})
        if np.isfinite(chance):
            panels.layout["shapes"].append(rule(float(chance), on["xaxis"], on["yaxis"]))
    data.append(_chance_key())
    return figure(data, 110 + 27 * table["estimator"].nunique(), bargap=0.28, **panels.layout)


def leading_curves(table: pd.DataFrame, method: str) -> list[str]:
    """Of a table of AP against δ: the method in use, the model's own baseline, and the best other one."""
    means = table.groupby("estimator", sort=False)["ap"].mean()
    own = ("softmax", CONFORMAL)
    rivals = means[[name in all_baselines() and name not in own for name in means.index]]
    return [name for name in (f"alice-{method}", *own, *rivals.nlargest(1).index) if name in means.index]


def sweep_figure(table: pd.DataFrame, settings: Settings, scale: LabelScale | None = None) -> Figure:
    """Average precision against δ. Related estimators have like colours, so their dashes differ too."""
    data = [
        {"type": "scatter", "mode": "lines" if len(part) > 1 else "markers", "name": estimator_title(name, scale)}
        | {"x": numbers(part["delta"]), "y": numbers(part["ap"]), "marker": {"size": 10}}
        | {"line": {"color": estimator_colour(name), "width": 2.5, "dash": dash}}
        | _sweep_hover(part, settings, scale)
        for (name, part), dash in zip(table.groupby("estimator", sort=False), cycle(_DASHES))
    ]
    chance = table.drop_duplicates("delta")
    data.append(_chance_key() | {"x": numbers(chance["delta"]), "y": numbers(chance["chance"])})
    # Chance starts near 0, and to show all of it would press the curves together at the top.
    low, high = float(table["ap"].min()), float(table["ap"].max())
    spare = max(0.08 * (high - low), 0.002)
    title, end = "Error tolerance (δ)", 1.02 * max(settings.delta, float(table["delta"].max()))
    across = axis(title, tickformat=".3~%") if settings.error_name == RELATIVE else axis(title)
    if scale and settings.error_name == ABSOLUTE:
        across = amount_axis(title, scale.unit, end)
    layout = {
        "xaxis": across | {"range": [0, end]},
        "yaxis": axis("Average precision", range=[low - spare, high + spare]),
    }
    return figure(data, 380, shapes=[rule(settings.delta, "x", "y", label="δ ")], **layout)


def _sweep_hover(part: pd.DataFrame, settings: Settings, scale: LabelScale | None) -> dict[str, Any]:
    if scale is None:
        return {"hovertemplate": "AP %{y:.3f} at δ = %{x:.3g}"}
    amounts = texts(error_words(settings.error, delta, scale, 3) for delta in part["delta"])
    return {"hovertext": amounts, "hovertemplate": "AP %{y:.3f} at δ = %{hovertext}"}


def count_figure(table: pd.DataFrame) -> Figure:
    """The paper's Figure 1: mAP on high-count and low-count classes or ranges, under each error."""
    errors = list(dict.fromkeys(table["error"]))
    panels, data = Panels([f"{error.capitalize()} error" for error in errors], len(errors)), []
    for index, error in enumerate(errors):
        part = table[table["error"] == error]
        on = panels.axes(
            index,
            category_axis(list(dict.fromkeys(part["group"]))),
            axis("" if index else "mAP", range=[0, 1.03]),
        )
        data += _grouped_bars(part, "group", panels.layout, on, legend=not index)
    return figure([*data, _chance_key()], 400, barmode="overlay", **panels.layout)


def class_figure(table: pd.DataFrame) -> Figure:
    """Each class's own mAP, with its number of training rows under its name."""
    classes = table.drop_duplicates("class")
    names = category_axis(list(classes["class"]))
    names["ticktext"] = [
        f"{name}<br>{count:,}" for name, count in zip(names["ticktext"], classes["training_rows"], strict=True)
    ]
    names["title"]["text"] = "Class, and its training rows"
    layout: dict[str, Any] = {
        "annotations": [],
        "shapes": [],
        "xaxis": names,
        "yaxis": axis("mAP", range=[0, 1.03]),
    }
    data = _grouped_bars(table, "class", layout, {"xaxis": "x", "yaxis": "y"}, legend=True)
    return figure([*data, _chance_key()], 380, barmode="overlay", **layout)


def what_if_figure(table: pd.DataFrame) -> Figure:
    """Each class or range before and after some were starved: what really happens, and what the score expects."""
    names = list(dict.fromkeys(table.iloc[:, 1]))
    panels, data = Panels(["Competent share", "Mean score"], 2), []
    for index, key in enumerate(("competent", "score")):
        on = panels.axes(index, category_axis(names), axis(range=[0, 1.03]))
        for (model, part), colour in zip(table.groupby("model", sort=False), (GREY, BLUE), strict=True):
            data.append(
                {"type": "bar", "name": model, "legendgroup": model, "showlegend": not index, **on}
                | {"x": list(range(len(part))), "y": numbers(part[key]), "marker": {"color": colour}}
                | {"error_y": error_bars(part[key], part[f"{key}_low"], part[f"{key}_high"])}
                | {"customdata": part["training_rows"].tolist()}
                | {"hovertemplate": "%{y:.1%}, with %{customdata:,} training rows"}
            )
    return figure(data, 360, **panels.layout)


def _grouped_bars(
    table: pd.DataFrame, by: str, layout: dict[str, Any], on: dict[str, str], *, legend: bool
) -> list[dict[str, Any]]:
    """A cluster of bars for each value of a column, with its chance level across it."""
    estimators, data = dict(list(table.groupby("estimator", sort=False))), []
    width = 0.8 / len(estimators)
    for index, (name, part) in enumerate(estimators.items()):
        hover = [
            f"{group}<br>{estimator_title(name)}: {words}"
            for group, words in zip(texts(part[by]), described(part), strict=True)
        ]
        data.append(
            {
                "type": "bar",
                "name": estimator_title(name),
                "legendgroup": name,
                "showlegend": legend,
                "width": 0.92 * width,
                **on,
            }
            | {"x": numbers(np.arange(len(part)) - 0.4 + (index + 0.5) * width), "y": numbers(part["value"])}
            | {"marker": {"color": estimator_colour(name)}, "hovertext": hover, "hoverinfo": "text"}
            | {"error_y": error_bars(part["value"], part["low"], part["high"])}
        )
    for place, row in enumerate(table.drop_duplicates(by).itertuples()):
        if row.reason:
            layout["annotations"].append(
                note(row.reason, place, 0.02, on["xaxis"], on["yaxis"], textangle=-90, yanchor="bottom")
            )
        else:
            ends = {"x0": place - 0.45, "x1": place + 0.45, "y0": row.chance, "y1": row.chance}
            line = {"width": 1.5, "dash": "dash"}
            layout["shapes"].append({"type": "line", "xref": on["xaxis"], "yref": on["yaxis"], "line": line, **ends})
    return data


def _chance_key() -> dict[str, Any]:
    line = {"color": GREY, "dash": "dash", "width": 1.5}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": "Chance level",
        "x": [None],
        "y": [None],
        "line": line,
    }
