"""From several members' class scores to the probability that a label is wrong (docs/labels.md).

    p(label j | x) = (1 − λ(x)) · Σ_k p(k | x) · T[k, j] + λ(x) · share[j]

p(k | x) pools the members, T[k, j] is the chance that a row of class k is labelled j, and λ(x) is the chance that it
is of no class. Bayes' rule splits each label's probability among its three causes.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from alice_viz.competence.calibrated.pool import levelled_scores

SHORTLIST = 12
"""With more classes than this, those of a row that are neither likely nor its label are taken together as one."""
MANY_CLASSES = 200
"""With more than this, the scores are in float32."""
_NO_CLASS_SLOPE, _FAR, _FURTHEST = 2.0, 3.0, 7.0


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
    """For each row, the probabilities of a wrong label and of no class, and the likeliest other class.

    ``credible`` is as in `NoiseModel`.
    """

    wrong: np.ndarray
    no_class: np.ndarray
    suggested: np.ndarray
    credible: bool = True


@dataclass(frozen=True)
class NoiseModel:
    """``transitions`` is T, and ``shares`` the labels'. ``scales`` are the members' typical leads.

    Unless it is ``credible``, the classes overlap too much to measure T, and a small one is assumed.
    """

    shares: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    transitions: np.ndarray
    no_class_level: float
    credible: bool

    def among(self, shares: np.ndarray) -> "NoiseModel":
        """For rows among which the classes have other shares."""
        return replace(self, shares=shares, bias=self.bias + np.log(shares / self.shares))

    def posterior(self, evidence: Evidence) -> Posterior:
        rows = Shortlists.of(evidence, self.scales)
        classes, causes, no_class = causes_of(self, rows)
        total = causes.sum(axis=1) + no_class
        other = rows.columns[np.arange(len(total)), 1 + (causes / np.exp(rows.log_sizes))[:, 1:].argmax(axis=1)]
        # Probes learn that a crowd of strays has labels at random, and the fit then needs no other cause for them.
        likeliest = (classes / np.exp(rows.log_sizes)).max(axis=1)
        stray = expit(rows.distance) * (1 - likeliest) / (1 - 1 / len(self.shares))
        apart = np.maximum(no_class / total, stray.clip(0, 1))
        return Posterior((1 - apart) * causes[:, 1:].sum(axis=1) / causes.sum(axis=1), apart, other, self.credible)


@dataclass(frozen=True)
class Shortlists:
    """n × S ``columns``, with the label first, and each member's levelled scores of those.

    The last may stand for several classes, with their mean score. ``log_sizes`` says for how many each does.
    """

    columns: np.ndarray
    scores: np.ndarray
    log_sizes: np.ndarray
    distance: np.ndarray

    @staticmethod
    def of(evidence: Evidence, scales: np.ndarray) -> "Shortlists":
        levelled = levelled_scores(evidence.scores, scales)
        order = -levelled.sum(axis=0)
        order[np.arange(len(order)), evidence.labels] = -np.inf
        columns = _least_first(order, SHORTLIST)
        scores = np.take_along_axis(levelled, columns[None], axis=2).astype(np.float64, copy=False)
        sizes = np.ones(columns.shape[1])
        sizes[-1] += order.shape[1] - len(sizes)
        scores[..., -1] = (levelled.sum(axis=2) - scores[..., :-1].sum(axis=2)) / sizes[-1]
        distance = _NO_CLASS_SLOPE * (np.minimum(evidence.novelty, _FURTHEST) - _FAR)
        return Shortlists(columns, scores, np.log(sizes), distance)

    @property
    def labels(self) -> np.ndarray:
        return self.columns[:, 0]


def _least_first(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's least values, in order."""
    if values.shape[1] <= MANY_CLASSES:
        return np.argsort(values, axis=1, kind="stable")[:, :count]
    some = np.argpartition(values, count, axis=1)[:, :count]
    return np.take_along_axis(some, np.take_along_axis(values, some, axis=1).argsort(axis=1), axis=1)


def causes_of(model: NoiseModel, rows: Shortlists) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """p(k | x), and the formula's terms: one for each class of the shortlist, and the one for no class."""
    classes = softmax(np.tensordot(model.weights, rows.scores, 1) + model.bias[rows.columns] + rows.log_sizes, axis=1)
    apart = expit(model.no_class_level + rows.distance)
    causes = (1 - apart)[:, None] * classes * model.transitions[rows.columns, rows.labels[:, None]]
    return classes, causes + 1e-300, apart * model.shares[rows.labels]
