"""Labels and outputs of the tasks that are not supported, each refused by its name."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from alice_viz.data.columns import find_column
from alice_viz.exceptions import InputError
from alice_viz.io.table import Table
from alice_viz.text import listed

SEVERAL_OUTPUTS = "Regression with several outputs is not supported. Analyse one output at a time."
MULTI_LABEL = "Multi-label classification is not supported. Analyse one label at a time, as yes or no."
DETECTION = "Detection is not supported. Give a model with one class or one number for each input."
BOX_KEYS = frozenset({"box", "boxes", "bbox", "bboxes", "pred_boxes", "xmin", "x_min"})


def refuse_several_targets(names: Sequence[Any]) -> None:
    raise InputError(
        f"--target names several columns ({listed(map(str, names))}), and neither several outputs nor multi-label "
        "classification is supported. Analyse one at a time."
    )


def refuse_joined_targets(table: Table, target: str) -> None:
    """As in --target width,height."""
    names = target.split(",")
    if not find_column(table.columns, [target]) and all(find_column(table.columns, [name]) for name in names):
        refuse_several_targets(names)


def is_one_hot(labels: np.ndarray) -> bool:
    return labels.ndim == 2 and bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())


def refuse_several_labels(labels: np.ndarray) -> None:
    """An array with more than one label to a row."""
    if labels.ndim > 1 and labels.size > len(labels):
        why = MULTI_LABEL if np.isin(labels, (0, 1)).all() else SEVERAL_OUTPUTS
        raise InputError(f"The labels have shape {labels.shape}. {why}")


def refuse_lists(table: Table, name: str) -> None:
    """A column of labels or predictions whose cells hold several. One-hot lists stand for one class."""
    cells = [_decoded(cell) for cell in table.head(200).text(name) if cell]
    if not cells or not all(isinstance(cell, list | dict) for cell in cells):
        return
    items = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
    if any(isinstance(item, list) or (isinstance(item, dict) and BOX_KEYS & item.keys()) for item in items):
        raise InputError(f"Column {name!r} holds boxes. {DETECTION}")
    lists = [cell for cell in cells if isinstance(cell, list)]
    is_even, is_binary = len(set(map(len, lists))) == 1, all(item in (0, 1) for item in items)
    if max(map(len, lists), default=0) < 2 or (is_even and is_binary and all(sum(cell) == 1 for cell in lists)):
        return
    if is_even and not is_binary and all(isinstance(item, int | float) for item in items):
        raise InputError(f"Column {name!r} holds {len(lists[0])} numbers in each row. {SEVERAL_OUTPUTS}")
    raise InputError(f"Column {name!r} holds lists of labels. {MULTI_LABEL}")


def _decoded(cell: str) -> Any:
    """A list or a dictionary, as JSON or as Python prints it."""
    try:
        return json.loads(cell.replace("'", '"')) if cell.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None
