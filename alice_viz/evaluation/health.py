"""Checks on whether a run's figures can be believed. "Could not check" is not "passed"."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from alice_viz.data.copies import copies
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import Split, is_right, residuals
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import ece, ece_by_chance
from alice_viz.evaluation.ranking import auroc, auroc_difference
from alice_viz.evaluation.risk_control import fewest_rows
from alice_viz.text import counted, percent

PASSED, FAILED, UNCHECKED = "passed", "failed", "could not check"
GOOD_ECE = 0.03
_FEWEST_OF_EACH = 10
_ENOUGH, _NO_REPEATS = "Enough validation rows", "No rows repeated across splits"
_NEW = "Validation rows are new to the model"


@dataclass(frozen=True)
class Check:
    """``detail`` gives what was measured and, for a failure, the remedy."""

    name: str
    status: str
    detail: str


def enough_validation_rows(tuning: int, certifying: int) -> Check:
    """Enough to certify a 2% risk at 90% confidence with room for a few errors. No row is kept for tuning if 0."""
    name, needed = _ENOUGH, 2 * fewest_rows(0.02, 0.1)
    found = f"{counted(tuning, 'row')} tune the score and {certifying:,} certify the threshold."
    if not tuning:
        found = f"The score keeps the model's own order, so all {certifying:,} rows certify the threshold."
    if min(tuning or certifying, certifying) >= needed:
        return Check(name, PASSED, found)
    return Check(name, FAILED, f"{found} Label at least {2 * needed:,} validation rows for a risk as low as 2%.")


def without_labels() -> list[Check]:
    return [Check(name, UNCHECKED, "It takes labelled validation rows.") for name in (_ENOUGH, _NO_REPEATS, _NEW)]


def no_repeated_rows(keys: Mapping[str, np.ndarray | None]) -> Check:
    """``keys`` has a digest of every row of each split, or None where the inputs are not known."""
    known = {role: rows for role, rows in keys.items() if rows is not None}
    if len(known) < len(keys):
        return Check(
            _NO_REPEATS, UNCHECKED, "The run has nothing that tells inputs apart, and equal outputs prove nothing."
        )
    if len(known) == 1:
        [rows] = known.values()
        repeated = len(rows) - len(np.unique(copies(rows)))
        words = (
            f"{counted(repeated, 'row')} repeat another, and each stays with its copies."
            if repeated
            else "No input occurs twice."
        )
        return Check(_NO_REPEATS, PASSED, words)
    found = [
        f"{count:,} of {len(known[role]):,} {role} rows are also {other} rows"
        for other, role in combinations(known, 2)
        if (count := int(np.isin(known[role], known[other]).sum()))
    ]
    if not found:
        return Check(_NO_REPEATS, PASSED, "No input occurs in two splits.")
    return Check(_NO_REPEATS, FAILED, f"{'; '.join(found)}. Copies make every figure look better: remove them.")


def taken_as_new(rows: Split) -> Check:
    """With a single file there is nothing to compare the model's accuracy with."""
    known = rows.labels != UNLABELLED
    if rows.scale:
        found = f"The mean absolute error is {rows.scale.words(np.abs(residuals(rows)[known]).mean(), 3)}."
    else:
        found = f"Accuracy is {percent(is_right(rows)[known].mean())}."
    return Check(_NEW, UNCHECKED, f"{found} There are no training rows to compare with, so they are taken to be new.")


def validation_is_new(
    train: Split | None, validation: Split, test: Split, *, unseen: bool, test_shifted: bool
) -> Check:
    """A model does better on rows that it was trained on, so compare its losses across the splits."""
    name = _NEW
    remedy = "Validate on rows that the model has never seen."
    if not unseen:
        return Check(
            name,
            FAILED,
            f"They were held out from the training file. {remedy} If it has not, state --unseen.",
        )
    right = [np.empty(0) if split is None else _is_exact(split) for split in (train, validation, test)]
    roles = zip(("training", "validation", "test"), (train, validation, test), right, strict=True)
    each = ", ".join(f"{_performance(split)} on {role}" for role, split, own in roles if split and len(own))
    found = f"{'The mean absolute error' if validation.scale else 'Accuracy'} is {each} rows."
    if len(right[1]) < 30:
        return Check(name, UNCHECKED, f"{found} Under 30 validation rows are too few to tell.")
    worse_than_train = train is not None and _excess_loss(validation, train) > 2
    has_test = len(right[2]) >= 30
    if has_test and _excess_loss(test, validation) > 3 and not (worse_than_train and test_shifted):
        if test_shifted and right[1].mean() < 0.99:
            return Check(name, UNCHECKED, f"{found} The test rows have shifted, so they are no yardstick.")
        return Check(name, FAILED, f"{found} The model does clearly better on validation than on test rows. {remedy}")
    if worse_than_train:
        return Check(name, PASSED, f"{found} It does worse on them than on its training rows, as on new rows.")
    if train is None and (right[1].mean() >= 0.995 or not has_test):
        return taken_as_new(validation)
    if right[1].mean() >= 0.995 and not has_test:
        return Check(name, FAILED, f"{found} It is as near to perfect on them as on its training rows. {remedy}")
    if right[1].mean() >= 0.995 or not has_test:
        return Check(name, UNCHECKED, f"{found} It does as well on them as on its training rows, seen or not.")
    return Check(name, PASSED, f"{found} It does no better on them than on the test rows.")


