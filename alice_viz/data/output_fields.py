"""The fields of a Split that hold the model's output and the labels, for either task."""

from typing import Any

import numpy as np

from alice_viz.data import checking, limits
from alice_viz.data.label_scale import LabelScale, fit_label_scale
from alice_viz.data.labels import class_names
from alice_viz.exceptions import InputError


def class_fields(
    probabilities: Any, logits: Any, predictions: Any, classes: Any, labels: Any, labelled: Any
) -> dict[str, Any]:
    if probabilities is None and logits is None:
        raise InputError(
            "The model's output is missing. Give 'probabilities' or 'logits', one row an input, or a regressor's "
            "'predictions' with the task regression."
        )
    logits = None if logits is None else checking.checked_logits(logits)
    probabilities = (
        checking.softmax_of(logits) if probabilities is None else checking.checked_probabilities(probabilities)
    )
    if logits is not None and logits.shape != probabilities.shape:
        raise InputError(
            f"'logits' has shape {logits.shape} and 'probabilities' {probabilities.shape}. Give only one of them."
        )
    names = class_names(classes, probabilities.shape[1])
    limits.check_texts(names, len(probabilities), "The column of predicted classes")
    codes, label_names = checking.checked_labels(labels, labelled, names, len(probabilities))
    return {
        "classes": names,
        "probabilities": probabilities,
        "logits": logits,
        "predictions": checking.checked_predictions(predictions, probabilities, names),
        "labels": codes,
        "label_names": label_names,
    }


def regression_fields(predictions: Any, labels: Any, labelled: Any) -> dict[str, Any]:
    predicted = checking.checked_predicted_values(predictions)
    true = checking.checked_true_values(labels, labelled, len(predicted))
    return in_ranges(predicted, true, fit_label_scale(predicted if np.isnan(true).all() else true))


def in_ranges(predicted: np.ndarray, true: np.ndarray, scale: LabelScale) -> dict[str, Any]:
    """A regression's labels have no names."""
    codes = scale.codes(predicted)
    return {
        "classes": scale.names,
        "probabilities": np.eye(len(scale.names), dtype=np.float32)[codes],
        "predictions": codes,
        "labels": scale.codes(true),
        "label_names": np.full(len(codes), ""),
        "predicted_values": predicted,
        "true_values": true,
        "scale": scale,
    }
