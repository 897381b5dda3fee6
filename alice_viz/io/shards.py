"""Shards joined into one set of rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.alignment import Widths, aligned
from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.label_scale import fit_label_scale
from alice_viz.data.labels import names_of
from alice_viz.data.split import COLUMNS, Split, numbers, on_scale
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import rowwise
from alice_viz.execution.scratch import GrowingArray
from alice_viz.io.images import array_images
from alice_viz.io.shard_images import InShards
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
    widths = Widths.of(first)

    def arrays(shard: Split) -> tuple[str, dict[tuple[str, str], Any]]:
        shard = aligned(shard, first.classes, widths)
        return shard.source, _named(
            {
                "": {n: getattr(shard, n) for n in COLUMNS},
                "layer_": shard.layers,
                "opinion_": shard.opinions,
                "meta_": shard.meta,
            }
        )

    whole = _concatenated(map(arrays, shards))
    columns: dict[str, Any] = whole[""] | {"source_rows": _numbered(len(whole[""]["labels"]))}
    split = replace(
        first, **columns, layers=whole["layer_"], opinions=whole["opinion_"], meta=whole["meta_"], source=source
    )
    if first.scale and not np.isnan(true := numbers(split)[1]).all():  # one shard's ranges may be far from all rows'
        return on_scale(split, fit_label_scale(true, first.scale.unit))
    return split


def _rows(first: Dataset, shards: Iterable[Dataset], source: str) -> Dataset:
    notes: list[str] = []
    parts: list[Dataset] = []
    left: list[InShards] = []

    def arrays(shard: Dataset) -> tuple[str, dict[tuple[str, str], Any]]:
        notes.extend(shard.notes)
        parts.append(
            Dataset(
                shard.source,
                np.broadcast_to(0, len(shard)),
                cells=shard.cells,
                texts=shard.texts,
                original=shard.original,
            )
        )
        own = {name: getattr(shard, name) for name in ("positions", "labels", "ids", "predictions", "top_probability")}
        own["images"] = shard.images and shard.images.array
        if shard.images and isinstance(shard.images.source, InShards):
            own["8-bit images"] = shard.images.thumbnails
            if left and shard.images.source.shape != left[0].shape:
                raise InputError(f"{shard.source}: images differs from the first shard's in shape or type. {_REMEDY}")
            left.append(shard.images.source)
        groups = {"": own, "column ": shard.columns, "prob_": shard.outputs, "embedding ": shard.embeddings}
        return shard.source, _named(groups | {"opinion_": shard.opinions})

    whole = _concatenated(map(arrays, shards))
    own: dict[str, Any] = whole[""] | {"positions": _numbered(len(whole[""]["positions"]))}
    images: Images | None
    if left:
        images = Images(InShards.joined(left), own.pop("8-bit images"), own["positions"])
    else:
        images = array_images(own.pop("images")) if first.images else None
    own |= {"columns": whole["column "], "outputs": whole["prob_"], "embeddings": whole["embedding "]}
    own["opinions"] = whole["opinion_"]
    typed_everywhere = [name for name in first.original if all(name in part.original for part in parts)]
    return replace(
        first,
        **own,
        cells=_cells(parts, own["columns"]),
        texts=tuple(dict.fromkeys(name for part in parts for name in part.texts)),
        original={
            name: pd.concat([part.original[name] for part in parts], ignore_index=True) for name in typed_everywhere
        },
        images=images,
        source=source,
        notes=tuple(notes[:10]),
    )


def _numbered(n_rows: int) -> np.ndarray:
    """On disk, if they are many."""
    return rowwise(lambda rows: np.arange(rows.start, rows.stop), n_rows, 1)


def _cells(parts: list[Dataset], columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Where a shard has no cells for a column, its values say the same."""
    ends = np.cumsum([len(part) for part in parts])[:-1]
    return {
        name: np.concatenate(
            [
                part.cells[name] if name in part.cells else names_of(values).astype(object)
                for part, values in zip(parts, np.split(columns[name], ends), strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part.cells)
    }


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
            if like.dtype.kind == "M" and values.dtype.kind == "f" and np.isnan(values).all():
                values = np.full(len(values), "NaT", like.dtype)
            if is_text and values.dtype.kind not in "OU":
                values = names_of(values).astype(object if like.dtype == object else str)
            if values.shape[1:] != like.shape[1:] or (values.dtype.kind in "biuf") != (like.dtype.kind in "biuf"):
                raise InputError(f"{source}: {''.join(key)} differs from the first shard's in shape or type. {_REMEDY}")
            wholes.setdefault(key, GrowingArray()).add(values)
    whole: dict[str, dict[str, Any]] = defaultdict(dict)
    for (group, name), growing in wholes.items():
        whole[group][name] = growing.array()
    return whole
