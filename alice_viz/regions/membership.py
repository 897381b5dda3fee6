"""Which rows a region holds. That depends on their places and never on a label, so it can be asked of new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from alice_viz.competence.gaussians import shortened, squared_distances
from alice_viz.exceptions import InputError
from alice_viz.projection.competence_space import DECIDED, FAR_OUT, TORN, CompetenceSpace, Places
from alice_viz.regions.describing import Condition
from alice_viz.regions.row_values import RowValues


@dataclass(frozen=True, eq=False)
class Direction:
    """Unusual rows that lie far along ``weights``, which give the group's mean 1. ``typical`` is its novelty."""

    longest: float
    centre: np.ndarray
    weights: np.ndarray
    typical: float

    def holds(self, rows: Places) -> np.ndarray:
        along = (shortened(rows.residuals, self.longest) - self.centre) @ self.weights
        return belongs(along, rows.novelty, self.typical)


@dataclass(frozen=True, eq=False)
class FarOut:
    """Very unusual rows, in any direction."""

    def holds(self, rows: Places) -> np.ndarray:
        return rows.novelty > FAR_OUT


@dataclass(frozen=True, eq=False)
class OfClass:
    """The rows that the probe gives to one class."""

    column: int

    def holds(self, rows: Places) -> np.ndarray:
        return rows.classes.argmax(axis=1) == self.column


@dataclass(frozen=True, eq=False)
class Between:
    """The rows that the probe splits between two classes. ``pair`` is as from `torn_pairs`."""

    pair: int

    def holds(self, rows: Places) -> np.ndarray:
        held = rows.classes[:, list(divmod(self.pair, rows.classes.shape[1]))].min(axis=1) > TORN
        held[held] = torn_pairs(rows.classes[held]) == self.pair
        return held


@dataclass(frozen=True, eq=False)
class Undecided:
    """The rows that the probe gives to no class."""

    def holds(self, rows: Places) -> np.ndarray:
        return rows.classes.max(axis=1) < DECIDED


@dataclass(frozen=True, eq=False)
class Cell:
    """The rows that are nearest to one of some centres in a space, or else among the whitened points.

    It is asked of their points there.
    """

    space: CompetenceSpace | None
    centres: np.ndarray
    position: int

    def holds(self, points: np.ndarray) -> np.ndarray:
        return squared_distances(points, self.centres).argmin(axis=1) == self.position


@dataclass(frozen=True, eq=False)
class Where:
    """A regression's rows whose inputs and prediction meet some conditions."""

    conditions: tuple[Condition, ...]

    @property
    def key(self) -> str:
        return f"where-{'-'.join(sorted(map(str, self.conditions)))}"

    def holds(self, values: RowValues) -> np.ndarray:
        columns = values.split.meta | values.columns
        for condition in self.conditions:
            column = columns.get(condition.column)
            if column is None or (column.dtype.kind == "U") != isinstance(condition.value, str):
                raise InputError(
                    f"A failure region is where {condition}, and {values.split.source} has no such column, or one of "
                    "another type. Give the rows with the model's input columns, or do without the findings."
                )
        return np.all([condition.holds(columns[condition.column]) for condition in self.conditions], axis=0)


@dataclass(frozen=True, eq=False)
class Doubted:
    """A regression's rows that the second model expects to be off in a direction, by over ``least``."""

    direction: str
    least: float
    relative: bool

    @property
    def key(self) -> str:
        return f"doubted-{self.direction}-{self.least:.4g}"

    def holds(self, values: RowValues) -> np.ndarray:
        return values.doubt(self.direction, relative=self.relative) > self.least


Shape = Direction | FarOut | OfClass | Between | Undecided | Cell | Where | Doubted


@dataclass(frozen=True, eq=False)
class Boundary:
    """The rows of a shape, less those that the same search took ``before`` it. ``key`` says how it was found."""

    key: str
    shape: Shape
    before: tuple["Boundary", ...] = ()


def reads_points(boundaries: Sequence[Boundary]) -> bool:
    """Whether they need more than the factors, which are stored."""
    return any(isinstance(one.shape, Direction | Cell) for own in boundaries for one in (own, *own.before))


def first_holding(boundaries: Sequence[Boundary], rows: Places, values: RowValues | None = None) -> np.ndarray:
    """For each row, the position of the first boundary that holds it, or -1. A regression's rows have ``values``."""
    in_space = cache(lambda space: space(rows) if space else rows.points)

    @cache
    def in_shape(shape: Shape) -> np.ndarray:
        if isinstance(shape, Where | Doubted):
            assert values is not None
            return shape.holds(values)
        return shape.holds(in_space(shape.space)) if isinstance(shape, Cell) else shape.holds(rows)

    @cache
    def inside(boundary: Boundary) -> np.ndarray:
        return in_shape(boundary.shape) & ~np.any([inside(other) for other in boundary.before], axis=0)

    found = np.full(len(rows.novelty), -1, dtype=np.int8)
    for position, boundary in enumerate(boundaries):
        found[inside(boundary) & (found < 0)] = position
    return found


def belongs(along: np.ndarray, novelty: np.ndarray, typical: float) -> np.ndarray:
    """Past halfway to a group's mean, and not far less unusual than its rows are."""
    return (along > 0.55) & (novelty > 0.6 * typical - 0.8)


def torn_pairs(classes: np.ndarray) -> np.ndarray:
    """Each row's two likeliest classes as first × K + second, or -1 where the probe is not torn between them."""
    two = np.sort(np.argpartition(classes, -2, axis=1)[:, -2:], axis=1)
    torn = np.take_along_axis(classes, two, axis=1).min(axis=1) > TORN
    return np.where(torn, two[:, 0] * classes.shape[1] + two[:, 1], -1)
