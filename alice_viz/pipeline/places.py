"""Where rows lie in a run's spaces. The regions and the competence map use that of all layers together."""

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices
from alice_viz.data.split import Split, take
from alice_viz.projection.competence_space import Places
from alice_viz.store.record import Record


def space_points(record: Record, split: Split, layer: str | None = None) -> np.ndarray:
    """Rows in a layer's own whitened space, or in that of all layers together."""
    [points] = record.results.scorer.feature_space.points(list(split.features.values()), [_position(record, layer)])
    return points.astype(np.float32).clip(-1e6, 1e6)


def stored_factors(record: Record) -> Factors:
    """The test rows' calibrated factors, which place them under any method, as only those are probabilities."""
    return record.results.test[DEFAULT_METHOD][_position(record)]


def new_factors(record: Record, split: Split) -> Factors:
    """`stored_factors` for new rows that are aligned with the run."""
    return record.results.scorer.factors(split, DEFAULT_METHOD, [_position(record)])[0]


def places_of(record: Record, split: Split, factors: Factors) -> Places:
    found, means = space_points(record, split), _class_means(record)
    nearest = squared_distances(found.astype(np.float64), means.astype(np.float64)).argmin(axis=1)
    residuals = found - means[nearest].astype(np.float32)
    return Places(found, residuals, np.asarray(factors.novelty), factors.classes, split.probabilities)


def places_at(record: Record, split: Split, factors: Factors, rows: np.ndarray) -> Places:
    """Of some of the split's rows."""
    return places_of(record, take(split, rows), factors.take(rows))


def places_by_factors(factors: Factors) -> Places:
    """What needs the rows themselves, which is the costly part, has no columns."""
    nothing = np.empty((len(factors.classes), 0), dtype=np.float32)
    return Places(nothing, nothing, np.asarray(factors.novelty), factors.classes, nothing)


def places_width(record: Record) -> int:
    """The numbers that a row's place takes, for working in blocks."""
    return sum(_class_means(record).shape)


def _class_means(record: Record) -> np.ndarray:
    return record.results.scorer.feature_space.class_means(_position(record))


def _position(record: Record, layer: str | None = None) -> int:
    choices = layer_choices(record.layers, DEFAULT_METHOD)
    return len(choices) - 1 if layer is None else choices.index(layer)
