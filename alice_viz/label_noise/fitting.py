"""Fitting the noise model to the labels as they are.

No class is known to be true, so a wrong label is what remains unexplained where the members are surest. Those rows are
the anchors. The priors were chosen on the development cases of docs/benchmarks.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit

from alice_viz.competence.calibrated.pool import typical_leads
from alice_viz.label_noise.noise_model import Evidence, NoiseModel, Shortlists, causes_of

_FAVOUR = 0.03
"""What a wrong label is worth to the fit, in nats. Where a soft pool explains the labels just as well, this decides."""
_CREDIBLE_RATE, _LEVEL_RATIO, _ASSUMED_RATE = 0.18, 0.9, 0.02
"""Where the anchors disagree more often than the first, that is overlap, unless the other rows disagree no more often.
The last then bounds the rate of wrong labels."""
_RARE = 0.2
"""Of an even share of the labels."""
_MOST_STEPS, _IMAGINED_ROWS, _SHARPER = 80, 2, 2.5
_WEIGHT_SUM, _USUAL_RATE, _PAIR_TAIL = 6.0, 0.01, 2.0


@dataclass(frozen=True)
class _Anchors:
    """The surer half of the rows that the members give to each class.

    Attributes
    ----------
    pairs : the [class, other label] that recur among them, each with its log ``excess`` over an even spread.
    odds : of another label.
    credible : whether those can be taken for wrong labels.
    """

    pairs: tuple[np.ndarray, ...]
    excess: np.ndarray
    odds: float
    credible: bool


def fit_noise_model(evidence: Evidence, pool: NoiseModel | None = None) -> NoiseModel:
    """The most probable model. With a ``pool``, the members weigh what they do there."""
    counts = np.bincount(evidence.labels, minlength=evidence.scores.shape[2]) + _IMAGINED_ROWS
    shares = counts / counts.sum()
    pool = pool and pool.among(shares)
    scales = pool.scales if pool else typical_leads(evidence.scores)
    problem = _Problem(Shortlists.of(evidence, scales), shares, scales, pool)
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-7}
    starts = [(problem.anchored, problem.sharp)] + [(problem.centre, problem.centre)] * (pool is None)
    fits = (
        optimize.minimize(problem.loss, start, (centre,), "L-BFGS-B", True, bounds=problem.bounds, options=options)
        for start, centre in starts
    )
    return problem.model(min(fits, key=lambda fit: fit.fun).x)


class _Problem:
    """The negative log posterior, as a function of one vector with the parts that ``priors`` names."""

    def __init__(self, rows: Shortlists, shares: np.ndarray, scales: np.ndarray, pool: NoiseModel | None) -> None:
        self._rows, self._shares, self._scales, self._pool = rows, shares, scales, pool
        n_members, n_classes = len(scales), len(shares)
        # Labels go astray evenly, but seldom to a rare class, or all of its own would be taken for wrong.
        self._even = np.minimum(1, n_classes * shares / _RARE) / (n_classes - 1) * (1 - np.eye(n_classes))
        self._even_sums, anchors = self._even.sum(axis=1), _anchors(rows, self._even)
        self._pairs, excess = anchors.pairs, anchors.excess
        pair_numbers = np.full(self._even.shape, len(excess))
        pair_numbers[self._pairs] = np.arange(len(excess))
        self._pair_of_cell = pair_numbers[rows.columns, rows.labels[:, None]].ravel()
        self._credible = anchors.credible and (pool is None or pool.credible)
        self._favour = self._credible * _FAVOUR * np.bincount(rows.labels, minlength=n_classes)
        # Where each class goes astray to one other, that habit is learnt once, and not for each class.
        greatest = np.full(n_classes, -np.inf)
        np.maximum.at(greatest, self._pairs[0], excess)
        self._is_usual = excess == greatest[self._pairs[0]]
        priors = {  # each part's length, centre and deviation
            "weights": (n_members, _WEIGHT_SUM / n_members, 1.0),
            "bias": (n_classes, 0, 0.15),
            "by_share": (1, 0, 0.5),
            "rate": (1, np.log(_USUAL_RATE), 1.5),
            "by_class": (n_classes, 0, 0.2),
            "by_pair": (len(excess), 0, 0.5),
            "habit": (1, 0, 2.0),
            "level": (1, -3.0, 2.0),
        }
        lengths, centres, spreads = zip(*priors.values(), strict=True)
        self._ends, names = np.cumsum(lengths)[:-1], np.repeat(list(priors), lengths)
        self.centre, self._spread = np.repeat(centres, lengths), np.repeat(spreads, lengths)
        self._is_pair = names == "by_pair"
        highest = np.where((names == "rate") & (not self._credible), np.log(_ASSUMED_RATE), 20)
        highest[(names == "by_class") & (not self._credible)] = 0
        self.bounds = optimize.Bounds(np.where(names == "weights", 0, -20), highest)
        # Probes learn a steady mix-up as if it were overlap. A sharp pool with the anchors' rates is a better start.
        self.sharp = self.centre * np.where(names == "weights", _SHARPER, 1)
        self.anchored = self.sharp.copy()
        habit = np.median(excess[self._is_usual]) if len(excess) else 0
        self.anchored[names == "rate"], self.anchored[names == "habit"] = np.log(anchors.odds), habit
        self.anchored[self._is_pair] = excess - habit * self._is_usual

    def model(self, values: np.ndarray) -> NoiseModel:
        weights, bias, [by_share], [rate], by_class, by_pair, [habit], [level] = np.split(values, self._ends)
        odds, boost = np.exp(rate + by_class) * self._even_sums, np.exp(by_pair + habit * self._is_usual)
        transitions = self._even.copy()
        transitions[self._pairs] *= boost
        transitions *= (odds / (1 + odds) / transitions.sum(axis=1))[:, None]
        np.fill_diagonal(transitions, 1 / (1 + odds))
        pool, bias = self._pool, bias + by_share * np.log(self._shares)
        weights, bias = (pool.weights, pool.bias) if pool else (weights, bias)
        return NoiseModel(self._shares, self._scales, weights, bias, transitions, float(level), self._credible)

    def loss(self, values: np.ndarray, centre: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient."""
        model, rows, n_classes = self.model(values), self._rows, len(self._shares)
        classes, causes, no_class = causes_of(model, rows)
        total = causes.sum(axis=1) + no_class
        causes /= total[:, None]

        by_logit = (classes * causes.sum(axis=1, keepdims=True) - causes) * (self._pool is None)
        by_bias = np.bincount(rows.columns.ravel(), by_logit.ravel(), n_classes)
        # How many rows of each class kept their label and lost it, and how many went astray in each pair.
        stayed = np.bincount(rows.labels, causes[:, 0], n_classes)
        moved = np.bincount(rows.columns[:, 1:].ravel(), causes[:, 1:].ravel(), n_classes)
        in_pairs = np.bincount(self._pair_of_cell, causes.ravel(), len(self._is_usual) + 1)[:-1]
        kept, favour = np.diag(model.transitions), self._favour
        astray = np.maximum(1 - kept, 1e-15)
        by_class = (stayed + moved - favour * kept) * astray - moved
        by_pair = (moved / astray)[self._pairs[0]] * model.transitions[self._pairs] - in_pairs
        by_level = np.sum(expit(model.no_class_level + rows.distance) - no_class / total)
        by_weight, by_share = np.tensordot(rows.scores, by_logit, 2), by_bias @ np.log(self._shares)
        by_rate, by_habit = by_class.sum(), by_pair @ self._is_usual
        slope = np.r_[by_weight, by_bias, by_share, by_rate, by_class, by_pair, by_habit, by_level]

        # A pair's prior has heavy tails: most pairs are like the rest, and a few are mixed up far more often.
        steps = (values - centre) / self._spread
        prior = np.where(self._is_pair, _PAIR_TAIL * np.log1p(steps**2), steps**2).sum() / 2
        pull = np.where(self._is_pair, _PAIR_TAIL / (1 + steps**2), 1) * steps / self._spread
        return prior - favour @ (1 - kept) - np.log(total).sum(), slope + pull


