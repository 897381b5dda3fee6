"""The lists of labels that look wrong, and of rows that belong to no class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.data.arrangement import CROSS_FITTED, TRAINED, UNCALIBRATED
from alice_viz.data.split import has_features, has_only_decisions
from alice_viz.exceptions import InputError
from alice_viz.label_noise.suspects import NO_CLASS, WRONG_LABEL, Suspects
from alice_viz.pipeline.label_check import NOT_FOR_REGRESSION
from alice_viz.store.record import Record
from alice_viz.tables.rows import row_table
from alice_viz.text import counted, listed

ALL = "all"
SPLITS, KINDS = (ALL, "train", "validation", "test"), (WRONG_LABEL, NO_CLASS)
_MANY, _FEWEST_OF_MANY = 0.15, 5
"""A share and a number of one class's labels."""


@dataclass(frozen=True, eq=False)
class SuspectList:
    """``ranked`` has a row for each entry, from the likeliest down: its position among ``parts``, and within that."""

    record: Record
    kind: str
    parts: Sequence[Suspects]
    ranked: np.ndarray

    def table(self, *, typed: bool = False) -> pd.DataFrame:
        tables = []
        for position, part in enumerate(self.parts):
            places = np.flatnonzero(self.ranked[:, 0] == position)
            own = self.ranked[places, 1]
            about = {"suggested_label": np.array(self.record.classes)[part.posterior.suggested[own]]}
            about = (about if self.kind == WRONG_LABEL else {}) | {"probability": part.probabilities(self.kind)[own]}
            first = {"split": np.full(len(own), part.role), "row": part.numbers[own]}
            tables.append(row_table(part.rows, own, about, first=first, typed=typed).set_axis(places))
        return pd.concat([table for table in tables if len(table)] or tables[-1:]).sort_index().reset_index(drop=True)

    @property
    def sentence(self) -> str:
        checked, found = sum(part.checked for part in self.parts), len(self.ranked)
        if self.kind == NO_CLASS:
            return (
                f"{counted(found, 'labelled input')} of {checked:,} {'is' if found == 1 else 'are'} unlike every "
                "class, so nothing here can say whether the label is right."
            )
        likely = sum(part.likely for part in self.parts)
        labels, more = counted(checked, "label"), found - likely
        if not likely:
            words = f"None of {labels} is clearly wrong." + f" {more:,} may be." * bool(more)
        else:
            words = f"Of {labels}, {likely:,} {'is' if likely == 1 else 'are'} probably wrong"
            words += f", and {more:,} more may be." if more else "."
        return " ".join([words, *self.limits])

    @property
    def limits(self) -> list[str]:
        """Why the list of wrong labels may mislead."""
        record, limits = self.record, list[str]()
        if self.kind == NO_CLASS:
            return limits
        counts = np.sum([part.counts for part in self.parts], axis=0)
        doubted = np.concatenate([part.rows.labels[part.listed(WRONG_LABEL)] for part in self.parts])
        doubts = np.bincount(doubted, minlength=len(counts))
        if len(many := np.flatnonzero((doubts > _MANY * counts) & (doubts >= _FEWEST_OF_MANY))):
            shares = [f"{doubts[column]:,} of the {counts[column]:,} {record.classes[column]!r}" for column in many]
            limits.append(
                f"The list has {listed(shares, 3)}. Real cases that nothing in the run can recognise look just the "
                "same, so check these before you change any."
            )
        if not all(part.posterior.credible for part in self.parts):
            limits.append(
                "The classes overlap too much, or the rows are too few, to tell how many labels are wrong. "
                "If many are, the list is too short and its probabilities too low."
            )
        if any(part.role == "train" for part in self.parts):
            if record.results.suspects is None and len(record.train) < record.results.training_counts.sum():
                limits.append(
                    f"This run was stored with {len(record.train):,} of its {record.provenance.rows['train']:,} "
                    "training rows. Analyse again to check them all."
                )
            if not has_features(record.test):
                limits.append("With outputs alone, a training label that the model has memorised does not show.")
        return limits


def suspect_list(
    record: Record, found: Sequence[Suspects], split: str = ALL, kind: str = WRONG_LABEL, most: int | None = None
) -> SuspectList:
    """With ``most``, that many of the likeliest, however unlikely they are."""
    if record.scale:
        raise InputError(f"{NOT_FOR_REGRESSION} `alice-viz regions` lists where predictions and labels disagree.")
    for option, given, choices in (("split", split, SPLITS), ("kind", kind, KINDS)):
        if not isinstance(given, str) or given not in choices:
            raise InputError(f"{option} cannot be {str(given)[:40]!r}. Choose one of: {listed(choices)}.")
    design = record.provenance.design
    if split == "train" and design != TRAINED:
        raise InputError("The run was given no training rows. Analyse again with them, or choose another split.")
    if design != UNCALIBRATED and has_only_decisions(record.test):
        raise InputError(
            "The run has only the model's decisions, so a wrong label looks just like a wrong answer. "
            "Give its probabilities or its inputs too."
        )
    # A single file without training rows is both the validation rows and the test rows.
    parts = [part for part in found if (split in (ALL, part.role) or design == CROSS_FITTED) and part.checked]
    if not parts:
        rows = "The run's rows" if split == ALL else f"The {split} rows"
        raise InputError(
            f"{rows} have no labels to check, of a class that has enough rows. Analyse with labelled rows."
        )
    chosen = [part.listed(kind, any_chance=most is not None) for part in parts]
    entries = np.column_stack([np.repeat(np.arange(len(parts)), list(map(len, chosen))), np.concatenate(chosen)])
    chances = np.concatenate([part.probabilities(kind)[own] for part, own in zip(parts, chosen, strict=True)])
    return SuspectList(record, kind, parts, entries[np.argsort(-chances, kind="stable")[:most]])
