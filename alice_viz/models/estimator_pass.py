"""A scikit-learn estimator and its input in, its outputs and layers out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from alice_viz.data.checking import as_array
from alice_viz.data.labels import class_names, match
from alice_viz.data.layers import INPUT_LAYER, layer_index
from alice_viz.exceptions import InputError
from alice_viz.models.base import Outputs
from alice_viz.models.estimator_parts import known_categories, own_threshold, tree_categories, unwrapped
from alice_viz.models.predictors import Predictor

FOLDED_WIDTH = 1024
_ACTIVATIONS = {
    "identity": lambda values: values,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


def estimator_pass(model: Any, data: Any, layers: Sequence[str] | None, *, wrappers: bool = True) -> Outputs:
    """Run a fitted classifier or pipeline. ``wrappers`` says whether its layers are sought inside those."""
    has_probabilities = hasattr(model, "predict_proba")
    if not has_probabilities and not hasattr(model, "decision_function"):
        raise InputError(
            f"This {type(model).__name__} has neither predict_proba nor decision_function. "
            "Wrap it in CalibratedClassifierCV."
        )
    with _blaming_the_data():
        output = model.predict_proba(data) if has_probabilities else model.decision_function(data)
        predictions = model.predict(data)
        found = _layers(model, data, wrappers)
    found = _chosen(found, layers)
    if np.ndim(predictions) > 1 and np.shape(predictions)[1] > 1:
        raise InputError("The model gives several labels to a row. Multi-label models are not supported.")
    columns = match(as_array("predictions", predictions).ravel(), class_names(model.classes_, len(model.classes_)))[0]
    if (columns < 0).any():
        raise InputError("The model predicts a value that is not among its classes_. Check its predict.")
    scores = as_array("the output", output)
    if has_probabilities:
        outputs = Outputs(probabilities=scores, predictions=columns, layers=found)
    else:
        shape = getattr(unwrapped(model, wrappers=False)[0], "decision_function_shape", None)
        logits = _votes(scores, len(model.classes_)) if shape == "ovo" and scores.ndim > 1 else scores
        outputs = Outputs(logits=logits, predictions=columns, layers=found)
    if (threshold := own_threshold(model)) is not None:
        second = outputs.scores[:, -1] if has_probabilities else expit(outputs.scores[:, -1])
        if np.array_equal(second >= threshold - 1e-12, columns == 1):
            return replace(outputs, threshold=threshold)
    return outputs


def regressor_pass(model: Any, data: Any, layers: Sequence[str] | None) -> Outputs:
    """Run a fitted regressor or pipeline."""
    with _blaming_the_data():
        output = model.predict(data)
        if isinstance(model, Predictor) and isinstance(data, pd.DataFrame):  # how it encodes the rest is not known
            data = data.select_dtypes(["number", "bool"])
        found = {name: layer for name, layer in _layers(model, data, wrappers=True).items() if layer.size}
    values = as_array("the output", output)
    if values.dtype.kind not in "iuf" or values.ndim == 0:
        raise InputError("The model does not return numbers. A regressor returns one for each row.")
    return Outputs(values=values, layers=_chosen(found, layers))


@contextmanager
def _blaming_the_data() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".: ")
        raise InputError(
            f"The model failed on the data: {cause}. Give the columns and types that it was trained on."
        ) from error


def _chosen(found: dict[str, np.ndarray], layers: Sequence[str] | None) -> dict[str, np.ndarray]:
    if layers is None:
        return found
    names = list(found)
    return {name: found[name] for name in sorted(layers, key=lambda name: layer_index(names, name))}


def _votes(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """A score for each class from an SVC's margin for each pair, as its own "ovr" shape gives it."""
    first, second = (np.eye(n_classes)[classes] for classes in np.triu_indices(n_classes, 1))
    summed = margins @ (first - second)
    return (margins >= 0) @ first + (margins < 0) @ second + summed / (3 * (np.abs(summed) + 1))


def _folded(values: Any) -> np.ndarray:
    """Very many features, such as a vocabulary, summed with fixed random signs into fewer. Distances survive."""
    rng, width = np.random.default_rng(0), values.shape[1]
    places = (np.arange(width), rng.integers(0, FOLDED_WIDTH, width))
    return as_array(
        INPUT_LAYER,
        values @ sparse.csr_array((rng.choice([-1.0, 1.0], width), places), (width, FOLDED_WIDTH)),
    )


def _one_hot(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """With a feature for each category that the classifier reads by itself."""
    frame = frame.rename(columns=str)
    names, texts = list(frame.columns), list(frame.select_dtypes(exclude=["number", "bool"]).columns)
    known = tree_categories(model, names, texts) or known_categories(model, names)
    if not known:
        return frame
    columns = [frame[name].astype(object) == value for name in known for value in known[name]]
    return pd.concat([frame.drop(columns=list(known)), *columns], axis=1)


def _layers(model: Any, data: Any, wrappers: bool) -> dict[str, np.ndarray]:
    """The preprocessed input, and after it an MLP's hidden layers."""
    model, steps = unwrapped(model, wrappers=wrappers)
    for step in steps:
        data = step.transform(data)
    if wrappers and isinstance(data, pd.DataFrame):
        data = _one_hot(model, data)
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
