"""The map: inputs as points in two dimensions, in one panel or in the paper's four."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.competence.errors import is_named
from alice_viz.competence.regression.errors import ABSOLUTE
from alice_viz.data.split import Split, prediction_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.map_amounts import (
    Shades,
    Stops,
    amount_choices,
    amount_shades,
    range_colours,
    size_shades,
)
from alice_viz.figures.style import (
    BLUE,
    CATEGORY_COLOURS,
    COMPETENCE_SCALE,
    GREY,
    ORANGE,
    Figure,
    Panels,
    axis,
    figure,
    numbers,
    scale_colours,
    texts,
)
from alice_viz.projection.framing import EDGE
from alice_viz.tables.groups import group_codes, groupings, own_groupings
from alice_viz.tables.layers import FACTORS, SPREAD, factor_values, factors_of
from alice_viz.tables.rows import outcome_codes
from alice_viz.text import chart_text

SCORE, TRUE_ERROR, DECISION, REGION = FACTORS["score"][0], "True error", "Trust decision", "Failure region"

WINDOW = 1.06 * EDGE
_LEVELS = 101
_DECISIONS = (
    ("Not trusted, competent", "#a9c7e8"),
    ("Not trusted, failed", "#f0b27a"),
    ("Not trusted", GREY),
    ("Trusted, competent", BLUE),
    ("Trusted, failed", "#c81e1e"),
    ("Trusted", BLUE),
)


@dataclass(frozen=True)
class Colouring:
    """Each row's position in a palette, explained by a legend of (name, colour) or by ticks on the scale."""

    title: str
    codes: np.ndarray
    palette: list[str]
    legend: Sequence[tuple[str, str]] = ()
    ticks: Sequence[tuple[float, str]] = ()
    scale: Stops = COMPETENCE_SCALE


def colour_choices(assessment: Assessment) -> list[str]:
    built_in = [
        REGION,
        *(amount_choices(assessment) if assessment.split.scale else []),
        *(title for title, _ in factors_of(assessment.split).values()),
        DECISION,
        *([TRUE_ERROR] if assessment.labelled.any() else []),
    ]
    return built_in + [name for name in groupings(assessment.split) if name not in built_in]


def colouring(assessment: Assessment, name: str) -> Colouring:
    """One of `colour_choices`, but for the regions, which `map_view` colours."""
    scale = assessment.split.scale
    if scale and name in amount_choices(assessment):
        return _shaded(name, amount_shades(assessment, name))
    for key, (title, _) in factors_of(assessment.split).items():
        if name == title and scale and key == SPREAD:
            return _shaded(title, size_shades(factor_values(assessment, key), ABSOLUTE, scale))
        if name == title and key == "within" and not scale:
            legend = (("Outside tolerance", ORANGE), ("Within tolerance", BLUE))
            return Colouring(title, factor_values(assessment, key).astype(np.uint8), [ORANGE, BLUE], legend)
        if name == title:
            return _scaled(title, factor_values(assessment, key))
    if name == TRUE_ERROR:
        return _error_colouring(assessment)
    if name == DECISION:
        possible = [assessment.labelled.any()] * 2 + [not assessment.labelled.all()]
        legend = [entry for entry, shown in zip(_DECISIONS, possible * 2, strict=True) if shown]  # type: ignore[assignment]
        codes = outcome_codes(assessment) + 3 * assessment.trusted
        return Colouring(name, codes.astype(np.uint8), [colour for _, colour in _DECISIONS], legend)
    names, codes = group_codes(assessment.split, name)
    palette = range_colours(scale) if scale and name in own_groupings(assessment.split) else list(CATEGORY_COLOURS)
    entries = [(names[code], palette[code % len(palette)]) for code in np.flatnonzero(np.bincount(codes))[:24]]
    return Colouring(name, (codes % len(palette)).astype(np.uint8), palette, entries)


def paper_panels(assessment: Assessment) -> list[Colouring]:
    """The paper's Figure 2. Without labels, the probe's certainty or the indicator stands in for the true error."""
    if not assessment.labelled.any():
        last = colouring(assessment, FACTORS["within" if assessment.split.scale else "certainty"][0])
    else:
        last = _error_colouring(assessment, "Inverse error")
    ablated = _scaled("Ablated ALICE: without the indicator", assessment.factors.familiarity)
    return [colouring(assessment, groupings(assessment.split)[0]), _scaled("ALICE", assessment.scores), ablated, last]


def _shaded(title: str, shades: Shades) -> Colouring:
    return _scaled(title, shades.positions, shades.ticks, shades.scale)


