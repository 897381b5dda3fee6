"""Some rows in the user's own terms: a short rule over their columns, the words that mark them, or their look."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.text import words

MOST_CONDITIONS, MOST_COLUMNS, MOST_ROWS = 3, 200, 5000
_CLEAR = 0.2
"""How much commoner a condition must be among some rows than among the others, to be said of them."""
_TRAITS = {
    "noise": ("", "Noisy"),
    "brightness": ("Dark", "Bright"),
    "contrast": ("Low-contrast", "High-contrast"),
    "sharpness": ("Blurred", "Very sharp"),
    "colour": ("Colourless", "Very colourful"),
}
"""What images are called that have little or much of an attribute."""


@dataclass(frozen=True)
class Condition:
    """``sign`` is ≥, ≤, "is" or "is not". A missing number is NaN, and a missing category is empty.

    ``shown`` is the value in words, where it has its own.
    """

    column: str
    sign: str
    value: Any
    shown: str = ""

    def holds(self, values: np.ndarray) -> np.ndarray:
        if self.sign in ("≥", "≤"):
            return values >= self.value if self.sign == "≥" else values <= self.value
        return (np.isnan(values) if _is_nan(self.value) else values == self.value) == (self.sign == "is")

    @property
    def value_words(self) -> str:
        return self.shown or _shown(self.value)

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value_words}"


@dataclass(frozen=True)
class Rule:
    """Its fit is measured on rows that did not choose it. ``share`` is its recall on both halves."""

    conditions: tuple[Condition, ...]
    precision: float
    recall: float
    share: float

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(condition.column for condition in self.conditions)

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


def short_rule(columns: Mapping[str, np.ndarray], members: np.ndarray, choosing: np.ndarray) -> Rule | None:
    """The conjunction of up to three conditions with the best F1 score, if it describes the rows at all well."""
    rows = np.linspace(0, len(members) - 1, min(len(members), MOST_ROWS)).astype(int)
    members, choosing = members[rows], choosing[rows]
    if min((members & choosing).sum(), (members & ~choosing).sum()) < 3:
        return None
    columns = {name: columns[name][rows] for name in list(columns)[:MOST_COLUMNS]}
    offered = [one for name, values in columns.items() for one in _conditions(name, values, members & choosing)]
    if not offered:
        return None
    masks = np.array([condition.holds(columns[condition.column]) for condition in offered])
    met, best = np.ones(len(members), dtype=bool), 0.0
    chosen: list[Condition] = []
    while len(chosen) < MOST_CONDITIONS:
        held, hits = masks[:, met & choosing].sum(axis=1), masks[:, met & choosing & members].sum(axis=1)
        scores = 2 * hits / (held + (members & choosing).sum())
        if scores.max() < best + 0.03:
            break
        best, met = scores.max(), met & masks[scores.argmax()]
        chosen.append(offered[scores.argmax()])
    right = (met & members & ~choosing).sum()
    precision, recall = right / max(1, (met & ~choosing).sum()), right / (members & ~choosing).sum()
    telling = precision >= max(0.3, min(2 * members.mean(), (1 + members.mean()) / 2)) and recall >= 0.3
    if not (chosen and telling):
        return None
    return Rule(tuple(chosen), float(precision), float(recall), float(met[members].mean()))


def rounded_rule(rule: Rule, columns: Mapping[str, np.ndarray], members: np.ndarray, choosing: np.ndarray) -> Rule:
    """With each bound at the fewest digits that pick nearly the same rows."""
    conditions = list(rule.conditions)

    def met(some: list[Condition]) -> np.ndarray:
        return np.all([one.holds(columns[one.column]) for one in some], axis=0)

    exact = met(conditions)
    for place, own in enumerate(rule.conditions):
        for digits in range(1, 5) if own.sign in ("≥", "≤") else ():
            tried = [
                *conditions[:place],
                replace(own, value=float(f"{own.value:.{digits}g}")),
                *conditions[place + 1 :],
            ]
            if np.count_nonzero(met(tried) != exact) <= 0.05 * exact.sum():
                conditions = tried
                break
    inside = met(conditions)
    right = (inside & members & ~choosing).sum()
    precision, recall = right / max(1, (inside & ~choosing).sum()), right / (members & ~choosing).sum()
    return Rule(tuple(conditions), float(precision), float(recall), float(inside[members].mean()))


def _conditions(name: str, values: np.ndarray, members: np.ndarray) -> Iterator[Condition]:
    if values.dtype.kind in "iuf":
        gaps = np.isnan(values)
        if gaps[members].any():
            yield Condition(name, "is", np.nan)
        if (inside := values[members & ~gaps]).size:
            for sign, shares in (("≥", (0, 0.05, 0.15, 0.3)), ("≤", (1, 0.95, 0.85, 0.7))):
                for cut in np.unique(np.quantile(inside, shares, method="nearest")):
                    yield Condition(name, sign, float(_rounded(cut)))
    elif values.dtype.kind in "Ub":
        for value, count in Counter(values[members].tolist()).most_common(4):
            if count > 1:
                yield Condition(name, "is", value)
        for value, count in Counter(values[~members].tolist()).most_common(2):
            if count > len(values) / 10:
                yield Condition(name, "is not", value)


@dataclass(frozen=True)
class Difference:
    """How some rows differ from the others in a column: in a few words, and with figures.

    ``condition`` holds for at least half of them.
    """

    condition: Condition
    brief: str
    words: str

    @property
    def column(self) -> str:
        return self.condition.column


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
        sign, word = ("≥", "high") if own > usual else ("≤", "low")
        side = Condition(name, sign, (own + usual) / 2)
        # Among many rows, a difference that nobody would notice is far beyond chance too.
        if side.holds(values[members]).mean() < side.holds(values[~members]).mean() + _CLEAR:
            return None
        return abs(z_score(pd.Series(values).rank().to_numpy())), Difference(side, f"{name} is {word}", words)
    commonest = [value for value, _ in Counter(values[members].tolist()).most_common(6)]
    value = max(commonest, key=lambda value: z_score(values == value))
    own, usual = np.mean(values[members] == value), np.mean(values[~members] == value)
    if own < max(0.5, usual + _CLEAR):
        return None
    condition = Condition(name, "is", value)
    words = f"{condition} in {own:.0%}, against {usual:.0%} elsewhere"
    return z_score(values == value), Difference(condition, str(condition), words)


def _rounded(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _shown(value: object) -> str:
    if value == "" or _is_nan(value):
        return "missing"
    return _rounded(value) if isinstance(value, float) else str(value)[:40]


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
    # Noise also sharpens an image and lifts its blacks, and blur lowers its contrast.
    return "Noisy" if "Noisy" in found else max(found, key=lambda word: (found[word], word == "Blurred"), default=None)


def attribute_of(trait: str) -> str:
    return next(attribute for attribute, traits in _TRAITS.items() if trait in traits)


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
