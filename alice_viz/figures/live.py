"""What the browser needs to follow a slider without asking the server. The pages and the report share it."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.map import DECISION, SCORE, Colouring, map_frame
from alice_viz.figures.style import Figure
from alice_viz.tables.rows import outcome_codes
from alice_viz.tables.stops import buckets

MOST_CELLS = 4_000_000
"""Past this many rows × values of δ, the map follows δ on release and not during the drag."""


def delta_frames(view: Assessment, deltas: Sequence[float], draw: Callable[[Assessment], Figure]) -> dict[str, Any]:
    """A chart's traces and titles at each stop of δ."""
    drawn = [draw(view.at(delta=delta)) for delta in deltas] if len(deltas) > 1 else []
    frames = [{"data": frame["data"], "annotations": frame["layout"].get("annotations", [])} for frame in drawn]
    return {"deltas": list(deltas), "frames": frames}


def map_data(
    points: np.ndarray,
    view: Assessment,
    colour: Callable[[Assessment], list[Colouring]],
    stops: tuple[list[float], list[float]],
    height: int,
) -> dict[str, Any]:
    """The frame, the points, and each row's colour, trust and outcome at each stop of δ."""
    deltas, epsilons = stops
    if len(deltas) * len(view) > MOST_CELLS:
        deltas = [view.settings.delta]
    views = [view.at(delta=delta) for delta in deltas]
    coloured = [colour(at) for at in views]
    panels = []
    for frames in zip(*coloured, strict=True):
        fixed = all(np.array_equal(frame.codes, frames[0].codes) for frame in frames)
        # The browser works a trust decision out itself, from the outcome and the score's bucket.
        decision = frames[0].title == DECISION
        codes = (
            [outcome_codes(at) for at in views]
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
            }
        )
    return {
        "figure": map_frame(coloured[0], height),
        "points": encoded(points, "<f4"),
        "rows": encoded(view.rows, "<u4"),
        "buckets": encoded([buckets(at, epsilons) for at in views], "u1"),
        "panels": panels,
        "deltas": deltas,
        "epsilons": epsilons,
    }


def encoded(values: Any, dtype: str) -> str:
    """An array's bytes as text."""
    return base64.b64encode(np.ascontiguousarray(values, dtype=dtype).tobytes()).decode()
