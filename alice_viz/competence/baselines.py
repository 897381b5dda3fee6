"""Other people's scores, to measure ALICE against. Higher means more trusted in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, logsumexp, softmax

from alice_viz.competence.gaussians import Gaussians, centre_and_unit, fit_gaussians
from alice_viz.competence.neighbours import MOST_ROWS, fit_neighbours, spread_sample
from alice_viz.competence.training import Training
from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import SMALLEST_PROBABILITY, Split, take
from alice_viz.execution.blocks import rowwise

NEIGHBOUR = 10
POWERS = range(11)
MOST_PAIRS, FEWEST_SEARCHED = 4 * 10**9, 5000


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
    return rowwise(lambda rows: tempered(split, rows, scale).max(axis=1), *split.probabilities.shape)


def inverse_temperature(tuning: Split) -> float:
    known = take(tuning, np.flatnonzero(tuning.labels >= 0)[:MOST_ROWS])
    logs, true = _logits(known, slice(None)), (np.arange(len(known)), known.labels)
    best = optimize.minimize_scalar(lambda t: -log_softmax(logs * np.exp(t), axis=1)[true].sum(), bounds=(-5, 5))
    return float(np.exp(best.x))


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
    ranks = {p: rankdata(_normalised_top(known, p))[wrong].sum() for p in POWERS}
    best, lead = min(ranks, key=ranks.__getitem__), 0.005 * wrong.sum() * (~wrong).sum()
    is_better = ranks[best] < rankdata(known.confidence)[wrong].sum() - lead
    return _normalised_top(split, best) if is_better else max_softmax(split)


def _normalised_top(split: Split, power: int) -> np.ndarray:
    """At a power of 0 nothing is normalised."""

    def block(rows: slice) -> np.ndarray:
        logits = _logits(split, rows).astype(np.float64)
        logits -= logits.mean(axis=1, keepdims=True)
        return logits.max(axis=1) / (np.linalg.norm(logits, power, axis=1) + 1e-300 if power else 1)

    return rowwise(block, *split.probabilities.shape)


def mahalanobis(gaussians: Gaussians, layer: np.ndarray) -> np.ndarray:
    """Minus the distance to the nearest class Gaussian (Lee et al. 2018)."""
    width = max(layer.shape[1], len(gaussians.columns))
    return -np.sqrt(rowwise(lambda rows: gaussians.squared_distances(layer[rows]).min(axis=1), len(layer), width))


def normalised_mahalanobis(train: np.ndarray, labels: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """The same, with all rows scaled to length 1 (Müller and Hein 2025)."""
    rows = _reference_rows(train, labels, MOST_ROWS)
    known = rowwise(lambda part: _directions(train[rows[part]]), len(rows), train.shape[1])
    gaussians = fit_gaussians(known, np.arange(len(rows)), labels[rows])
    return rowwise(lambda part: mahalanobis(gaussians, _directions(layer[part])), *layer.shape)


def searched_rows(n_scored: int) -> int:
    """How many training rows the two neighbour baselines search, so that their time stays in bounds."""
    return int(np.clip(MOST_PAIRS // max(1, n_scored), FEWEST_SEARCHED, MOST_ROWS))


def trust_score(
    train: np.ndarray, labels: np.ndarray, layer: np.ndarray, predictions: np.ndarray, searched: int = MOST_ROWS
) -> np.ndarray:
    """The distance to the nearest other class over that to the predicted class (Jiang et al. 2018).

    As in their code by default, the nearest row counts and no training row is filtered out.
    """
    centre, unit = centre_and_unit(train)
    rows = _reference_rows(train, labels, searched)
    neighbours = fit_neighbours((train[rows] - centre) / unit, labels[rows])

    def block(part: slice) -> np.ndarray:
        distances = neighbours.to_classes((layer[part] - centre) / unit)
        predicted = neighbours.columns == predictions[part, None]
        to_own = np.where(predicted, distances, np.inf).min(axis=1)
        return np.where(predicted, 1e12, distances).min(axis=1) / (to_own + 1e-12)

    return rowwise(block, len(layer), len(rows))


def nearest_neighbours(
    train: np.ndarray, labels: np.ndarray, layer: np.ndarray, searched: int = MOST_ROWS
) -> np.ndarray:
    """Minus the distance to the tenth nearest training row, all scaled to length 1 (Sun et al. 2022)."""
    rows = _reference_rows(train, labels, searched)
    neighbours = fit_neighbours(
        rowwise(lambda part: _directions(train[rows[part]]), len(rows), train.shape[1]), labels[rows]
    )
    return -rowwise(lambda part: neighbours.to_kth(_directions(layer[part]), NEIGHBOUR), len(layer), len(rows))


def _logits(split: Split, rows: slice) -> np.ndarray:
    if split.logits is None:
        return np.log(np.maximum(split.probabilities[rows], SMALLEST_PROBABILITY))
    return np.maximum(split.logits[rows] - split.logits[rows].max(axis=1, keepdims=True), -1e4)


def _reference_rows(train: np.ndarray, labels: np.ndarray, searched: int) -> np.ndarray:
    known = np.flatnonzero(labels >= 0)
    return known[spread_sample(train.sum(axis=1)[known], labels[known], searched)]


def _directions(layer: np.ndarray) -> np.ndarray:
    scaled = layer / np.maximum(np.abs(layer).max(axis=1, keepdims=True).astype(np.float64), 1e-300)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)


def _energies(training: Training, split: Split) -> list[np.ndarray]:
    scores = energy(split)
    return [] if scores is None else [scores]


def _trust_scores(training: Training, split: Split) -> list[np.ndarray]:
    train, searched = training.train, searched_rows(len(split))
    return [
        training.memo(trust_score, train.features[name], train.labels, layer, split.predictions, searched)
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
    train, searched = training.train, searched_rows(len(split))
    return [
        training.memo(nearest_neighbours, train.features[name], train.labels, layer, searched)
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
