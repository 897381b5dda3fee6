"""What is written on a map: its regions and its classes, each at the place where its rows lie thickest.

assets/labels.js finds each label a place of its own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alice_viz.competence.gaussians import squared_distances
from alice_viz.data.split import answered
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.style import REGION_COLOURS
from alice_viz.regions.summaries import ValueDescription
from alice_viz.tables.regions import ListedRegion

MOST_CLASSES = 40
_ROWS_LOOKED_AT, _NEAR = 200, 0.12


def region_colour(listed: ListedRegion) -> str:
    return REGION_COLOURS[listed.region.identity.colour % len(REGION_COLOURS)]


def region_labels(regions: Sequence[ListedRegion], assessment: Assessment, points: np.ndarray) -> list[dict[str, Any]]:
    """``points`` are those of all test rows, and ``assessment`` the rows that the regions were listed for."""
    return [
        {"id": listed.id, "number": listed.number, "name": listed.name, "colour": region_colour(listed)}
        | _brief(listed, assessment)
        | _thickest(points[assessment.rows[listed.region.rows]])
        for listed in regions
    ]


def _brief(listed: ListedRegion, assessment: Assessment) -> dict[str, str]:
    """A regression's own names are long, so the map says how far off, and its key says where."""
    described, scale = listed.region.summary.description, assessment.split.scale
    if not (scale and isinstance(described, ValueDescription)) or (listed.note and listed.note.name):
        return {}
    return {"brief": described.deviation.heading(scale)}


def class_labels(assessment: Assessment, points: np.ndarray) -> list[dict[str, Any]]:
    """The model's commonest answers, from the commonest down. A range of predictions must have a place to itself."""
    split = assessment.split
    answers = np.where(answered(split), split.predictions, len(split.classes))
    sizes = np.bincount(answers, minlength=len(split.classes))[: len(split.classes)]
    own = points[assessment.rows]
    places = {
        column: _thickest(own[answers == column])
        for column in np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
        if sizes[column]
    }

    def prevails(column: int, place: dict[str, float]) -> bool:
        near = np.hypot(*(own - [place["x"], place["y"]]).T) < _NEAR
        return bool(2 * np.count_nonzero(answers[near] == column) > near.sum())

    return [
        {"name": split.classes[column]} | place
        for column, place in places.items()
        if not split.scale or prevails(column, place)
    ]


def _thickest(points: np.ndarray) -> dict[str, float]:
    points = points[:: -(-len(points) // _ROWS_LOOKED_AT)].astype(np.float64)
    near = squared_distances(points, points) < _NEAR**2
    x, y = np.median(points[near[near.sum(axis=1).argmax()]], axis=0).round(4)
    return {"x": float(x), "y": float(y)}
