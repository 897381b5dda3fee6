"""Rows in groups: by class, by a regression's ranges, or by one of the user's columns."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from alice_viz.data.groups import MISSING, PREDICTED_CLASS, PREDICTED_RANGE, TRUE_CLASS, TRUE_RANGE
from alice_viz.data.image_attributes import ATTRIBUTES
from alice_viz.data.labels import UNLABELLED, names_of
from alice_viz.data.split import Split, answered
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import share_bounds

UNKNOWN_MARK = " (unknown)"
MOST_GROUPS = 24
OTHER, NO_CLASS = "(other)", "(no class)"

_CODES: WeakKeyDictionary[Split, dict[str, tuple[list[str], np.ndarray]]] = WeakKeyDictionary()
"""Sorting a million texts takes a second, and a page asks for its groups at every redrawing."""


def group_nouns(split: Split) -> tuple[str, str]:
    """What one of ``split.classes`` is called, and several."""
    return ("range", "ranges") if split.scale else ("class", "classes")


def own_groupings(split: Split) -> tuple[str, str]:
    """What grouping by the label and by the prediction are called."""
    return (TRUE_RANGE, PREDICTED_RANGE) if split.scale else (TRUE_CLASS, PREDICTED_CLASS)


def groupings(split: Split) -> list[str]:
    """What the rows can be grouped by. A column of free text or of ids cannot."""

    def usable(values: np.ndarray) -> bool:
        return values.dtype.kind != "U" or len(np.unique(values[:5000])) <= max(MOST_GROUPS, min(len(values), 5000) / 3)

    true, predicted = own_groupings(split)
    classes = [true, predicted] if (split.labels != UNLABELLED).any() else [predicted]
    own = [name for name, values in split.meta.items() if name not in classes and usable(values)]
    return classes + own + [name for name in ATTRIBUTES if split.images is not None and name not in split.meta]


def group_codes(split: Split, by: str) -> tuple[list[str], np.ndarray]:
    """The groups' names in their natural order, and each row's position among them."""
    known = _CODES.setdefault(split, {})
    if by not in known:
        names, codes = _group_codes(split, by)
        known[by] = names, codes.astype(np.int32)
    return known[by]


def _group_codes(split: Split, by: str) -> tuple[list[str], np.ndarray]:
    true, predicted = own_groupings(split)
    if by == predicted and split.answers is not None:
        return [*split.classes, NO_CLASS], np.where(answered(split), split.predictions, len(split.classes))
    if by == predicted:
        return list(split.classes), split.predictions
    if by == true:
        others, codes = np.unique(split.label_names[split.labels < 0], return_inverse=True)
        positions = split.labels.copy()
        positions[split.labels < 0] = len(split.classes) + codes
        return [
            *split.classes,
            *(name + UNKNOWN_MARK if name else "(no label)" for name in others),
        ], positions
    values = split.meta[by] if by in split.meta else split.attributes[by]
    missing = values == "" if values.dtype.kind == "U" else np.asarray(pd.isna(values))
    distinct, codes, sizes = np.unique(values[~missing], return_inverse=True, return_counts=True)
    shown = np.datetime_as_string(distinct, unit="auto") if values.dtype.kind == "M" else distinct
    if len(distinct) <= (MOST_GROUPS if values.dtype.kind == "U" else 12):
        names = names_of(shown).tolist()
    elif values.dtype.kind == "U":
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_GROUPS - 1])
        names = [*distinct[kept].tolist(), OTHER]
        codes = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
    else:
        spans = np.unique((np.cumsum(sizes) - sizes) * 5 // sizes.sum(), return_inverse=True)[1]
        ends = [
            [f"{v:.6g}" if shown.dtype.kind == "f" else str(v) for v in shown[spans == s][[0, -1]]]
            for s in np.unique(spans)
        ]
        names, codes = (
            [first if first == last else f"{first} to {last}" for first, last in ends],
            spans[codes],
        )
    positions = np.full(len(values), len(names))
    positions[~missing] = codes
    return names + ([MISSING] if missing.any() else []), positions


def present_groups(split: Split, by: str) -> list[str]:
    """The groups that have a row."""
    names, codes = group_codes(split, by)
    return [names[code] for code in np.flatnonzero(np.bincount(codes))]


def by_group(assessment: Assessment, by: str) -> pd.DataFrame:
    """Each group's coverage, and its risk among trusted rows, with their intervals."""
    names, codes = group_codes(assessment.split, by)
    counted = (
        None,
        assessment.scores,
        assessment.labelled,
        assessment.trusted,
        assessment.trusted & assessment.labelled,
        assessment.trusted & assessment.failed,
    )
    sums = np.array([np.bincount(codes, weights, len(names)) for weights in counted])
    present = np.flatnonzero(sums[0])
    rows, scores, labelled, trusted, judged, failed = sums[:, present]
    columns = {"group": [names[code] for code in present], "rows": rows.astype(int), "mean_score": scores / rows}
    for name, hits, among in (("coverage", trusted, rows), ("risk", failed, judged)):
        found = np.where(among > 0, [hits / np.maximum(among, 1), *share_bounds(hits, among)], np.nan)
        columns |= {"trusted_labelled": judged.astype(int)} if name == "risk" else {}
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))
    reasons = np.where(labelled > 0, "no labelled row is trusted", "the rows have no labels")
    return pd.DataFrame(columns | {"reason": np.where(judged > 0, "", reasons)})
