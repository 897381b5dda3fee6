"""Shards joined into one set of rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from alice_viz.data.alignment import aligned, layer_widths
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import names_of
from alice_viz.data.split import COLUMNS, Split
from alice_viz.exceptions import InputError
from alice_viz.execution.scratch import GrowingArray
from alice_viz.io.images import array_images
from alice_viz.text import listed

_REMEDY = "Write every shard in the same way."


def joined(shards: Iterable[Any], source: str) -> Dataset | Split:
    """Rows or Splits, one after another. Only one shard is in memory at a time."""
    rest = iter(shards)
    first = next(rest)

    def alike() -> Iterator[Any]:
        for shard in chain([first], rest):
            if isinstance(shard, Split) != isinstance(first, Split):
                raise InputError(f"Only one of {first.source} and {shard.source} has the model's outputs. {_REMEDY}")
            yield shard

    return _splits(first, alike(), source) if isinstance(first, Split) else _rows(first, alike(), source)


def _splits(first: Split, shards: Iterable[Split], source: str) -> Split:
    widths = layer_widths(first)

    def arrays(shard: Split) -> tuple[str, dict[tuple[str, str], Any]]:
        shard = aligned(shard, first.classes, widths)
        return shard.source, _named(
            {"": {n: getattr(shard, n) for n in COLUMNS}, "layer_": shard.layers, "meta_": shard.meta}
        )

    whole = _concatenated(map(arrays, shards))
    columns: dict[str, Any] = whole[""] | {"source_rows": np.arange(len(whole[""]["labels"]))}
    return replace(first, **columns, layers=whole["layer_"], meta=whole["meta_"], source=source)


def _rows(first: Dataset, shards: Iterable[Dataset], source: str) -> Dataset:
    notes: list[str] = []

    def arrays(shard: Dataset) -> tuple[str, dict[tuple[str, str], Any]]:
        notes.extend(shard.notes)
        if shard.images and shard.images.array is None:
            raise InputError(f"{shard.source} lists image files. Give one such table, or shards that hold 'images'.")
        own = {name: getattr(shard, name) for name in ("positions", "labels", "ids", "predictions")}
        own["images"] = shard.images and shard.images.array
        return shard.source, _named({"": own, "column ": shard.columns, "prob_": shard.outputs})

    whole = _concatenated(map(arrays, shards))
    own: dict[str, Any] = whole[""] | {"positions": np.arange(len(whole[""]["positions"]))}
    images = array_images(own.pop("images")) if first.images else None
    named: dict[str, Any] = {"columns": whole["column "], "outputs": whole["prob_"]}
    return replace(first, **own, **named, images=images, source=source, notes=tuple(notes[:10]))


def _named(groups: Mapping[str, Mapping[str, Any]]) -> dict[tuple[str, str], Any]:
    return {
        (group, name): values for group, part in groups.items() for name, values in part.items() if values is not None
    }


def _concatenated(shards: Iterable[tuple[str, dict[tuple[str, str], np.ndarray]]]) -> dict[str, dict[str, Any]]:
    wholes: dict[tuple[str, str], GrowingArray] = {}
    firsts: dict[tuple[str, str], np.ndarray] = {}
    for source, arrays in shards:
        firsts = firsts or {key: values[:0].copy() for key, values in arrays.items()}
        if odd := sorted("".join(key) for key in firsts.keys() ^ arrays.keys()):
            raise InputError(f"{source} and the first shard do not both have: {listed(odd)}. {_REMEDY}")
        for key, like in firsts.items():
            values, is_text = arrays[key], like.dtype.kind in "OU"
            if is_text and values.dtype.kind not in "OU":
                values = names_of(values).astype(object if like.dtype == object else str)
            if values.shape[1:] != like.shape[1:] or (values.dtype.kind in "biuf") != (like.dtype.kind in "biuf"):
                raise InputError(f"{source}: {''.join(key)} differs from the first shard's in shape or type. {_REMEDY}")
            wholes.setdefault(key, GrowingArray()).add(values)
    whole: dict[str, dict[str, Any]] = defaultdict(dict)
    for (group, name), growing in wholes.items():
        whole[group][name] = growing.array()
    return whole
