"""Some rows in the user's own terms: a short rule over their columns, the words that mark them, or their look."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from alice_viz.text import words

MOST_CONDITIONS, MOST_COLUMNS, MOST_ROWS = 3, 200, 5000
_TRAITS = {
    "noise": ("", "Noisy"),
    "brightness": ("Dark", "Bright"),
    "contrast": ("Low-contrast", "High-contrast"),
    "sharpness": ("Blurred", "Very sharp"),
    "colour": ("Colourless", "Very colourful"),
}
"""What images are called that have little or much of an attribute."""


@dataclass(frozen=True)
class Rule:
    """Each condition is on the column beside it. Its fit is measured on rows that did not choose it."""

    conditions: tuple[str, ...]
    columns: tuple[str, ...]
    precision: float
    recall: float

    def __str__(self) -> str:
        return " and ".join(self.conditions)


def short_rule(columns: Mapping[str, np.ndarray], members: np.ndarray, choosing: np.ndarray) -> Rule | None:
    """The conjunction of up to three conditions with the best F1 score, if it describes the rows at all well."""
    rows = np.linspace(0, len(members) - 1, min(len(members), MOST_ROWS)).astype(int)
    members, choosing = members[rows], choosing[rows]
    if min((members & choosing).sum(), (members & ~choosing).sum()) < 3:
        return None
    offered = [
        (name, *pair)
        for name in list(columns)[:MOST_COLUMNS]
        for pair in _conditions(name, columns[name][rows], members & choosing)
    ]
    if not offered:
        return None
    masks = np.array([mask for _, _, mask in offered])
    met, best = np.ones(len(members), dtype=bool), 0.0
    chosen: list[tuple[str, str]] = []
    while len(chosen) < MOST_CONDITIONS:
        held, hits = masks[:, met & choosing].sum(axis=1), masks[:, met & choosing & members].sum(axis=1)
        scores = 2 * hits / (held + (members & choosing).sum())
        if scores.max() < best + 0.03:
            break
        best, met = scores.max(), met & masks[scores.argmax()]
        chosen.append(offered[scores.argmax()][:2])
    right = (met & members & ~choosing).sum()
    precision, recall = right / max(1, (met & ~choosing).sum()), right / (members & ~choosing).sum()
    telling = precision >= max(0.3, min(2 * members.mean(), (1 + members.mean()) / 2)) and recall >= 0.3
    if not (chosen and telling):
        return None
    names, conditions = zip(*chosen, strict=True)
    return Rule(conditions, names, float(precision), float(recall))


def _conditions(name: str, values: np.ndarray, members: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if values.dtype.kind in "iuf":
        gaps = np.isnan(values)
        if gaps[members].any():
            yield f"{name} is missing", gaps
        if (inside := values[members & ~gaps]).size:
            for sign, shares in (("≥", (0, 0.05, 0.15, 0.3)), ("≤", (1, 0.95, 0.85, 0.7))):
                for cut in np.unique(np.quantile(inside, shares, method="nearest")):
                    shown = _rounded(cut)
                    yield (
                        f"{name} {sign} {shown}",
                        values >= float(shown) if sign == "≥" else values <= float(shown),
                    )
    elif values.dtype.kind in "Ub":
        for value, count in Counter(values[members].tolist()).most_common(4):
            if count > 1:
                yield f"{name} is {_category(value)}", values == value
        for value, count in Counter(values[~members].tolist()).most_common(2):
            if count > len(values) / 10:
                yield f"{name} is not {_category(value)}", values != value


@dataclass(frozen=True)
class Difference:
    """How some rows differ from the others in a column: in a few words, and with figures."""

    column: str
    brief: str
    words: str


def differences(columns: Mapping[str, np.ndarray], members: np.ndarray, most: int = 3) -> list[Difference]:
    """The columns that set these rows apart most clearly, each by itself and far beyond chance."""
    rows = np.linspace(0, len(members) - 1, min(len(members), MOST_ROWS)).astype(int)
    found = [_difference(name, columns[name][rows], members[rows]) for name in list(columns)[:MOST_COLUMNS]]
    return [difference for z, difference in sorted(filter(None, found), key=lambda pair: -pair[0])[:most] if z > 4]


def _difference(name: str, values: np.ndarray, members: np.ndarray) -> tuple[float, Difference] | None:
    """With the z-score of the column's ranks, or of its most telling category."""
    if values.dtype.kind in "iuf":
        values, members = values[~np.isnan(values)], members[~np.isnan(values)]
    if min(members.sum(), (~members).sum()) < 5 or values.dtype.kind not in "iufUb":
        return None

    def z_score(signal: np.ndarray) -> float:
        spread = signal.std() * np.sqrt(1 / members.sum() + 1 / (~members).sum())
        return float((signal[members].mean() - signal[~members].mean()) / spread) if spread else 0.0

    if values.dtype.kind in "iuf" and (own := np.median(values[members])) != (usual := np.median(values[~members])):
        words = f"{name} is typically {_rounded(own)}, against {_rounded(usual)} elsewhere"
        return abs(z_score(rankdata(values))), Difference(name, f"{name} is {'high' if own > usual else 'low'}", words)
    commonest = [value for value, _ in Counter(values[members].tolist()).most_common(6)]
    value = max(commonest, key=lambda value: z_score(values == value))
    own, usual = np.mean(values[members] == value), np.mean(values[~members] == value)
    brief = f"{name} is {_category(value)}"
    words = f"{brief} in {own:.0%}, against {usual:.0%} elsewhere"
    return (z_score(values == value), Difference(name, brief, words)) if own > 0.3 else None


def _rounded(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def _category(value: object) -> str:
    return "missing" if value == "" else _rounded(value) if isinstance(value, float) else str(value)[:40]


def image_trait(attributes: Mapping[str, np.ndarray], classes: np.ndarray, members: np.ndarray) -> str | None:
    """A word such as "Noisy", if most of these images lie beyond nearly all others of their own classes.

    Trousers fill less of a picture than coats do, and are not therefore dark.
    """
    found: dict[str, float] = {}
    compared = [name for name in np.unique(classes[members]) if np.count_nonzero(~members & (classes == name)) >= 10]
    for attribute, values in attributes.items() if compared else ():
        beyond = np.zeros(2)
        for name in compared:
            own, others = values[members & (classes == name)], values[~members & (classes == name)]
            low, high = np.quantile(others, [0.04, 0.96])
            beyond += np.count_nonzero(own < low), np.count_nonzero(own > high)
        found |= dict(zip(_TRAITS[attribute], beyond / members.sum(), strict=True))
    found = {word: part for word, part in found.items() if word and part > 0.6}
    # Noise also sharpens an image and lifts its blacks.
    return "Noisy" if "Noisy" in found else max(found, key=found.__getitem__, default=None)


def distinctive_words(texts: np.ndarray, members: np.ndarray, count: int = 8) -> list[str]:
    """The words that most of all occur in these texts and not in the others, by a z-score of their shares."""
    inside, outside = (
        Counter(word for text in texts[rows][:MOST_ROWS] for word in set(words(text))) for rows in (members, ~members)
    )
    sizes = min(members.sum(), MOST_ROWS), max(1, min((~members).sum(), MOST_ROWS))

    def excess(word: str) -> float:
        pooled = (inside[word] + outside[word]) / sum(sizes)
        return (inside[word] / sizes[0] - outside[word] / sizes[1]) / np.sqrt(pooled * (1 / sizes[0] + 1 / sizes[1]))

    ranked = sorted((word for word in inside if inside[word] >= 3), key=lambda word: (-excess(word), word))
    return [word for word in ranked[:count] if excess(word) > 2]
