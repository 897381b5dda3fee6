"""Which rows do what (docs/commands.md): training, validation and test rows out of whatever was given."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alice_viz.data.alignment import Widths, aligned
from alice_viz.data.copies import equal_rows
from alice_viz.data.holdout import HoldoutRules, certifying_rows, dealt, divide
from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.data.sampling import Sample
from alice_viz.data.split import Split, answered, has_features, numbers, take
from alice_viz.exceptions import InputError
from alice_viz.text import counted, listed

TRAINED, VALIDATED, CROSS_FITTED, UNCALIBRATED = "trained", "validated", "cross-fitted", "uncalibrated"
"""The designs: with training rows; with validation and test rows; with validation rows alone; without any label."""
FEWEST_WITHOUT_TRAINING = 20
_TURNS = ((1, 2, 0), (2, 0, 1))
"""The parts that train, tune and are scored, after the main fit's (0, 1, 2)."""
_PARTS = "Of the labelled rows of"
_CROSS_FITTING = "Every row is shown and measured, with a score from a fit that has not seen it."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    """Masks of the test rows: one more fit on ``train`` and ``tuning`` scores ``rows``, which the main fit has seen."""

    train: np.ndarray
    tuning: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Splits:
    """``certifying`` marks the validation rows that tune nothing. ``notes`` say what was held out.

    With ``shared``, the training rows are the tuning rows. ``given`` has the splits as they came.
    With a ``sample``, there are more training rows than these.
    """

    train: Split
    validation: Split
    test: Split
    certifying: np.ndarray
    given: dict[str, Split]
    notes: tuple[str, ...]
    design: str = TRAINED
    from_train: bool = False
    unseen: bool = True
    shared: bool = False
    folds: tuple[Fold, ...] = ()
    sample: Sample | None = None

    @property
    def notes_in_order(self) -> tuple[str, ...]:
        """The notes, where the score turns out to keep the model's own order."""
        kept = [note for note in self.notes if not note.startswith((_PARTS, _CROSS_FITTING))]
        return (
            *kept,
            "The score is the model's own confidence, calibrated in its order, so every validation row certifies ε.",
        )

    def mapped(self, change: Callable[[Split], Split]) -> "Splits":
        """The same rows in the same roles, with a change made to every split."""
        changed: dict[str, Any] = {role: change(getattr(self, role)) for role in ("train", "validation", "test")}
        return replace(self, **changed, given={role: change(split) for role, split in self.given.items()})


def arrange(given: dict[str, Split], rules: HoldoutRules, *, unseen: bool) -> Splits:
    """Put all classes and layers in one order, hold out the missing splits, and cut the validation rows in two.

    ``given`` has some of "train", "validation" and "test", in that order.
    """
    train, validation, test = map(given.get, ("train", "validation", "test"))
    first = next(iter(given.values()))
    for name in (rules.group, rules.time):
        if name is not None and not any(name in split.meta for split in given.values()):
            raise InputError(
                f"{first.source} has no column called {name!r}. Choose one of: {listed(first.meta, 20) or 'none'}."
            )
    validation, test = (split and aligned(split, first.classes, Widths.of(first)) for split in (validation, test))
    if first.scale:
        _require_varied_labels(first)
    if train is not None:
        return _with_training(train, validation, test, rules, given, unseen)
    if validation is not None:
        return _without_training(validation, test, rules, given)
    assert test is not None
    if (test.labels != UNLABELLED).any():
        return _without_training(test, None, rules, given)
    return _without_labels(test, rules, given)


def _with_training(
    train: Split,
    validation: Split | None,
    test: Split | None,
    rules: HoldoutRules,
    given: dict[str, Split],
    unseen: bool,
) -> Splits:
    _require_labels(train, "Training")
    notes = []
    if validation is not None:
        _require_labels(validation, "Validation")
    other = validation or test
    from_train = validation is None and (test is None or not (test.labels >= 0).any())
    if from_train:
        parts = _divided(train, (0.6, 0.2, 0.2) if test is None else (0.75, 0.25), rules)
        held = f"{len(parts[1]):,} validation" + (f" and {len(parts[2]):,} test" if test is None else "")
        notes.append(f"Held out {held} rows from {train.source}.")
        train, validation, test = parts[0], parts[1], test or parts[2]
    elif other is not None and (validation is None or test is None):
        validation, test = _divided(other, (0.5, 0.5), rules)
        notes.append(f"Divided {other.source} into {len(validation):,} validation and {len(test):,} test rows.")
    assert validation is not None and test is not None
    validation = _labelled(validation, notes)
    unseen = unseen or not from_train
    return Splits(
        train, validation, test, _certifying(validation, rules), given, tuple(notes), TRAINED, from_train, unseen
    )


