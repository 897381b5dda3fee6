"""The classes that a column of labels shows, where no model names them."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from alice_viz.data.labels import is_missing_label, loosely, name_of, names_of
from alice_viz.data.spelling import is_code, merged_spellings
from alice_viz.text import counted, listed


@dataclass(frozen=True)
class Classes:
    """``doubts`` say what was merged, kept apart or left out, for a warning."""

    names: tuple[str, ...]
    doubts: tuple[str, ...]


def classes_of(labels: np.ndarray | None, named: Collection[str] = ()) -> Classes:
    """Numbers come in their own order, and words in the alphabet's. A ``named`` spelling is a class, as it stands."""
    counts = Counter(
        () if labels is None else map(name_of, labels) if labels.dtype == object else names_of(labels).tolist()
    )
    del counts[""]
    gaps = [name for name in counts if name not in named and _is_gap(name, counts)]
    present = {name: count for name, count in counts.items() if name not in gaps}
    chosen = {loosely(name): name for name in named}
    values = {
        name: name if name in named else chosen.get(loosely(name), value)
        for name, value in merged_spellings(present).items()
    }
    names = sorted(set(values.values()), key=_order)
    sizes: Counter[str] = Counter()
    for name, value in values.items():
        sizes[value] += counts[name]

    def rows(found: Collection[str], among: Counter[str]) -> str:
        return listed(f"{name!r} ({counted(among[name], 'row')})" for name in found)

    doubts, keys = [], Counter(map(loosely, names))
    if gaps:
        doubts.append(f"Taken for no label: {rows(gaps, counts)}. If that is a class, name it with --classes.")
    if merged := [f"{name!r} for {value!r}" for name, value in values.items() if _differs_in_case(name, value)]:
        doubts.append(f"Taken for another spelling: {listed(merged)}. To keep them apart, name each with --classes.")
    if twins := [name for name in names if keys[loosely(name)] > 1 and name not in named]:
        doubts.append(f"Spelt nearly alike, and kept apart: {rows(twins, sizes)}. To join them, give --classes.")
    lone = [name for name in names if sizes[name] == 1 and name not in named]
    if lone and sizes.total() >= 5 * len(names):
        doubts.append(f"Too rare to learn, and perhaps no class: {rows(lone, sizes)}. Correct it, or empty the cell.")
    return Classes(tuple(names), tuple(doubts))


def _is_gap(name: str, counts: Counter[str]) -> bool:
    """ "NA" is a class among codes such as "EU", and "None" among words, unless it is rare."""
    if not is_missing_label(name) and name.casefold() not in ("none", "-"):
        return False
    others = [other for other in counts if not is_missing_label(other) and other.casefold() not in ("none", "-")]
    is_rare = len(others) > 1 and counts[name] < max(2, counts.total() / 100)
    if is_code(name, counts):
        return is_rare
    among_numbers = len(others) > 1 and all(loosely(other).lstrip("-").isdecimal() for other in others)
    return is_missing_label(name) or among_numbers or is_rare


def _differs_in_case(name: str, value: str) -> bool:
    return name != value and name.casefold() == value.casefold()


def _order(name: str) -> tuple[int, int, str, str]:
    key = loosely(name)
    return (0, int(key), "", name) if re.fullmatch(r"-?\d+", key) else (1, 0, key, name)
