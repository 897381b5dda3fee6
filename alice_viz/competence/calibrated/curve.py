"""The model's own probability of its decision, calibrated by a rising curve (beta calibration, Kull et al. 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit

from alice_viz.competence.arrays import Arrays

_EDGE = 1e-9
_CENTRE, _SPREAD = np.array([1.0, 1.0, 0.0]), np.array([1.0, 1.0, 2.0])
"""Normal priors round the curve that changes nothing."""
_LEAST_SLOPE = 0.01
_MOST_LOG_ODDS = 25.0


@dataclass(frozen=True)
class Curve:
    """log odds = a log p − b log(1 − p) + c, with a and b above 0. Whatever the labels, the rows keep their order."""

    weights: np.ndarray

    def classes(self, probabilities: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """n × K. The other classes share what is left, in the model's own proportions."""
        log_odds = _features(probabilities, predictions) @ self.weights
        log_odds = _MOST_LOG_ODDS * np.tanh(log_odds / _MOST_LOG_ODDS)  # or the best rows would tie at 1
        predicted, classes = (np.arange(len(predictions)), predictions), probabilities + np.float64(1e-30)
        classes[predicted] = 0
        classes *= (expit(-log_odds) / classes.sum(axis=1))[:, None]
        classes[predicted] = expit(log_odds)
        return classes

    def arrays(self) -> Arrays:
        return {"weights": self.weights}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Curve":
        return Curve(stored["weights"])


def decision_probability(probabilities: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(predictions)), predictions].astype(np.float64)


def fit_curve(probabilities: np.ndarray, predictions: np.ndarray, labels: np.ndarray) -> Curve:
    features, signs = _features(probabilities, predictions), np.where(predictions == labels, 1, -1)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, steps = signs * (features @ weights), (weights - _CENTRE) / _SPREAD
        return steps @ steps / 2 - log_expit(margins).sum(), steps / _SPREAD - (signs * expit(-margins)) @ features

    bounds = optimize.Bounds([_LEAST_SLOPE, _LEAST_SLOPE, -np.inf])
    return Curve(optimize.minimize(objective, _CENTRE, jac=True, bounds=bounds, tol=1e-12).x)


def _features(probabilities: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    own = decision_probability(probabilities, predictions)
    return np.column_stack([np.log(own + _EDGE), -np.log(np.maximum(1 - own, 0) + _EDGE), np.ones(len(own))])
