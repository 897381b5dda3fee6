"""Predicted against true, with the band in which a prediction is competent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.competence.regression.errors import RELATIVE
from alice_viz.competence.settings import Settings
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.split import scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.amounts import Ruler
from alice_viz.figures.live import encoded
from alice_viz.figures.style import BLUE, GREY, ORANGE, Figure, axis, figure, note, texts, translucent
from alice_viz.tables.amounts import amount_words
from alice_viz.tables.predictions import drawn_rows
from alice_viz.tables.stops import buckets
from alice_viz.tables.tolerance import Stop, at_stops
from alice_viz.text import chart_text, counted

_KINDS = (
    ("Not trusted, competent", BLUE, "circle-open", 5, 0.8),
    ("Not trusted, failed", ORANGE, "diamond-open", 6, 0.8),
    ("Trusted, competent", BLUE, "circle", 5, 0.7),
    ("Trusted, failed", ORANGE, "diamond", 8, 1),
)
"""By 2 × trusted + failed. Fill and shape tell them apart without colour, and the worst lie on top."""
_HEIGHT, _CURVE_POINTS = 460, 61


def prediction_figure(table: pd.DataFrame, assessment: Assessment) -> Figure:
    """``table`` is the assessment's `prediction_table`. A user's error function has no band."""
    if table.empty:
        words = note("No row has a label to set its prediction against.", 0.5, 0.5, "paper", "paper")
        hidden = {name: axis(visible=False) for name in ("xaxis", "yaxis")}
        return figure([], 160, showlegend=False, annotations=[words], **hidden)
    scale, ruler = scale_of(assessment.split), _ruler(table)
    places = ruler.places(table[["label", "prediction"]].to_numpy())
    shown = _inside(ruler, places)
    hover = texts(
        f"Row {row.row}: predicted {scale.words(row.prediction, 6)}, true {scale.words(row.label, 6)}"
        for row in table.itertuples()
    )
    data = [] if callable(assessment.settings.error) else [_band(ruler, scale, assessment.settings)]
    diagonal = {"x": [ruler.low, ruler.high], "y": [ruler.low, ruler.high], "line": {"color": GREY, "dash": "dot"}}
    data.append({"type": "scatter", "mode": "lines", "name": "Exactly right", "hoverinfo": "skip", **diagonal})
    kinds = (2 * table["trusted"] + table["failed"]).to_numpy()
    for kind, (name, colour, symbol, size, opacity) in enumerate(_KINDS):
        own = np.flatnonzero(kinds == kind)
        data.append(
            {"type": "scatter", "mode": "markers", "name": name, "customdata": own.tolist()}
            | {"x": _digits(ruler, shown[own, 0]), "y": _digits(ruler, shown[own, 1])}
            | {"marker": {"color": colour, "symbol": symbol, "size": size, "opacity": opacity}}
            | {"hovertext": [hover[point] for point in own], "hoverinfo": "text+name"}
        )
    remarks, labelled = [], int(assessment.labelled.sum())
    if len(table) < labelled:
        remarks.append(f"An even sample of {len(table):,} of the {labelled:,} labelled rows.")
    if beyond := int((shown != places).any(axis=1).sum()):
        remarks.append(f"Drawn at the edge: {counted(beyond, 'row')} beyond it.")
    above = note(" ".join(remarks), 0, 1, "x domain", "y domain", name="title", xanchor="left", yanchor="bottom")
    axes = {"xaxis": ruler.axis("True value", scale.unit), "yaxis": ruler.axis("Prediction", scale.unit)}
    return figure(data, _HEIGHT, annotations=[above] if remarks else [], hovermode="closest", **axes)


def prediction_stops(
    table: pd.DataFrame, assessment: Assessment, deltas: Sequence[Stop], epsilons: list[float]
) -> dict[str, Any]:
    """What assets/chart.js needs to sort the points again, and to redraw the band, at each pair of stops."""
    scale, ruler = scale_of(assessment.split), _ruler(table)
    assessments = at_stops(assessment.take(drawn_rows(assessment)), deltas)
    return {
        "deltas": list(deltas),
        "epsilons": epsilons,
        "bands": [_band(ruler, scale, at.settings) for at in assessments],
        "buckets": encoded([buckets(at, epsilons) for at in assessments], "u1"),
        "failed": encoded([at.failed for at in assessments], "u1"),
    }


def _ruler(table: pd.DataFrame) -> Ruler:
    return Ruler.fitted(table["label"].to_numpy(), table["prediction"].to_numpy())


def _inside(ruler: Ruler, places: np.ndarray) -> np.ndarray:
    margin = 0.01 * (ruler.high - ruler.low)
    return np.clip(places, ruler.low + margin, ruler.high - margin)


def _digits(ruler: Ruler, places: np.ndarray) -> list[float]:
    """Rounded to the axis and not to their own size, as labels may differ only in their last digits."""
    decimals = 5 - int(np.floor(np.log10(ruler.high - ruler.low)))
    return [round(place, decimals) for place in places.tolist()]


def _band(ruler: Ruler, scale: LabelScale, settings: Settings) -> dict[str, Any]:
    across = np.linspace(ruler.low, ruler.high, _CURVE_POINTS if ruler.knee else 2)
    across = np.union1d(across, [0] if ruler.low < 0 < ruler.high else [])  # where a wedge has its point
    true = ruler.values(across)
    width = settings.delta * (np.abs(true) if settings.error == RELATIVE else 1)
    return {
        "type": "scatter",
        "mode": "lines",
        "name": chart_text(amount_words(scale, settings)),
        "x": _digits(ruler, np.r_[across, across[::-1]]),
        "y": _digits(ruler, ruler.places(np.r_[true - width, (true + width)[::-1]])),
        "fill": "toself",
        "fillcolor": translucent(BLUE, 0.14),
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