def _anchors(rows: Shortlists, even: np.ndarray) -> _Anchors:
    scores = rows.scores.mean(axis=0)
    likeliest = rows.columns[np.arange(len(scores)), scores.argmax(axis=1)]
    top = np.partition(scores, -2, axis=1)
    lead, counts = top[:, -1] - top[:, -2], np.zeros_like(even)
    for column in np.unique(likeliest):
        own = np.flatnonzero(likeliest == column)
        surer = own[lead[own] >= np.median(lead[own])]
        counts[column] = np.bincount(rows.labels[surer], minlength=len(even))
    agreeing = np.diag(counts)
    others, anchors = counts.sum() - agreeing.sum(), counts.sum()
    odds = (others + 1) / (agreeing.sum() + 1 / _USUAL_RATE)
    pairs = np.nonzero((counts >= 2) & (even > 0))
    excess = np.log(counts[pairs] / ((agreeing[pairs[0]] + 1) * odds * even[pairs]))
    at_most, by_chance = (others + np.sqrt(others)) / anchors, 1 - counts.sum(axis=0) @ counts.sum(axis=1) / anchors**2
    is_level = others / anchors >= _LEVEL_RATIO * np.mean(likeliest != rows.labels)
    return _Anchors(pairs, excess, odds, at_most < _CREDIBLE_RATE or (is_level and at_most < by_chance / 2))
