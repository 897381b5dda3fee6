"""The sample of a folder of training shards: one pass counts their labels, and a second takes each shard's share."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data import sampling
from alice_viz.data.dataset import Dataset
from alice_viz.data.sampling import Quota, Sample, content_keys, label_groups, quotas
from alice_viz.data.split import Split, take
from alice_viz.data.tasks import REGRESSION
from alice_viz.execution.scratch import GrowingArray
from alice_viz.io.reading import ShardReader, each_shard, is_path, shown_task, with_listed_images
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.shard_folder import shard_files
from alice_viz.io.shards import joined


def read_sample(source: Any, roles: ColumnRoles, *, prefer_images: bool) -> tuple[Dataset | Split, Sample] | None:
    """None unless the source is a folder of shards with more rows than the sample has."""
    shards = shard_files(Path(source)) if is_path(source) else []
    if sum(shard.rows or 0 for shard in shards) <= sampling.MOST_ROWS:
        return None
    reader, labels, keys = ShardReader(roles, True, prefer_images), [], GrowingArray()
    for names, counts, own in each_shard(_counted, replace(reader, quiet=True), shards, repeat(roles.task)):
        labels.append((names, counts))
        keys.add(own)
    starts = np.cumsum([0, *(counts.sum() for _, counts in labels)])
    positions, weights = [], []

    def parts() -> Iterator[Dataset | Split]:
        found = each_shard(_sampled, reader, shards, zip(quotas(labels), repeat(roles.task)))
        for start, (rows, chosen, own) in zip(starts, found, strict=False):
            positions.append(start + chosen)
            weights.append(own)
            yield rows

    rows = joined(parts(), os.fspath(source))
    sample = Sample(np.concatenate(positions), np.concatenate(weights), keys.array())
    if isinstance(rows, Split):
        return replace(rows, source_rows=sample.positions), sample
    return with_listed_images(replace(rows, positions=sample.positions), roles), sample


def _groups(rows: Dataset | Split, task: str | None) -> tuple[np.ndarray, np.ndarray]:
    return label_groups(rows, amounts=(task or shown_task(rows)) == REGRESSION)


def _counted(rows: Dataset | Split, task: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    names, groups = _groups(rows, task)
    return names, np.bincount(groups), content_keys(rows)


def _sampled(rows: Dataset | Split, asked: tuple[Quota, str | None]) -> tuple[Dataset | Split, np.ndarray, np.ndarray]:
    """Nothing of the other rows goes along."""
    quota, task = asked
    chosen, weights = quota.chosen(_groups(rows, task)[1])
    if isinstance(rows, Split):
        return replace(take(rows, chosen)), chosen, weights
    part, every = replace(rows.take(chosen), notes=rows.notes), np.arange(len(chosen))
    images = part.images and replace(part.images, source=part.images.source_of(every), positions=every)
    return replace(part, images=images), chosen, weights
