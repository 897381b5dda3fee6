"""Monitored batches."""

from typing import Any

import pandas as pd

from alice_viz.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    axis,
    band,
    category_axis,
    error_bars,
    figure,
    numbers,
    rule,
    texts,
)

OBSERVED = "#009e73"


def timeline_figure(table: pd.DataFrame, validation: float) -> Figure:
    """The expected competent share of each batch with its range and the observed one, over its unfamiliar share."""
    places = list(range(len(table)))
    hover = [
        f"{name}: {row.estimated_competence:.1%} ({row.low:.1%} to {row.high:.1%}) of {row.rows:,} rows"
        for name, row in zip(texts(table["name"]), table.itertuples(), strict=True)
    ]
    data = [
        {
            "type": "bar",
            "name": "Unfamiliar share",
            "x": places,
            "y": numbers(table["unfamiliar_share"]),
            "width": 0.4,
        }
        | {"marker": {"color": [ORANGE if dropped else GREY for dropped in table["dropped"]]}}
        | {
            "text": [_verdict(row) for row in table.itertuples()],
            "textposition": "outside",
        }
        | {"hovertemplate": "%{y:.1%} unfamiliar<extra></extra>"},
        band(places, table["low"], table["high"], BLUE),
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": "Expected competent share, with its range",
            "x": places,
        }
        | {
            "y": numbers(table["estimated_competence"]),
            "line": {"color": BLUE, "width": 2.5},
            "marker": {"size": 8},
        }
        | {"error_y": error_bars(table["estimated_competence"], table["low"], table["high"]) | {"color": BLUE}}
        | {"hovertext": hover, "hoverinfo": "text"},
    ]
    if table["labelled_rows"].any():
        observed = table["observed_competence"]
        data.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": "By the labels",
                "x": [place + 0.12 for place in places],
                "y": numbers(observed),
                "marker": {"size": 10, "symbol": "diamond", "color": OBSERVED},
                "error_y": error_bars(observed, table["observed_low"], table["observed_high"]) | {"color": OBSERVED},
                "customdata": numbers(table["labelled_rows"]),
                "hovertemplate": "%{y:.1%} of %{customdata:,} labelled rows<extra></extra>",
            }
        )
    axes = {"xaxis": category_axis(list(table["name"])), "yaxis": axis(range=[0, 1.08], tickformat=".0%")}
    return figure(data, 340, shapes=[rule(validation, "y", "x", label=" validation rows")], **axes)


def _verdict(batch: Any) -> str:
    return "fell" if batch.dropped else "moved" if batch.shifted else "" if batch.checked else "too few rows"


def layer_shift_figure(table: pd.DataFrame) -> Figure:
    bars = {
        "type": "bar",
        "x": list(range(len(table))),
        "y": numbers(table["unfamiliar_share"]),
        "width": 0.55,
    }
    bars |= {
        "marker": {"color": ORANGE},
        "error_y": error_bars(table["unfamiliar_share"], table["low"], table["high"]),
    }
    axes = {
        "xaxis": category_axis(list(table["layer"])),
        "yaxis": axis("Unfamiliar share", tickformat=".0%", rangemode="tozero"),
    }
    return figure([bars | {"hovertemplate": "%{y:.1%}<extra></extra>"}], 300, showlegend=False, **axes)


def class_shift_figure(table: pd.DataFrame) -> Figure:
    """The table's first column names the classes or ranges."""
    names = list(table.iloc[:, 0])
    data: list[dict[str, Any]] = [
        {
            "type": "bar",
            "name": name,
            "x": list(range(len(table))),
            "y": numbers(table[column]),
            "marker": {"color": colour},
        }
        | {"hovertext": texts(names), "hovertemplate": "%{hovertext}: %{y:.1%}"}
        for name, column, colour in (("Validation rows", "validation", GREY), ("This batch", "batch", BLUE))
    ]
    data[1] |= {
        "text": ["moved" if moved else "" for moved in table["moved"]],
        "textposition": "outside",
        "cliponaxis": False,
    }
    data[1]["constraintext"] = "none"
    return figure(
        data,
        300,
        xaxis=category_axis(names),
        yaxis=axis("Share of predictions", tickformat=".0%"),
    )
