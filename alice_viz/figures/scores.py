"""The score's distribution, its reliability diagram and the risk-coverage curve."""

import math

import pandas as pd

from alice_viz.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    OUTCOME_COLOURS,
    Figure,
    Panels,
    axis,
    band,
    category_axis,
    error_bars,
    estimator_colour,
    figure,
    note,
    numbers,
    rule,
    texts,
    translucent,
)
from alice_viz.tables.estimators import estimator_title
from alice_viz.text import exact_percent

EPSILON_LABEL = "ε "


def distribution_figure(table: pd.DataFrame, epsilon: float) -> Figure:
    """Each outcome as shares of its own rows, so that the few failures are as visible as the many successes."""
    centres = numbers((table["score_from"] + table["score_to"]) / 2)
    data = [
        {
            "type": "bar",
            "name": f"{outcome.capitalize()} ({table[outcome].sum():,})",
            "x": centres,
            "y": numbers(table[outcome] / max(1, table[outcome].sum())),
            "customdata": table[outcome].tolist(),
            "marker": {"color": colour},
            "hovertemplate": "%{customdata:,} rows (%{y:.1%}) score near %{x:.2f}<extra></extra>",
        }
        for outcome, colour in OUTCOME_COLOURS.items()
        if outcome in table
    ]
    return figure(
        data,
        320,
        xaxis=axis("Competence score", range=[0, 1.005], dtick=0.1, showgrid=False),
        yaxis=axis("Share of its rows", tickformat=".0%"),
        bargap=0.12,
        shapes=[rule(epsilon, "x", "y", name="epsilon", label=EPSILON_LABEL)],
    )


def reliability_figure(table: pd.DataFrame, epsilon: float) -> Figure:
    """The paper's Figure 3 for each estimator: bars, their residuals to the diagonal, and the rows in each bin."""
    parts = dict(list(table.groupby("estimator", sort=False)))
    titles = [f"{estimator_title(name)}</b>: ECE {part['ece'].iloc[0]:.3f}<b>" for name, part in parts.items()]
    panels, data = Panels(titles, len(parts), gaps=(0.07, 0), narrowest=230), []
    for index, (name, part) in enumerate(parts.items()):
        first, colour = index == 0, estimator_colour(name)
        top = panels.axes(
            index,
            axis(range=[0, 1], dtick=0.2, showticklabels=False),
            axis("Competent share" if first else "", range=[0, 1.02]),
        )
        below = panels.strip(
            index,
            axis("Score", range=[0, 1], dtick=0.2),
            axis(
                "Rows" if first else "",
                type="log",
                dtick=1,
                range=[-0.2, math.log10(max(10, part["rows"].sum())) + 0.2],
            ),
        )
        centres = numbers((part["lower"] + part["upper"]) / 2)
        hover = [
            f"{row.rows:,} rows with a mean score of {row.score:.3f}<br>"
            f"{row.observed:.1%} competent ({row.low:.1%} to {row.high:.1%})"
            for row in part.itertuples()
        ]
        bars = {"type": "bar", "x": centres, "width": 0.092, "hovertext": hover, "hoverinfo": "text", **top}
        striped = {
            "shape": "/",
            "size": 6,
            "solidity": 0.25,
            "fgcolor": ORANGE,
            "bgcolor": translucent(ORANGE, 0.1),
        }
        data += [
            bars
            | {"name": "Observed, with its 95% interval", "y": numbers(part["observed"]), "showlegend": first}
            | {
                "marker": {"color": translucent(colour, 0.8)},
                "error_y": error_bars(part["observed"], part["low"], part["high"]),
            },
            bars
            | {
                "name": "Residual to the mean score",
                "base": numbers(part["observed"]),
                "y": numbers(-part["residual"]),
            }
            | {
                "marker": {"color": ORANGE, "pattern": striped, "line": {"color": ORANGE, "width": 1}},
                "showlegend": first,
            },
            {
                "type": "scatter",
                "mode": "lines",
                "name": "Perfect calibration",
                "x": [0, 1],
                "y": [0, 1],
                **top,
            }
            | {"line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip", "showlegend": first},
            {"type": "scatter", "mode": "lines+markers", "x": centres, "y": part["rows"].tolist(), **below}
            | {"line": {"color": colour}, "showlegend": False, "hovertemplate": "%{y:,} rows<extra></extra>"},
        ]
        panels.layout["shapes"].append(rule(epsilon, top["xaxis"], top["yaxis"], name="epsilon", label=EPSILON_LABEL))
    return figure(data, 500, barmode="overlay", **panels.layout)


