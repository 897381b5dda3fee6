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

SHORTLIST = 12
"""With more classes than this, those of a row that are neither likely nor its label are taken together as one."""
_FAVOUR = 0.03
"""What a wrong label is worth to the fit, in nats. Where a soft pool explains the labels just as well, this decides."""
_FURTHEST_BEHIND = 10.0
_MOST_STEPS, _IMAGINED_ROWS, _SHARPER = 80, 2, 2.5
_WEIGHT_SUM, _WEIGHT_SPREAD, _BIAS_SPREAD, _SHARE_SPREAD = 6.0, 1.0, 0.15, 0.5
_USUAL_RATE, _RATE_SPREAD, _PAIR_SPREAD, _PAIR_TAIL = 0.01, 1.5, 0.5, 2.0
_CLASS_SPREAD, _HABIT_SPREAD, _RARE = 0.2, 2.0, 0.2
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
    """``transitions`` is T, and ``shares`` the labels'. ``scales`` are the members' typical leads."""

    shares: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    transitions: np.ndarray
    no_class_level: float

    def among(self, shares: np.ndarray) -> "NoiseModel":
        """For rows among which the classes have other shares."""
        return replace(self, shares=shares, bias=self.bias + np.log(shares / self.shares))

    def posterior(self, evidence: Evidence) -> Posterior:
        rows = _Rows.of(evidence, self.scales)
        classes, causes, no_class = _causes(self, rows)
        total = causes.sum(axis=1) + no_class
        other = rows.columns[np.arange(len(total)), 1 + (causes / np.exp(rows.log_sizes))[:, 1:].argmax(axis=1)]
        # Probes learn that a crowd of strays has labels at random, and the fit then needs no other cause for them.
        likeliest = (classes / np.exp(rows.log_sizes)).max(axis=1)
        stray = expit(rows.distance) * (1 - likeliest) / (1 - 1 / len(self.shares))
        apart = np.maximum(no_class / total, stray.clip(0, 1))
        return Posterior((1 - apart) * causes[:, 1:].sum(axis=1) / causes.sum(axis=1), apart, other)


@dataclass(frozen=True)
class _Rows:
    """n × S ``columns``, with the label first, and each member's levelled scores of those.

    The last may stand for several classes, with their mean score. ``log_sizes`` says for how many each does.
    """

    columns: np.ndarray
    scores: np.ndarray
    log_sizes: np.ndarray
    distance: np.ndarray

    @staticmethod
    def of(evidence: Evidence, scales: np.ndarray) -> "_Rows":
        behind = (evidence.scores - evidence.scores.max(axis=2, keepdims=True)) / scales[:, None, None]
        levelled = _FURTHEST_BEHIND * np.tanh(behind / _FURTHEST_BEHIND)
        order = -levelled.sum(axis=0)
        order[np.arange(len(order)), evidence.labels] = -np.inf
        columns = np.argsort(order, axis=1, kind="stable")[:, :SHORTLIST]
        scores, sizes = np.take_along_axis(levelled, columns[None], axis=2), np.ones(columns.shape[1])
        sizes[-1] += order.shape[1] - len(sizes)
        scores[..., -1] = (levelled.sum(axis=2) - scores[..., :-1].sum(axis=2)) / sizes[-1]
        distance = _NO_CLASS_SLOPE * (np.minimum(evidence.novelty, _FURTHEST) - _FAR)
        return _Rows(columns, scores, np.log(sizes), distance)

    @property
    def labels(self) -> np.ndarray:
        return self.columns[:, 0]


def _causes(model: NoiseModel, rows: _Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """p(k | x), and the formula's terms: one for each class of the shortlist, and the one for no class."""
    classes = softmax(np.tensordot(model.weights, rows.scores, 1) + model.bias[rows.columns] + rows.log_sizes, axis=1)
    apart = expit(model.no_class_level + rows.distance)
    causes = (1 - apart)[:, None] * classes * model.transitions[rows.columns, rows.labels[:, None]]
    return classes, causes + 1e-300, apart * model.shares[rows.labels]


def fit_noise_model(evidence: Evidence, pool: NoiseModel | None = None) -> NoiseModel:
    """The most probable model. With a ``pool``, the members weigh what they do there."""
    counts = np.bincount(evidence.labels, minlength=evidence.scores.shape[2]) + _IMAGINED_ROWS
    shares = counts / counts.sum()
    pool = pool and pool.among(shares)
    top = np.partition(evidence.scores, -2, axis=2)[..., -2:]
    leads = np.sqrt(np.square(top[..., 1] - top[..., 0]).mean(axis=1))
    scales = pool.scales if pool else np.where(leads > 1e-9, leads, 1)
    problem = _Problem(_Rows.of(evidence, scales), shares, scales, pool)
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-7}
    starts = [(problem.anchored, problem.sharp)] + [(problem.centre, problem.centre)] * (pool is None)
    fits = (
        optimize.minimize(problem.loss, start, (centre,), "L-BFGS-B", True, bounds=problem.bounds, options=options)
        for start, centre in starts
    )
    return problem.model(min(fits, key=lambda fit: fit.fun).x)