def _is_exact(split: Split) -> np.ndarray:
    """Of the rows with a label that the model knows."""
    right = np.abs(residuals(split)) < 1e-6 * split.scale.spread if split.scale else is_right(split)
    return right[split.labels >= 0]


def _performance(split: Split) -> str:
    if split.scale:
        return split.scale.words(np.nanmean(np.abs(residuals(split))), 3)
    return percent(_is_exact(split).mean())


def _losses(split: Split, rows: np.ndarray) -> np.ndarray:
    """A regression's is the root of the error, which a few wild labels do not decide."""
    if split.scale:
        return np.sqrt(np.abs(residuals(split)[rows]) / split.scale.spread)
    return -np.log(np.maximum(split.probabilities[rows, split.labels[rows]], 1e-3))


def _excess_loss(first: Split, second: Split) -> float:
    """By how many standard errors the loss is higher on the first, with both at the first's class mix."""
    n_classes, moments = len(first.classes), []
    counts = [np.bincount(split.labels[split.labels >= 0], minlength=n_classes) for split in (first, second)]
    mix = counts[0] * (counts[1] > 0)
    if not mix.any():
        return 0.0
    for split, count in zip((first, second), counts, strict=True):
        rows = np.flatnonzero(split.labels >= 0)
        losses = _losses(split, rows)
        weights = (mix / np.maximum(count, 1))[split.labels[rows]] / mix.sum()
        mean = weights @ losses
        moments.append((mean, np.square(weights * (losses - mean)).sum()))
    return float((moments[0][0] - moments[1][0]) / np.sqrt(moments[0][1] + moments[1][1] + 1e-12))


def beats_softmax(held_out: Assessment, role: str, conformal: np.ndarray | None = None) -> Check:
    """Failed where the score ranks worse than the model's own confidence, by more than noise.

    A regressor has none, and its ``conformal`` scores stand in.
    """
    rival = "softmax" if conformal is None else "the conformal baseline"
    name, known = f"The score ranks at least as well as {rival}", held_out.outcomes
    if min(known.competent.sum(), (~known.competent).sum()) < _FEWEST_OF_EACH:
        return Check(name, UNCHECKED, f"It takes {_FEWEST_OF_EACH} competent and {_FEWEST_OF_EACH} failed {role} rows.")
    softmax = (held_out.softmax_scores() if conformal is None else conformal)[held_out.labelled]
    difference, error = auroc_difference(known.scores, softmax, known.competent)
    theirs = auroc(softmax, known.competent).value
    found = f"AUROC is {theirs + difference:.3f} against {rival}'s {theirs:.3f} on {len(softmax):,} {role} rows."
    if difference < -max(2 * error, 0.002):
        return Check(name, FAILED, f"{found} Try the calibrated method on all layers, or use {rival} here.")
    if difference < -0.01:
        return Check(name, UNCHECKED, f"{found} These rows are too few to say whether that gap is real.")
    return Check(name, PASSED, found)


def is_calibrated(held_out: Assessment, role: str) -> Check:
    """Failed where the calibration error is both notable and more than chance would give."""
    name, known = "The score is calibrated", held_out.outcomes
    if len(known.scores) < 30:
        return Check(name, UNCHECKED, f"It takes at least 30 labelled {role} rows.")
    error, chance = ece(known.scores, known.competent).value, ece_by_chance(known.scores)
    found = f"ECE is {error:.3f} on {len(known.scores):,} {role} rows; chance alone gives up to {chance:.3f}."
    if error > max(GOOD_ECE, chance):
        return Check(name, FAILED, f"{found} Do not read scores as probabilities here; certify a threshold instead.")
    if error > 2 * GOOD_ECE:
        return Check(name, UNCHECKED, f"{found} These rows are too few to tell.")
    return Check(name, PASSED, found)
