"""The probe p(c_j|x, D): multinomial logistic regression on a standardised layer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import log_softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.logistic import MOST_STEPS, Logistic
from alice_viz.competence.moments import class_means, scatter_axes
from alice_viz.execution.blocks import gathered, rowwise, summed

STRENGTHS = tuple(10.0**power for power in range(-5, 6))
"""The values of C that are tried, as in the paper. C weighs the summed loss against ½ |weights|²."""
MOST_ROWS, MOST_TUNING_ROWS = 200_000, 50_000
MOST_PRODUCTS = 130e9
"""Past MOST_ROWS, or this many rows × features × classes, a probe is fitted on an even share of each class."""

LARGE_PRODUCTS = 5e9
"""Past this many, it is fitted at one C, and in float32."""
SAMPLED_CLASSES, SAMPLED_PRODUCTS, STEPS_ON_THE_SAMPLE = 100, 1e9, 25
PRODUCTS_OF_ALL_STEPS, _COST_OF_A_SOFTMAX, WATCHED_ROWS = 1e12, 150, 3000

ABSENT = -30.0
"""The logit of a class that no training row has."""


@dataclass(frozen=True)
class Standardiser:
    """Gives each feature a mean of 0 and a deviation of 1, and a dead one 0 throughout."""

    centre: np.ndarray
    deviation: np.ndarray

    def __call__(self, layer: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        kind = np.result_type(layer, dtype)
        with np.errstate(over="ignore"):
            values = layer - self.centre.astype(kind, copy=False)
            values /= np.maximum(self.deviation, np.finfo(kind).smallest_subnormal).astype(kind, copy=False)
        return np.clip(values, -1e6, 1e6, out=values).astype(dtype, copy=False)

    def arrays(self) -> Arrays:
        return {"centre": self.centre, "deviation": self.deviation}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Standardiser":
        return Standardiser(stored["centre"], stored["deviation"])


@dataclass(frozen=True)
class Probe:
    """A fitted probe, with the C that the tuning rows chose."""

    standardise: Standardiser
    weights: np.ndarray
    bias: np.ndarray
    strength: float

    def log_probabilities(self, layer: np.ndarray) -> np.ndarray:
        """n × K."""

        def block(rows: slice) -> np.ndarray:
            values = self.standardise(layer[rows], self.weights.dtype.type)
            return log_softmax(values @ self.weights + self.bias, axis=1)

        return rowwise(block, len(layer), max(self.weights.shape))

    def arrays(self) -> Arrays:
        return {
            "standardise": self.standardise.arrays(),
            "weights": self.weights,
            "bias": self.bias,
            "strength": self.strength,
        }

    @staticmethod
    def from_arrays(stored: Arrays) -> "Probe":
        return Probe(
            Standardiser.from_arrays(stored["standardise"]),
            stored["weights"],
            stored["bias"],
            float(stored["strength"]),
        )


def fit_standardiser(layer: np.ndarray) -> Standardiser:
    """Means and deviations that neither overflow nor vanish at extreme scales."""
    centre = layer.mean(axis=0, dtype=np.float64)
    span = layer.max(axis=0).astype(np.float64) - layer.min(axis=0)
    # A feature that varies only in its last bits is rounding noise, and would be blown up to full size.
    alive = span > 4 * np.finfo(layer.dtype).eps * np.abs(centre)
    span = np.where(alive, span, 1)
    squares = summed(lambda rows: np.square((layer[rows] - centre) / span).sum(axis=0), *layer.shape)
    return Standardiser(centre, np.where(alive, span * np.sqrt(squares / len(layer)), np.inf))


def fit_probe(
    layer: np.ndarray,
    labels: np.ndarray,
    tuning_layer: np.ndarray,
    tuning_labels: np.ndarray,
    n_classes: int,
    balanced: bool = False,
    strengths: tuple[float, ...] = STRENGTHS,
) -> Probe:
    """Fit along the path of strengths, and keep the one with the least log loss on the tuning rows.

    Rows without one of the model's classes are left out. ``balanced`` gives every class the same weight.
    """
    known = _even_share(labels, labels >= 0, most_rows(layer.shape[1], n_classes))
    if not known.all():
        layer, labels = gathered(layer, np.flatnonzero(known)), labels[known]
    standardise, (present, targets) = fit_standardiser(layer), np.unique(labels, return_inverse=True)
    judged = np.flatnonzero(_even_share(tuning_labels, np.isin(tuning_labels, present), MOST_TUNING_ROWS))
    is_large = layer.size * len(present) > LARGE_PRODUCTS

    dtype = np.float32 if is_large else np.float64
    variances, axes = scatter_axes(lambda rows: standardise(layer[rows], dtype), layer.shape, dtype)
    kept = variances > (1e-6 * variances[-1] if is_large else 1e-10)
    variances, axes = variances[kept], axes[:, kept]

    def points(values: np.ndarray, stored: type) -> np.ndarray:
        def of_block(rows: slice) -> np.ndarray:
            turned = standardise(values[rows], dtype) @ axes
            return np.column_stack([turned, np.ones(len(turned))]).astype(stored)

        return rowwise(of_block, *values.shape)

    train = _Rows(points(layer, np.float32 if layer.size > 2**18 else np.float64), targets, balanced)
    tuning_targets = np.searchsorted(present, tuning_labels[judged])
    tuning = _Rows(points(gathered(tuning_layer, judged), dtype), tuning_targets, balanced)
    if is_large:
        means = _shrunk(standardise(class_means(layer, targets)) @ axes, variances, np.bincount(targets))
        strength, solution = _solved_once(train, tuning, variances, means, strengths)
    else:
        strength, solution = _best_on_path(train.logistic(variances).solve, tuning, strengths, 1)
    weights, bias = np.zeros((layer.shape[1], n_classes), dtype), np.full(n_classes, ABSENT)
    weights[:, present], bias[present] = axes @ solution[:, :-1].T, solution[:, -1] - solution[:, -1].max()
    return Probe(standardise, weights, bias, strength)


def most_rows(width: int, n_classes: int) -> int:
    return min(MOST_ROWS, int(MOST_PRODUCTS / width / n_classes))


def _even_share(labels: np.ndarray, allowed: np.ndarray, most: int) -> np.ndarray:
    """Marks about ``most`` of the allowed rows, in the classes' own proportions and with every class among them."""
    if allowed.sum() <= most:
        return allowed
    rows = np.flatnonzero(allowed)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    chosen = np.zeros(len(labels), dtype=bool)
    chosen[rows[np.linspace(0, len(rows) - 1, most).astype(int)]] = True
    chosen[rows[np.unique(labels[rows], return_index=True)[1]]] = True
    return chosen


