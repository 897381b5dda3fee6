"""Other people's scores, to measure ALICE against. Higher means more trusted in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import logsumexp, softmax

from alice_viz.competence.frames import directions
from alice_viz.competence.gaussians import Gaussians, fit_gaussians
from alice_viz.competence.neighbours import MOST_ROWS, spread_sample
from alice_viz.competence.search import to_kth_direction, to_own_and_other
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import SMALLEST_PROBABILITY, Split, take
from alice_viz.execution.blocks import rowwise

NEIGHBOUR, MOST_POWER = 10, 10


@dataclass(frozen=True)
class Baseline:
    """``scores`` gives an array for each layer, a single one where the layer does not matter, or none if it cannot."""

    name: str
    title: str
    scores: Callable[[Training, Split], Sequence[np.ndarray]]
    is_probability: bool = False


def max_softmax(split: Split) -> np.ndarray:
    """The model's own confidence (Hendrycks and Gimpel 2017)."""
    return split.confidence


def temperature_scaled(tuning: Split, split: Split) -> np.ndarray:
    """The confidence at the temperature with the least log loss on the tuning rows (Guo et al. 2017)."""
    scale = inverse_temperature(tuning)
    return rowwise(lambda rows: 1 / _summed_odds(_logits(split, rows), scale), *split.probabilities.shape)


def inverse_temperature(tuning: Split) -> float:
    known = take(tuning, np.flatnonzero(tuning.labels >= 0)[:MOST_ROWS])
    logs = rowwise(lambda rows: _logits(known, rows), *known.probabilities.shape)
    true = logs[np.arange(len(known)), known.labels].sum()

    def loss(log_scale: float) -> float:
        scale = np.exp(log_scale)
        return np.log(rowwise(lambda rows: _summed_odds(logs[rows], scale), *logs.shape)).sum() - scale * true

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-5, 5)).x))


def _summed_odds(logs: np.ndarray, scale: float) -> np.ndarray:
    """Of all classes against the likeliest, whose log is 0."""
    scaled = logs * scale
    return np.exp(scaled, out=scaled).sum(axis=1)


def tempered(split: Split, rows: slice, scale: float) -> np.ndarray:
    return softmax(_logits(split, rows) * scale, axis=1)


def energy(split: Split) -> np.ndarray | None:
    """The log of the summed exponentials of the logits (Liu et al. 2020). Probabilities have lost it."""
    logits = split.logits
    return None if logits is None else rowwise(lambda rows: logsumexp(logits[rows], axis=1), *logits.shape)


def margin(split: Split) -> np.ndarray:
    """The greatest logit's lead over the next."""

    def block(rows: slice) -> np.ndarray:
        top = np.partition(_logits(split, rows), -2, axis=1)
        return top[:, -1] - top[:, -2]

    return rowwise(block, *split.probabilities.shape)


def p_norm(tuning: Split, split: Split) -> np.ndarray:
    """The greatest of the centred logits over their p-norm (Cattelan and Silva 2024).

    As in the paper, the tuning rows choose p, and max softmax stays where no p ranks them better by 1% of the way
    from perfect to chance.
    """
    from scipy.stats import rankdata

    known = take(tuning, np.flatnonzero(tuning.labels != UNLABELLED)[:MOST_ROWS])
    wrong = known.predictions != known.labels
    # The failed rows' ranks add up to a linear function of the AUROC.
    ranks = rankdata(_normalised_tops(known, MOST_POWER), axis=0)[wrong].sum(axis=0)
    best, lead = int(ranks.argmin()), 0.005 * wrong.sum() * (~wrong).sum()
    is_better = ranks[best] < rankdata(known.confidence)[wrong].sum() - lead
    return _normalised_tops(split, best, first=best)[:, 0] if is_better else max_softmax(split)


def _normalised_tops(split: Split, last: int, first: int = 0) -> np.ndarray:
    """A column for each p from ``first`` to ``last``. At 0 nothing is normalised."""

    def block(rows: slice) -> np.ndarray:
        logits = _logits(split, rows)
        logits -= logits.mean(axis=1, keepdims=True)
        sizes, powers, norms = np.abs(logits), np.ones_like(logits), [np.ones(len(logits))]
        for p in range(1, last + 1):
            powers *= sizes
            norms.append(powers.sum(axis=1) ** (1 / p) + 1e-300)
        return logits.max(axis=1, keepdims=True) / np.column_stack(norms[first:])

    return rowwise(block, *split.probabilities.shape)