def risk_figure(
    table: pd.DataFrame, target: float | None = None, marks: dict[str, tuple[float, float]] | None = None
) -> Figure:
    """Risk against coverage. ``marks`` names points on the curve, as (coverage, risk)."""
    data = []
    for name, part in table.groupby("estimator", sort=False):
        colour = estimator_colour(name)
        if name.startswith("alice-"):
            steady = part[part["trusted"] >= min(100, part["trusted"].max() / 4)]
            data.append(band(steady["coverage"], steady["low"], steady["high"], colour))
        data.append(
            {"type": "scatter", "mode": "lines", "name": estimator_title(name), "line": {"color": colour, "width": 2.5}}
            | {
                "x": numbers(part["coverage"]),
                "y": numbers(part["risk"]),
                "customdata": numbers(part["epsilon"]),
            }
            | {"hovertemplate": "threshold %{customdata:.4f}: %{x:.1%} trusted, %{y:.2%} of them fail<extra></extra>"}
        )
    for (name, (coverage, risk)), symbol in zip((marks or {}).items(), ("circle-open", "diamond"), strict=False):
        marker = {
            "size": 13,
            "symbol": symbol,
            "color": ORANGE,
            "line": {"width": 2.5 * symbol.endswith("open")},
        }
        data.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": [coverage],
                "y": [risk],
                "marker": marker,
            }
        )
    highest = max(
        float(table.loc[table["coverage"] > 0.1, "risk"].max()) if (table["coverage"] > 0.1).any() else 0,
        target or 0,
    )
    return figure(
        data,
        380,
        xaxis=axis("Coverage: the share of inputs that are trusted", range=[0, 1.01], tickformat=".0%"),
        yaxis=axis("Risk: errors among them", range=[0, 1.15 * highest + 0.005], tickformat=".1~%"),
        shapes=[] if target is None else [rule(target, "y", "x", label=f" at most {exact_percent(target)}")],
    )


def group_figure(table: pd.DataFrame, target: float | None = None) -> Figure:
    """Coverage and risk for each group of rows."""
    panels, places = (
        Panels(["Trusted", "Errors among the trusted"], 2, gaps=(0.04, 0), narrowest=160),
        list(range(len(table))),
    )
    data = []
    for index, (column, colour) in enumerate((("coverage", BLUE), ("risk", ORANGE))):
        names = category_axis(list(table["group"]), downwards=True, showticklabels=not index)
        on = panels.axes(index, axis(tickformat=".0%", rangemode="tozero"), names)
        counts = table["trusted_labelled" if index else "rows"]
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "y": places,
                "x": numbers(table[column]),
                "marker": {"color": colour},
                **on,
            }
            | {"error_x": error_bars(table[column], table[f"{column}_low"], table[f"{column}_high"])}
            | {
                "hovertext": texts(
                    f"{name}: of {count:,} rows" for name, count in zip(table["group"], counts, strict=True)
                )
            }
            | {"hovertemplate": "%{hovertext}, %{x:.1%}<extra></extra>"}
        )
    for place, reason in enumerate(table["reason"]):
        if reason:
            panels.layout["annotations"].append(note(reason, 0, place, "x2 domain", "y2", xanchor="left"))
    if target is not None:
        panels.layout["shapes"].append(rule(target, "x2", "y2"))
    return figure(data, 80 + 26 * len(table), showlegend=False, bargap=0.3, **panels.layout)
