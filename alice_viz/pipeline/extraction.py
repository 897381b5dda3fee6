"""The one entrance from any model and data to a Split."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.labels import class_names, match
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.io.array_file import read_array_file
from alice_viz.models.estimator_pass import sklearn_arrays

_LEARNT_IN_PRIVATE = ("_predictors", "_Booster", "_fit_X", "_y", "_tfidf")


def extract(
    model: Any,
    data: Any,
    labels: Any = None,
    *,
    layers: Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
    ids: Any = None,
    meta: Mapping[str, Any] | None = None,
    device: str | None = None,
    batch_size: int = 128,
    progress: bool = True,
) -> Split:
    """Run a model over data once, and keep its outputs and pooled layers.

    Parameters
    ----------
    model : a torch module, or a fitted scikit-learn classifier or pipeline. It is left as it was found.
    data : a Dataset, DataLoader, tensor or array for a network; an array or data frame for scikit-learn.
    labels : n labels, unless the Dataset or DataLoader yields them.
    layers : names from ``model.named_modules()``, or "penultimate" for the input of the last weighted
        module. By default, up to four layers spread through the network, and the penultimate one.
    classes : names for the output's columns. By default the classifier's or the dataset's, or numbers.
    ids, meta : n row names, and named columns of n values to filter and group by.
    device : by default CUDA or MPS where present.
    """
    layers = [layers] if isinstance(layers, str) else layers
    if is_network(model):
        from alice_viz.models.torch_pass import torch_arrays

        arrays = torch_arrays(model, data, layers=layers, device=device, batch_size=batch_size, progress=progress)
        width = arrays["logits" if "logits" in arrays else "probabilities"].shape[-1]
        named = getattr(getattr(data, "dataset", data), "classes", None)
        if classes is None and named is not None and len(named) == width:
            # A dataset's integer targets are positions in its list of names, whatever those look like.
            classes = named
            if arrays["labels"] is not None and arrays["labels"].dtype.kind in "iu":
                arrays["labels"] = [named[i] if 0 <= i < width else i for i in arrays["labels"].ravel()]
        arrays["classes"] = classes
    else:
        arrays = sklearn_arrays(model, data, layers=layers)
        if classes is not None:
            arrays["predictions"] = np.array(classes)[
                match(arrays["predictions"], class_names(model.classes_, len(classes)))[0]
            ]
            arrays["classes"] = classes
    if labels is not None:
        arrays["labels"] = labels
    return Split.from_arrays(**arrays, ids=ids, meta=meta)


def as_split(data: Any, model: Any = None, **options: Any) -> Split:
    """A Split from a Split, an array file's path, or a model with data or a pair (data, labels)."""
    if isinstance(data, Split):
        return data
    if isinstance(data, tuple) and isinstance(data[0], Split | str | os.PathLike) and model is None:
        raise InputError("A Split or an array file carries its own labels. Leave the separate labels out.")
    if isinstance(data, str | os.PathLike):
        return read_array_file(Path(data))
    if model is None:
        raise InputError(
            f"A {type(data).__name__} is raw input, and there is no model to run on it. "
            "Pass the model too, or give a Split or the path of an array file."
        )
    return extract(model, *(data if isinstance(data, tuple) and len(data) == 2 else (data,)), **options)


def model_digest(model: Any) -> str:
    """A digest of what the model has learnt."""
    if is_network(model):
        from alice_viz.models.torch_pass import torch_digest

        return torch_digest(model)
    return digest(_learnt(model, depth=20))


def _learnt(value: Any, depth: int) -> Any:
    """The numbers and text that an estimator holds, in a form that is equal in every process."""
    if isinstance(value, np.ndarray) and value.dtype.names:  # padding between fields is arbitrary
        return [value[name] for name in value.dtype.names]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value
    if hasattr(value, "save_raw"):  # XGBoost's and LightGBM's trees live outside Python
        return value.get_dump()
    if hasattr(value, "model_to_string"):
        return value.model_to_string().partition("end of trees")[0]
    if isinstance(value, bytes | bytearray | str | int | float | np.generic):
        return str(value)
    if depth == 0 or value is None or callable(value):
        return None
    if isinstance(value, Mapping):
        # Estimators cache things and note their library's version under names with a leading underscore.
        keys = [key for key in value if key in _LEARNT_IN_PRIVATE or not str(key).startswith("_")]
        return {str(key): _learnt(value[key], depth - 1) for key in sorted(keys, key=str)}
    if isinstance(value, list | tuple | np.ndarray):
        return [_learnt(item, depth - 1) for item in value]
    try:
        return _learnt(value.__getstate__(), depth - 1)
    except TypeError:
        return None


def is_network(model: Any) -> bool:
    # Whoever holds a torch module has imported torch, so nobody else pays for the import.
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
