"""From several members' class scores to the probability that a label is wrong (docs/labels.md).

    p(label j | x) = (1 − λ(x)) · Σ_k p(k | x) · T[k, j] + λ(x) · share[j]

p(k | x) pools the members, T[k, j] is the chance that a row of class k is labelled j, and λ(x) is the chance that it
is of no class. All three are fitted together to the labels as they are, and Bayes' rule then splits each label's
probability among its three causes. No class is known to be true, so a wrong label is what remains unexplained where
the members are surest.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import expit, softmax

SHORTLIST = 10
"""A row's likeliest classes, and its label, are all that it is weighed among."""
_FURTHEST_BEHIND = 10.0
_MOST_STEPS = 80
_WEIGHT_SUM, _WEIGHT_SPREAD, _BIAS_SPREAD, _SHARE_SPREAD = 6.0, 1.0, 0.15, 0.5
_USUAL_RATE, _RATE_SPREAD, _PAIR_SPREAD, _PAIR_TAIL = 0.01, 1.5, 0.5, 3.0
_NO_CLASS_LEVEL, _NO_CLASS_SPREAD, _NO_CLASS_SLOPE, _FAR, _FURTHEST = -3.0, 2.0, 2.0, 3.0, 7.0
"""The priors' centres and deviations. They were chosen on the development cases of docs/benchmarks.md."""


@dataclass(frozen=True)
class Evidence:
    """
    Attributes
    ----------
    scores : M × n × K.
    novelty : n standard normal scores, or −∞ where nothing can tell.
    kinds : for each member, what it reads.
    """

    scores: np.ndarray
    labels: np.ndarray
    novelty: np.ndarray
    kinds: np.ndarray

    def of_kinds(self, *kinds: str) -> "Evidence":
        heard = np.isin(self.kinds, kinds)
        return replace(self, scores=self.scores[heard], kinds=self.kinds[heard])


@dataclass(frozen=True)
class Posterior:
    """For each row, the probabilities of a wrong label and of no class, and the likeliest other class."""

    wrong: np.ndarray
    no_class: np.ndarray
    suggested: np.ndarray


@dataclass(frozen=True)
class NoiseModel:
    """``transitions`` is T. ``scales`` are the members' typical leads, in which their scores are measured."""

    shares: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    transitions: np.ndarray
    no_class_level: float

    def posterior(self, evidence: Evidence) -> Posterior:
        rows = _Rows.of(evidence, self.scales)
        _, causes, no_class = _causes(self, rows)
        total = causes.sum(axis=1) + no_class
        other = rows.columns[np.arange(len(total)), 1 + causes[:, 1:].argmax(axis=1)]
        return Posterior(causes[:, 1:].sum(axis=1) / total, no_class / total, other)


@dataclass(frozen=True)
class _Rows:
    """n × S ``columns``, with the label first, and each member's levelled scores of those."""

    columns: np.ndarray
    scores: np.ndarray
    distance: np.ndarray

    @staticmethod
    def of(evidence: Evidence, scales: np.ndarray) -> "_Rows":
        behind = (evidence.scores - evidence.scores.max(axis=2, keepdims=True)) / scales[:, None, None]
        levelled = _FURTHEST_BEHIND * np.tanh(behind / _FURTHEST_BEHIND)
        order = -levelled.sum(axis=0)
        order[np.arange(len(order)), evidence.labels] = -np.inf
        columns = np.argsort(order, axis=1, kind="stable")[:, : 1 + SHORTLIST]
        distance = _NO_CLASS_SLOPE * (np.minimum(evidence.novelty, _FURTHEST) - _FAR)
        return _Rows(columns, np.take_along_axis(levelled, columns[None], axis=2), distance)

    @property
    def labels(self) -> np.ndarray:
        return self.columns[:, 0]


