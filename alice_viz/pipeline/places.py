"""Where rows lie in a run's spaces. The regions and the competence map use that of all layers together."""

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.label_values import VALUES
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices
from alice_viz.data.split import Split, numbers, output_order, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.execution.blocks import rowwise
from alice_viz.projection.competence_space import WITHIN, Places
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
    outputs = np.column_stack([1 - output_order(split), output_order(split)]) if split.scale else split.probabilities
    return Places(found, residuals, np.asarray(factors.novelty), probe_classes(record, split, factors), outputs)


def probe_classes(record: Record, split: Split, factors: Factors) -> np.ndarray:
    """The probe's n × K probabilities. A regression's values mean nothing from one row to the next, so they are summed
    up as SIDES, at the run's default δ."""
    if not split.scale:
        return factors.classes
    rows, predicted = Assessment.of(split, factors, record.default_settings), numbers(split)[0]

    def of_block(block: slice) -> np.ndarray:
        above = rows.label_values(block) - predicted[block, None]
        edge = rows.settings.delta * (1 - 1e-10)
        high, low = (np.count_nonzero(side, axis=1) for side in (above <= -edge, above >= edge))
        return np.column_stack([high, VALUES - high - low, low]) / VALUES

    return rowwise(of_block, len(split), VALUES)


def model_answers(split: Split) -> np.ndarray:
    """Each row's column among `probe_classes` if the model is right."""
    return np.full(len(split), WITHIN) if split.scale else split.predictions


def places_at(record: Record, split: Split, factors: Factors, rows: np.ndarray) -> Places:
    """Of some of the split's rows."""
    return places_of(record, take(split, rows), factors.take(rows))


def places_by_factors(record: Record, split: Split, factors: Factors, rows: np.ndarray) -> Places:
    """As `places_at`, but what needs the layers, which is the costly part, has no columns."""
    nothing, factors = np.empty((len(rows), 0), dtype=np.float32), factors.take(rows)
    return Places(
        nothing, nothing, np.asarray(factors.novelty), probe_classes(record, take(split, rows), factors), nothing
    )


def places_width(record: Record) -> int:
    """The numbers that a row's place takes, for working in blocks."""
    return sum(_class_means(record).shape)


def _class_means(record: Record) -> np.ndarray:
    return record.results.scorer.feature_space.class_means(_position(record))


def _position(record: Record, layer: str | None = None) -> int:
    choices = layer_choices(record.layers, DEFAULT_METHOD)
    return len(choices) - 1 if layer is None else choices.index(layer)