def _without_training(whole: Split, test: Split | None, rules: HoldoutRules, given: dict[str, Split]) -> Splits:
    """Parts 0, 1 and 2 fit the layers, tune and certify. Outputs alone need no part 0."""
    _require_labels(whole, "Validation")
    known = whole.labels != UNLABELLED
    labelled, parts = take(whole, known), np.full(len(whole), -1)
    fits = np.zeros(len(labelled), dtype=bool)
    if has_features(whole) and len(labelled) >= FEWEST_WITHOUT_TRAINING:
        fits = (_parts if rules.time else dealt)(labelled, (1 / 3, 2 / 3), rules) == 0
    validation = take(labelled, ~fits)
    certifying = _certifying(validation, rules) if len(validation) else fits
    parts[np.flatnonzero(known)[fits]] = 0
    parts[np.flatnonzero(known)[~fits]] = 1 + certifying
    used = [0, 1, 2] if has_features(whole) else [1, 2]
    usable = (whole.labels >= 0) & answered(whole)
    if len(labelled) < FEWEST_WITHOUT_TRAINING or any((usable & (parts == part)).sum() < 2 for part in used):
        raise InputError(
            f"{whole.source}: {counted(len(labelled), 'labelled row')} cannot be divided into {len(used)} parts. Give "
            f"at least {FEWEST_WITHOUT_TRAINING} that are no copies of each other, in several groups if you name any."
        )
    sizes = [f"{(parts == part).sum():,} {('fit the layers', 'tune the score', 'certify ε')[part]}" for part in used]
    notes = [f"{_PARTS} {whole.source}, {', '.join(sizes[:-1])} and {sizes[-1]}."]
    if rules.time:
        notes.append(
            f"By {rules.time!r}, the earliest fit the layers."
            if has_features(whole)
            else "--time holds no rows out here."
        )
    folds: tuple[Fold, ...] = ()
    if test is None:
        notes.append(_CROSS_FITTING)
        folds = _folds(parts, _TURNS if has_features(whole) else [(2, 2, 1)])
    elif missing := int((~known).sum()):
        notes.append(f"Left out {counted(missing, 'validation row')} without a label.")
    return Splits(
        take(whole, parts == used[0]),
        validation,
        test or whole,
        certifying,
        given,
        tuple(notes),
        CROSS_FITTED if test is None else VALIDATED,
        shared=not has_features(whole),
        folds=folds,
    )


def _without_labels(test: Split, rules: HoldoutRules, given: dict[str, Split]) -> Splits:
    """One third shows what is usual, the second how far new rows lie from that, and the last is scored, in turns."""
    parts = dealt(test, (1 / 3, 1 / 3, 1 / 3), rules)
    if len(test) < FEWEST_WITHOUT_TRAINING or np.bincount(parts[answered(test)], minlength=3).min() < 2:
        raise InputError(
            f"{test.source}: {counted(len(test), 'row')} without labels are too few to tell which are unusual. "
            f"Give at least {FEWEST_WITHOUT_TRAINING} different ones."
        )
    train, validation = take(test, parts == 0), take(test, parts > 0)
    return Splits(train, validation, test, parts[parts > 0] == 2, given, (), UNCALIBRATED, folds=_folds(parts, _TURNS))


def _folds(parts: np.ndarray, turns: Sequence[tuple[int, int, int]]) -> tuple[Fold, ...]:
    return tuple(Fold(*(parts == part for part in turn)) for turn in turns)


def _labelled(validation: Split, notes: list[str]) -> Split:
    if ((validation.labels >= 0) & answered(validation)).sum() < 2:
        raise InputError(f"{validation.source}: too few labelled rows to validate on. Give more labelled rows.")
    if missing := int((validation.labels == UNLABELLED).sum()):
        notes.append(f"Left out {counted(missing, 'validation row')} without a label.")
    return take(validation, validation.labels != UNLABELLED)


def _certifying(validation: Split, rules: HoldoutRules) -> np.ndarray:
    certifying = certifying_rows(validation, rules)
    return certifying if ((validation.labels >= 0) & answered(validation))[~certifying].any() else ~certifying


def training_and_tuning(train: Split, validation: Split | None, rules: HoldoutRules) -> tuple[Split, Split]:
    """Where nothing is certified or tested, every validation row can tune."""
    _require_labels(train, "Training")
    if train.scale:
        _require_varied_labels(train)
    if validation is None:
        logger.warning("Without validation rows, training rows tune the scores, which are then likely too high.")
        train, validation = _divided(train, (0.75, 0.25), rules)
    _require_labels(validation, "Validation")
    return train, validation


def _parts(split: Split, shares: Sequence[float], rules: HoldoutRules) -> np.ndarray:
    try:
        return divide(split.labels, equal_rows(split), split.meta, shares, rules)
    except InputError as error:
        raise InputError(f"{split.source}: {error}") from None


def _divided(split: Split, shares: Sequence[float], rules: HoldoutRules) -> list[Split]:
    parts = _parts(split, shares, rules)
    # Rows without a label can neither train nor validate, and can still be scored.
    if len(shares) == 3 or shares[0] == shares[1]:
        parts[split.labels == UNLABELLED] = len(shares) - 1
    return [take(split, parts == part) for part in range(len(shares))]


def _require_varied_labels(split: Split) -> None:
    true = numbers(split)[1][split.labels != UNLABELLED]
    if not len(true):
        raise InputError(
            f"{split.source} has no labels, and a regressor has no confidence of its own to go by. "
            f"Give at least {FEWEST_WITHOUT_TRAINING} labelled rows that it has not seen with --validation."
        )
    if true.min() == true.max():
        raise InputError(f"{split.source}: Every label is {true[0]:g}. Name the column to predict with --target.")


def _require_labels(split: Split, role: str) -> None:
    if (split.labels >= 0).any():
        return
    if (split.labels == UNKNOWN).any():
        raise InputError(
            f"{split.source}: none of its labels ({listed(np.unique(split.label_names))}) is a class of the "
            f"model ({listed(split.classes)}). Name its outputs in order with --classes, or relabel the rows."
        )
    raise InputError(f"{split.source}: {role} rows need labels, and it has none. Add labels, or give it as test rows.")