def _causes(model: NoiseModel, rows: _Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """p(k | x), and the formula's terms: one for each class of the shortlist, and the one for no class."""
    classes = softmax(np.tensordot(model.weights, rows.scores, 1) + model.bias[rows.columns], axis=1)
    apart = expit(model.no_class_level + rows.distance)
    causes = (1 - apart)[:, None] * classes * model.transitions[rows.columns, rows.labels[:, None]]
    return classes, causes + 1e-300, apart * model.shares[rows.labels]


def fit_noise_model(evidence: Evidence, shares: np.ndarray, *, pool: NoiseModel | None = None) -> NoiseModel:
    """The most probable model. With a ``pool``, p(k | x) stays as it is there. ``shares`` are those of the labels."""
    n_members, _, n_classes = evidence.scores.shape
    top = np.partition(evidence.scores, -2, axis=2)[..., -2:]
    leads = np.sqrt(np.square(top[..., 1] - top[..., 0]).mean(axis=1))
    scales = pool.scales if pool else np.where(leads > 1e-9, leads, 1)
    rows = _Rows.of(evidence, scales)
    # Labels go astray evenly, but seldom to a rare class, or all of its own would be taken for wrong.
    even = np.minimum(1, n_classes * shares) / (n_classes - 1) * (1 - np.eye(n_classes))
    pairs, rate, excess = _anchors(rows, even)
    log_shares = np.log(shares)
    cells = (rows.columns * n_classes + rows.labels[:, None]).ravel()

    lengths = (n_members, n_classes, 1, 1, 1, len(excess))
    centre = np.repeat([_WEIGHT_SUM / n_members, 0, 0, np.log(_USUAL_RATE), _NO_CLASS_LEVEL, 0], lengths)
    spread = np.repeat(
        [_WEIGHT_SPREAD, _BIAS_SPREAD, _SHARE_SPREAD, _RATE_SPREAD, _NO_CLASS_SPREAD, _PAIR_SPREAD], lengths
    )
    part = np.repeat(np.arange(len(lengths)), lengths)

    def assemble(values: np.ndarray) -> NoiseModel:
        weights, bias, [by_share], [log_rate], [level], by_pair = np.split(values, np.cumsum(lengths)[:-1])
        odds = even * np.exp(log_rate) + np.eye(n_classes)
        odds[pairs] *= np.exp(by_pair)
        weights, bias = (pool.weights, pool.bias) if pool else (weights, bias + by_share * log_shares)
        return NoiseModel(shares, scales, weights, bias, odds / odds.sum(axis=1, keepdims=True), float(level))

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        model = assemble(values)
        classes, causes, no_class = _causes(model, rows)
        total = causes.sum(axis=1) + no_class
        causes /= total[:, None]
        by_logit = (classes * causes.sum(axis=1, keepdims=True) - causes) * (pool is None)
        by_bias = np.bincount(rows.columns.ravel(), by_logit.ravel(), n_classes)
        moved = np.bincount(cells, causes.ravel(), n_classes**2).reshape(n_classes, n_classes)
        by_odds = moved.sum(axis=1, keepdims=True) * model.transitions - moved
        np.fill_diagonal(by_odds, 0)
        by_level = np.sum(expit(model.no_class_level + rows.distance) - no_class / total)
        by_weight = np.tensordot(rows.scores, by_logit, 2)
        slope = np.r_[by_weight, by_bias, by_bias @ log_shares, by_odds.sum(), by_level, by_odds[pairs]]
        # A pair's prior has heavy tails: most pairs are like the rest, and a few are mixed up far more often.
        steps, is_pair = (values - centre) / spread, part == 5
        prior = np.where(is_pair, _PAIR_TAIL * np.log1p(steps**2), steps**2).sum() / 2
        pull = np.where(is_pair, _PAIR_TAIL / (1 + steps**2), 1) * steps / spread
        return prior - np.log(total).sum(), slope + pull

    # Probes learn a steady mix-up as if it were overlap. From a sharp pool and the anchors' rates, the fit finds it.
    anchored = np.r_[2 * centre[part == 0], np.zeros(n_classes + 1), np.log(rate), _NO_CLASS_LEVEL, excess]
    bounds = optimize.Bounds(np.where(part == 0, 0, -20), np.where(part == 0, 50, 20))
    fits = (
        optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _MOST_STEPS, "ftol": 1e-7}
        )
        for start in (centre, anchored)
    )
    return assemble(min(fits, key=lambda fit: fit.fun).x)


def _anchors(rows: _Rows, even: np.ndarray) -> tuple[tuple[np.ndarray, ...], float, np.ndarray]:
    """The labels of the surer half of the rows that the members give to each class (Patrini et al. 2017).

    Returns the pairs [class, label] that recur among them, the rate of other labels, and each pair's log excess.
    """
    scores = rows.scores.mean(axis=0)
    likeliest = rows.columns[np.arange(len(scores)), scores.argmax(axis=1)]
    top = np.partition(scores, -2, axis=1)
    lead, counts = top[:, -1] - top[:, -2], np.zeros_like(even)
    for column in np.unique(likeliest):
        own = np.flatnonzero(likeliest == column)
        surer = own[lead[own] >= np.median(lead[own])]
        counts[column] = np.bincount(rows.labels[surer], minlength=len(even))
    agreeing = np.diag(counts)
    rate = (counts.sum() - agreeing.sum() + 1) / (agreeing.sum() + 1 / _USUAL_RATE)
    pairs = np.nonzero((counts >= 2) & (even > 0))
    return pairs, rate, np.log(counts[pairs] / ((agreeing[pairs[0]] + 1) * rate * even[pairs]))
