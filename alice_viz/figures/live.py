"""What the browser needs to follow a slider without asking the server. The pages and the report share it."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.map import DECISION, REGION, SCORE, Colouring, map_frame
from alice_viz.figures.style import Figure
from alice_viz.tables.rows import outcome_codes
from alice_viz.tables.sampling import WHOLE_UP_TO
from alice_viz.tables.stops import buckets
from alice_viz.tables.tolerance import Stop, at_stops, current_stop

RASTER = (360, 240)
MOST_CELLS = 4_000_000
"""Past this many rows × values of δ, the map and the reliability diagram follow δ only on release."""


def _is_too_large(assessment: Assessment, deltas: Sequence[Stop]) -> bool:
    """A regression has a hundred label values a row, which many rows would have to work out again at every δ."""
    return len(deltas) * len(assessment) > MOST_CELLS or bool(assessment.split.scale and len(assessment) > WHOLE_UP_TO)


def delta_frames(
    assessment: Assessment, deltas: Sequence[Stop], draw: Callable[[Assessment], Figure]
) -> dict[str, Any]:
    """A chart's traces and titles at each stop of δ, unless the rows are so many that it follows on release."""
    follows = len(deltas) > 1 and not _is_too_large(assessment, deltas)
    return as_frames(deltas, list(map(draw, at_stops(assessment, deltas))) if follows else [])


def as_frames(deltas: Sequence[Stop], drawn: Sequence[Figure]) -> dict[str, Any]:
    frames = [{"data": frame["data"], "annotations": frame["layout"].get("annotations", [])} for frame in drawn]
    return {"deltas": list(deltas), "frames": frames}


def map_data(
    points: np.ndarray,
    assessment: Assessment,
    colour: Callable[[Assessment], list[Colouring]],
    stops: tuple[list[Stop], list[float]],
    height: int,
) -> dict[str, Any]:
    """The frame, the points, and each row's colour, trust and outcome at each stop of δ."""
    deltas, epsilons = stops
    if _is_too_large(assessment, deltas):
        deltas = [current_stop(assessment.settings)]
    assessments = at_stops(assessment, deltas)
    coloured = [colour(at) for at in assessments]
    panels = []
    for frames in zip(*coloured, strict=True):
        fixed = all(np.array_equal(frame.codes, frames[0].codes) for frame in frames)
        # The browser works a trust decision out itself, from the outcome and the score's bucket.
        decision = frames[0].title == DECISION
        codes = (
            [outcome_codes(at) for at in assessments]
            if decision
            else [frame.codes for frame in frames[: 1 if fixed else None]]
        )
        ringed = frames[0].title in (SCORE, "ALICE")
        panels.append(
            {
                "codes": encoded(codes, "u1"),
                "palette": frames[0].palette,
                "decision": decision,
                "ringed": ringed,
                "paled": frames[0].title == REGION,
            }
        )
    return {
        "figure": map_frame(coloured[0], height),
        "points": encoded(points, "<f4"),
        "rows": encoded(assessment.rows, "<u4"),
        "buckets": encoded([buckets(at, epsilons) for at in assessments], "u1"),
        "panels": panels,
        "deltas": deltas,
        "epsilons": epsilons,
    }


def raster_data(
    points: np.ndarray,
    assessment: Assessment,
    panels: list[Colouring],
    window: Sequence[float],
    height: int,
    selected: np.ndarray | None,
) -> dict[str, Any]:
    """`map_data` for more rows than a browser can take: a picture of those in the window, for each panel.

    A cell has the mean colour of its rows, and is more solid the more it holds. Rows outside ``selected`` count little.
    """
    across, down = (side // (1 + (len(panels) > 1)) for side in RASTER)
    left, right, bottom, top = window
    x = np.floor((points[:, 0] - left) * (across / (right - left))).clip(-1, across).astype(np.int32)
    y = np.floor((top - points[:, 1]) * (down / (top - bottom))).clip(-1, down).astype(np.int32)
    cells = (y + 1) * (across + 2) + x + 1  # with a border that takes the rows outside the window
    weights = None if selected is None else np.where(selected, 1, 0.02)

    def summed(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(cells, values, (down + 2) * (across + 2)).reshape(down + 2, -1)[1:-1, 1:-1]

    totals, pictures = summed(weights), []
    solid = 120 + 135 * np.log(np.maximum(totals, 1)) / np.log(max(2, np.quantile(totals, 0.99)))
    opacity = np.where(totals < 1, 40 * (totals > 0), np.minimum(solid, 255))
    for panel in panels:
        channels = np.array([list(bytes.fromhex(colour[1:])) for colour in panel.palette], dtype=float).T
        sums = [summed(shade[panel.codes] if weights is None else shade[panel.codes] * weights) for shade in channels]
        pictures.append(encoded(np.stack([*(np.rint(sums / np.maximum(totals, 1e-9))), opacity], axis=2), "u1"))
    raster = {"width": across, "height": down, "window": list(window), "pictures": pictures}
    raster |= {"rows": len(assessment), "trusted": int(assessment.trusted.sum())}
    stops = {"deltas": [current_stop(assessment.settings)], "epsilons": [assessment.settings.epsilon]}
    none = dict.fromkeys(("points", "rows", "buckets"), "")
    return {
        "figure": map_frame(panels, height),
        "raster": raster,
        "panels": [{"codes": ""}] * len(panels),
        **none,
        **stops,
    }


def encoded(values: Any, dtype: str) -> str:
    """An array's bytes as text."""
    return base64.b64encode(np.ascontiguousarray(values, dtype=dtype).tobytes()).decode()