@dataclass(frozen=True)
class _Rows:
    """Rows along the layer's principal axes, with a last column of ones."""

    points: np.ndarray
    targets: np.ndarray
    balanced: bool

    @property
    def weights(self) -> np.ndarray:
        weights = 1 / np.bincount(self.targets)[self.targets] if self.balanced else np.ones(len(self.targets))
        return weights / weights.sum()

    def logistic(self, variances: np.ndarray) -> Logistic:
        return Logistic(self.points, variances, self.targets, self.weights)

    def log_loss(self, solution: np.ndarray) -> float:
        weights = solution.T.astype(self.points.dtype)

        def of_block(rows: slice) -> np.ndarray:
            logs = log_softmax(self.points[rows] @ weights, axis=1)
            return -logs[np.arange(len(logs)), self.targets[rows]]

        return float(self.weights @ rowwise(of_block, len(self.targets), max(solution.shape)))

    def sample(self, classes: np.ndarray, most: int) -> "_Rows":
        """Of some classes, which are numbered afresh."""
        rows = np.flatnonzero(_even_share(self.targets, np.isin(self.targets, classes), most))
        return _Rows(gathered(self.points, rows), np.searchsorted(classes, self.targets[rows]), self.balanced)


def _best_on_path(
    solve: Callable[[float], np.ndarray], tuning: _Rows, strengths: tuple[float, ...], earliest_stop: float
) -> tuple[float, np.ndarray]:
    """The strength with the least log loss on the tuning rows, and its solution."""
    if not len(tuning.targets):
        return 1.0, solve(1.0)
    fitted: list[tuple[float, float, np.ndarray]] = []
    for strength in strengths:
        solution = solve(strength)
        fitted.append((tuning.log_loss(solution), strength, solution))
        # Weaker penalties are the slow ones to fit, and once the loss has turned they only overfit more.
        if strength >= earliest_stop and len(fitted) > 1 and fitted[-1][0] > fitted[-2][0] - 1e-4:
            break
    return min(fitted, key=lambda fit: fit[0])[1:]


def _solved_once(
    train: _Rows, tuning: _Rows, variances: np.ndarray, means: np.ndarray, strengths: tuple[float, ...]
) -> tuple[float, np.ndarray]:
    """A sample chooses C and the start, and all rows then get as many steps as there is time for.

    The sample has fewer classes before it has fewer rows of each, as those are what C depends on. The Gaussians'
    closed form is the better start on a network's layers, and zero on sparse features such as words.
    """
    every, by_size = np.arange(len(means)), np.argsort(np.bincount(train.targets), kind="stable")
    classes = np.sort(by_size[np.linspace(0, len(means) - 1, min(len(means), SAMPLED_CLASSES)).astype(int)])
    most = int(SAMPLED_PRODUCTS / train.points.shape[1] / len(classes))
    sample, judges = train.sample(classes, most), tuning.sample(classes, most)
    path = partial(sample.logistic(variances).solve, most_steps=STEPS_ON_THE_SAMPLE)
    strength = _best_on_path(path, judges, strengths, 1e-2)[0]
    products = len(train.targets) * len(means) * (len(variances) + _COST_OF_A_SOFTMAX)
    steps = int(np.clip(PRODUCTS_OF_ALL_STEPS / products, 1, MOST_STEPS - 1))
    if not len(judges.targets):
        return strength, train.logistic(variances).solve(strength, steps)

    def solved(rows: _Rows, held_out: _Rows, start: np.ndarray | None, most_steps: int) -> np.ndarray:
        problem = rows.logistic(variances)
        if start is not None:
            problem.start_from_gaussians(start, strength, held_out.log_loss)
        return problem.solve(strength, most_steps, held_out.log_loss)

    cold, warm = (
        judges.log_loss(solved(sample, judges, start, min(steps, STEPS_ON_THE_SAMPLE)))
        for start in (None, means[classes])
    )
    watched = tuning.sample(every, max(WATCHED_ROWS, len(train.targets) // 16))
    return strength, solved(train, watched, means if warm < cold else None, steps)


def _shrunk(means: np.ndarray, variances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Class means, drawn towards 0 as far as chance explains their spread along each axis (empirical Bayes)."""
    between = counts @ np.square(means) / counts.sum()
    within = np.maximum(variances - between, 1e-6 * variances) * counts.sum() / max(counts.sum() - len(counts), 1)
    real = np.maximum(between - within * (len(counts) - 1) / counts.sum(), 0)
    return means * real / (real + within / counts[:, None])
