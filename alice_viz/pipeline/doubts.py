"""Signs that the data is not what it seems, each as a sentence that names the cause."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from alice_viz.data.arrangement import TRAINED, Splits
from alice_viz.data.association import gives_away
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.data.split import Split, answered, is_right, numbers, prediction_names, scale_of, take
from alice_viz.evaluation.ranking import auroc
from alice_viz.text import counted, listed, percent

_FEWEST_ROWS, _MOST_ROWS = 20, 20_000


def split_doubts(splits: Splits) -> list[str]:
    found = [far_below_chance(split) for split in splits.given.values()]
    doubts = [doubt for doubt in found if doubt][:1]
    roles = {"training": splits.train, "validation": splits.validation, "test": splits.test}
    if splits.design != TRAINED:
        roles = splits.given
    doubts += filter(None, (unknown_labels(split, f"the {role} rows") for role, split in roles.items()))
    doubts += filter(None, map(stray_answers, splits.given.values()))
    doubts += filter(None, (stray_values(split) for split in splits.given.values() if split.scale))
    if splits.design == TRAINED and (missing := int((splits.train.labels == UNLABELLED).sum())):
        doubts.append(f"{counted(missing, 'training row')} without a label teach the probes nothing.")
    return doubts


def unknown_labels(split: Split, rows: str) -> str | None:
    unknown = _counts(split.label_names[split.labels == UNKNOWN])
    remedy = "They count as failures; empty the cells that stand for no label."
    return f"Labels among {rows} that are no class of the model: {unknown}. {remedy}" if unknown else None


def stray_answers(split: Split) -> str | None:
    if split.answers is None or answered(split).all():
        return None
    answers = _counts(np.array([repr(text[:40]) for text in split.answers[~answered(split)].tolist()]), 5)
    return f"{split.source}: Answers that are no class count as failures: {answers}. --classes names the classes."


def far_below_chance(split: Split) -> str | None:
    """A model that would be far better with its classes in another order has most likely been read in the wrong one."""
    labelled = np.flatnonzero(split.labels != UNLABELLED)
    split = take(split, labelled[:: 1 + len(labelled) // (5 * _MOST_ROWS)])
    if len(split) < _FEWEST_ROWS:
        return None
    if split.scale:
        return _worse_than_a_constant(split)
    said, truth = (pd.factorize(names, sort=True) for names in (prediction_names(split), split.label_names))
    if max(len(said[1]), len(truth[1])) > 2000:
        return None
    together = np.zeros((len(said[1]), len(truth[1])))
    np.add.at(together, (said[0], truth[0]), 1 / len(split))
    answers, labels = linear_sum_assignment(together, maximize=True)
    accuracy, best = float(is_right(split).mean()), float(together[answers, labels].sum())
    agreeing = np.outer(together.sum(axis=1), together.sum(axis=0)) * (said[1][:, None] == truth[1])
    chance = min(float(agreeing.sum()), 1.0)  # rounding can pass 1 where all rows are of one class
    is_below = accuracy < min(chance - 3.5 * np.sqrt(chance * (1 - chance) / len(split)), 0.8 * chance)
    if not is_below and (best < max(0.5, accuracy + 0.3) or len(split) < 5 * len(truth[1])):
        return _ranked_in_reverse(split)
    found = f"{split.source}: The model is right on {percent(accuracy)} of the rows"
    found += f", and the chance level is {percent(chance)}."
    pairs = [(str(said[1][answer]), str(truth[1][label])) for answer, label in zip(answers, labels, strict=True)]
    if len(pairs) > 1 and all(a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in pairs):
        return (
            f"{found} The labels seem to count from 1, and its outputs from 0: {percent(best)} would then be right. "
            "Subtract 1 from the labels, or name the outputs in order with --classes."
        )
    order = [dict(pairs).get(name, name) for name in split.classes]
    return (
        f"{found} Its classes may be in the wrong order: in the order {listed(order, 20)}, {percent(best)} would be "
        "right. If that is so, give --classes."
    )


def _worse_than_a_constant(split: Split) -> str | None:
    """A regressor that was trained on logarithms or standardised labels is often read without undoing that."""
    (predicted, true), words = numbers(split), scale_of(split).words
    own, constant = np.abs(predicted - true).mean(), np.abs(true - np.median(true)).mean()
    follows = np.ptp(predicted) > 0 and constant > 0 and pd.Series(predicted).corr(pd.Series(true), "spearman") > 0.3
    # Where most labels are 0, the median wins in this even against their true mean, which wins in the squares.
    is_a_mean = np.mean(np.square(predicted - true)) < true.var()
    if not constant or is_a_mean or own < (1 if follows else 1.5) * constant:
        return None
    found = (
        f"{split.source}: The model's mean absolute error is {words(own, 3)}, and always saying the median would give "
        f"{words(constant, 3)}. Its median prediction is {words(np.median(predicted), 3)}, and the median label "
        f"{words(np.median(true), 3)}."
    )
    if follows:
        return (
            f"{found} If it predicts in other units, logarithms or standard scores, convert its output to the label's."
        )
    return f"{found} Check that the label is what it predicts, and that the rows are in the same order."


def stray_values(split: Split) -> str | None:
    """A few labels that lie very far from all others, as a -9999 does that stands for a gap."""
    true = numbers(split)[1]
    values, counts = np.unique(true[~np.isnan(true)], return_counts=True)
    if len(values) < 4 or counts.sum() < _FEWEST_ROWS:
        return None
    for end, others in ((0, values[1:]), (-1, values[:-1])):
        value, count = float(values[end]), int(counts[end])
        is_marker = bool(re.fullmatch(r"-1|-99|-?9{3,}", f"{value:.15g}"))
        distance = np.abs(others - value).min() / np.ptp(others)
        is_far = distance > (1 if is_marker else 3 if count > 1 else 20)
        is_odd_sign = is_marker and count > 1 and value < 0 <= others[0] and _stands_apart(values)
        if count < counts.sum() / (2 if is_marker else 5) and (is_far or is_odd_sign):
            words = scale_of(split).words
            return (
                f"{split.source}: The label is {words(value, 12)} in {counted(count, 'row')}, and from "
                f"{words(others[0])} to {words(others[-1])} in all others. If that stands for a gap, empty those cells."
            )
    return None


def _stands_apart(values: np.ndarray) -> bool:
    """Whether the least value stands apart from the next ones."""
    return bool(values[1] - values[0] > 3 * np.median(np.diff(values[1:12])))


def capped_labels(split: Split) -> str | None:
    """A top value that far more rows have than those just under it."""
    scale, true = scale_of(split), numbers(split)[1]
    counts = np.unique(true[~np.isnan(true)], return_counts=True)[1]
    if scale.cap is None or len(counts) <= 10 or counts[-1] < 3 * np.median(counts[-6:-1]):
        return None
    return (
        f"{percent(counts[-1] / counts.sum())} of the labels of {split.source} are {scale.words(scale.cap, 12)}, and "
        "none is higher. If that is a cap, errors are measured against it and not against the amounts beyond."
    )


def _ranked_in_reverse(split: Split) -> str | None:
    """A rare class's probability may never reach a half, and then the decisions do not show whose it is."""
    known = take(split, (split.labels >= 0) & answered(split))
    if len(split.classes) != 2 or np.bincount(known.labels, minlength=2).min() < 10:
        return None
    found = auroc(known.probabilities[:, 1], known.labels == 1)
    if found.value + 2 * (found.high - found.value) >= 0.5:
        return None
    first, second = split.classes
    return (
        f"{split.source}: The probability of {second!r} ranks the rows far below the chance level (AUROC "
        f"{found.value:.2f}). If it is really that of {first!r}, give the order with --classes {second} {first}."
    )


def leaking_columns(rows: Dataset, labels: np.ndarray) -> str | None:
    """For a model that is about to be trained on these rows."""
    sample = slice(None, None, -(-len(rows) // _MOST_ROWS))
    columns = {name: rows.columns[name] for name in rows.inputs if rows.columns[name].ndim == 1}
    if leaks := [repr(name) for name, values in columns.items() if gives_away(values[sample], labels[sample])]:
        return (
            f"{rows.source}: The label is given away by {listed(leaks)}, so every figure will look too good. "
            "Unless that is known before the model answers, leave it out with --ignore."
        )
    return None


def _counts(names: np.ndarray, most: int = 8) -> str:
    return listed((f"{name} ({counted(count, 'row')})" for name, count in Counter(names.tolist()).most_common()), most)
