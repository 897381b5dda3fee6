"""The competence map: t-SNE of the competence space.

Some rows are laid out as landmarks, and every other row goes beside the nearest of them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.gaussians import squared_distances
from alice_viz.projection.competence_space import CompetenceSpace, Places, fit_competence_space
from alice_viz.projection.framing import EDGE

LANDMARKS = 3000
EARLY_STEPS, STEPS = 60, 160
_FEWEST_LANDMARKS = 8


@dataclass(frozen=True)
class CompetenceMap:
    """Places any rows, each by itself.

    Attributes
    ----------
    landmarks : points of the ``space``, which lie at ``places`` on the map.
    sideways, room : a row's gap to its landmark gives its direction from there, and the landmark's room its reach.
    """

    space: CompetenceSpace
    landmarks: np.ndarray
    places: np.ndarray
    sideways: np.ndarray
    room: np.ndarray

    def __call__(self, rows: Places) -> np.ndarray:
        points = self.space(rows)
        nearest = squared_distances(points, self.landmarks).argmin(axis=1)
        aside = (points - self.landmarks[nearest]) @ self.sideways
        aside /= np.sqrt(1 + np.square(aside).sum(axis=1, keepdims=True) / 4)
        return np.clip(self.places[nearest] + self.room[nearest, None] * aside, -EDGE, EDGE).astype(np.float32)

    def arrays(self) -> Arrays:
        space = {name: getattr(self.space, name) for name in _SPACE}
        return space | {name: getattr(self, name) for name in _STORED}

    @staticmethod
    def from_arrays(stored: Arrays) -> "CompetenceMap":
        space = CompetenceSpace(**{name: stored[name] for name in _SPACE})
        return CompetenceMap(space, **{name: stored[name] for name in _STORED})


_SPACE = ("longest", "components", "directions", "units", "axes")
_STORED = ("landmarks", "places", "sideways", "room")


def landmark_rows(doubt: np.ndarray) -> np.ndarray:
    """All rows, or a sample that favours the doubtful ones, so that a small region keeps a place of its own."""
    waits = np.random.default_rng(0).exponential(size=len(doubt)) / (1 + 4 * doubt)
    return np.sort(np.argsort(waits, kind="stable")[:LANDMARKS])


def fit_competence_map(rows: Places) -> CompetenceMap:
    """``rows`` become the landmarks."""
    space = fit_competence_space(rows)
    points = space(rows)
    landmarks = points[np.sort(np.unique(points.round(4), axis=0, return_index=True)[1])]
    places = _laid_out(landmarks)
    sideways, room = np.random.default_rng(0).normal(size=(landmarks.shape[1], 2)), np.full(len(places), 0.05)
    if len(landmarks) >= _FEWEST_LANDMARKS:
        squares = squared_distances(landmarks, landmarks)
        np.fill_diagonal(squares, np.inf)
        sideways /= np.sqrt(np.median(squares.min(axis=1))) + 1e-4
        room = KDTree(places).query(places, 4)[0][:, -1].clip(0, 0.05) / 1.5
    return CompetenceMap(space, landmarks, places, sideways, room)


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
