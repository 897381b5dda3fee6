"""Finding regions on one half of the rows, so that the other half can measure them.

Which region a row is in depends on its place in the space of all layers and on the factors there, never on its
label. Candidates come from the three factors in turn, and then from plain clusters, which catch the
failures that the score does not see. In a regression, `error_groups` takes the place of those by class.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import xlogy
from threadpoolctl import ThreadpoolController

from alice_viz.competence.gaussians import shortened, squared_distances
from alice_viz.execution.cache import Memo, no_memo
from alice_viz.projection.competence_space import FAR_OUT, Places, fit_competence_space
from alice_viz.regions.error_groups import Sides, clearly_worse, error_groups
from alice_viz.regions.membership import (
    Between,
    Boundary,
    Cell,
    Direction,
    FarOut,
    OfClass,
    Undecided,
    belongs,
    torn_pairs,
)
from alice_viz.regions.row_values import RowValues

MOST_REGIONS = 10
FEWEST_ROWS = 5
"""In the finding half."""
NOVEL = 1.3
"""The median novelty from which a group is unfamiliar: beyond nine in ten validation rows."""
MOST_FINDING_ROWS = 20_000
_EVIDENCE = 2.0
_SEEDED_NOVELTY = 1.7
"""Above NOVEL, because a group that was picked for being unusual looks more so than it is."""
_MOST_CANDIDATES = 100
_SPACE_ROWS = 2000


@dataclass(frozen=True)
class RowFeatures(Places):
    """What the search knows of each row.

    Attributes
    ----------
    failure : whether the row failed or, without a label, the chance that it does. Read on ``finding`` rows only.
    rows : their numbers among the test rows.
    values, sides : set exactly for a regression.
    memo : what the fits of k-means to these rows go through.
    """

    predictions: np.ndarray
    failure: np.ndarray
    finding: np.ndarray
    rows: np.ndarray
    values: RowValues | None = None
    sides: Sides | None = None
    memo: Memo = no_memo


@dataclass(frozen=True)
class Region:
    boundary: Boundary
    members: np.ndarray


def find_regions(
    features: RowFeatures, free: np.ndarray | None = None, most: int = MOST_REGIONS, *, points: bool = True
) -> list[Region]:
    """Regions among the ``free`` rows that share none, each with more failures than the rows in no region.

    Without ``points``, only those are sought that the factors decide, to which other rows are quickly assigned.
    """
    free = np.ones(len(features.novelty), dtype=bool) if free is None else free
    found: list[Region] = []
    by_factors = (_by_error, _far_out) if features.values else (_far_out, _missed, _overlapping)
    for candidates in (_unfamiliar, *by_factors, _clusters) if points else by_factors:
        remaining = list(candidates(features, free))
        while remaining and len(found) < 3 * most:
            evidence = _evidence(features, remaining, free)
            best = remaining.pop(int(np.argmax(evidence)))
            # Among many clusters some look bad by luck, so those need more evidence.
            if evidence.max() < _EVIDENCE * (3 if candidates is _clusters else 1):
                break
            before = (*(region.boundary for region in found), *best.boundary.before)
            found.append(Region(replace(best.boundary, before=before), best.members & free))
            free = free & ~best.members
            # What is left of a candidate that was mostly this region is only its fringe.
            remaining = [c for c in remaining if 2 * np.count_nonzero(c.members & free) > np.count_nonzero(c.members)]
    found.sort(key=lambda region: -features.failure[region.members & features.finding].sum())
    return found[:most]


def _evidence(features: RowFeatures, candidates: list[Region], free: np.ndarray) -> np.ndarray:
    """Kulldorff's scan statistic: the log-likelihood ratio of a higher failure rate inside than outside."""
    rows = np.flatnonzero(features.finding & free)
    failure, members = features.failure[rows], np.array([candidate.members[rows] for candidate in candidates])
    inside, within = members.sum(axis=1), members @ failure

    def likelihood(total: np.ndarray | float, count: np.ndarray | int) -> np.ndarray:
        rate = np.clip(total / np.maximum(count, 1), 0, 1)
        return count * (xlogy(rate, rate) + xlogy(1 - rate, 1 - rate))

    ratio = likelihood(within, inside) + likelihood(failure.sum() - within, len(rows) - inside)
    usual = features.failure[features.finding].mean() if len(rows) else 0
    usual = clearly_worse(usual) if features.values else usual
    eligible = (inside >= FEWEST_ROWS) & (2 * inside <= len(rows)) & (within > usual * inside)
    return np.where(eligible, ratio - likelihood(failure.sum(), len(rows)), 0)


