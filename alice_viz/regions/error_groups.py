"""A regression's candidates for regions: rows that are too high, too low, or off either way.

Each is either a short rule over the model's inputs, or the rows on which the second model expects that kind of error.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from alice_viz.data.label_scale import roundest
from alice_viz.regions.describing import MOST_COLUMNS, MOST_ROWS, Condition
from alice_viz.regions.membership import Boundary, Doubted, Where
from alice_viz.regions.row_values import EITHER_WAY, PREDICTION, TOO_HIGH, TOO_LOW, RowValues

MOST_GROUPS, MOST_RULES, FEWEST_ROWS = 9, 6, 8
_CUTS, _CATEGORIES, _COLUMNS, _BEAM, _CONDITIONS = 32, 12, 16, 8, 4
_FOCUS = 0.3
"""Evidence is divided by this power of a group's size. By itself it prefers half of all rows, a little worse each."""
_LEAST_EVIDENCE = 5.0
_LUCK, _EACH_CONDITION = 3.0, 1.1
"""The evidence that another condition gains by luck, and what it must multiply a rule's merit by besides."""
_ABOUT_AS_GOOD = 0.97
_ONE_SIDED = 0.6
"""By this share of its failures, those on a rule's own side must outnumber the others."""
_WEIGHTS = {TOO_HIGH: (0, 1, -1), TOO_LOW: (0, -1, 1), EITHER_WAY: (0, 1, 1)}
_FOR_A_RULE = {TOO_HIGH: 8, TOO_LOW: 8, EITHER_WAY: 3.5}
"""A rule on the inputs tells people where to look, so it is taken over a group of up to this many times its merit."""
_FOR_A_RANGE = 2.5
"""The same for a rule on the prediction alone, if inputs were offered too. Else it may be a poor sign of one."""


@dataclass(frozen=True, eq=False)
class Sides:
    """n × 2 of each: whether a row fails by being too high and too low, and the chance of it by its score.

    Without a label ``observed`` is that chance. It is read on the finding rows only.
    """

    observed: np.ndarray
    expected: np.ndarray
    relative: bool


@dataclass(frozen=True, eq=False)
class _Judge:
    """``signal`` is n × 3: 1 for each row, and how far it fails either way. Groups are judged by their sums of it."""

    signal: np.ndarray
    usual: float

    def evidence(self, sums: np.ndarray) -> np.ndarray:
        """Kulldorff's scan statistic over too high, too low and neither, so that a bias makes a group of its own."""
        whole, count = self.signal.sum(axis=0), sums[..., 0]
        ratio = _likelihood(sums) + _likelihood(whole - sums) - _likelihood(whole)
        is_worse = sums[..., 1:].sum(axis=-1) > clearly_worse(self.usual) * count
        return np.where(is_worse & (count >= FEWEST_ROWS) & (2 * count <= whole[0]), ratio, 0)

    def merit(self, sums: np.ndarray, conditions: np.ndarray | int = 1) -> np.ndarray:
        evidence = self.evidence(sums) - _LUCK * (conditions - 1)
        return evidence.clip(0) / np.maximum(sums[..., 0], 1) ** _FOCUS / _EACH_CONDITION ** (conditions - 1)

    def promise(self, sums: np.ndarray, direction: str) -> np.ndarray:
        """How far a group leans in a direction, as a z-score. One without merit can still begin a good rule."""
        count, usual = sums[..., 0], self.signal.mean(axis=0) @ _WEIGHTS[direction]
        return (sums @ _WEIGHTS[direction] - usual * count) / np.sqrt(count + FEWEST_ROWS)


def clearly_worse(usual: float) -> float:
    """The failure rate that a region must pass. Errors grow by degrees, so a little worse is true of half the rows."""
    return min(1.5 * usual, (1 + usual) / 2)


def _likelihood(sums: np.ndarray) -> np.ndarray:
    sums = sums.astype(np.float64).clip(0)
    count, high, low = np.moveaxis(sums, -1, 0)
    return sum(xlogy(part, part) for part in (high, low, (count - high - low).clip(0))) - xlogy(count, count)


