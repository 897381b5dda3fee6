"""The paper's tables and figures, drawn from an experiment's result."""

from typing import Any

import numpy as np
import pandas as pd

from alice_viz.evaluation.calibration import BINS
from alice_viz.figures.style import (
    CATEGORY_COLOURS,
    COMPETENCE_SCALE,
    GREY,
    ORANGE,
    Figure,
    Panels,
    axis,
    category_axis,
    error_bars,
    estimator_colour,
    figure,
    note,
    numbers,
    translucent,
)
from alice_viz.tables.estimators import estimator_title, estimator_titles
from alice_viz.text import chart_text

_MARK = {"type": "scatter", "mode": "markers"}


def beside_published(table: pd.DataFrame, metric: str, title: str) -> Figure:
    """A panel for each error: measured bars with their deviation over the trials, and the published value on each."""
    errors = list(dict.fromkeys(table["error"]))
    panels, data = (
        Panels([f"{chart_text(error.capitalize())} error" for error in errors], len(errors), narrowest=280),
        [],
    )
    for index, error in enumerate(errors):
        part = table[(table["error"] == error) & (table["metric"] == metric)]
        places = {case: place for place, case in enumerate(dict.fromkeys(part["case"]))}
        on = panels.axes(index, category_axis(list(places)), axis("" if index else title, rangemode="tozero"))
        width, published = 0.8 / max(1, part["estimator"].nunique()), []
        for position, (name, own) in enumerate(part.groupby("estimator", sort=False)):
            x, spread = own["case"].map(places) - 0.4 + (position + 0.5) * width, own["sd"].fillna(0)
            shown = estimator_titles().get(name) or chart_text(name)
            data.append(
                {"type": "bar", "name": shown, "legendgroup": name, "showlegend": not index, "width": 0.92 * width}
                | {"x": numbers(x), "y": numbers(own["mean"]), "marker": {"color": estimator_colour(name)}}
                | {"error_y": error_bars(own["mean"], (own["mean"] - spread).clip(0), own["mean"] + spread), **on}
                | {"hovertemplate": f"{shown}: %{{y:.3f}}<extra></extra>"}
            )
            published += [pair for pair in zip(x, own["published"], strict=True) if np.isfinite(pair[1])]
        if published:
            look = {"symbol": "diamond", "size": 9, "color": "#ffffff", "line": {"color": "#1b2230", "width": 1.5}}
            x, y = zip(*published, strict=True)
            hover = {"hovertemplate": "Published: %{y:.3f}<extra></extra>"}
            data.append(_MARK | {"name": "Published", "x": numbers(x), "y": numbers(y), "marker": look, **hover, **on})
        for case in (case for case, own in part.groupby("case") if not own["trials"].any()):
            words = note("not defined", places[case], 0.02, on["xaxis"], on["yaxis"], textangle=-90, yanchor="bottom")
            panels.layout["annotations"].append(words)
        chance = table[(table["error"] == error) & (table["metric"] == "chance")].drop_duplicates("case")
        if metric == "map":
            x = (chance["case"].map(places).to_numpy()[:, None] + [-0.45, 0.45, np.nan]).ravel()
            line = {"mode": "lines", "line": {"color": GREY, "dash": "dash", "width": 2}, "showlegend": not index}
            data.append(
                _MARK | line | {"name": "Chance level", "x": numbers(x), "y": numbers(chance["mean"].repeat(3)), **on}
            )
    return figure(data, 420, barmode="overlay", **panels.layout)


def against_delta_figure(curves: dict[str, dict[str, list[float]]]) -> Figure:
    """The appendix's picture, a panel for each case: the mean score against δ, and the truly competent share."""
    panels, data = Panels([chart_text(case) for case in curves], 4, gaps=(0.04, 0.22), narrowest=140), []
    for index, curve in enumerate(curves.values()):
        on = panels.axes(index, axis("δ" if index >= 4 else "", type="log", dtick=1), axis(range=[-0.02, 1.02]))
        for name, colour in (("competent", GREY), *((n, estimator_colour(n)) for n in list(estimator_titles())[:2])):
            line = {"color": colour, "width": 6 if name == "competent" else 2}
            data.append(
                {"type": "scatter", "mode": "lines", "x": curve["delta"], "y": curve[name], "line": line, **on}
                | {
                    "name": estimator_titles().get(name, "Competent share"),
                    "legendgroup": name,
                    "showlegend": not index,
                }
            )
    return figure(data, 460, **panels.layout)


