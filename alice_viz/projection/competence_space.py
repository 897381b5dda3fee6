"""A space in which rows lie together that would fail for the same reason. It reads no label.

The competence map lays it out, and the search for regions cuts it into cells. docs/method.md has its parts.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit

from alice_viz.competence.gaussians import shortened
from alice_viz.execution.blocks import rowwise
from alice_viz.projection.linear import principal_axes

FAR_OUT = 2.5
"""The novelty from which a row is unfamiliar by itself."""
TORN = 0.1
"""The probability of its second class from which the probe is torn between two."""
DECIDED = 0.5
"""The probability from which the probe gives a row to a class."""
TOO_HIGH, WITHIN, TOO_LOW = SIDES = (0, 1, 2)
"""A regression's classes in this space: what the prediction is, against the label and the default δ."""
_COMPONENTS, _DIRECTIONS, _WIDTH = 40, 8, 64
_EXACT_UP_TO = 512
"""The columns beyond which exact principal components would take seconds. A thousand classes give 4,000."""


@dataclass(frozen=True)
class Places:
    """Where some rows lie.

    Attributes
    ----------
    points : n × d, whitened, and ``residuals``, the same less the nearest class's mean.
    classes : the probe's n × K probabilities, and ``probabilities``, the model's.
    """

    points: np.ndarray
    residuals: np.ndarray
    novelty: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Places":
        return Places(*(getattr(self, field.name)[rows] for field in fields(Places)))


@dataclass(frozen=True, eq=False)
class CompetenceSpace:
    """Gives any rows their points, each by itself. ``axes`` go from the columns of `_joined`, which takes the rest."""

    longest: np.ndarray
    components: np.ndarray
    directions: np.ndarray
    units: np.ndarray
    axes: np.ndarray

    def __call__(self, rows: Places) -> np.ndarray:
        def of_block(block: slice) -> np.ndarray:
            return _joined(rows.take(block), self.longest, self.components, self.directions, self.units) @ self.axes

        return rowwise(of_block, len(rows.novelty), len(self.axes))


def fit_competence_space(rows: Places) -> CompetenceSpace:
    """``rows`` are a few thousand at most."""
    longest = np.array(2 * np.median(np.linalg.norm(rows.points, axis=1)) + 1e-9)
    points = shortened(rows.points, longest)
    components = _axes(points - points.mean(axis=0), _COMPONENTS)
    directions = _axes(_unit_length(rows.residuals) * _unusual(rows.novelty), _DIRECTIONS)
    parts = (points @ components, np.sqrt(rows.classes), np.sqrt(rows.probabilities))
    units = np.array([max(np.sqrt(part.var(axis=0).sum()), 0.05) for part in parts])
    joined = _joined(rows, longest, components, directions, units)
    return CompetenceSpace(longest, components, directions, units, _axes(joined - joined.mean(axis=0), _WIDTH))


def _joined(
    rows: Places, longest: np.ndarray, components: np.ndarray, directions: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """What sets an unusual row apart counts for more than the class that it is taken for.

    A run stores axes and landmarks for these columns, so a change to them is a change of its format.
    """
    unusual, two = _unusual(rows.novelty), np.argpartition(rows.classes, -2, axis=1)[:, -2:]
    every = np.arange(len(two))[:, None]
    first, torn = np.zeros((2, *rows.classes.shape))
    first[every, two[:, 1:]] = 1
    torn[every, two] = rows.classes[every, two[:, :1]] > TORN
    undecided = rows.classes.max(axis=1, keepdims=True) < DECIDED
    by_class = (0.7 * np.sqrt(rows.classes) / units[1], 0.5 * np.sqrt(rows.probabilities) / units[2])
    return np.hstack(
        [
            shortened(rows.points, longest) @ components / units[0],
            3 * unusual * (_unit_length(rows.residuals) @ directions),
            1.5 * (rows.novelty[:, None] > FAR_OUT),
            (1 - 0.7 * unusual) * np.hstack([*by_class, 0.3 * first, torn, 2 * undecided]),
        ]
    ).astype(np.float32)


def _axes(centred: np.ndarray, count: int) -> np.ndarray:
    """At least one, even where all rows are equal."""
    if centred.shape[1] > _EXACT_UP_TO:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(centred, count, n_iter=4, random_state=0)[2].T.astype(np.float32)
    axes = principal_axes(centred.astype(np.float64), count)[1]
    return (axes if axes.shape[1] else np.eye(centred.shape[1], 1)).astype(np.float32)


def _unusual(novelty: np.ndarray) -> np.ndarray:
    return expit(2.5 * (novelty[:, None] - 1.2))


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
