"""All that the browser needs to draw a map: its points, its labels and its key. The pages and the report share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.live import encoded, map_data, raster_data
from alice_viz.figures.map import REGION, SCORE, Colouring, colouring, paper_panels
from alice_viz.figures.map_labels import class_labels, region_colour, region_labels
from alice_viz.figures.style import GREY
from alice_viz.lazy import lazy
from alice_viz.tables.regions import ListedRegion, RegionList, region_codes
from alice_viz.tables.tolerance import Stop


@dataclass(frozen=True, eq=False)
class MapView:
    """``points`` are those of all test rows. ``colour`` is one of `colour_choices`, or None for the paper's panels."""

    points: np.ndarray
    found: RegionList
    regions: Sequence[ListedRegion]
    colour: str | None = REGION
    height: int = 500

    def of_points(self, rows: Assessment, stops: tuple[list[Stop], list[float]]) -> dict[str, Any]:
        data = map_data(self.points[rows.rows], rows, self._panels, stops, self.height)
        key = self._key(is_raster=False)
        return data | self._labels() | {"regionCodes": encoded(self._codes[rows.rows], "u1"), "key": key}

    def as_raster(self, rows: Assessment, window: Sequence[float], selected: np.ndarray | None) -> dict[str, Any]:
        data = raster_data(self.points[rows.rows], rows, self._panels(rows), window, self.height, selected)
        return data | self._labels() | {"regionCodes": "", "key": self._key(is_raster=True)}

    @lazy
    def _codes(self) -> np.ndarray:
        return region_codes(self.regions, len(self.points))

    @lazy
    def _classes(self) -> list[dict[str, Any]]:
        return class_labels(self.found.sample, self.points) if self.colour else []

    def _panels(self, rows: Assessment) -> list[Colouring]:
        if self.colour == REGION:
            return [Colouring(REGION, self._codes[rows.rows], [*map(region_colour, self.regions), GREY])]
        return paper_panels(rows) if self.colour is None else [colouring(rows, self.colour)]

    def _labels(self) -> dict[str, Any]:
        return {
            "regions": region_labels(self.regions, self.found.assessment, self.points),
            "classes": self._classes,
        }

    def _key(self, *, is_raster: bool) -> list[dict[str, Any]]:
        key: list[dict[str, Any]] = [{"words": "Each dot is an input."}]
        if self.colour == REGION and not is_raster:
            key += [
                {"colour": GREY, "faint": True, "words": "Pale: trusted"},
                {"colour": GREY, "words": "Solid: not trusted"},
            ]
        if self.colour in (SCORE, None) and not is_raster:
            key.append({"words": "With a ring: not trusted."})
        if self.regions:
            shade = "Coloured" if self.colour == REGION else "Tinted"
            key.append({"words": f"{shade}: a region where many fail, though not all."})
        if self.found.record.scale:
            return key + [{"words": "In italics: what the model mostly predicts there."}] * bool(self._classes)
        return key + ([{"words": "In italics: what the model answers there."}] if self.colour else [])