def projection_figure(points: pd.DataFrame, classes: list[str], estimator: str) -> Figure:
    """Figure 2: one NCA map coloured by class, ALICE, ablated ALICE and the true class's probability."""
    titles = ["Class", estimator_title(estimator), "Ablated ALICE: without the indicator", "Inverse error"]
    panels, data = Panels(titles, 2, gaps=(0.015, 0.07)), []
    bare = axis(showticklabels=False, showgrid=False, showline=True, mirror=True)
    for index, column in enumerate(("label", estimator, "no-indicator", "true_probability")):
        on = panels.axes(index, bare | ({"matches": "x"} if index else {}), bare | ({"matches": "y"} if index else {}))
        for label, part in [(None, points)] if index else points.groupby("label"):
            if label is None:
                scale = {"colorscale": COMPETENCE_SCALE, "cmin": 0, "cmax": 1, "showscale": index == 1}
                look = {"color": numbers(part[column]), **scale, "colorbar": {"thickness": 10, "outlinewidth": 0}}
                named = {"showlegend": False, "hovertemplate": "%{marker.color:.3f}<extra></extra>"}
            else:
                look = {"color": CATEGORY_COLOURS[int(label) % len(CATEGORY_COLOURS)]}
                named = {"name": chart_text(classes[int(label)]), "hoverinfo": "name"}
            place = {"x": numbers(part["x"]), "y": numbers(part["y"]), **on}
            data.append(_MARK | named | place | {"marker": look | {"size": 4}})
    drawn = figure(data, 680, **panels.layout)
    drawn["layout"]["legend"]["itemsizing"] = "constant"
    return drawn


def pooled_bins(details: dict[str, Any]) -> pd.DataFrame:
    """`reproduce calibration`'s bins as a table."""
    parts = []
    for key, sums in details.items():
        rows, scores, hits = np.array(sums)
        named = dict(zip(("case", "error", "estimator"), key.split(), strict=True))
        held = np.maximum(rows, 1)
        found = {"lower": np.arange(BINS) / BINS, "rows": rows, "score": scores / held, "observed": hits / held}
        parts.append(pd.DataFrame(named | found)[rows > 0])
    return pd.concat(parts, ignore_index=True)


def stages_figure(bins: pd.DataFrame, colour: str, columns: int) -> Figure:
    """Figure 3, a diagram for each value of ``panel``: bars, their residuals, and each bin's share of the rows."""
    parts = dict(list(bins.groupby("panel", sort=False)))
    lines = -(-len(parts) // columns)
    gaps = {name: np.average((p["observed"] - p["score"]).abs(), weights=p["rows"]) for name, p in parts.items()}
    titles = [f"{chart_text(name[:34])}</b>: ECE {gap:.3f}<b>" for name, gap in gaps.items()]
    panels, data = Panels(titles, columns, gaps=(0.05, 0.3 / lines)), []
    for index, part in enumerate(parts.values()):
        on = panels.axes(
            index,
            axis("Score" if index >= len(parts) - columns else "", range=[0, 1], dtick=0.2),
            axis("" if index % columns else "Competent share", range=[0, 1.02]),
        )
        hover = [f"{r.rows:,.0f} rows: mean score {r.score:.3f}, {r.observed:.1%} competent" for r in part.itertuples()]
        common = {"x": numbers(part["lower"] + 0.5 / BINS), "showlegend": not index, **on}
        bars = common | {"type": "bar", "width": 0.092, "hovertext": hover, "hoverinfo": "text"}
        spread = {"error_y": error_bars(part["observed"], part["low"], part["high"])} if "low" in part else {}
        line = common | {"type": "scatter", "hoverinfo": "skip"}
        data += [
            bars
            | {"name": "Observed", "y": numbers(part["observed"]), "marker": {"color": translucent(colour, 0.8)}}
            | spread,
            bars
            | {"name": "Residual to the mean score", "base": numbers(part["observed"])}
            | {"y": numbers(part["score"] - part["observed"])}
            | {"marker": {"color": translucent(ORANGE, 0.3), "line": {"color": ORANGE, "width": 1}}},
            line
            | {"name": "Perfect calibration", "mode": "lines", "x": [0, 1], "y": [0, 1]}
            | {"line": {"color": GREY, "dash": "dot"}},
            line
            | {"name": "Share of the rows", "mode": "lines+markers", "y": numbers(part["rows"] / part["rows"].sum())}
            | {"line": {"color": "#e69f00"}},
        ]
    return figure(data, 90 + 270 * lines, barmode="overlay", **panels.layout)
