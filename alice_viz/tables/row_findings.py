"""Each row's region and its place on the map: what `score --findings` adds."""

from dataclasses import dataclass

import numpy as np

from alice_viz.competence.settings import Settings
from alice_viz.data.split import Split
from alice_viz.pipeline.maps import placed, with_competence_map
from alice_viz.pipeline.places import new_factors
from alice_viz.projection.competence_map import CompetenceMap
from alice_viz.regions.membership import Boundary
from alice_viz.store.record import COMPETENCE, Record
from alice_viz.tables.findings import findings_of, region_positions


@dataclass(frozen=True, eq=False)
class Locator:
    """A run's regions and map, without its rows. A row belongs to the first boundary that holds it."""

    ids: list[str]
    boundaries: list[Boundary]
    competence_map: CompetenceMap

    def columns(self, record: Record, split: Split) -> dict[str, np.ndarray]:
        """For new rows that are aligned with the run."""
        factors = new_factors(record, split)
        positions = region_positions(record, self.boundaries, split, factors)
        return as_columns(np.array([*self.ids, ""])[positions], placed(record, self.competence_map, split, factors))


def locator(record: Record, settings: Settings) -> Locator:
    found = [region.identity for region in findings_of(record, record.on_test(settings)).regions]
    found.sort(key=lambda identity: identity.search)
    fitted = with_competence_map(record).results.competence_map
    assert fitted is not None
    return Locator([identity.id for identity in found], [identity.boundary for identity in found], fitted)


def finding_columns(record: Record, settings: Settings, split: Split) -> dict[str, np.ndarray]:
    """``split`` is the run's test rows, or new ones that are aligned with it."""
    if split is not record.test:
        return locator(record, settings).columns(record, split)
    ids = np.full(len(split), "", dtype=object)
    for region in findings_of(record, record.on_test(settings)).regions:
        ids[region.rows] = region.identity.id
    return as_columns(ids.astype(str), with_competence_map(record).results.maps[COMPETENCE][0])


def as_columns(ids: np.ndarray, points: np.ndarray) -> dict[str, np.ndarray]:
    return {"region": ids, "map_x": points[:, 0], "map_y": points[:, 1]}
