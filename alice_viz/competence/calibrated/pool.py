"""Several members' scores for a row's class, made into one calibrated probability: a log-linear pool."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, softmax

from alice_viz.competence.arrays import Arrays
from alice_viz.execution.workers import in_threads

FOLDS = 5
_WEIGHT_SPREAD, _DECISION_SPREAD, _LONE_DECISION_SPREAD, _PRIOR_SPREAD, _BIAS_SPREAD = 0.2, 0.1, 1.0, 0.3, 0.1
"""The deviations of the priors, which decide where the tuning rows are few.

A member's weight has a narrow prior with heavy tails (pseudo-Huber): chance cannot take the weight from the model's own
output, which holds up best under a shift, and a member that is plainly better still can.
"""
_FURTHEST_BEHIND = 10.0
_EXACT_CELLS = 2**20
"""With more rows × classes, the fit is in float32, and stops at what that can tell apart."""


@dataclass(frozen=True)
class Pool:
    """softmax(Σ_m weights[m] · scores_m / scales[m] + bias + decision · 1[the predicted class])."""

    scales: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    decision: float

    def logits(self, class_scores: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """n × K, from M × n × K class scores."""
        logits = np.tensordot(self.weights, levelled_scores(class_scores, self.scales), 1) + self.bias
        logits[np.arange(len(logits)), predictions] += self.decision
        return logits

    def arrays(self) -> Arrays:
        return {"scales": self.scales, "weights": self.weights, "bias": self.bias, "decision": self.decision}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Pool":
        return Pool(stored["scales"], stored["weights"], stored["bias"], float(stored["decision"]))


def fit_pool(
    class_scores: np.ndarray,
    predictions: np.ndarray | None,
    labels: np.ndarray,
    log_prior: np.ndarray,
    *,
    alone: bool = False,
    outsiders: int = 0,
) -> tuple[Pool, np.ndarray]:
    """The most probable pool given the tuning rows, and each row's logits from a pool fitted without it.

    The first member is the model's log-probability. ``log_prior`` has the classes' shares in training:
    the weight that it gets undoes an imbalance that the tuning rows do not have. Where the outputs are all that
    there is (``alone``), no other member can make up for their bias, so the decision may weigh as much as one.
    The last ``outsiders`` members have only the weight that the tuning rows give them. Without ``predictions``, the
    model has no part in it.
    """
    scales = typical_leads(class_scores)
    levelled, n_members, is_exact = (
        levelled_scores(class_scores, scales),
        len(scales),
        class_scores[0].size <= _EXACT_CELLS,
    )
    if not is_exact:
        levelled = levelled.astype(np.float32)

    # Before any row is seen, the model's own confidence is shared equally between it and the others.
    centre = np.zeros(n_members + 2 + len(log_prior))
    others = n_members - outsiders - 1
    centre[: 1 + others] = min(scales[0], 5) / 2 / np.r_[1, np.full(others, others)]
    decision_spread = 0 if predictions is None else _LONE_DECISION_SPREAD if alone else _DECISION_SPREAD
    decisions = labels if predictions is None else predictions
    spread = np.r_[
        np.full(n_members, _WEIGHT_SPREAD),
        decision_spread,
        _PRIOR_SPREAD,
        np.full(len(log_prior), _BIAS_SPREAD),
    ]
    heavy = np.arange(len(centre)) < n_members

    def assemble(steps: np.ndarray) -> Pool:
        weights, (decision, prior), bias = np.split(centre + spread * steps, [n_members, n_members + 2])
        return Pool(scales, weights, bias + prior * log_prior, float(decision))

    def solve(chosen: np.ndarray, start: np.ndarray) -> np.ndarray:
        part, rows = np.ascontiguousarray(levelled[:, chosen]), np.arange(chosen.sum())
        predicted, true = (rows, decisions[chosen]), (rows, labels[chosen])

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            pool = assemble(steps)
            logits = np.tensordot(pool.weights.astype(part.dtype), part, 1) + pool.bias.astype(part.dtype)
            logits[predicted] += pool.decision
            logs = log_softmax(logits, axis=1)
            residuals = np.exp(logs if is_exact else np.maximum(logs, -60))  # denormal numbers are slow
            residuals[true] -= 1
            by_class = residuals.sum(axis=0)
            slope = np.r_[np.tensordot(part, residuals, 2), residuals[predicted].sum(), by_class @ log_prior, by_class]
            eased = np.sqrt(1 + heavy * np.square(steps))
            return (steps**2 / (1 + eased)).sum() - logs[true].sum(dtype=np.float64), steps / eased + spread * slope

        bounds = optimize.Bounds(np.where(heavy, -centre / _WEIGHT_SPREAD, -np.inf))
        options = {"gtol": 1e-6, "ftol": 1e-13 if is_exact else 1e-6, "maxiter": 200, "maxcor": 30}
        return optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    best = solve(np.ones(len(labels), dtype=bool), np.zeros(len(centre)))
    # Dealt out by the model's confidence, so that the folds do not depend on the order of the rows.
    folds = np.lexsort(class_scores.max(axis=2)[::-1].astype(np.float32)).argsort() % FOLDS
    held_out = np.empty(class_scores.shape[1:])
    parts = [folds == fold for fold in np.unique(folds)]
    for rows, steps in zip(parts, in_threads(lambda rows: solve(~rows, best), parts), strict=True):
        held_out[rows] = assemble(steps).logits(class_scores[:, rows], decisions[rows])
    return assemble(best), held_out


def model_alone(n_members: int, n_classes: int) -> Pool:
    """The pool that gives the model's own probabilities. On so large a scale, levelling changes nothing."""
    weights = np.r_[1e6, np.zeros(n_members - 1)]
    return Pool(np.full(n_members, 1e6), weights, np.zeros(n_classes), 0.0)


