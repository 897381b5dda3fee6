"""One input's factors and its scores through the layers."""

import pandas as pd

from alice_viz.data.layers import ALL_LAYERS
from alice_viz.figures.style import BLUE, ORANGE, Figure, axis, category_axis, estimator_colour, figure, numbers, rule
from alice_viz.tables.estimators import estimator_title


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
