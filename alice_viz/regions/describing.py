"""Some rows in the user's own terms: a short rule over their columns, or the words that mark them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from alice_viz.text import words

MOST_CONDITIONS, MOST_COLUMNS, MOST_ROWS = 3, 200, 5000


@dataclass(frozen=True)
class Rule:
    """``precision`` and ``recall`` are measured on rows that did not choose the rule."""

    conditions: tuple[str, ...]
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
        pair
        for name in list(columns)[:MOST_COLUMNS]
        for pair in _conditions(name, columns[name][rows], members & choosing)
    ]
    if not offered:
        return None
    masks = np.array([mask for _, mask in offered])
    met, best = np.ones(len(members), dtype=bool), 0.0
    chosen: list[str] = []
    while len(chosen) < MOST_CONDITIONS:
        held, hits = masks[:, met & choosing].sum(axis=1), masks[:, met & choosing & members].sum(axis=1)
        scores = 2 * hits / (held + (members & choosing).sum())
        if scores.max() < best + 0.03:
            break
        best, met = scores.max(), met & masks[scores.argmax()]
        chosen.append(offered[scores.argmax()][0])
    right = (met & members & ~choosing).sum()
    precision, recall = right / max(1, (met & ~choosing).sum()), right / (members & ~choosing).sum()
    telling = precision >= max(0.3, min(2 * members.mean(), (1 + members.mean()) / 2)) and recall >= 0.3
    return Rule(tuple(chosen), float(precision), float(recall)) if chosen and telling else None


def _conditions(name: str, values: np.ndarray, members: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if values.dtype.kind in "iuf":
        gaps = np.isnan(values)
        if gaps[members].any():
            yield f"{name} is missing", gaps
        if (inside := values[members & ~gaps]).size:
            for sign, shares in (("≥", (0, 0.05, 0.15, 0.3)), ("≤", (1, 0.95, 0.85, 0.7))):
                for cut in np.unique(np.quantile(inside, shares, method="nearest")):
                    shown = f"{cut:.0f}" if abs(cut) >= 1000 else f"{cut:.4g}"
                    yield (
                        f"{name} {sign} {shown}",
                        values >= float(shown) if sign == "≥" else values <= float(shown),
                    )
    elif values.dtype.kind in "Ub":
        for value, count in Counter(values[members].tolist()).most_common(4):
            if count > 1:
                yield f"{name} is {'missing' if value == '' else str(value)[:40]}", values == value
        for value, count in Counter(values[~members].tolist()).most_common(2):
            if count > len(values) / 10:
                yield f"{name} is not {'missing' if value == '' else str(value)[:40]}", values != value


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