class _Problem:
    """The negative log posterior, as a function of one vector with the parts that ``priors`` names."""

    def __init__(self, rows: _Rows, shares: np.ndarray, scales: np.ndarray, pool: NoiseModel | None) -> None:
        self._rows, self._shares, self._scales, self._pool = rows, shares, scales, pool
        n_members, n_classes = len(scales), len(shares)
        # Labels go astray evenly, but seldom to a rare class, or all of its own would be taken for wrong.
        self._even = np.minimum(1, n_classes * shares / _RARE) / (n_classes - 1) * (1 - np.eye(n_classes))
        self._pairs, rate, excess = _anchors(rows, self._even)
        # Where each class goes astray to one other, that habit is learnt once, and not for each class.
        greatest = np.full(n_classes, -np.inf)
        np.maximum.at(greatest, self._pairs[0], excess)
        self._is_usual = excess == greatest[self._pairs[0]]
        priors = {
            "weights": (n_members, _WEIGHT_SUM / n_members, _WEIGHT_SPREAD),
            "bias": (n_classes, 0, _BIAS_SPREAD),
            "by_share": (1, 0, _SHARE_SPREAD),
            "rate": (1, np.log(_USUAL_RATE), _RATE_SPREAD),
            "by_class": (n_classes, 0, _CLASS_SPREAD),
            "by_pair": (len(excess), 0, _PAIR_SPREAD),
            "habit": (1, 0, _HABIT_SPREAD),
            "level": (1, _NO_CLASS_LEVEL, _NO_CLASS_SPREAD),
        }
        lengths, centres, spreads = zip(*priors.values(), strict=True)
        self._ends, names = np.cumsum(lengths)[:-1], np.repeat(list(priors), lengths)
        self.centre, self._spread = np.repeat(centres, lengths), np.repeat(spreads, lengths)
        self._is_pair = names == "by_pair"
        self.bounds = optimize.Bounds(np.where(names == "weights", 0, -20), 20)
        # Probes learn a steady mix-up as if it were overlap. A sharp pool with the anchors' rates is a better start.
        self.sharp = self.centre * np.where(names == "weights", _SHARPER, 1)
        self.anchored = self.sharp.copy()
        habit = np.median(excess[self._is_usual]) if len(excess) else 0
        self.anchored[names == "rate"], self.anchored[names == "habit"] = np.log(rate), habit
        self.anchored[self._is_pair] = excess - habit * self._is_usual

    def model(self, values: np.ndarray) -> NoiseModel:
        weights, bias, [by_share], [rate], by_class, by_pair, [habit], [level] = np.split(values, self._ends)
        astray = self._even.copy()
        astray[self._pairs] *= np.exp(by_pair + habit * self._is_usual)
        astray *= (np.exp(rate + by_class) * self._even.sum(axis=1) / astray.sum(axis=1))[:, None]
        transitions = (astray + np.eye(len(astray))) / (1 + astray.sum(axis=1, keepdims=True))
        pool, bias = self._pool, bias + by_share * np.log(self._shares)
        weights, bias = (pool.weights, pool.bias) if pool else (weights, bias)
        return NoiseModel(self._shares, self._scales, weights, bias, transitions, float(level))

    def loss(self, values: np.ndarray, centre: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient."""
        model, rows, n_classes = self.model(values), self._rows, len(self._shares)
        classes, causes, no_class = _causes(model, rows)
        total = causes.sum(axis=1) + no_class
        causes /= total[:, None]

        by_logit = (classes * causes.sum(axis=1, keepdims=True) - causes) * (self._pool is None)
        by_bias = np.bincount(rows.columns.ravel(), by_logit.ravel(), n_classes)
        cells = (rows.columns * n_classes + rows.labels[:, None]).ravel()
        moved = np.bincount(cells, causes.ravel(), n_classes**2).reshape(n_classes, n_classes)
        kept, favour = np.diag(model.transitions), _FAVOUR * np.bincount(rows.labels, minlength=n_classes)
        astray = model.transitions - np.diag(kept)
        by_odds = (moved.sum(axis=1) - favour * kept)[:, None] * astray - (moved - np.diag(np.diag(moved)))
        by_class = by_odds.sum(axis=1)
        by_pair = (by_odds - (by_class / astray.sum(axis=1))[:, None] * astray)[self._pairs]
        by_level = np.sum(expit(model.no_class_level + rows.distance) - no_class / total)
        by_weight, by_share = np.tensordot(rows.scores, by_logit, 2), by_bias @ np.log(self._shares)
        slope = np.r_[
            by_weight, by_bias, by_share, by_class.sum(), by_class, by_pair, by_pair @ self._is_usual, by_level
        ]

        # A pair's prior has heavy tails: most pairs are like the rest, and a few are mixed up far more often.
        steps = (values - centre) / self._spread
        prior = np.where(self._is_pair, _PAIR_TAIL * np.log1p(steps**2), steps**2).sum() / 2
        pull = np.where(self._is_pair, _PAIR_TAIL / (1 + steps**2), 1) * steps / self._spread
        return prior - favour @ (1 - kept) - np.log(total).sum(), slope + pull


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
