"""Factors and metrics through the network."""

from functools import partial

import numpy as np
import pandas as pd

from alice_viz.data.layers import ALL_LAYERS
from alice_viz.data.split import Split, scale_of
from alice_viz.figures.amounts import amount_axis
from alice_viz.figures.style import (
    COMPETENCE_SCALE,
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
from alice_viz.tables.estimators import estimator_title
from alice_viz.tables.layers import SPREAD, measures_of


def _hover(table: pd.DataFrame, name: str, split: Split) -> list[str]:
    return described(table, partial(scale_of(split).words, digits=3)) if name == SPREAD else described(table)


def layers_figure(table: pd.DataFrame, split: Split) -> Figure:
    """A panel for each measure and a line for each method. All layers together stand apart, as a diamond."""
    measures, layers = list(dict.fromkeys(table["measure"])), list(dict.fromkeys(table["layer"]))
    columns = len(measures) if len(measures) <= 4 else 3
    titles = [measures_of(split)[name][0] for name in measures]
    panels, data = Panels(titles, columns, gaps=(0.06, 0.24), narrowest=150), []
    for index, name in enumerate(measures):
        rows = table[table["measure"] == name]
        up = amount_axis("", scale_of(split).unit, rows["value"].max(), nticks=6) if name == SPREAD else axis(nticks=6)
        on = panels.axes(index, category_axis(layers, tickangle=-30), up)
        for method, own in rows.groupby("method", sort=False):
            estimator = f"alice-{method}"
            for together, part in own.groupby(own["layer"] == ALL_LAYERS):
                data.append(
                    {
                        "type": "scatter",
                        "mode": "lines+markers",
                        "name": estimator_title(estimator),
                        "legendgroup": method,
                        **on,
                    }
                    | {"x": [layers.index(layer) for layer in part["layer"]], "y": numbers(part["value"])}
                    | {
                        "line": {"color": estimator_colour(estimator)},
                        "showlegend": not index and not together,
                    }
                    | {
                        "marker": {
                            "size": 10 if together else 7,
                            "symbol": "diamond" if together else "circle",
                        }
                    }
                    | {
                        "error_y": error_bars(part["value"], part["low"], part["high"])
                        | {"color": estimator_colour(estimator)}
                    }
                    | {"hovertext": _hover(part, name, split), "hoverinfo": "text+name"}
                )
        if rows["value"].isna().all():
            words = f"not defined:<br>{rows['reason'].iloc[0]}"
            panels.layout["annotations"].append(note(words, 0.5, 0.5, f"{on['xaxis']} domain", f"{on['yaxis']} domain"))
        elif name == "map":
            panels.layout["shapes"].append(rule(float(rows["chance"].max()), on["yaxis"], on["xaxis"], label=" chance"))
    return figure(data, 70 + 230 * -(-len(measures) // columns), **panels.layout)


def class_layers_figure(table: pd.DataFrame, split: Split) -> Figure:
    """One measure for each class or range and layer. Blue is always the better end."""
    groups, name = table.iloc[:, 0], table["measure"].iloc[0]
    classes, layers = list(dict.fromkeys(groups)), list(dict.fromkeys(table["layer"]))
    lower_is_better = name in ("augrc", "ece", "brier", SPREAD)
    written = partial(scale_of(split).words, digits=3) if name == SPREAD else "{:.2f}".format

    def cells(values: list[object] | list[str] | list[float | None]) -> list[list[object]]:
        return np.array(values, dtype=object).reshape(len(layers), len(classes)).T.tolist()

    hover = [
        f"{row}<br>{words}"
        for row, words in zip(texts(groups + ", " + table["layer"]), _hover(table, name, split), strict=True)
    ]
    heatmap = {
        "type": "heatmap",
        "z": cells(numbers(table["value"])),
        "text": cells(texts("not defined" if np.isnan(value) else written(value) for value in table["value"])),
        "texttemplate": "%{text}",
        "hovertext": cells(hover),
        "hoverinfo": "text",
        "colorscale": COMPETENCE_SCALE,
        "reversescale": lower_is_better,
        "zmin": 0,
        "zmax": float(np.nanmax([*table["value"], 0 if name == SPREAD else 0.01])) if lower_is_better else 1,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "xgap": 3,
        "ygap": 3,
    }
    axes = {"xaxis": category_axis(layers, side="top"), "yaxis": category_axis(classes, downwards=True)}
    return figure([heatmap], max(160, 60 + 28 * len(classes)), showlegend=False, **axes)