def _unfamiliar(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    """Unusual rows that lie in a common direction, peeled off from the clearest group on.

    Along that one direction such a group stands out far more than by its distance. So clusters of unusual rows
    are only seeds: each is refined into the discriminant that sets its rows apart from the usual ones.
    """
    lengths = np.linalg.norm(features.residuals, axis=1, keepdims=True) + 1e-9
    longest = float(2 * np.median(lengths))
    points = shortened(features.residuals, longest)
    usual = features.finding & (features.novelty <= 1)
    usual = usual if usual.sum() >= FEWEST_ROWS else features.finding
    if usual.sum() < FEWEST_ROWS:
        return
    centre = points[usual].mean(axis=0)
    points = points - centre
    precision = np.linalg.inv(points[usual].T @ points[usual] / usual.sum() + 0.5 * np.eye(points.shape[1]))
    precision = precision.astype(np.float32)
    # The ends of a regression's range are all a little unusual, and must not be cut off a bias that reaches them.
    least = FAR_OUT if features.values else _SEEDED_NOVELTY
    peeled: tuple[Boundary, ...] = ()
    for _ in range(5):
        rows = np.flatnonzero(free & features.finding)
        own, novelty = points[rows], features.novelty[rows]
        directions = features.residuals[rows] / lengths[rows]
        seeds = _seeds(directions, novelty > 1, features.failure[rows] > 0.5, features.memo)
        groups = [group for seed in seeds if (group := _refined(own, novelty, precision, seed)) and group[2] > least]
        if not groups:
            return
        _, weights, typical = max(groups, key=lambda group: group[0])
        shape, furthest = Direction(longest, centre, weights, typical), features.rows[rows[(own @ weights).argmax()]]
        members = free & belongs(points @ weights, features.novelty, typical)
        boundary = Boundary(f"unfamiliar-{furthest}", shape, peeled)
        yield Region(boundary, members)
        free, peeled = free & ~members, (*peeled, boundary)


def _seeds(directions: np.ndarray, unusual: np.ndarray, failing: np.ndarray, memo: Memo) -> Iterator[np.ndarray]:
    for rows, counts in ((np.flatnonzero(unusual), (1, 3, 8)), (np.flatnonzero(unusual & failing), (1, 3))):
        for count in (count for count in counts if count * FEWEST_ROWS <= len(rows)):
            groups = squared_distances(directions[rows], memo(_centres, directions[rows], count)).argmin(axis=1)
            yield from (rows[groups == group] for group in np.unique(groups))


def _refined(
    points: np.ndarray, novelty: np.ndarray, precision: np.ndarray, rows: np.ndarray
) -> tuple[float, np.ndarray, float] | None:
    """How clearly a group stands apart, the weights that give its mean 1, and its median novelty."""
    for _ in range(6):
        mean, typical = points[rows].mean(axis=0), float(np.median(novelty[rows]))
        weights = precision @ mean / (mean @ precision @ mean + 1e-9)
        along = points @ weights
        rows = np.flatnonzero(belongs(along, novelty, typical))
        if len(rows) < FEWEST_ROWS:
            return None
    # Rows near the boundary count against it, so that two groups are not taken for one.
    clarity = len(rows) - 2.0 * (np.abs(along - 0.5) < 0.12)[novelty > 0].sum()
    return clarity, weights, typical


def _far_out(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    """What is left of the very unusual rows, in no common direction."""
    yield Region(Boundary("unfamiliar", FarOut()), free & FarOut().holds(features))


def _by_error(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    assert features.values and features.sides
    return (Region(*group) for group in error_groups(features.values, features.sides, features.finding, free))


def _missed(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    """The part of the space that the probe gives to a class, where the model often answers otherwise."""
    top = features.classes.argmax(axis=1)
    seen, differs = free & features.finding, top != features.predictions
    for column in _commonest(top[seen & differs]):
        rows = seen & (top == column)
        if differs[rows].mean() >= 0.25 and is_missed(features.classes[rows], features.predictions[rows]):
            yield Region(Boundary(f"missed-{column}", OfClass(column)), top == column)


def is_missed(classes: np.ndarray, predictions: np.ndarray) -> bool:
    """Whether the model is to blame for these rows' errors, and not an overlap of classes.

    It is if answering as the probe does would avoid a good share of them: most, where the probe is itself torn
    between two classes.
    """
    answered = classes[np.arange(len(classes)), predictions]
    avoidable = (classes.max(axis=1) - answered).sum() / ((1 - answered).sum() + 1e-9)
    rival, leader = np.argsort(classes.mean(axis=0))[-2:]
    torn = np.minimum(classes[:, rival], classes[:, leader]).mean() > 0.35 * classes.max(axis=1).mean()
    return bool(avoidable >= (0.6 if torn else 0.28))


def _overlapping(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    """The rows that the probe splits between the same two classes."""
    pairs = torn_pairs(features.classes)
    for pair in _commonest(pairs[(pairs >= 0) & free & features.finding]):
        first, second = divmod(pair, features.classes.shape[1])
        yield Region(Boundary(f"overlap-{first}-{second}", Between(pair)), pairs == pair)


def _clusters(features: RowFeatures, free: np.ndarray) -> Iterator[Region]:
    """The rows that are like many classes, as a text without a known word is, and k-means cells.

    Cells of the whitened points hold rows that look alike, and those of the competence space rows that fail alike.
    """
    if not features.values:
        yield Region(Boundary("undecided", Undecided()), free & Undecided().holds(features))
    rows = np.flatnonzero(free & features.finding)
    counts = [count for count in (8, 20, 50) if 3 * count * FEWEST_ROWS <= len(rows)]
    if not counts:
        return
    fitted = fit_competence_space(features.take(slice(None, None, math.ceil(len(free) / _SPACE_ROWS))))
    for kind, space, points in (("cluster", None, features.points), ("cell", fitted, fitted(features))):
        for count in counts:
            centres = features.memo(_centres, points[rows], count)
            cells = squared_distances(points, centres).argmin(axis=1)
            for cell in np.unique(cells[rows]):
                key = f"{kind}-{features.rows[rows[cells[rows] == cell][0]]}-{count}"
                yield Region(Boundary(key, Cell(space, centres, int(cell))), free & (cells == cell))


def _commonest(values: np.ndarray) -> Iterable[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:_MOST_CANDIDATES]].tolist()


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    distinct = (len(np.unique(some[:, :8].round(5), axis=0)) for some in (points[: 2 * count], points))
    count = count if next(distinct) >= count else min(count, next(distinct))
    with _openmp().limit(limits=1):
        return KMeans(count, n_init=1, max_iter=30, random_state=0).fit(points).cluster_centers_


@cache
def _openmp() -> ThreadpoolController:
    """A caller's limit misses scikit-learn's threads where it was set before that was imported."""
    return ThreadpoolController().select(user_api="openmp")