def among(pool: Pool, members: np.ndarray, n_members: int) -> Pool:
    """A pool of some members, as one of all in which the others have no weight."""
    scales, weights = np.ones(n_members), np.zeros(n_members)
    scales[members], weights[members] = pool.scales, pool.weights
    return replace(pool, scales=scales, weights=weights)


def recalibrated(
    pool: Pool, held_out: np.ndarray, predictions: np.ndarray, labels: np.ndarray, familiarity: np.ndarray
) -> Pool:
    """Rescale the pool so that familiarity × p(predicted class) is calibrated on rows that it has not seen.

    This removes the pool's own overconfidence, and keeps uncertainty from being counted in both factors.
    """
    predicted = (np.arange(len(labels)), predictions)
    right = predictions == labels

    def objective(values: np.ndarray) -> float:
        logits = np.exp(values[0]) * held_out
        logits[predicted] += values[1]
        scores = np.clip(familiarity * softmax(logits, axis=1)[predicted], 1e-9, 1 - 1e-9)
        return float(np.square(values / (0.5, 0.3)).sum() / 2 - np.log(np.where(right, scores, 1 - scores)).sum())

    sharpening, shift = optimize.minimize(objective, np.zeros(2), method="BFGS", jac="3-point").x
    factor = float(np.exp(sharpening))
    return replace(
        pool, weights=factor * pool.weights, bias=factor * pool.bias, decision=factor * pool.decision + shift
    )


def typical_leads(class_scores: np.ndarray) -> np.ndarray:
    """For each member, how far its best class is usually ahead of the next."""
    top = np.partition(class_scores, -2, axis=2)[..., -2:]
    leads = np.sqrt(np.square(top[..., 1] - top[..., 0]).mean(axis=1))
    return np.where(leads > 1e-9, leads, 1)


def levelled_scores(class_scores: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """How far each class is behind the best, in typical leads. No single member can rule a class out."""
    behind = class_scores - class_scores.max(axis=2, keepdims=True)
    behind /= (_FURTHEST_BEHIND * scales[:, None, None]).astype(behind.dtype)
    np.tanh(behind, out=behind)
    behind *= _FURTHEST_BEHIND
    return behind
