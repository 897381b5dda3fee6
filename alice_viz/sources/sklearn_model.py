"""A scikit-learn classifier and its input in, a Split out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from alice_viz.exceptions import InputError
from alice_viz.sources.checking import as_array
from alice_viz.split import layer_index

INPUT_LAYER = "input"
_ACTIVATIONS = {
    "identity": lambda values: values,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


def sklearn_arrays(model: Any, data: Any, *, layers: Sequence[str] | None) -> dict[str, Any]:
    """The arguments of `Split.from_arrays` for a fitted classifier or pipeline."""
    if not hasattr(model, "classes_"):
        raise InputError(
            f"This {type(model).__name__} is no fitted classifier. Give a torch module, or a scikit-learn "
            "classifier after calling its fit."
        )
    has_probabilities = hasattr(model, "predict_proba")
    if not has_probabilities and not hasattr(model, "decision_function"):
        raise InputError(
            f"This {type(model).__name__} has neither predict_proba nor decision_function. "
            "Wrap it in CalibratedClassifierCV."
        )
    try:
        output = model.predict_proba(data) if has_probabilities else model.decision_function(data)
        predictions = model.predict(data)
        found = _layers(model, data)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"The model failed on the data: {str(error).splitlines()[0]} "
            "Give the columns that it was trained on."
        ) from error
    if layers is not None:
        names = list(found)
        found = {name: found[name] for name in sorted(layers, key=lambda name: layer_index(names, name))}
    return {
        "probabilities" if has_probabilities else "logits": output,
        "predictions": predictions,
        "classes": model.classes_,
        "layers": found,
    }


def _layers(model: Any, data: Any) -> dict[str, np.ndarray]:
    """The preprocessed input, and after it an MLP's hidden layers."""
    while hasattr(model, "best_estimator_") or hasattr(model, "steps"):
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            data = model[:-1].transform(data) if len(model.steps) > 1 else data
            model = model.steps[-1][1]
    try:
        values = as_array(INPUT_LAYER, data).astype(np.float64)
    except (TypeError, ValueError):
        return {}  # The classifier reads text or categories itself; its outputs stand in for a layer.
    # Trees take missing values. A fixed filling keeps each row independent of its batch.
    layers = {INPUT_LAYER: np.nan_to_num(values.reshape(len(values), -1), posinf=0, neginf=0)}
    if hasattr(model, "coefs_"):
        for depth, (weights, bias) in enumerate(zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True)):
            values = _ACTIVATIONS[model.activation](values @ weights + bias)
            layers[f"hidden{depth + 1}"] = values
    return layers
