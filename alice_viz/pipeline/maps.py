"""A run's competence map: making it, and placing rows on it."""

from dataclasses import replace

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.data.split import Split
from alice_viz.execution import progress
from alice_viz.execution.blocks import rowwise
from alice_viz.execution.cache import Memo, cached
from alice_viz.execution.workers import own_threads
from alice_viz.pipeline.places import model_answers, places_at, places_width, probe_classes, stored_factors
from alice_viz.projection.competence_map import LANDMARKS, CompetenceMap, fit_competence_map, landmark_rows
from alice_viz.projection.framing import framed
from alice_viz.store.record import COMPETENCE, Record


@own_threads()
def with_competence_map(record: Record, memo: Memo = cached) -> Record:
    """The record with its map. A run of formats 1 to 4 has none stored, and its folder is left as it is."""
    if record.results.competence_map:
        return record
    progress.report("Drawing the competence map")
    factors, test = stored_factors(record), record.test
    agreed = probe_classes(record, test, factors)[np.arange(len(test)), model_answers(test)]
    rows = landmark_rows(1 - factors.familiarity * agreed)
    fitted = memo(fit_competence_map, places_at(record, test, factors, rows))
    maps = record.results.maps | {COMPETENCE: (placed(record, fitted, test, factors),)}
    return replace(record, results=replace(record.results, competence_map=fitted, maps=maps))


def placed(record: Record, fitted: CompetenceMap, split: Split, factors: Factors) -> np.ndarray:
    """n × 2. ``factors`` are the calibrated ones of all layers together."""

    def of_block(rows: slice) -> np.ndarray:
        return fitted(places_at(record, split, factors, np.arange(rows.start, rows.stop)))

    return rowwise(of_block, len(split), max(places_width(record), LANDMARKS // 8))


def stored_points(record: Record, name: str, position: int) -> np.ndarray:
    """The test rows' places in the frame, on the competence map or on a linear map of a layer."""
    return record.results.maps[name][0] if name == COMPETENCE else framed(record.results.maps[name][position])
