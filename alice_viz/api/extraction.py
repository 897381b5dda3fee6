"""`extract`: a model's pass over some data, kept as a Split."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from alice_viz.api.arguments import class_list, layer_names
from alice_viz.data.checking import checked_columns, checked_ids
from alice_viz.data.split import Split
from alice_viz.data.tasks import REGRESSION, checked_task
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import reporting
from alice_viz.io.reading import is_path, read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.extraction import extract_split
from alice_viz.pipeline.task_choice import require_task


def extract(
    model: Any,
    data: Any,
    labels: Any = None,
    *,
    layers: str | Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
    ids: Any = None,
    meta: Mapping[str, Any] | None = None,
    device: str | None = None,
    batch_size: int = 128,
    progress: bool = True,
    task: str | None = None,
) -> Split:
    """Run a model over data once, and keep its outputs and pooled layers.

    Parameters
    ----------
    model : torch module, fitted scikit-learn estimator or pipeline, or a regressor's function
        It is left as it was found.
    data : Dataset, DataLoader, tensor, array or data frame
        What the model takes.
    labels : array-like of shape (n,), optional
        Not needed where the Dataset or DataLoader yields them.
    layers : str or sequence of str, optional
        Names from ``model.named_modules()``, or "penultimate" for the input of the last weighted module. By default,
        up to four layers spread through the network, and the penultimate one.
    classes : sequence, optional
        Names for the output's columns. By default the classifier's or the dataset's, or numbers.
    ids : array-like of shape (n,), optional
        The rows' names.
    meta : mapping of str to array-like of shape (n,), optional
        Columns to filter and group by.
    device : str, optional
        Where a network runs. By default CUDA or MPS where present.
    batch_size : int
        The rows that a network gets at once, unless a DataLoader decides that.
    progress : bool
        Whether a terminal shows a bar for a long pass.
    task : {"classification", "regression"}, optional
        By default the model tells. A function needs it, and so does a network with one output that is an amount.

    Returns
    -------
    Split
        The rows as the model saw them, for `analyze` or `Run.score`.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> alice_viz.extract(DecisionTreeClassifier().fit(X, y), X, y)
    Split(150 rows, 3 classes, layers: input)
    """
    if (ids is not None or meta) and "torch" in sys.modules:
        from alice_viz.models.torch_batches import require_order

        require_order(data)
    source = data if labels is None and is_path(data) else (data, labels)
    options = ModelOptions(device=device, batch_size=batch_size, task=checked_task(task))
    with reporting(progress):
        split = as_split(source, model, layers, classes, options)
    named = split.ids if ids is None else checked_ids(ids, len(split))
    added = checked_columns(meta, len(split))
    cells = {name: values for name, values in split.cells.items() if name not in added}
    return replace(split, ids=named, meta=split.meta | added, cells=cells)


def as_split(
    source: Any, model: Any, layers: str | Sequence[str] | None, classes: Sequence[Any] | None, options: ModelOptions
) -> Split:
    """From a Split, an array file's path, or raw input, which may be a pair (inputs, labels), and a model."""
    roles = ColumnRoles(own_outputs=False, own_model=True, task=options.task)
    rows = read_data(source, roles, native=not is_path(model))
    if isinstance(rows, Split):
        require_task([rows], options.task)
        return rows
    if model is None:
        raise InputError(
            "This is raw input, and there is no model to run on it. "
            "Pass the model too, or give a Split or the path of an array file."
        )
    loaded = load_model(model, options)
    if loaded.task == REGRESSION and classes is not None:
        raise InputError("classes does not apply to a regression: its label is a number. Leave it out.")
    return extract_split(loaded, rows, layer_names(layers), class_list(classes))
