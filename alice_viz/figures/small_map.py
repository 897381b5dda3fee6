"""The map as a small picture, for where no script may run."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from alice_viz.figures.inputs import picture_address
from alice_viz.figures.map import WINDOW
from alice_viz.figures.map_labels import region_labels
from alice_viz.figures.style import scale_colours
from alice_viz.tables.regions import ListedRegion, RegionList

SIDE = 600
_MARKER = 19


def small_map(points: np.ndarray, found: RegionList, regions: list[ListedRegion]) -> str:
    """The address of a picture of the sampled rows by their scores, the lowest on top, with the regions' numbers."""
    rows = found.sample.rows
    scores = found.assessment.scores[rows]
    order = np.argsort(-scores, kind="stable")
    picture = Image.new("RGBA", (SIDE, SIDE))
    draw, radius = ImageDraw.Draw(picture), float(np.clip(150 / np.sqrt(len(rows)), 2, 7))
    for place, colour in zip(_pixels(points[rows[order]]), scale_colours(scores[order].round(2)), strict=True):
        draw.circle(place, radius, fill=colour)
    for label in reversed(region_labels(regions, found.assessment, points)):
        # Above its rows, which it would otherwise hide.
        centre = np.clip(_pixels(np.array([[label["x"], label["y"]]]))[0], 2 * _MARKER, SIDE - _MARKER) - [0, _MARKER]
        draw.circle(centre.tolist(), _MARKER, fill="#1b2230", outline="white", width=2)
        draw.text(centre.tolist(), str(label["number"]), "white", ImageFont.load_default(24), anchor="mm")
    return picture_address(np.asarray(picture))


def _pixels(points: np.ndarray) -> list[list[float]]:
    return ((points * [1, -1] + WINDOW) * SIDE / (2 * WINDOW)).tolist()
