"""Reading the features of second opinions: for the splits of an analysis, and in the same way for new rows."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from alice_viz.competence.calibrated.ensemble import training_rows
from alice_viz.data.columns import find_column
from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.image_sources import ImageSource, InArray
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.layers import INPUT_LAYER
from alice_viz.data.opinions import IMAGES, MIRROR, TEXTS, TREES, OpinionSource
from alice_viz.data.split import LONGEST_STORED_TEXT, Split
from alice_viz.data.thumbnails import black_and_white, channels_last
from alice_viz.exceptions import InputError
from alice_viz.execution import progress, scratch
from alice_viz.execution.blocks import chunks, gathered, rowwise
from alice_viz.execution.cache import Memo, no_memo
from alice_viz.execution.cluster import on_cluster
from alice_viz.execution.workers import CLUSTER
from alice_viz.models.base import Model, first_line
from alice_viz.pipeline.extraction import extract_split
from alice_viz.pipeline.opinion_sources import native_columns
from alice_viz.store.record import Record

if TYPE_CHECKING:
    from alice_viz.models.encoders import Encoder

ENCODED_TRAINING_ROWS, ENCODED_FOR_A_CLASS = 6000, 100
"""An encoder reads this many training rows, or this many for each class if that is more."""
_ROWS_AT_ONCE = {IMAGES: 64, TEXTS: 1024}

_Batch = list[str] | tuple[ImageSource, int]
"""Some texts, or some images and their number."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pass:
    """A split, and what it was made of if a model has just run. ``tensors`` are the images of native input."""

    split: Split
    rows: Dataset | None = None
    model: Model | None = None
    tensors: np.ndarray | None = None


def encoded_training_rows(n_classes: int) -> int:
    return max(ENCODED_TRAINING_ROWS, ENCODED_FOR_A_CLASS * n_classes)


def with_opinions(
    passes: dict[str, Pass], sources: Sequence[OpinionSource], memo: Memo
) -> tuple[dict[str, Split], tuple[OpinionSource, ...]]:
    """Each role's split with its features, and the sources with what the first rows have settled."""
    splits = {role: each.split for role, each in passes.items()}
    labelled = [role for role, split in splits.items() if (split.labels != UNLABELLED).any()]
    if not labelled:
        if sources or any(split.opinions for split in splits.values()):
            logger.warning("The second opinion is left out: only labelled rows can tell what it is worth.")
        return {role: replace(split, opinions={}) for role, split in splits.items()}, ()
    sources = tuple(_settled(source, next(iter(passes.values()))) for source in sources)
    steps = [(source, role) for source in sources for role in passes]
    for done, (source, role) in enumerate(steps):
        split, only_trains = splits[role], role == "train" and len(labelled) > 1
        with progress.part(done / len(steps), (done + 1) / len(steps)):
            progress.report(f"Reading the {role} rows for a second opinion: {source.name}")
            values = _of_training_rows(source, passes[role], memo) if only_trains else _read(source, passes[role], memo)
        splits[role] = replace(split, opinions=split.opinions | {source.name: values})
    return splits, sources


def with_runs_opinions(record: Record, new: Pass) -> Split:
    """New rows with those of the run's second opinions that they do not bring."""
    missing = [source for source in record.provenance.second_opinions if source.name not in new.split.opinions]
    read = {}
    for source in missing:
        if source.encoder:
            progress.report(f"Reading the rows for a second opinion: {source.name}")
        read[source.name] = _read(_located(source, record), new, no_memo)
    return replace(new.split, opinions=new.split.opinions | read) if read else new.split