def _scaled(
    title: str, values: np.ndarray, ticks: Sequence[tuple[float, str]] = (), scale: Stops = COMPETENCE_SCALE
) -> Colouring:
    codes = np.where(np.isnan(values), _LEVELS, np.rint(np.nan_to_num(values) * (_LEVELS - 1))).astype(np.uint8)
    palette = [*scale_colours(np.linspace(0, 1, _LEVELS), scale), GREY]
    ticks = ticks or [(tick, f"{tick:g}") for tick in (0, 0.25, 0.5, 0.75, 1)]
    return Colouring(title, codes, palette, ticks=ticks, scale=scale)


def _error_colouring(assessment: Assessment, title: str = TRUE_ERROR) -> Colouring:
    """No error is blue, as a full score is. Cross-entropy is shown as the true class's probability."""
    if scale := assessment.split.scale:
        return _shaded(title, size_shades(assessment.errors, assessment.settings.error, scale))
    if is_named(assessment.settings.error, "cross-entropy"):
        return _scaled(
            title, np.exp(-assessment.errors), [(np.exp(-error), f"{error:g}") for error in (0, 0.2, 0.5, 1, 3)]
        )
    finite = assessment.errors[np.isfinite(assessment.errors)]
    worst = 1.0 if assessment.settings.binary else float(finite.max(initial=0)) or 1.0
    return _scaled(title, np.clip(1 - assessment.errors / worst, 0, 1), [(1, "0"), (0, f"{worst:.2g}")])


def map_frame(panels: Sequence[Colouring], height: int) -> Figure:
    """Linked axes, a legend and a colour bar, with no rows yet: the dashboard paints those on a canvas."""
    several = len(panels) > 1
    grid, data = (
        Panels([chart_text(panel.title) * several for panel in panels], 1 + several, gaps=(0.015, 0.06)),
        [],
    )
    hidden = axis(range=[-WINDOW, WINDOW], showticklabels=False, showgrid=False, showline=True, mirror=True)
    hidden |= {"automargin": False}
    for index in range(len(panels)):
        on = grid.axes(
            index, hidden | ({"matches": "x"} if index else {}), hidden | ({"matches": "y"} if index else {})
        )
        # Plotly offers its lasso only on a trace that has points.
        corners = {"x": [-EDGE, EDGE], "y": [-EDGE, EDGE], "marker": {"size": 0.01, "opacity": 0}}
        data.append({"type": "scatter", "mode": "markers", "hoverinfo": "skip", "showlegend": False, **corners, **on})
    key: dict[str, Any] = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    data += [
        key | {"name": chart_text(name), "marker": {"color": colour, "size": 10}} for name, colour in panels[0].legend
    ]
    if scaled := next((panel for panel in panels if panel.ticks), None):
        positions, labels = zip(*scaled.ticks, strict=True)
        bar = {
            "thickness": 10,
            "outlinewidth": 0,
            "tickvals": numbers(positions),
            "ticktext": tuple(texts(labels)),
            "x": 1,
            "len": 0.7,
        }
        bar["title"] = {"text": "" if several else scaled.title, "side": "right"}
        marker = {
            "color": [0],
            "cmin": 0,
            "cmax": 1,
            "colorscale": scaled.scale,
            "colorbar": bar,
            "showscale": True,
        }
        data.append(key | {"marker": marker, "showlegend": False})
    drawn = figure(data, height, showlegend=bool(panels[0].legend), hovermode=False, **grid.layout)
    drawn["layout"]["legend"] = {
        "orientation": "h",
        "y": 0,
        "yanchor": "top",
        "itemclick": False,
        "itemdoubleclick": False,
    }
    drawn["layout"]["margin"] = {"l": 2, "r": 2, "t": 30, "b": 2}
    return drawn


def _answers(split: Split) -> Sequence[str]:
    if split.scale and split.predicted_values is not None:
        return [split.scale.words(value, 6) for value in split.predicted_values.tolist()]
    return prediction_names(split).tolist()


def map_figure(points: np.ndarray, assessment: Assessment, panels: Sequence[Colouring]) -> Figure:
    """The map with its rows as Plotly's own points, for a notebook."""
    drawn = map_frame(panels, 560 if len(panels) == 1 else 720)
    hover = [
        f"row {row}: {chart_text(prediction)}, score {score:.3f}"
        for row, prediction, score in zip(assessment.rows, _answers(assessment.split), assessment.scores, strict=True)
    ]
    for trace, panel in zip(drawn["data"], panels, strict=False):
        marker = {"size": 5, "color": np.array(panel.palette)[panel.codes].tolist()}
        trace |= {"type": "scattergl", "x": points[:, 0], "y": points[:, 1], "marker": marker}
        trace |= {"hovertext": hover, "hoverinfo": "text"}
    drawn["layout"]["hovermode"] = "closest"
    return drawn
