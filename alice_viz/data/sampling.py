"""A sample of more training rows than any fit reads, taken a part at a time (docs/cluster.md).

Every label keeps its share, at evenly spaced ranks among its rows. So the sample depends neither on where the rows
are cut into parts nor on who reads which.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from alice_viz.data.copies import row_keys, table_keys
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import names_of
from alice_viz.data.split import Split, numbers, outputs_of
from alice_viz.execution.blocks import blocks

MOST_ROWS = 200_000
FEWEST_OF_A_LABEL = 100
"""A rare label keeps this many rows, as far as that adds at most a tenth to the sample."""
_MOST_LABELS = 25_000


@dataclass(frozen=True)
class Sample:
    """What is known of all rows besides those of the sample.

    Attributes
    ----------
    positions, weights : each sampled row's place among all rows, and for how many rows of its label it stands.
    keys : `content_keys` of all rows.
    copies : for each other split, the `source_rows` that are copies of any of them.
    """

    positions: np.ndarray
    weights: np.ndarray
    keys: np.ndarray
    copies: dict[str, np.ndarray] = field(default_factory=dict)

    def copies_among(self, rows: Dataset | Split) -> np.ndarray:
        if not len(rows):  # a caller's own input
            return np.arange(0)
        theirs = content_keys(rows)
        distinct, places = np.unique(theirs, return_inverse=True)
        found = np.zeros(len(distinct), dtype=bool)
        for part in blocks(len(self.keys), 1):
            nearest = np.searchsorted(distinct, self.keys[part]).clip(max=len(distinct) - 1)
            found[nearest[distinct[nearest] == self.keys[part]]] = True
        return (rows.source_rows if isinstance(rows, Split) else rows.positions)[found[places]]


@dataclass(frozen=True)
class Quota:
    """For each of one part's labels: how many rows have it in earlier parts, in all parts, and in the sample."""

    before: np.ndarray
    total: np.ndarray
    kept: np.ndarray

    def chosen(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The part's rows that are in the sample, and their weights. ``groups`` are from `label_groups`."""
        counts, ranks = np.bincount(groups), np.argsort(groups, kind="stable").argsort()
        ranks += (self.before - np.cumsum(counts) + counts)[groups]
        total, kept = self.total[groups], self.kept[groups]
        rows = np.flatnonzero((ranks + 1) * kept // total > ranks * kept // total)
        return rows, total[rows] / kept[rows]


def label_groups(rows: Dataset | Split, *, amounts: bool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each row's place among them. A regression's rows are all alike."""
    labels = rows.label_names if isinstance(rows, Split) else rows.labels
    if labels is not None and not amounts:
        names, groups = np.unique(names_of(labels), return_inverse=True)
        if len(names) <= _MOST_LABELS:
            return names, groups
    return np.array([""]), np.zeros(len(rows), dtype=int)


def quotas(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Iterator[Quota]:
    """From each part's distinct labels and their counts."""
    totals, seen = Counter[str](), Counter[str]()
    for names, counts in parts:
        totals.update(dict(zip(names.tolist(), counts.tolist(), strict=True)))
    share, fewest = MOST_ROWS / totals.total(), np.clip(MOST_ROWS // 10 // len(totals), 1, FEWEST_OF_A_LABEL)
    for names, counts in parts:
        before, total = (np.array([counter[name] for name in names.tolist()]) for counter in (seen, totals))
        yield Quota(before, total, np.minimum(total, np.maximum((total * share).astype(int), fewest)))
        seen.update(dict(zip(names.tolist(), counts.tolist(), strict=True)))


def content_keys(rows: Dataset | Split) -> np.ndarray:
    """A digest of each row's input as it was read, or else of its outputs, and of a regression's label."""
    if isinstance(rows, Split):
        told = [*rows.layers.values(), *([] if rows.images is None else [rows.images]), outputs_of(rows)][:1]
        told += [numbers(rows)[1]] if rows.scale else []
    elif rows.images:
        told = [rows.images.thumbnails]
    else:
        told = [rows.columns[name] for name in rows.inputs] or [*rows.embeddings.values()]
        told = told or [values for values in (*rows.outputs.values(), rows.predictions) if values is not None]
        told += [rows.labels] if rows.labels is not None and rows.labels.dtype.kind == "f" else []
    return table_keys([_comparable(values) for values in told or [np.zeros(len(rows))]])


def _comparable(values: np.ndarray) -> np.ndarray:
    """A column may be of whole numbers in one shard and of floats in the next."""
    if values.ndim > 1:
        return row_keys(values, np.float32)
    return values.astype(float) if values.dtype.kind in "biuf" else values
