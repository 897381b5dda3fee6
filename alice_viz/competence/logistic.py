"""Multinomial logistic regression by L-BFGS, on points whose columns are uncorrelated, where it needs few steps."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from alice_viz.execution.blocks import chunks
from alice_viz.execution.workers import in_threads

MOST_STEPS = 300
_PATIENCE = 3

Loss = Callable[[np.ndarray], float]
"""The log loss of a solution on some rows."""


class Logistic:
    """The mean loss plus |weights|² / (2 C n). ``points`` are centred, and have a last column of ones.

    ``solution`` has a row for each class, with the bias last. Each `solve` starts from the one before.
    """

    def __init__(self, points: np.ndarray, variances: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        self._points, self._variances = points, np.append(variances, 1)
        self._targets, self._weights = targets, weights.astype(points.dtype)
        self.solution = np.zeros((targets.max() + 1, len(self._variances)))
        self.solution[:, -1] = np.log(np.bincount(targets, weights))
        self._curvature = 1 / len(self.solution)

    def solve(self, strength: float, most_steps: int = MOST_STEPS, held_out: Loss | None = None) -> np.ndarray:
        """The solution at this C, or with a ``held_out`` loss, the best by that on the way there."""
        penalty, shape = self._penalty(strength), self.solution.shape
        step = 1 / np.sqrt(self._curvature * self._variances + penalty)
        losses = [held_out(self.solution)] if held_out else []

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            solution = flat.reshape(shape) * step
            loss, gradient = self._loss(solution)
            return loss + (penalty * solution**2).sum() / 2, ((gradient + penalty * solution) * step).ravel()

        def after_step(flat: np.ndarray) -> None:
            assert held_out
            solution = flat.reshape(shape) * step
            losses.append(held_out(solution))
            if losses[-1] == min(losses):
                self.solution = solution
            if len(losses) > _PATIENCE and min(losses) > min(losses[:-_PATIENCE]) - 1e-3:
                raise StopIteration

        exact = self._points.dtype == np.float64
        options = {
            "maxiter": most_steps,
            "maxcor": 20 if most_steps == MOST_STEPS else 6,
            "gtol": 1e-7 if exact else 3e-5,
            "ftol": 1e-12 if exact else 1e-6,
        }
        start, callback = (self.solution / step).ravel(), held_out and after_step
        found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", callback=callback, options=options)
        if not held_out:
            self.solution = found.x.reshape(shape) * step
        self._curvature = max(min(found.fun, 1), 1e-4) / len(self.solution)
        return self.solution

    def start_from_gaussians(self, means: np.ndarray, strength: float, held_out: Loss) -> None:
        """Start at the closed form for classes with these means and one covariance, at the best temperature."""
        shares, penalty = np.bincount(self._targets, self._weights), self._penalty(strength)[:-1]
        centre = shares @ means
        centred, total = means - centre, self._variances[:-1]
        within = np.diag(1.001 * total + len(means) * penalty) - (centred.T * shares) @ centred
        slopes = np.linalg.solve(within, centred.T).T
        direction = np.column_stack([slopes, -np.einsum("ij,ij->i", slopes, centre + centred / 2)])
        prior = np.zeros_like(direction)
        prior[:, -1] = np.log(shares)
        found = optimize.minimize_scalar(
            lambda power: held_out(prior + np.exp(power) * direction), bounds=(-7, 3), options={"xatol": 0.05}
        )
        self.solution = prior + np.exp(found.x) * direction
        self._curvature = max(min(found.fun, 1), 1e-4) / len(means)

    def _penalty(self, strength: float) -> np.ndarray:
        return np.append(np.full(len(self._variances) - 1, 1 / (strength * len(self._targets))), 0)

    def _loss(self, solution: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = 0.0, np.zeros_like(solution)
        solution = solution.astype(self._points.dtype)

        def of_chunk(rows: slice) -> tuple[float, np.ndarray]:
            points, weights = self._points[rows], self._weights[rows]
            true = (self._targets[rows], np.arange(len(points)))
            scores = solution @ points.T  # classes × rows, so that sums over classes run along memory
            scores -= scores.max(axis=0)
            right = scores[true]
            # Denormal numbers would slow the product below many times over.
            totals = np.exp(np.maximum(scores, -40, out=scores), out=scores).sum(axis=0)
            scores *= weights / totals
            scores[true] -= weights
            return float(np.sum(weights * (np.log(totals) - right), dtype=np.float64)), scores @ points

        for part, slope in in_threads(of_chunk, chunks(len(self._points), max(solution.shape))):
            loss += part
            gradient += slope
        return loss, gradient
