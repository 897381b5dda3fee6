"""A prediction log as a model, and which of its other columns belong in the score."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.data.arrangement import Splits
from alice_viz.data.association import explained_share, gives_away, is_measurement
from alice_viz.data.columns import find_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.decisions import decided_at
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.layers import INPUT_LAYER
from alice_viz.data.opinions import TREES
from alice_viz.data.schema import TEXT
from alice_viz.data.split import Split, answered, is_right, residuals, take
from alice_viz.data.tasks import REGRESSION
from alice_viz.evaluation.ranking import auroc
from alice_viz.exceptions import InputError
from alice_viz.io.reading import shown_task
from alice_viz.io.recognition import is_continuous
from alice_viz.models.encoding import feature_names, learn_encoding
from alice_viz.models.log_classes import log_classes
from alice_viz.models.own_outputs import Log, OwnOutputs, OwnValues
from alice_viz.pipeline.extraction import extract_split
from alice_viz.pipeline.leaks import outcome_leaks
from alice_viz.text import listed

_SIGNIFICANT = 1e-3


def log_model(rows: Dataset, named: Sequence[Any] | None, task: str | None = None) -> tuple[Log, list[str]]:
    """Also returns what the user should be warned of."""
    if not rows.is_log:
        remedy = (
            "Give --model, such as fit:cnn"
            if rows.images
            else "Name its column with --prediction, or give --model, such as fit:forest"
            if task == REGRESSION or (task is None and is_continuous(rows.labels))
            else "Name its columns with --probabilities or --prediction, add prob_<class> columns, or give --model, "
            "such as fit:forest"
        )
        if rows.target and find_column(rows.columns, ["score", "confidence"]):
            remedy += f". If {rows.target!r} is the model's answer and not the truth, name it with --prediction"
        raise InputError(f"{rows.source}: The model's output is missing. {remedy}.")
    if shown_task(rows) == REGRESSION:
        return OwnValues.of(learn_encoding(rows)), []
    classes = log_classes(rows, named, task)
    doubts = list(classes.doubts)
    if not rows.outputs and rows.top_probability is None:
        doubts.append(
            f"{rows.source}: It has decisions and no probabilities, so the score can only go by the predicted class "
            "and the other columns. Name them with --probabilities or --top-probability."
        )
    return OwnOutputs.of(learn_encoding(rows), classes.names, classes.outputs, classes.decisions), doubts


def without_idle_columns(model: Log, rows: Dataset, splits: Splits) -> tuple[Log, Callable[[Split], Split], list[str]]:
    """Leave out the inputs that give the outcome away, or have nothing to do with it.

    Returns the model, the same change to a Split, and warnings. Only the training rows decide, and a column that
    `--input` names always stays.
    """
    assert rows.schema is not None
    guessed = {column.name for column in rows.schema.columns if column.guessed and column.type != TEXT}
    train = take(splits.train, answered(splits.train))
    known = take(train, train.labels != UNLABELLED)
    if train.scale:
        leaks = outcome_leaks(known)
    else:
        leaks = [name for name in train.inputs if len(known) and _gives_outcome_away(known, name)]
    idle = [name for name in train.inputs if name in guessed and (name in leaks or _is_idle(train, known, name))]
    doubts = [
        f"{rows.source}: Column {name!r} gives the label or the outcome away, so "
        + ("it is left out of the score." if name in idle else "the score will look too good. Leave it out of --input.")
        for name in leaks
    ]
    kept = np.array([column["name"] not in idle for column in model.encoding for _ in feature_names([column])], bool)

    def narrowed(split: Split) -> Split:
        layers = dict(split.layers)
        if INPUT_LAYER in layers and not kept.all():
            layers[INPUT_LAYER] = layers[INPUT_LAYER][:, kept]
        layers = {name: values for name, values in layers.items() if values.size}
        opinions = {name: values for name, values in split.opinions.items() if name != TREES}
        opinions |= {TREES: layers[INPUT_LAYER]} if TREES in split.opinions and INPUT_LAYER in layers else {}
        inputs = tuple(name for name in split.inputs if name not in idle)
        return replace(split, layers=layers, opinions=opinions, inputs=inputs)

    return model.reading([column for column in model.encoding if column["name"] not in idle]), narrowed, doubts


def _gives_outcome_away(known: Split, name: str) -> bool:
    """Beside a model that is nearly always right, its own inputs may well decide the label."""
    values, right = known.meta[name], is_right(known)
    if gives_away(values, known.labels):
        return bool(right.mean() < 0.99) or not is_measurement(values)
    if is_measurement(values) and 10 <= right.sum() <= len(right) - 10:  # such as each row's loss
        own, theirs = (auroc(np.nan_to_num(scores.astype(float)), right).value for scores in (values, known.confidence))
        if min(own, 1 - own) < min(0.03, (1 - theirs) / 4):
            return True
    return gives_away(values, right)


def _is_idle(train: Split, known: Split, name: str) -> bool:
    """A category that goes with neither the outputs nor the labels, such as the server that answered."""
    if is_measurement(train.meta[name]):
        return False
    tests = [(train, train.predictions)] + ([] if train.scale else [(train, _quarters(train.confidence))])
    if len(known) and train.scale:
        misses = residuals(known)
        tests += [(known, known.labels), (known, _quarters(misses)), (known, _quarters(np.abs(misses)))]
    elif len(known):
        tests += [(known, known.labels), (known, is_right(known))]
    return all(explained_share(rows.meta[name], classes)[1] > _SIGNIFICANT for rows, classes in tests)


def _quarters(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)


def telling_columns(rows: Dataset, outputs: Split) -> str | None:
    """A warning of the inputs that a regression's analysis will find to give the outcome away."""
    columns = {name: rows.columns[name] for name in rows.inputs if rows.columns[name].ndim == 1}
    known = take(replace(outputs, meta=columns, inputs=tuple(columns)), outputs.labels != UNLABELLED)
    if leaks := outcome_leaks(known):
        return (
            f"The label or the error is given away by {listed(map(repr, leaks))}. "
            "Such a column is left out of the score, unless --input names it."
        )
    return None


def log_split(
    rows: Dataset, named: Sequence[Any] | None, threshold: float | None, task: str | None = None
) -> tuple[Split, list[str]]:
    """A log's outputs and labels alone, and the warnings, to tell what it holds before any work is done."""
    bare = replace(rows, columns={}, inputs=(), embeddings={}, images=None)
    model, doubts = log_model(bare, named, task)
    split = extract_split(model, bare, None, model.classes)
    return split if threshold is None else decided_at(split, threshold), doubts
