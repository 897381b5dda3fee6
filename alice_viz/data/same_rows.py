"""Whether two runs have the same test rows."""

import numpy as np

from alice_viz.data.labels import loosely
from alice_viz.data.split import Split, numbers
from alice_viz.exceptions import InputError

_REMEDY = "Analyse both with the same --validation and --test, or the same data and --seed."
_IMAGES_CHECKED = 200


def matching_rows(first: Split, other: Split) -> np.ndarray:
    """Where each of the first's rows is in the other: by id, or else by position. Raises the reason if they differ."""
    if first.task != other.task:
        raise InputError(f"one is a {first.task} and the other a {other.task}. Compare runs of one task.")
    if len(first) != len(other):
        raise InputError(f"one has {len(first):,} and the other {len(other):,}. {_REMEDY}")
    order = np.arange(len(first))
    if first.ids is not None and other.ids is not None:
        order[np.argsort(first.ids, kind="stable")] = np.argsort(other.ids, kind="stable")
        _refuse(first.ids != other.ids[order], "ids")
    if first.scale:
        _refuse(~np.isclose(numbers(first)[1], numbers(other)[1][order], rtol=1e-6, atol=0, equal_nan=True), "labels")
    else:
        _refuse(_loose(first.label_names) != _loose(other.label_names)[order], "labels")
    for name in set(first.inputs) & set(other.inputs):
        ours, theirs = first.meta[name], other.meta[name][order]
        if ours.dtype.kind == theirs.dtype.kind:
            _refuse((ours != theirs) & (ours == ours), f"values of {name!r}")
    if first.images is not None and other.images is not None and first.images.shape == other.images.shape:
        rows = np.linspace(0, len(first) - 1, _IMAGES_CHECKED).astype(int)
        # Thumbnails of one image differ a little when two models normalise it differently.
        if np.abs(first.images[rows].astype(np.int16) - other.images[order[rows]]).mean() > 12:
            raise InputError(f"their images differ. {_REMEDY}")
    elif first.ids is None or other.ids is None:
        # Labels that lie sorted agree for any rows of the same counts.
        telling = np.count_nonzero(np.diff(first.labels)) > 3 * len(first.classes)
        if not telling and not set(first.inputs) & set(other.inputs):
            _refuse(first.source_rows != other.source_rows, "places in their files")
    return order


def _loose(names: np.ndarray) -> np.ndarray:
    """One model may call a class True and another 1."""
    distinct, positions = np.unique(names, return_inverse=True)
    return np.array([loosely(name) for name in distinct])[positions]


def _refuse(differs: np.ndarray, what: str) -> None:
    if differs.any():
        raise InputError(f"their {what} differ in {int(differs.sum()):,} of {len(differs):,} rows. {_REMEDY}")
