"""A scikit-learn classifier and its input in, its outputs and layers out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from alice_viz.data.checking import as_array
from alice_viz.data.labels import class_names, match
from alice_viz.data.layers import layer_index
from alice_viz.exceptions import InputError
from alice_viz.models.base import Outputs

INPUT_LAYER = "input"
FOLDED_WIDTH = 1024
_ACTIVATIONS = {
    "identity": lambda values: values,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


def estimator_pass(model: Any, data: Any, layers: Sequence[str] | None) -> Outputs:
    """Run a fitted classifier or pipeline."""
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
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".: ")
        raise InputError(f"The model failed on the data: {cause}. Give the columns that it was trained on.") from error
    if layers is not None:
        names = list(found)
        found = {name: found[name] for name in sorted(layers, key=lambda name: layer_index(names, name))}
    columns = match(as_array("predictions", predictions).ravel(), class_names(model.classes_, len(model.classes_)))[0]
    if (columns < 0).any():
        raise InputError("The model predicts a value that is not among its classes_. Check its predict.")
    scores = as_array("the output", output)
    if has_probabilities:
        return Outputs(probabilities=scores, predictions=columns, layers=found)
    return Outputs(logits=scores, predictions=columns, layers=found)


def final_estimator(model: Any) -> Any:
    """The classifier at the end of pipelines and searches."""
    return _unwrapped(model)[0]


def _unwrapped(model: Any) -> tuple[Any, list[Any]]:
    steps = []
    while hasattr(model, "best_estimator_") or hasattr(model, "steps"):
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            if len(model.steps) > 1:
                steps.append(model[:-1])
            model = model.steps[-1][1]
    return model, steps


def _folded(values: Any) -> np.ndarray:
    """Very many features, such as a vocabulary, summed with fixed random signs into fewer. Distances survive."""
    rng, width = np.random.default_rng(0), values.shape[1]
    places = (np.arange(width), rng.integers(0, FOLDED_WIDTH, width))
    return as_array(
        INPUT_LAYER,
        values @ sparse.csr_array((rng.choice([-1.0, 1.0], width), places), (width, FOLDED_WIDTH)),
    )


def _layers(model: Any, data: Any) -> dict[str, np.ndarray]:
    """The preprocessed input, and after it an MLP's hidden layers."""
    model, steps = _unwrapped(model)
    for step in steps:
        data = step.transform(data)
    try:
        values = (
            data if sparse.issparse(data) else as_array(INPUT_LAYER, data).astype(np.float64).reshape(len(data), -1)
        )
    except (TypeError, ValueError):
        return {}  # The classifier reads text or categories itself; its outputs stand in for a layer.
    # Trees take missing values. A fixed filling keeps each row independent of its batch.
    filled = values if sparse.issparse(values) else np.nan_to_num(values, posinf=0, neginf=0)
    wide = values.shape[1] > 4 * FOLDED_WIDTH
    layers = {INPUT_LAYER: _folded(filled) if wide else np.nan_to_num(as_array(INPUT_LAYER, filled))}
    if hasattr(model, "coefs_"):
        for depth, (weights, bias) in enumerate(zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True)):
            values = _ACTIVATIONS[model.activation](values @ weights + bias)
            layers[f"hidden{depth + 1}"] = values
    return layers
