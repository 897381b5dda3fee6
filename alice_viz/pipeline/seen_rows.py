"""Which newly labelled rows are not new to the model or the score, and so may not certify."""

import numpy as np

from alice_viz.competence.neighbours import MOST_ROWS, fit_neighbours
from alice_viz.data.columns import find_column
from alice_viz.data.copies import repeats_by_chance, row_keys
from alice_viz.data.labels import UNLABELLED, names_of
from alice_viz.data.split import Split, is_right, outputs_of, residuals, take
from alice_viz.evaluation.shift import evenly
from alice_viz.store.record import Record
from alice_viz.text import percent

_NEAR = 0.05
"""A near copy is this close to a fitted row, as a share of a held-out row's usual distance."""
_LEVEL, _NOTABLY_FEWER = 0.001, 0.6


def fitted_on(record: Record, split: Split) -> np.ndarray:
    """Copies and near copies of the training and tuning rows, and other rows of their groups."""
    fitted = (record.train, take(record.validation, ~record.results.certifying))
    seen = _copies(split, fitted)
    if split.layers and record.results.certifying.any():
        seen |= _near_copies(record, split, fitted)
    group = record.provenance.options.get("group")
    for part in fitted:
        if (old := find_column(part.meta, [group])) and (new := find_column(split.meta, [group])):
            known = names_of(part.meta[old])
            seen |= np.isin(names_of(split.meta[new]), known[known != ""])
    return seen


def too_good(record: Record, split: Split) -> str | None:
    """A run holds only some of the rows that its model has seen, or none. The others show in being right too often."""
    from scipy.stats import fisher_exact

    before, now = (_is_wrong(record, part)[part.labels != UNLABELLED] for part in (record.validation, split))
    if not len(before) or not len(now) or now.mean() > _NOTABLY_FEWER * before.mean():
        return None
    if fisher_exact([[wrong.sum(), (~wrong).sum()] for wrong in (before, now)]).pvalue > _LEVEL:
        return None
    return (
        f"The model is {'far off' if record.scale else 'wrong'} on {percent(now.mean())} of the newly labelled rows, "
        f"against {percent(before.mean())} of the validation rows. If it was trained on them, or they were not "
        "picked at random, the certificate is void."
    )


def _is_wrong(record: Record, split: Split) -> np.ndarray:
    return np.abs(residuals(split)) >= record.default_settings.delta if record.scale else ~is_right(split)


def _copies(split: Split, fitted: tuple[Split, Split]) -> np.ndarray:
    """Where only outputs are known, they tell rows apart if nearly all of them differ."""
    if not split.layers:
        own, keys = row_keys(outputs_of(fitted[1])), row_keys(outputs_of(split))
        return np.isin(keys, own) & (len(np.unique(own)) > 0.9 * len(own)) & (np.isin(own, keys).mean() > 0.9)
    if repeats_by_chance(split):
        return np.zeros(len(split), dtype=bool)
    new, *old = (_first_layer(part) for part in (split, *fitted))
    return np.isin(row_keys(new, np.float32), np.concatenate([row_keys(part, np.float32) for part in old]))


def _near_copies(record: Record, split: Split, fitted: tuple[Split, Split]) -> np.ndarray:
    """As when a file is saved again with fewer decimals. None are taken where held-out rows often lie as near."""
    known = np.concatenate([_first_layer(part)[:MOST_ROWS] for part in fitted])
    centre, spread = known.mean(axis=0, dtype=np.float64), known.std(axis=0, dtype=np.float64)
    spread = np.where(spread > 0, spread, 1)
    search = fit_neighbours((known - centre) / spread, np.zeros(len(known), dtype=int))
    held_out = _first_layer(take(record.validation, record.results.certifying))
    usual, found = (
        search.to_kth((rows - centre) / spread, 1) for rows in (held_out[evenly(len(held_out))], _first_layer(split))
    )
    limit = _NEAR * np.median(usual)
    return (found < limit) & (np.mean(found < limit) > 2 * np.mean(usual < limit) + 0.02)


def _first_layer(split: Split) -> np.ndarray:
    return next(iter(split.layers.values()))
