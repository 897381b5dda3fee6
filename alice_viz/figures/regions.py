"""Regions as a chart, as outlines on the map, and as cards of HTML in which all users' text is escaped."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.inputs import gallery
from alice_viz.figures.style import GREY, ORANGE, Figure, axis, category_axis, error_bars, figure, numbers
from alice_viz.projection.lasso import core_outline
from alice_viz.regions.cards import CAUSES, FINE, Card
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


def card_html(
    card: Card,
    view: Assessment,
    note: str = "",
    *,
    raw: bool = True,
    plain: bool = False,
    size: tuple[int, int] | None = None,
) -> str:
    """``raw`` shows the inputs and the values of their columns. ``plain`` leaves the technical parts out.

    ``size`` is the true count of its rows and of all rows, where the card was made from fewer.
    """
    observed, (cause, remedy) = card.observed, CAUSES[card.cause]
    count, total = size or (len(card.rows), len(view))
    stats = [("Size", counted(count, "input"), f"{percent(count / total)} of all")]
    if not observed.reason:
        interval = f"{percent(observed.low)} to {percent(observed.high)}" + f" on {counted(observed.rows, 'row')}" * (
            not plain
        )
        stats.append(("The model fails on", percent(observed.value), interval))
    if observed.reason or not plain:
        stats.append(
            (
                "Expected to fail",
                percent(card.expected),
                "by the scores" + f"; {observed.reason}" * bool(observed.reason),
            )
        )
    facts = [("Why", cause), ("What to do", remedy)]
    if card.confusion and card.cause != FINE:
        truth, answer, part = card.confusion
        basis = "" if view.labelled.any() else ", going by the probe"
        facts.append(("Usual mistake", f"{truth} taken for {answer}: {percent(part)} of its wrong answers{basis}."))
    if card.rule and raw:
        fit = (
            f" This holds for {percent(card.rule.recall)} of them, and {percent(card.rule.precision)} of the rows "
            "that it holds for are here."
        )
        facts.append(("Typically", f"{card.rule}.{fit * (not plain)}"))
    if card.words and raw:
        facts.append(("Distinctive words", ", ".join(card.words)))
    if card.start_layer and not plain:
        facts.append(("Starts at layer", card.start_layer))
    if note:
        facts.append(("Note", note))

    tiles = "".join(
        f'<div class="av-stat"><span class="av-label">{a}</span><strong>{b}</strong><small>{escape(c)}</small></div>'
        for a, b, c in stats
    )
    lines = "".join(f"<dt>{term}</dt><dd>{escape(words)}</dd>" for term, words in facts)
    examples = ""
    if raw:
        right = "Similar inputs that it gets right" if view.labelled.any() else "Similar inputs that are trusted"
        for title, rows in (("Typical inputs", card.prototypes), (right, card.contrasts)):
            examples += f'<div><span class="av-label">{title}</span>{gallery(view, rows)}</div>' * bool(len(rows))
    return (
        f'<div class="av-card"><div><div class="av-stats">{tiles}</div><dl class="av-facts">{lines}</dl></div>'
        f"<div>{examples}</div></div>"
    )


def regions_sentence(cards: Sequence[Card], view: Assessment) -> str:
    """The Regions page's answer."""
    if not view.labelled.any():
        expected = sum(card.failures for card in cards) / max(float((1 - view.scores).sum()), 1e-9)
        share = percent(sum(len(card.rows) for card in cards) / len(view))
        return (
            f"{percent(expected)} of the expected failures lie in {counted(len(cards), 'region')} "
            f"with {share} of the inputs."
            if cards
            else "No region of low competence stands out."
        )
    confirmed = [card for card in cards if card.confirmed]
    if not view.failed.any():
        return "The model fails on none of these rows."
    if not confirmed:
        return "No failure region is confirmed: as far as these rows show, the failures are scattered."
    rows = np.concatenate([card.rows for card in confirmed])
    return (
        f"{percent(view.failed[rows].sum() / view.failed.sum())} of the failures lie in "
        f"{counted(len(confirmed), 'region')} with {percent(len(rows) / len(view))} of the inputs."
    )