def mahalanobis(gaussians: Gaussians, layer: np.ndarray) -> np.ndarray:
    """Minus the distance to the nearest class Gaussian (Lee et al. 2018)."""
    width = max(layer.shape[1], len(gaussians.columns))
    return -np.sqrt(rowwise(lambda rows: gaussians.squared_distances(layer[rows]).min(axis=1), len(layer), width))


def normalised_mahalanobis(train: np.ndarray, labels: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """The same, with all rows scaled to length 1 (Müller and Hein 2025)."""
    rows = np.flatnonzero(labels >= 0)
    sums = rowwise(lambda part: train[part].sum(axis=1), *train.shape)
    rows = rows[spread_sample(sums[rows], labels[rows], MOST_ROWS)]
    known = rowwise(lambda part: directions(train[rows[part]]), len(rows), train.shape[1])
    gaussians = fit_gaussians(known, np.arange(len(rows)), labels[rows])
    return rowwise(lambda part: mahalanobis(gaussians, directions(layer[part])), *layer.shape)


def trust_score(train: np.ndarray, labels: np.ndarray, layer: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The distance to the nearest other class over that to the predicted class (Jiang et al. 2018).

    As in their code by default, the nearest row counts and no training row is filtered out.
    """
    to_own, to_other = to_own_and_other(train, labels, layer, predictions).T
    return np.minimum(to_other, 1e12) / (to_own + 1e-12)


def nearest_neighbours(train: np.ndarray, labels: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """Minus the distance to the tenth nearest training row, all scaled to length 1 (Sun et al. 2022)."""
    return -to_kth_direction(train, labels, layer, NEIGHBOUR)


def _logits(split: Split, rows: slice) -> np.ndarray:
    """In float64, less each row's greatest."""
    if split.logits is None:
        logits = np.log(np.maximum(split.probabilities[rows], SMALLEST_PROBABILITY), dtype=np.float64)
    else:
        logits = split.logits[rows].astype(np.float64)
    logits -= logits.max(axis=1, keepdims=True)
    return np.maximum(logits, -1e4, out=logits)


def _energies(training: Training, split: Split) -> list[np.ndarray]:
    scores = energy(split)
    return [] if scores is None else [scores]


def _trust_scores(training: Training, split: Split) -> list[np.ndarray]:
    train = training.train
    return [
        training.memo(trust_score, train.features[name], train.labels, layer, split.predictions)
        for name, layer in split.features.items()
    ]


def _mahalanobis_scores(training: Training, split: Split) -> list[np.ndarray]:
    return [mahalanobis(training.density(name).gaussians, layer) for name, layer in split.features.items()]


def _normalised_scores(training: Training, split: Split) -> list[np.ndarray]:
    train = training.train
    return [
        training.memo(normalised_mahalanobis, train.features[name], train.labels, layer)
        for name, layer in split.features.items()
    ]


def _neighbour_scores(training: Training, split: Split) -> list[np.ndarray]:
    train = training.train
    return [
        training.memo(nearest_neighbours, train.features[name], train.labels, layer)
        for name, layer in split.features.items()
    ]


BASELINES = {
    baseline.name: baseline
    for baseline in (
        Baseline("softmax", "Max softmax", lambda training, split: [max_softmax(split)], is_probability=True),
        Baseline(
            "temperature",
            "Temperature scaling",
            lambda training, split: [temperature_scaled(training.tuning, split)],
            is_probability=True,
        ),
        Baseline("energy", "Energy", _energies),
        Baseline("trust-score", "Trust Score", _trust_scores),
        Baseline("mahalanobis", "Mahalanobis", _mahalanobis_scores),
        Baseline("neighbours", "Nearest neighbours", _neighbour_scores),
        Baseline("margin", "Logit margin", lambda training, split: [margin(split)]),
        Baseline("p-norm", "p-norm logits", lambda training, split: [p_norm(training.tuning, split)]),
        Baseline("normalised-mahalanobis", "Normalised Mahalanobis", _normalised_scores),
    )
}
"""The registry. A baseline that is listed here is stored for the test rows, and shown beside ALICE."""
