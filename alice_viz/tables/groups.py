"""Rows in groups: by class, or by one of the user's columns."""

import numpy as np
import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.sources.labels import names_of
from alice_viz.split import Split

TRUE_CLASS, PREDICTED_CLASS = "True class", "Predicted class"
MOST_GROUPS = 24
MISSING, OTHER = "(missing)", "(other)"


def groupings(split: Split) -> list[str]:
    """What the rows can be grouped by. A column of free text or of ids cannot."""

    def usable(values: np.ndarray) -> bool:
        return values.dtype.kind != "U" or len(np.unique(values[:5000])) <= max(MOST_GROUPS, min(len(values), 5000) / 3)

    classes = [TRUE_CLASS, PREDICTED_CLASS] if (split.label_names != "").any() else [PREDICTED_CLASS]
    return classes + [name for name, values in split.meta.items() if name not in classes and usable(values)]


def group_codes(split: Split, by: str) -> tuple[list[str], np.ndarray]:
    """The groups' names in their natural order, and each row's position among them."""
    if by == PREDICTED_CLASS:
        return list(split.classes), split.predictions
    if by == TRUE_CLASS:
        others, codes = np.unique(split.label_names[split.labels < 0], return_inverse=True)
        positions = split.labels.copy()
        positions[split.labels < 0] = len(split.classes) + codes
        return [
            *split.classes,
            *(f"{name} (unknown)" if name else "(no label)" for name in others),
        ], positions
    values = split.meta[by]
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
    return names + [MISSING] * bool(missing.any()), positions


def by_group(view: Assessment, by: str) -> pd.DataFrame:
    """Each group's coverage, and its risk among trusted rows, with their intervals."""
    names, codes = group_codes(view.split, by)
    rows = []
    for code in np.unique(codes):
        part = view.take(codes == code)
        coverage, risk = part.coverage, part.risk
        rows.append(
            {"group": names[code], "rows": len(part), "mean_score": part.scores.mean()}
            | {"coverage": coverage.value, "coverage_low": coverage.low, "coverage_high": coverage.high}
            | {
                "trusted_labelled": risk.rows,
                "risk": risk.value,
                "risk_low": risk.low,
                "risk_high": risk.high,
            }
            | {"reason": risk.reason}
        )
    return pd.DataFrame(rows)
