"""The thresholds that keep a promise on some certifying rows, or why there are none."""

from dataclasses import dataclass, replace

import numpy as np

from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.data.groups import PREDICTED, GroupThresholds, groups_of
from alice_viz.evaluation.promise import Promise
from alice_viz.evaluation.risk import Outcomes
from alice_viz.evaluation.risk_control import best_risk, candidates, fewest_rows, missed_floor, passing, rows_needed
from alice_viz.exceptions import InputError
from alice_viz.pipeline.certifying_rows import CertifyingRows
from alice_viz.store.operating_point import GROUP, INPUT, ROW
from alice_viz.text import counted, exact_percent, listed, percent

MOST_GROUPS = 1000
_MOST_ROWS_ASKED, _TELLING_FAILURES = 100_000, 10
_NOUNS = {ROW: "row", INPUT: "distinct input", GROUP: "group"}


@dataclass(frozen=True)
class Thresholds:
    """``settings`` with their ε in place. Without them, ``reason`` says why, and ``more_rows`` if those would help."""

    settings: Settings | None
    reason: str | None = None
    more_rows: int | None = None


def find_thresholds(rows: CertifyingRows, promise: Promise) -> Thresholds:
    """The level is shared evenly by the risk and each missed class, and the risk's part by the groups."""
    settings, split = replace(rows.assessment.settings, groups=None), rows.assessment.split
    level, floor = (1 - promise.confidence) / (len(promise.max_missed) + (promise.risk is not None)), 0.0
    for name, share in promise.max_missed:
        members = rows.independent(split.labels == split.classes.index(name))
        if (least := missed_floor(members, share, level)) is None:
            return _too_few_members(rows, name, len(members.scores), share, level)
        floor = max(floor, least)

    def loosest(outcomes: Outcomes, level: float) -> float | None:
        if promise.risk is None:
            usable = candidates(outcomes)
            return max(floor, float(usable[-1])) if len(usable) and outcomes.scores.max() > floor else None
        passed = passing(outcomes, promise.risk, level)
        return float(passed[passed >= floor][-1]) if (passed >= floor).any() else None

    if promise.by is None:
        if (epsilon := loosest(outcomes := rows.independent(), level)) is None:
            return _why_not(rows, outcomes, promise, level, floor)
        return Thresholds(replace(settings, epsilon=epsilon))
    groups = _groups(rows, promise.by)
    found = {name: loosest(outcomes, level / len(groups)) for name, outcomes in groups.items()}
    if certified := [epsilon for epsilon in found.values() if epsilon is not None]:
        names = split.classes if promise.by == PREDICTED else found
        each = GroupThresholds(promise.by, tuple((name, found.get(name)) for name in names))
        return Thresholds(replace(settings, epsilon=min(certified), groups=each))
    if not groups:
        return _why_not(rows, rows.independent(), promise, level, floor)
    name = max(groups, key=lambda name: len(groups[name].scores))
    largest = _why_not(rows, groups[name], promise, level / len(groups), floor)
    more = largest.more_rows and _round(largest.more_rows * rows.count / len(groups[name].scores))
    return Thresholds(
        None,
        f"None of the {counted(len(groups), 'group')} can be certified. The largest is {name!r}. {largest.reason}",
        more,
    )


def _groups(rows: CertifyingRows, by: str) -> dict[str, Outcomes]:
    names, codes = groups_of(rows.assessment.split, by)
    present = np.unique(codes)
    if by != PREDICTED and len(present) > min(MOST_GROUPS, max(20, len(codes) / 5)):
        raise InputError(
            f"{by!r} has {len(present):,} values in {len(codes):,} certifying rows, and each would need hundreds. "
            "Certify by a column of a few categories."
        )
    return {names[code]: rows.independent(codes == code) for code in present}


def _why_not(rows: CertifyingRows, outcomes: Outcomes, promise: Promise, level: float, floor: float) -> Thresholds:
    risk, count = promise.risk, len(outcomes.scores)
    if risk is None or len(passing(outcomes, risk, level)):
        names = listed(repr(name) for name, _ in promise.max_missed)
        return Thresholds(
            None,
            f"To miss so few of {names}, ε would have to be {shown_epsilon(floor)} or more, and the rows that score "
            "above that are too few to certify. Allow more misses, or improve the model on that class.",
        )
    fewest, needed = fewest_rows(risk, level), rows_needed(outcomes, risk, level) if count else None
    remedy = "Allow a higher risk or a wider tolerance, or improve the model."
    if needed is None and (count >= fewest or (~outcomes.competent).sum() >= _TELLING_FAILURES):
        best = best_risk(outcomes)
        near = "above" if best > risk else "not clearly under"
        return Thresholds(
            None,
            f"Even the best-scored inputs are expected to fail {percent(best)} of the time, which is {near} "
            f"{exact_percent(risk)}, so more labelled rows would not help. {remedy}",
        )
    more = _round(max((needed or 2 * fewest) - count, count // 2, 5) / rows.share)
    if more > max(_MOST_ROWS_ASKED, 3 * count):
        return Thresholds(
            None,
            f"No practical number of labels could show that the best-scored inputs stay under {exact_percent(risk)}, "
            f"so more labelled rows would not help. {remedy}",
        )
    noun = _NOUNS[rows.unit]
    once = "" if rows.unit == ROW else f"The rows of one {noun.split()[-1]} count once between them. "
    part = "" if rows.share == 1 else f", from {'half' if rows.share == 1 / 2 else 'a third'} of the validation rows,"
    takes = f"That takes {fewest:,} trusted {noun}s if none fails, and more for each one that does. "
    reason = (
        f"{once}The {counted(count, f'certifying {noun}')}{part} are too few to show a risk under "
        f"{exact_percent(risk)} with {exact_percent(promise.confidence)} confidence. "
        f"{takes if count < 5 * fewest else ''}About {more:,} more labelled {noun}s should do if they are like these, "
        "or allow a higher risk."
    )
    return Thresholds(None, reason, _round(more * len(rows.units) / rows.count) if rows.count else more)


def _too_few_members(rows: CertifyingRows, name: str, count: int, share: float, level: float) -> Thresholds:
    fewest = fewest_rows(share, level)
    reason = (
        f"The class {name!r} has {counted(count, f'certifying {_NOUNS[rows.unit]}')}, and it takes {fewest:,} to show "
        f"that at most {exact_percent(share)} are missed. Label more of that class, or allow more misses."
    )
    return Thresholds(None, reason, _round((2 * fewest - count) * len(rows.units) / max(count, 1) / rows.share))


def _round(count: float) -> int:
    return int(float(f"{count:.2g}"))