def _settled(source: OpinionSource, first: Pass) -> OpinionSource:
    if source.name == TREES and INPUT_LAYER not in first.split.layers:
        return replace(source, columns=tuple(n for n in first.split.inputs if first.split.meta[n].dtype.kind in "biuf"))
    if source.encoder is None or source.reads != IMAGES:
        return source
    if (tensors := _tensors(first)) is not None:
        black, white = black_and_white(tensors).tolist()
        source = replace(source, black=tuple(black), white=tuple(white))
    rows = np.arange(0, len(first.split), -(-len(first.split) // 32))
    [side] = on_cluster(_encoder_side, source, [(_images(source, first).source_of(rows), len(rows))])
    return replace(source, side=side)


def _encoder_side(source: OpinionSource, some: tuple[ImageSource, int]) -> int | None:
    images, count = some
    return _encoder(source).side_for(max(map(images.image, range(count)), key=lambda image: max(image.size)))


def _of_training_rows(source: OpinionSource, train: Pass, memo: Memo) -> np.ndarray:
    """Nothing is fitted on the mirrored training images, and more encoded rows than a sample add little."""
    split = train.split
    if source.name == MIRROR:
        width = len(split.classes) + sum(layer.shape[1] for layer in split.features.values())
        return np.broadcast_to(np.float32(np.nan), (len(split), width))
    most = encoded_training_rows(len(split.classes))
    if source.encoder is None or len(split) <= most or not (split.labels >= 0).any():
        return _read(source, train, memo)
    rows = np.sort(training_rows(split.probabilities, split.labels, most))
    found = _encoded(source, train, rows, memo)
    values = scratch.empty((len(split), found.shape[1]), np.float32)
    for part in chunks(*values.shape):
        values[part] = np.nan
    for part in chunks(*found.shape):
        values[rows[part]] = found[part]
    return values


def _read(source: OpinionSource, given: Pass, memo: Memo) -> np.ndarray:
    if source.encoder:
        return _encoded(source, given, np.arange(len(given.split)), memo)
    return _mirrored(given) if source.name == MIRROR else _as_numbers(source, given)


def _mirrored(given: Pass) -> np.ndarray:
    split, rows, model = given.split, given.rows, given.model
    if rows is None or model is None or rows.is_log:
        raise InputError(
            f"{split.source} holds only the model's outputs, and the second opinion runs the model on each mirrored "
            "image. Give the images, and the model if the run does not hold it."
        )
    if rows.images:
        rows = replace(rows, images=rows.images.mirrored())
    elif given.tensors is not None:
        from alice_viz.models.torch_batches import require_order

        require_order(rows.native)
        rows = replace(rows, mirrored=True)
    else:
        raise _no_images(MIRROR, split)
    again = extract_split(model, rows, list(split.layers), split.classes)
    if len(again) != len(split) or (again.labels != split.labels).any():
        raise InputError(f"{split.source} yields other rows when it is read again. Give a Dataset, or a fixed order.")
    parts = [again.probabilities, *again.features.values()]
    width = sum(part.shape[1] for part in parts)
    return rowwise(lambda rows: np.hstack([part[rows] for part in parts], dtype=np.float32), len(again), width)


def _as_numbers(source: OpinionSource, given: Pass) -> np.ndarray:
    """A gap lies below every value, where a tree can split it off."""
    split = given.split
    if source.columns:
        values = np.column_stack(_columns(source, given))
    elif INPUT_LAYER in split.layers:
        return split.layers[INPUT_LAYER]
    elif given.rows is not None and getattr(native := given.rows.native, "ndim", None) == 2:
        values = np.asarray(native)
    else:
        raise InputError(
            f"{split.source} has no images, texts or columns of numbers for a second opinion to read. Leave it out, "
            "or give features of your own as opinion_<name> in an array file."
        )
    return np.nan_to_num(pd.DataFrame(values).apply(pd.to_numeric, errors="coerce").to_numpy(float), nan=-1e300)


def _encoded(source: OpinionSource, given: Pass, rows: np.ndarray, memo: Memo) -> np.ndarray:
    """A cluster's workers use no cache, as only they see the images."""
    size = _ROWS_AT_ONCE[source.reads]
    parts = progress.tracked(np.split(rows, range(size, len(rows), size)), "Second opinion", "batch")
    batches: Iterable[Any]
    if source.reads == IMAGES:
        images = _images(source, given)
        batches = ((images.source_of(part), len(part)) for part in parts)
    else:
        columns = _columns(source, given)
        batches = ([_text(columns, row) for row in part] for part in parts)
    found = scratch.GrowingArray()
    shared = (source, given.split.source, no_memo if CLUSTER.get() else memo)
    for features in on_cluster(_encoder_pass, shared, batches):
        found.add(features)
    return found.array()


def _encoder_pass(shared: tuple[OpinionSource, str, Memo], batch: _Batch) -> np.ndarray:
    source, name, memo = shared
    encoder = _encoder(source)
    inputs: list[Any] = (
        batch
        if isinstance(batch, list)
        else [np.asarray(batch[0].image(row).convert("RGB")) for row in range(batch[1])]
    )

    def features(weights: str | None, side: int | None, inputs: list[Any]) -> np.ndarray:
        """The arguments are all that the cache knows of it."""
        if source.reads == TEXTS:
            return encoder.of_texts(inputs)
        return encoder.of_images([Image.fromarray(pixels) for pixels in inputs], side)

    try:
        return memo(features, source.digest, source.side, inputs)
    except (RuntimeError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"The second opinion hf:{source.name} failed on {name} ({first_line(error)}). "
            f"Give a plain encoder of {source.reads}, or auto."
        ) from error


def _images(source: OpinionSource, given: Pass) -> Images:
    tensors, thumbnails = _tensors(given), given.split.images
    if tensors is not None:
        levels = np.array([source.black, source.white]) if source.black else black_and_white(tensors)
        return Images(InArray(tensors, levels), tensors[:, :0], np.arange(len(tensors)))
    if given.rows is not None and given.rows.images:
        return given.rows.images
    if thumbnails is None:
        raise _no_images(source.name, given.split)
    return Images(InArray(thumbnails), thumbnails, np.arange(len(thumbnails)))


def _tensors(given: Pass) -> np.ndarray | None:
    """The images, where they are numbers on the model's own scale."""
    images = None if given.rows is None else given.rows.images
    if images and images.array is not None and images.array.dtype != np.uint8:
        return gathered(images.array, images.positions)
    return None if given.tensors is None else channels_last(given.tensors)


def _text(columns: list[np.ndarray], row: int) -> str:
    """As far as a run keeps it, so that stored rows and new ones are read alike."""
    return "\n".join("" if pd.isna(values[row]) else str(values[row])[:LONGEST_STORED_TEXT] for values in columns)


def _columns(source: OpinionSource, given: Pass) -> list[np.ndarray]:
    split = given.split
    columns = split.meta | native_columns(None if given.rows is None else given.rows.native)
    lone = [*split.inputs, ""][:1] if len(source.columns) == 1 and len(split.inputs) < 2 else []
    names = [name if name in columns else find_column(columns, [name]) for name in source.columns]
    if None in names and not (lone and lone[0] in columns):
        raise InputError(
            f"{split.source} has no column called {source.columns[names.index(None)] or 'text'!r}, which the "
            f"second opinion ({source.name}) reads. Add it."
        )
    return [columns[lone[0] if name is None else name] for name in names]


def _no_images(name: str, split: Split) -> InputError:
    return InputError(
        f"{split.source} has no images for the second opinion ({name}) to read. Give them: as files, as 'images' in "
        "an array file, or as tensors of one size, channels × height × width. A table's rows go in as a pair (X, y)."
    )


def _located(source: OpinionSource, record: Record) -> OpinionSource:
    """An encoder's folder may have moved with the run."""
    if source.encoder is None or source.revision or Path(source.encoder).is_dir():
        return source
    if record.path and (beside := record.path.resolve().parent / source.name).is_dir():
        return replace(source, encoder=str(beside))
    raise InputError(
        f"The run's second opinion is the encoder in {source.encoder}, and there is no such folder. "
        f"Put it there, or beside the run's folder under the name {source.name!r}."
    )


def _encoder(source: OpinionSource) -> "Encoder":
    from alice_viz.models.encoders import load_encoder

    try:
        encoder = load_encoder(str(source.encoder), texts=source.reads == TEXTS, revision=source.revision)
    except InputError as error:
        raise InputError(f"The second opinion hf:{source.name}: {error}") from None
    if encoder.digest != source.digest:
        raise InputError(
            f"The second opinion hf:{source.name} has other weights than when the run was made. "
            "Put those back, or analyse again."
        )
    return encoder
