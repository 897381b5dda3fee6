"""Finding regions on one half of the rows, so that the other half can measure them.

Which region a row is in depends on its place in the layer's space and on the factors there, never on its
label. Candidates come from the three factors in turn, and then from plain clusters, which catch the
failures that the score does not see.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from alice_viz.competence.gaussians import squared_distances

MOST_REGIONS = 10
FEWEST_ROWS = 5
"""In the finding half."""
NOVEL = 1.3
"""The median novelty from which a group is unfamiliar: beyond nine in ten validation rows."""
AVOIDABLE = 0.28
"""The `avoidable_share` from which the model, and not an overlap of classes, is to blame."""
MOST_FINDING_ROWS = 20_000
_EVIDENCE = 2.0
_MOST_CANDIDATES = 100


@dataclass(frozen=True)
class Terrain:
    """What the search knows of each row.

    Attributes
    ----------
    points : n × d, whitened, and ``residuals``, the same less the nearest class's mean.
    classes : the probe's n × K probabilities.
    trouble : whether the row failed or, without a label, the chance that it does. Read on ``finding`` rows only.
    """

    points: np.ndarray
    residuals: np.ndarray
    novelty: np.ndarray
    classes: np.ndarray
    predictions: np.ndarray
    trouble: np.ndarray
    finding: np.ndarray


@dataclass(frozen=True)
class Found:
    """``key`` stays the same when the region is found again under other settings."""

    key: str
    members: np.ndarray


def find_regions(terrain: Terrain) -> list[Found]:
    """Regions that share no row, each with more trouble than the rows in no region."""
    free = np.ones(len(terrain.novelty), dtype=bool)
    found: list[Found] = []
    for candidates in (_unfamiliar, _missed, _overlapping, _clusters):
        remaining = list(candidates(terrain, free))
        while remaining and len(found) < 3 * MOST_REGIONS:
            evidence = [_evidence(terrain, candidate.members & free, free) for candidate in remaining]
            best = remaining.pop(int(np.argmax(evidence)))
            # Among many clusters some look bad by luck, so those need more evidence.
            if max(evidence) < _EVIDENCE * (3 if candidates is _clusters else 1):
                break
            found.append(Found(best.key, best.members & free))
            free = free & ~best.members
            # What is left of a candidate that was mostly this region is only its fringe.
            remaining = [other for other in remaining if (other.members & free).sum() > other.members.sum() / 2]
    found.sort(key=lambda region: -terrain.trouble[region.members & terrain.finding].sum())
    return found[:MOST_REGIONS]


def _evidence(terrain: Terrain, members: np.ndarray, free: np.ndarray) -> float:
    """Kulldorff's scan statistic: the log-likelihood ratio of a higher failure rate inside than outside."""
    inside, outside = (terrain.trouble[terrain.finding & rows] for rows in (members, free & ~members))
    if (
        len(inside) < FEWEST_ROWS
        or len(outside) < len(inside)
        or inside.mean() <= terrain.trouble[terrain.finding].mean()
    ):
        return 0.0

    def likelihood(values: np.ndarray) -> float:
        rate = float(np.clip(values.mean(), 0, 1))
        return len(values) * float(xlogy(rate, rate) + xlogy(1 - rate, 1 - rate))

    return likelihood(inside) + likelihood(outside) - likelihood(np.r_[inside, outside])


def _unfamiliar(terrain: Terrain, free: np.ndarray) -> Iterator[Found]:
    """Unusual rows that leave their classes in a common direction.

    Along that one direction such a group stands out far more than by its distance, so each direction is
    refined as a matched filter: the mean residual of the rows that reach at least halfway along it.
    """
    # Compressed, or a few wild rows would set every direction.
    lengths = np.linalg.norm(terrain.residuals, axis=1, keepdims=True) + 1e-9
    residuals = terrain.residuals * np.minimum(1, 2 * np.median(lengths) / lengths)
    own, unusual = residuals[terrain.finding], terrain.novelty[terrain.finding] > NOVEL
    if unusual.sum() < FEWEST_ROWS:
        return
    directions = (terrain.residuals / lengths)[terrain.finding][unusual]
    for count in (1, 2, 4, 8, 16):
        if count * FEWEST_ROWS > len(directions):
            break
        groups = squared_distances(directions, _centres(directions, count)).argmin(axis=1)
        for group in np.unique(groups):
            direction = own[unusual][groups == group].mean(axis=0)
            for _ in range(8):
                reached = unusual & (own @ direction > direction @ direction / 2)
                direction = own[reached].mean(axis=0) if reached.any() else direction
            along = residuals @ direction
            # A row that is no more unusual than most must go nearly all the way.
            members = along > direction @ direction * np.interp(terrain.novelty, (0, NOVEL), (1, 0.5))
            seen = members & terrain.finding
            if seen.sum() >= FEWEST_ROWS and np.median(terrain.novelty[seen]) > NOVEL:
                yield Found(f"unfamiliar-{np.flatnonzero(seen)[along[seen].argmax()]}", members)
    yield Found("unfamiliar", terrain.novelty > 3)  # far out, in no common direction


def _missed(terrain: Terrain, free: np.ndarray) -> Iterator[Found]:
    """The part of the space that the probe gives to a class, where the model often answers otherwise."""
    top = terrain.classes.argmax(axis=1)
    seen, differs = free & terrain.finding, top != terrain.predictions
    for column in _commonest(top[seen & differs]):
        members = top == column
        if (
            differs[members & seen].mean() >= 0.25
            and avoidable_share(terrain.classes[members & seen], terrain.predictions[members & seen]) >= AVOIDABLE
        ):
            yield Found(f"missed-{column}", members)


def avoidable_share(classes: np.ndarray, predictions: np.ndarray) -> float:
    """Of the errors that the probe expects, the share that answering as the probe does would avoid."""
    answered = classes[np.arange(len(classes)), predictions]
    return float((classes.max(axis=1) - answered).sum() / ((1 - answered).sum() + 1e-9))


def _overlapping(terrain: Terrain, free: np.ndarray) -> Iterator[Found]:
    """The rows that the probe splits between the same two classes."""
    two = np.sort(np.argpartition(terrain.classes, -2, axis=1)[:, -2:], axis=1)
    torn = np.take_along_axis(terrain.classes, two, axis=1).min(axis=1) > 0.1
    pairs = two[:, 0] * terrain.classes.shape[1] + two[:, 1]
    for pair in _commonest(pairs[torn & free & terrain.finding]):
        yield Found("overlap-{}-{}".format(*divmod(pair, terrain.classes.shape[1])), torn & (pairs == pair))


def _clusters(terrain: Terrain, free: np.ndarray) -> Iterator[Found]:
    rows = np.flatnonzero(free & terrain.finding)
    for count in (8, 20, 50):
        if 3 * count * FEWEST_ROWS <= len(rows):
            cells = squared_distances(terrain.points, _centres(terrain.points[rows], count)).argmin(axis=1)
            for cell in np.unique(cells[rows]):
                yield Found(f"cluster-{rows[cells[rows] == cell][0]}-{count}", free & (cells == cell))


def _commonest(values: np.ndarray) -> Iterable[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:_MOST_CANDIDATES]].tolist()


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    distinct = len(np.unique(points[:, :8].round(5), axis=0))
    return KMeans(min(count, distinct), n_init=1, max_iter=30, random_state=0).fit(points).cluster_centers_
