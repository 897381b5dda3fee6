"""The probe p(c_j|x, D): multinomial logistic regression on a standardised layer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.special import log_softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.execution.blocks import assembled, chunks, gathered, rowwise

STRENGTHS = tuple(10.0**power for power in range(-5, 6))
"""The values of C that are tried, as in the paper. C weighs the summed loss against ½ |weights|²."""
MOST_ROWS, MOST_TUNING_ROWS = 200_000, 50_000
MOST_PRODUCTS = 130e9
"""Past MOST_ROWS, or this many rows × features × classes, a probe is fitted on an even share of each class."""

PRODUCTS_FOR_A_STRENGTH = 1.5e12
"""A large fit gets as many steps at each strength as this allows, from 12 to 300. Stopping early only regularises."""

ABSENT = -30.0
"""The logit of a class that no training row has."""


@dataclass(frozen=True)
class Standardiser:
    """Gives each feature a mean of 0 and a deviation of 1, and a dead one 0 throughout."""

    centre: np.ndarray
    deviation: np.ndarray

    def __call__(self, layer: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.clip((layer - self.centre) / self.deviation, -1e6, 1e6)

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
            return log_softmax(self.standardise(layer[rows]) @ self.weights + self.bias, axis=1)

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
    squares = sum(np.square((layer[rows] - centre) / span).sum(axis=0) for rows in chunks(*layer.shape))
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
    standardise = fit_standardiser(layer if known.all() else gathered(layer, np.flatnonzero(known)))
    present, targets, counts = np.unique(labels[known], return_inverse=True, return_counts=True)
    row_weights = (1 / counts / len(present))[targets] if balanced else np.full(len(targets), 1 / len(targets))
    problem = _Problem(standardise, layer, np.flatnonzero(known), targets, row_weights)

    judged = _even_share(tuning_labels, np.isin(tuning_labels, present), MOST_TUNING_ROWS)
    tuning_layer, tuning_labels = gathered(tuning_layer, np.flatnonzero(judged)), tuning_labels[judged]
    tuning_weights = 1 / np.bincount(tuning_labels)[tuning_labels] if balanced else None
    if not judged.any():
        strengths = (1.0,)

    fitted: list[tuple[float, Probe]] = []
    for strength in strengths:
        weights, bias = np.zeros((layer.shape[1], n_classes)), np.full(n_classes, ABSENT)
        weights[:, present], bias[present] = problem.solve(strength)
        probe = Probe(standardise, weights, bias, strength)
        losses = -probe.log_probabilities(tuning_layer)[np.arange(len(tuning_labels)), tuning_labels]
        fitted.append((float(np.average(losses, weights=tuning_weights)) if judged.any() else 0.0, probe))
        # Weaker penalties are the slow ones to fit, and once the loss has turned they only overfit more.
        if (
            strength >= (1e-2 if problem.step_limited else 1)
            and len(fitted) > 1
            and fitted[-1][0] > fitted[-2][0] - 1e-4
        ):
            break
    return min(fitted, key=lambda pair: pair[0])[1]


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


class _Problem:
    """The penalised loss, in the basis of the layer's principal axes, where L-BFGS needs few steps."""

    def __init__(
        self,
        standardise: Standardiser,
        layer: np.ndarray,
        rows: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        def standardised() -> Iterator[np.ndarray]:
            return (standardise(layer[rows[part]]) for part in chunks(len(rows), layer.shape[1]))

        scatter = sum(block.T @ block for block in standardised())
        variances, axes = linalg.eigh(scatter / len(rows), driver="evd")
        kept = variances > 1e-10
        self._axes, self._variances = axes[:, kept], np.append(variances[kept], 1)
        dtype = np.float32 if layer.size > 2**18 else np.float64
        with_bias = (
            np.column_stack([block @ self._axes, np.ones(len(block))]).astype(dtype) for block in standardised()
        )
        self._points = assembled(with_bias, len(rows))
        self._targets, self._weights = targets, weights.astype(dtype)
        self._solution = np.zeros((targets.max() + 1, len(self._variances)))
        self._solution[:, -1] = np.log(np.bincount(targets, weights))
        self._curvature = 1 / len(self._solution)
        self._steps = int(np.clip(PRODUCTS_FOR_A_STRENGTH / len(rows) / self._solution.size, 12, 300))
        self.step_limited = self._steps < 300

    def solve(self, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights and bias at this C, starting from the last solution."""
        penalty = np.append(np.full(len(self._variances) - 1, 1 / (strength * len(self._targets))), 0)
        step = 1 / np.sqrt(self._curvature * self._variances + penalty)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            solution = flat.reshape(self._solution.shape) * step
            loss, gradient = self._loss(solution)
            return loss + (penalty * solution**2).sum() / 2, ((gradient + penalty * solution) * step).ravel()

        exact = self._points.dtype == np.float64
        options = {
            "maxiter": self._steps,
            "maxcor": 6 if self.step_limited else 20,
            "gtol": 1e-7 if exact else 3e-5,
            "ftol": 1e-12 if exact else 1e-6,
        }
        start = (self._solution / step).ravel()
        found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self._solution = found.x.reshape(self._solution.shape) * step
        self._curvature = max(min(found.fun, 1), 1e-4) / len(self._solution)
        return self._axes @ self._solution[:, :-1].T, self._solution[:, -1] - self._solution[:, -1].max()

    def _loss(self, solution: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = 0.0, np.zeros_like(solution)
        solution = solution.astype(self._points.dtype)
        for rows in chunks(len(self._points), max(solution.shape)):
            points, weights = self._points[rows], self._weights[rows]
            true = (self._targets[rows], np.arange(len(points)))
            scores = solution @ points.T  # classes × rows, so that sums over classes run along memory
            scores -= scores.max(axis=0)
            right = scores[true]
            # Denormal numbers would slow the product below many times over.
            totals = np.exp(np.maximum(scores, -40, out=scores), out=scores).sum(axis=0)
            loss += float(np.sum(weights * (np.log(totals) - right), dtype=np.float64))
            scores *= weights / totals
            scores[true] -= weights
            gradient += scores @ points
        return loss, gradient
