"""What can be said of a region, or of any selection of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from alice_viz.data.labels import UNKNOWN
from alice_viz.data.split import answered, prediction_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.ranking import auroc
from alice_viz.regions.describing import Rule, distinctive_words, short_rule
from alice_viz.regions.finding import NOVEL, RowFeatures, is_missed

UNFAMILIAR, OVERLAP, MISSED, UNSEEN, FINE = "unfamiliar", "overlap", "missed", "unseen", "fine"
CAUSES = {
    UNFAMILIAR: (
        "These inputs are unlike anything that the model was trained on.",
        "Find out where they come from. "
        "Label some and add them to the training data, or keep them away from the model.",
    ),
    OVERLAP: (
        "These inputs look like more than one class, in the model's own features.",
        "More of the same data will not help. "
        "Check the labels, merge the classes, or give the model a feature that tells them apart.",
    ),
    MISSED: (
        "The model misses what its own features show: a simple probe on them does better here.",
        "Retrain the last layer with more weight on these classes, or add examples of them.",
    ),
    UNSEEN: (
        "The model fails here far more often than the score expects.",
        "Check these labels. If they are right, add such rows to the training and validation data.",
    ),
    FINE: ("The model does about as well here as elsewhere, or better.", "Nothing needs doing."),
}
"""Each cause in plain words, and its remedy."""
EXAMPLES = 6


@dataclass(frozen=True, eq=False)
class RegionSummary:
    """``rows``, ``prototypes`` and ``contrasts`` are positions in the assessed rows.

    Attributes
    ----------
    expected, observed : the failure rate by the scores, and by the labels of the rows that did not find the region.
    failures : how many of its rows fail, by the observed rate or, without labels, the expected one.
    p_value : of so many failures among its measuring rows, if failures fell at random. None without labels.
    confusion : the commonest true class and wrong answer, and their share of its wrong answers.
    """

    key: str
    title: str
    rows: np.ndarray
    expected: float
    observed: Estimate
    failures: float
    p_value: float | None
    cause: str
    confusion: tuple[str, str, float] | None
    start_layer: str | None
    prototypes: np.ndarray
    contrasts: np.ndarray
    rule: Rule | None
    words: list[str]
    confirmed: bool = False


@dataclass(frozen=True, eq=False)
class RegionSummariser:
    """The assessed rows with all that summaries are made from. Each layer has its own novelty and published score.

    Only the ``independent`` rows can confirm a region: copies and groups fail together.
    """

    assessment: Assessment
    features: RowFeatures
    layer_novelty: dict[str, np.ndarray]
    layer_scores: dict[str, np.ndarray]
    independent: np.ndarray

    def summary(self, key: str, members: np.ndarray, measuring: np.ndarray | None = None) -> RegionSummary:
        """``measuring`` marks the rows whose labels may be counted. By default all may."""
        assessment, split = self.assessment, self.assessment.split
        measured = assessment.labelled if measuring is None else assessment.labelled & measuring
        observed = share(
            assessment.failed[members & measured],
            "none of its measuring rows has a label" if assessment.labelled.any() else "there are no labels",
        )
        tested = measured & self.independent
        expected, failed, inside = (
            float(1 - assessment.scores[members].mean()),
            assessment.failed[tested],
            members[tested],
        )
        p_value = None
        if not observed.reason:
            p_value = float(
                hypergeom.sf(failed[inside].sum() - 1, len(failed), failed.sum(), inside.sum()) if inside.any() else 1
            )
        cause, confusion = self._cause(members, expected, observed), self._confusion(members)
        prototypes = self._prototypes(members)
        columns = {name: values for name, values in split.meta.items() if not (split.is_text and name in split.inputs)}
        return RegionSummary(
            key=key,
            title=self._title(members, cause),
            rows=np.flatnonzero(members),
            expected=expected,
            observed=observed,
            failures=float(members.sum() * (expected if observed.reason else observed.value)),
            p_value=p_value,
            cause=cause,
            confusion=confusion,
            start_layer=None if cause in (FINE, UNSEEN) else self._start_layer(members, cause),
            prototypes=prototypes,
            contrasts=self._contrasts(prototypes),
            rule=short_rule(columns, members, self.features.finding),
            words=distinctive_words(split.meta[split.inputs[0]], members) if split.is_text else [],
        )

    def _cause(self, members: np.ndarray, expected: float, observed: Estimate) -> str:
        """The factor that takes the most from the score: familiarity, the indicator, or the probe's certainty."""
        assessment, classes, novelty = (
            self.assessment,
            self.features.classes[members],
            np.median(self.features.novelty[members]),
        )
        missed = is_missed(classes, self.features.predictions[members])
        # A class with few training rows is a little unusual too, but the probe knows it for what it is.
        recognised = missed and classes.mean(axis=0).max() > 0.7
        if novelty > (2.5 if recognised else NOVEL) or np.mean(assessment.split.labels[members] == UNKNOWN) > 0.5:
            return UNFAMILIAR
        usual = 1 - assessment.scores.mean()
        if observed.low > max(2 * expected, expected + 0.1):
            return UNSEEN
        if expected <= max(usual, 0.02) and not members.all() and not observed.low > usual:
            return FINE
        # Under an error such as cross-entropy, a right answer given too timidly is also the model's doing.
        best, within = classes.max(axis=1), np.einsum("ij,ij->i", classes, assessment.within[members])
        timid = best.mean() > 0.8 and np.maximum(best - within, 0).sum() > (1 - within).sum() / 2
        return MISSED if missed or timid else OVERLAP

    def _title(self, members: np.ndarray, cause: str) -> str:
        split = self.assessment.split
        first, second = (
            split.classes[column] for column in np.argsort(-self.features.classes[members].mean(axis=0))[:2]
        )
        said = split.predictions[members][answered(split)[members]]
        if 2 * len(said) < len(split.predictions[members]):
            return "Answers that are no class"
        answer = split.classes[np.bincount(said).argmax()]
        titles = {
            UNFAMILIAR: f"Unfamiliar, taken for {answer}",
            OVERLAP: f"{first} and {second} overlap",
            MISSED: f"Missed {first}",
        }
        return titles.get(cause, f"Mostly taken for {answer}")

    def _confusion(self, members: np.ndarray) -> tuple[str, str, float] | None:
        """Without labels, the probe's class stands in for the true one."""
        split = self.assessment.split
        labelled = self.assessment.labelled.any()
        truths = (
            split.label_names[members]
            if labelled
            else np.array(split.classes)[self.features.classes[members].argmax(axis=1)]
        )
        answers = prediction_names(split)[members]
        wrong = (truths != answers) & (truths != "")
        if not wrong.any():
            return None
        pairs, counts = np.unique(np.column_stack([truths[wrong], answers[wrong]]), axis=0, return_counts=True)
        return (
            str(pairs[counts.argmax()][0]),
            str(pairs[counts.argmax()][1]),
            float(counts.max() / wrong.sum()),
        )

    def _start_layer(self, members: np.ndarray, cause: str) -> str | None:
        """The first layer that sets these rows apart nearly as well as any layer does."""
        signals = (
            self.layer_novelty if cause == UNFAMILIAR else {name: -scores for name, scores in self.layer_scores.items()}
        )
        if len(signals) < 2 or members.all():
            return None
        leads = {name: auroc(values, members).value - 0.5 for name, values in signals.items()}
        return next((name for name, lead in leads.items() if lead >= max(0.8 * max(leads.values()), 0.1)), None)

    def _prototypes(self, members: np.ndarray) -> np.ndarray:
        """Its failing rows that lie nearest to their own middle."""
        assessment = self.assessment
        failing = members & np.where(
            assessment.labelled, assessment.failed, assessment.scores <= np.median(assessment.scores[members])
        )
        rows = np.flatnonzero(failing if failing.any() else members)
        points = self.features.points[rows]
        return rows[np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1), kind="stable")[:EXAMPLES]]

    def _contrasts(self, prototypes: np.ndarray) -> np.ndarray:
        """For each prototype, the nearest other row that the model gets right or, without labels, is trusted on."""
        assessment, points, chosen = self.assessment, self.features.points, []
        good = np.setdiff1d(
            np.flatnonzero(assessment.competent if assessment.labelled.any() else assessment.trusted), prototypes
        )
        for row in prototypes[: len(good)]:
            alike = good[assessment.split.labels[good] == assessment.split.labels[row]]
            among = alike if len(alike) else good
            chosen.append(among[np.linalg.norm(points[among] - points[row], axis=1).argmin()])
            good = good[good != chosen[-1]]
        return np.array(chosen, dtype=int)
