"""The forms that one input may take in `Run.explain`."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from alice_viz.api.new_data import NewData
from alice_viz.competence.settings import Settings
from alice_viz.exceptions import InputError
from alice_viz.io.frames import is_table
from alice_viz.io.images import IMAGE_ENDINGS
from alice_viz.io.reading import inputs_and_labels, is_path
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows


def one_row(new: NewData, row: Any, settings: Settings) -> RunRows:
    """A test row by its number or id, or a single new input."""
    if (number := _test_row(new.record, row)) is not None:
        return new.assessed(None, settings).take(np.array([number]))
    if isinstance(row, Image.Image) or (is_path(row) and Path(row).suffix.lower() in IMAGE_ENDINGS and _exists(row)):
        return _image(new, row, settings)
    if isinstance(row, str) and not _exists(row):
        reads_texts = new.record.test.is_text or (not new.record.test.inputs and (new.held or new.model))
        if not reads_texts or new.record.test.images is not None or re.fullmatch(r"\S*\d\S*", row):
            raise _no_such_row(new.record, row, " A text that looks like an id goes in a list." * bool(reads_texts))
        row = [row]
    found = new.assessed(_as_batch(new.record, row), settings)
    if len(found.assessment) != 1:
        raise InputError(f"These are {len(found.assessment):,} rows. Give one to explain, or all to score().")
    return found


def _exists(path: Any) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (a long text is no valid path)


def _test_row(record: Record, row: Any) -> int | None:
    test = record.test
    if isinstance(row, str) and test.ids is not None and (named := np.flatnonzero(test.ids == row)).size:
        return int(named[0])
    if row is not None and not isinstance(row, int | float | np.number):
        return None
    if row is None or not 0 <= row < len(test) or row != int(row):  # a frame's iterrows makes a float of a number
        raise _no_such_row(record, row)
    return int(row)


def _no_such_row(record: Record, row: Any, more: str = "") -> InputError:
    for role, split in (("training", record.train), ("validation", record.validation)):
        if isinstance(row, str) and split.ids is not None and row in split.ids:
            return InputError(f"{row!r} is a {role} row, and only test rows are kept to explain. Give its input.")
    return InputError(
        f"There is no test row {row!r}. Give a number from 0 to {len(record.test) - 1:,}, as in the column 'row' of "
        f"score(){', an id as text' * (record.test.ids is not None)}, or a new input.{more}"
    )


def _image(new: NewData, image: Any, settings: Settings) -> RunRows:
    """It is read as the run's own image files were."""
    if new.record.provenance.model and "preprocessing" not in new.record.provenance.model:
        raise InputError(
            "The run was made from tensors or arrays, so it does not know how to prepare an image. "
            "Apply your own transform, and give the result."
        )
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(image, Image.Image):
            image.save(Path(folder) / "input.tiff")
        else:
            shutil.copy(image, folder)
        return new.assessed(folder, settings)


def _as_batch(record: Record, row: Any) -> Any:
    """One image or one row of numbers lacks the first axis, and so does its label."""
    inputs, label = inputs_and_labels(row)
    if isinstance(inputs, list) and len(inputs) > 1 and all(isinstance(value, int | float) for value in inputs):
        inputs = np.array(inputs)
    if is_table(inputs) or not hasattr(inputs, "ndim"):
        return row
    if inputs.ndim == 1 or (inputs.ndim <= 3 and record.test.images is not None):
        inputs = inputs[None]
    return inputs if label is None else (inputs, np.ravel(label))
