"""Regions as a chart, as outlines on the map, and in a sentence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.style import GREY, ORANGE, Figure, axis, category_axis, error_bars, figure, numbers
from alice_viz.projection.lasso import core_outline
from alice_viz.regions.summaries import RegionSummary
from alice_viz.text import chart_text, counted, percent


def ranking_figure(table: pd.DataFrame) -> Figure:
    """How many failures each region accounts for."""
    sure = table["confirmed"] | table["observed"].isna().all()
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": list(part.index),
            "x": numbers(part["failures"]),
        }
        | {
            "marker": {"color": colour, "pattern": {"shape": "" if confirmed else "/"}},
            "customdata": part["rows"].tolist(),
        }
        | {"error_x": error_bars(part["failures"], part["low"] * part["rows"], part["high"] * part["rows"])}
        | {"hovertemplate": "about %{x:,.0f} failures in %{customdata:,} rows<extra></extra>"}
        for confirmed, name, colour in ((True, "Confirmed", ORANGE), (False, "Not confirmed", GREY))
        if len(part := table[sure == confirmed])
    ]
    names = category_axis([f"{place}. {name}" for place, name in enumerate(table["region"], 1)], downwards=True)
    return figure(
        data,
        90 + 28 * len(table),
        showlegend=not sure.all(),
        barmode="overlay",
        bargap=0.3,
        xaxis=axis("Failures"),
        yaxis=names,
    )


def outline_regions(frame: Figure, regions: Sequence[tuple[str, str, np.ndarray]]) -> None:
    """Add each region's outline and name to the map's first panel. A region is (key, name, its points)."""
    placed: list[np.ndarray] = []
    for key, name, points in regions:
        corners = core_outline(points)
        path = "M" + "L".join(f"{x:.4f},{y:.4f}" for x, y in corners) + "Z"
        frame["layout"]["shapes"].append(
            {"type": "path", "path": path, "xref": "x", "yref": "y", "line": {"width": 1.3}, "opacity": 0.75}
        )
        # The name goes to the corner that is furthest from the names before it, and points outwards.
        room = [np.linalg.norm((corners - other) * (1, 2), axis=1) for other in placed]
        best = int((np.min(room, axis=0) if room else corners[:, 1]).argmax())
        placed.append(corners[best])
        outwards = (corners[best] - corners.mean(axis=0)) / np.linalg.norm(corners[best] - corners.mean(axis=0))
        outwards = np.where(np.abs(corners[best]) > (0.65, 0.85), -np.sign(corners[best]) * np.abs(outwards), outwards)
        place = {
            "x": float(corners[best][0]),
            "y": float(corners[best][1]),
            "ax": float(60 * outwards[0]),
            "ay": float(-32 * outwards[1]),
        }
        look = {
            "arrowhead": 0,
            "arrowwidth": 1,
            "arrowcolor": GREY,
            "bordercolor": GREY,
            "borderpad": 2,
            "font": {"size": 12},
        }
        text = chart_text(name if len(name) <= 36 else f"{name[:35]}…")
        frame["layout"]["annotations"].append(
            {"name": f"region:{key}", "text": text, "captureevents": True, **place, **look}
        )


def regions_sentence(cards: Sequence[RegionSummary], assessment: Assessment) -> str:
    """The Regions page's answer."""
    if not assessment.labelled.any():
        expected = sum(card.failures for card in cards) / max(float((1 - assessment.scores).sum()), 1e-9)
        share = percent(sum(len(card.rows) for card in cards) / len(assessment))
        return (
            f"{percent(expected)} of the expected failures lie in {counted(len(cards), 'region')} "
            f"with {share} of the inputs."
            if cards
            else "No region of low competence stands out."
        )
    confirmed = [card for card in cards if card.confirmed]
    if not assessment.failed.any():
        return "The model fails on none of these rows."
    if not confirmed:
        return "No failure region is confirmed: as far as these rows show, the failures are scattered."
    rows = np.concatenate([card.rows for card in confirmed])
    return (
        f"{percent(assessment.failed[rows].sum() / assessment.failed.sum())} of the failures lie in "
        f"{counted(len(confirmed), 'region')} with {percent(len(rows) / len(assessment))} of the inputs."
    )
