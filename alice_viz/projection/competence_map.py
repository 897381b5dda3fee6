"""The competence map: t-SNE of a space in which rows lie together that would fail for the same reason.

It reads no label. Some rows are laid out as landmarks, and every other row goes beside the nearest of them.
docs/method.md has the space's parts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import shortened, squared_distances
from alice_viz.projection.framing import EDGE
from alice_viz.projection.linear import principal_axes

LANDMARKS = 3000
EARLY_STEPS, STEPS = 60, 160
_COMPONENTS, _DIRECTIONS, _WIDTH = 40, 8, 64
_FEWEST_LANDMARKS = 8


@dataclass(frozen=True)
class MapInput:
    """Rows' whitened points, the same less the nearest class's mean, and the probe's and the model's probabilities."""

    points: np.ndarray
    residuals: np.ndarray
    novelty: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class CompetenceMap:
    """Places any rows, each by itself.

    Attributes
    ----------
    longest, components, directions, units : what `_joined` takes.
    axes : from its columns to those of the ``landmarks``, which lie at ``places``.
    sideways, room : a row's gap to its landmark gives its direction from there, and the landmark's room its reach.
    """

    longest: np.ndarray
    components: np.ndarray
    directions: np.ndarray
    units: np.ndarray
    axes: np.ndarray
    landmarks: np.ndarray
    places: np.ndarray
    sideways: np.ndarray
    room: np.ndarray

    def __call__(self, rows: MapInput) -> np.ndarray:
        points = _joined(rows, self.longest, self.components, self.directions, self.units) @ self.axes
        nearest = squared_distances(points, self.landmarks).argmin(axis=1)
        aside = (points - self.landmarks[nearest]) @ self.sideways
        aside /= np.sqrt(1 + np.square(aside).sum(axis=1, keepdims=True) / 4)
        return np.clip(self.places[nearest] + self.room[nearest, None] * aside, -EDGE, EDGE).astype(np.float32)

    def arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in _STORED}

    @staticmethod
    def from_arrays(stored: Arrays) -> "CompetenceMap":
        return CompetenceMap(**{name: stored[name] for name in _STORED})


_STORED = ("longest", "components", "directions", "units", "axes", "landmarks", "places", "sideways", "room")


def landmark_rows(doubt: np.ndarray) -> np.ndarray:
    """All rows, or a sample that favours the doubtful ones, so that a small region keeps a place of its own."""
    waits = np.random.default_rng(0).exponential(size=len(doubt)) / (1 + 4 * doubt)
    return np.sort(np.argsort(waits, kind="stable")[:LANDMARKS])


def fit_competence_map(rows: MapInput) -> CompetenceMap:
    """``rows`` become the landmarks."""
    longest = np.array(2 * np.median(np.linalg.norm(rows.points, axis=1)) + 1e-9)
    points = shortened(rows.points, longest)
    components = _axes(points - points.mean(axis=0), _COMPONENTS)
    directions = _axes(_unit_length(rows.residuals) * _unusual(rows.novelty), _DIRECTIONS)
    parts = (points @ components, np.sqrt(rows.classes), np.sqrt(rows.probabilities))
    units = np.array([max(np.sqrt(part.var(axis=0).sum()), 0.05) for part in parts])
    joined = _joined(rows, longest, components, directions, units)
    axes = _axes(joined - joined.mean(axis=0), _WIDTH)
    points = joined @ axes
    landmarks = points[np.sort(np.unique(points.round(4), axis=0, return_index=True)[1])]
    places = _laid_out(landmarks)
    sideways, room = np.random.default_rng(0).normal(size=(landmarks.shape[1], 2)), np.full(len(places), 0.05)
    if len(landmarks) >= _FEWEST_LANDMARKS:
        squares = squared_distances(landmarks, landmarks)
        np.fill_diagonal(squares, np.inf)
        sideways /= np.sqrt(np.median(squares.min(axis=1))) + 1e-4
        room = KDTree(places).query(places, 4)[0][:, -1].clip(0, 0.05) / 1.5
    return CompetenceMap(longest, components, directions, units, axes, landmarks, places, sideways, room)


def _joined(
    rows: MapInput, longest: np.ndarray, components: np.ndarray, directions: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """The space. What sets an unusual row apart counts for more than the class that it is taken for."""
    unusual, two = _unusual(rows.novelty), np.argpartition(rows.classes, -2, axis=1)[:, -2:]
    every = np.arange(len(two))[:, None]
    first, torn = np.zeros((2, *rows.classes.shape))
    first[every, two[:, 1:]] = 1
    torn[every, two] = rows.classes[every, two[:, :1]] > 0.1
    by_class = (0.7 * np.sqrt(rows.classes) / units[1], 0.5 * np.sqrt(rows.probabilities) / units[2])
    return np.hstack(
        [
            shortened(rows.points, longest) @ components / units[0],
            2 * unusual * _unit_length(rows.residuals @ directions),
            (1 - 0.7 * unusual) * np.hstack([*by_class, 0.3 * first, 0.35 * torn]),
        ]
    ).astype(np.float32)


def _laid_out(points: np.ndarray) -> np.ndarray:
    """By t-SNE from the first two principal components, which the columns are, and then scaled into the frame."""
    places = np.pad(points[:, :2] - points[:, :2].mean(axis=0), ((0, 0), (0, max(0, 2 - points.shape[1]))))
    if len(points) >= _FEWEST_LANDMARKS:
        from openTSNE import TSNE, affinity, nearest_neighbors

        # Left to choose its own search, openTSNE imports pynndescent, which compiles for many seconds.
        perplexity = min(30, (len(points) - 1) // 3)
        search = nearest_neighbors.Sklearn(points.astype(np.float64), k=3 * perplexity)
        start = 1e-4 * (places / places[:, 0].std() + np.random.default_rng(0).normal(0, 0.01, places.shape))
        # An exaggeration under 1 leaves less empty space between the classes, and so more for their rows.
        places = np.array(
            TSNE(
                early_exaggeration_iter=EARLY_STEPS,
                n_iter=STEPS,
                exaggeration=0.75,
                initialization=start,
                negative_gradient_method="bh",
                theta=0.9,
                random_state=0,
            ).fit(affinities=affinity.MultiscaleMixture(perplexities=perplexity, knn_index=search))
        )
    low, high = places.min(axis=0), places.max(axis=0)
    return 0.97 * EDGE * (2 * places - low - high) / np.maximum(high - low, 1e-9)


def _axes(centred: np.ndarray, count: int) -> np.ndarray:
    """At least one, even where all rows are equal."""
    axes = principal_axes(centred.astype(np.float64), count)[1]
    return (axes if axes.shape[1] else np.eye(centred.shape[1], 1)).astype(np.float32)


def _unusual(novelty: np.ndarray) -> np.ndarray:
    return expit(2.5 * (novelty[:, None] - 1.2))


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
