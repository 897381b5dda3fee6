"""Which columns a model reads, where it does not name them."""

from collections.abc import Sequence

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.spelling import is_prose
from alice_viz.exceptions import InputError
from alice_viz.models.encoding import as_numbers
from alice_viz.text import listed


def text_column(rows: Dataset) -> str:
    """The column that a text model reads."""
    texts = [name for name in rows.inputs if rows.columns[name].dtype == object]
    prose = [name for name in texts if is_prose(rows.columns[name])]
    for candidates in (
        list(rows.inputs),
        [name for name in texts if name.lower() in ("text", "sentence")],
        prose,
        texts,
    ):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        "The model reads one column of text, and it is not clear which. Name it with --input: "
        f"{listed(rows.inputs) or 'there is none'}."
    )


def unnamed_columns(rows: Dataset, width: int) -> tuple[str, ...]:
    """The inputs, if they make up the model's width, or else those with what was only guessed to be an id or a time."""
    vectors = tuple(name for name in rows.inputs if rows.columns[name].ndim > 1)
    for names in (rows.inputs, rows.offered, vectors):
        if sum(rows.columns[name][0].size if rows.columns[name].ndim > 1 else 1 for name in names) == width:
            return names
    raise InputError(
        f"The model reads {width} columns and does not name them, and there are {len(rows.inputs)} "
        f"({listed(rows.inputs)}). Name them in order with --input, or leave some out with --ignore."
    )


def as_matrix(rows: Dataset, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([as_numbers(name, rows.columns[name]) for name in names])