def error_groups(
    values: RowValues, sides: Sides, finding: np.ndarray, free: np.ndarray
) -> Iterator[tuple[Boundary, np.ndarray]]:
    """With their members among the ``free`` rows, peeled off from the clearest on."""
    # The scores steady the labels of a few hundred rows, and the labels show what the scores do not see.
    signal = np.column_stack([np.ones(len(free)), (2 * sides.observed + sides.expected) / 3]).astype(np.float32)
    usual = float(signal[finding, 1:].sum() / max(1, finding.sum()))
    peeled: tuple[Boundary, ...] = ()
    for _ in range(MOST_GROUPS):
        rows = np.flatnonzero(finding & free)
        if len(rows) < 2 * FEWEST_ROWS:
            return
        rows = rows[:: -(-len(rows) // MOST_ROWS)]
        judge = _Judge(signal[rows], usual)
        offered: list[tuple[float, Where | Doubted]] = [*_best_doubts(values, rows, judge, relative=sides.relative)]
        if sum(isinstance(boundary.shape, Where) for boundary in peeled) < MOST_RULES:
            offered += _best_rules({name: column[rows] for name, column in values.columns.items()}, judge)
        held = [(merit, shape, shape.holds(values)) for merit, shape in offered]
        held = [one for one in held if judge.evidence(one[2][rows] @ judge.signal) >= _LEAST_EVIDENCE]
        if not held:
            return
        _, shape, inside = max(held, key=lambda one: one[0])
        boundary = Boundary(shape.key, shape, peeled)
        yield boundary, free & inside
        free, peeled = free & ~inside, (*peeled, boundary)


def _best_doubts(
    values: RowValues, rows: np.ndarray, judge: _Judge, *, relative: bool
) -> Iterator[tuple[float, Doubted]]:
    for direction in (TOO_HIGH, TOO_LOW, EITHER_WAY):
        doubt = values.doubt(direction, relative=relative)[rows]
        order = np.argsort(-doubt, kind="stable")
        ranked = doubt[order]
        merits = judge.merit(np.cumsum(judge.signal[order], axis=0))[:-1] * (np.diff(ranked) < 0) * (ranked[:-1] > 0)
        last = int(merits.argmax())
        if merits[last] > 0:
            yield float(merits[last]), Doubted(direction, float(ranked[last : last + 2].mean()), relative)


def _best_rules(columns: Mapping[str, np.ndarray], judge: _Judge) -> Iterator[tuple[float, Where]]:
    """The best for each direction, where there is one."""
    offered, masks = _offers(columns, judge)
    for direction in _WEIGHTS if offered else ():
        rules = list(_beam_search(offered, masks, judge, direction))
        sums = np.array([masks[list(rule)].prod(axis=0) @ judge.signal for rule in rules])
        merits = judge.merit(sums, np.array([len(rule) for rule in rules]))
        if direction != EITHER_WAY:
            merits *= sums @ _WEIGHTS[direction] > _ONE_SIDED * sums[:, 1:].sum(axis=1)
        if merits.max() > 0:
            merit, conditions = _pruned([offered[one] for one in rules[merits.argmax()]], columns, judge)
            if any(one.column != PREDICTION for one in conditions):
                merit *= _FOR_A_RULE[direction]
            elif len(columns) > 1:
                merit *= _FOR_A_RANGE
            yield merit, Where(tuple(conditions))


def _beam_search(
    offered: list[Condition], masks: np.ndarray, judge: _Judge, direction: str
) -> Iterator[tuple[int, ...]]:
    """The most promising conjunctions of each length, as positions. No two bound the same columns in the same way."""
    beam: list[tuple[int, ...]] = [()]
    for length in range(_CONDITIONS):
        sums = np.array([masks @ (judge.signal * masks[list(start)].prod(axis=0)[:, None]) for start in beam])
        longer: dict[frozenset[tuple[str, str]], tuple[int, ...]] = {}
        for flat in np.argsort(-judge.promise(sums, direction), axis=None, kind="stable"):
            start, added = divmod(int(flat), len(offered))
            kinds = frozenset((offered[one].column, offered[one].sign) for one in (*beam[start], added))
            if len(kinds) > length:
                longer.setdefault(kinds, (*beam[start], added))
            if len(longer) == _BEAM:
                break
        if not (beam := list(longer.values())):
            return
        yield from beam


def _pruned(
    conditions: list[Condition], columns: Mapping[str, np.ndarray], judge: _Judge
) -> tuple[float, list[Condition]]:
    """Tuned, and less the conditions that it is better without. With its merit."""

    def judged(rule: list[Condition]) -> tuple[float, list[Condition]]:
        rule = _tuned(rule, columns, judge)
        inside = np.all([one.holds(columns[one.column]) for one in rule], axis=0)
        return float(judge.merit(inside @ judge.signal, len(rule))), rule

    best = judged(conditions)
    while len(rule := best[1]) > 1:
        shorter = max((judged([one for one in rule if one is not own]) for own in rule), key=lambda pair: pair[0])
        if shorter[0] < best[0]:
            break
        best = shorter
    return best


def _tuned(conditions: list[Condition], columns: Mapping[str, np.ndarray], judge: _Judge) -> list[Condition]:
    """Each bound at the roundest number that is about as good as any, now that the others are known."""
    for place, own in enumerate(conditions):
        if own.sign not in ("≥", "≤"):
            continue
        values, turn = columns[own.column].astype(np.float64), 1 if own.sign == "≥" else -1
        others = [one.holds(columns[one.column]) for one in conditions if one is not own]
        rows = np.flatnonzero(np.all([np.isfinite(values), *others], axis=0))
        rows = rows[np.argsort(-turn * values[rows], kind="stable")]
        ranked = turn * values[rows]
        ends = np.flatnonzero(np.diff(ranked) < 0)
        merits = judge.merit(np.cumsum(judge.signal[rows], axis=0))[ends]
        if len(np.unique(values)) > _CUTS and merits.any():
            poor = np.r_[-1, np.flatnonzero(merits < _ABOUT_AS_GOOD * merits.max()), len(ends)]
            after = np.searchsorted(poor, merits.argmax())
            cut = roundest(ranked[ends[poor[after] - 1] + 1], ranked[ends[poor[after - 1] + 1]])
            conditions[place] = _bound(own.column, own.sign, turn * cut)
    return conditions


def _bound(name: str, sign: str, cut: float) -> Condition:
    return Condition(name, sign, cut, f"{cut + 0:{',' * (abs(cut) >= 1e4)}.12g}")


def _offers(columns: Mapping[str, np.ndarray], judge: _Judge) -> tuple[list[Condition], np.ndarray]:
    """The conditions on the most telling columns, and conditions × rows of where they hold."""
    found = []
    for name in dict.fromkeys([*list(columns)[:MOST_COLUMNS], PREDICTION]):
        if conditions := list(_conditions(name, columns[name])):
            masks = np.array([condition.holds(columns[name]) for condition in conditions])
            sums = masks @ judge.signal
            found.append((max(judge.promise(sums, direction).max() for direction in _WEIGHTS), conditions, masks))
    kept = sorted(found, key=lambda one: -one[0])[:_COLUMNS]
    masks = np.vstack([np.empty((0, len(judge.signal)), np.float32), *(one[2] for one in kept)])
    return [condition for one in kept for condition in one[1]], masks


def _conditions(name: str, values: np.ndarray) -> Iterator[Condition]:
    if values.dtype.kind in "Ub":
        counts = Counter(values.tolist())
        for value, _ in counts.most_common(_CATEGORIES):
            yield from (Condition(name, sign, value) for sign in ("is", "is not")[: 1 + (len(counts) > 2)])
    elif values.dtype.kind in "iuf":
        if np.isnan(values).any():
            yield Condition(name, "is", np.nan)
        ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
        distinct = np.unique(ordered).tolist()
        if len(distinct) <= _CUTS:
            above, below = distinct[1:], distinct[:-1]
        else:
            ends = np.unique(ordered[np.linspace(0, len(ordered) - 1, _CUTS + 1).astype(int)]).tolist()
            above = below = [roundest(low, high) for low, high in pairwise(ends)]
        yield from (_bound(name, sign, cut) for sign, cuts in (("≥", above), ("≤", below)) for cut in cuts)
